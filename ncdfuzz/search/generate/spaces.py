"""The kinds of input that engines move among, for checks of one to three inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.compressor import Hints
from ncdfuzz.model.recipe import Input, Inputs, as_recipe, expand, length_of, split
from ncdfuzz.model.text import as_bytes
from ncdfuzz.model.units import walk
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.characters import Characters
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.generator_mutations import GeneratorMutations
from ncdfuzz.search.generate.mutations import ByteMutations, Style
from ncdfuzz.search.generate.pace import Pace
from ncdfuzz.search.generate.random_text import RandomText
from ncdfuzz.search.generate.recipe_mutations import RecipeMutations, repeating
from ncdfuzz.search.generate.repeat_mutations import RepeatMutations
from ncdfuzz.search.generate.text import TextMutations, as_text, into_domain
from ncdfuzz.search.generate.unit_mutations import UnitMutations

_LONGEST_BYTES = 1024
"""Byte strings this long are searched only when the domain has no small ones."""
_LONGEST_TEXT = 16 * 1024
"""Beyond this, inputs are recipes, which keep a case file small."""
_SHORTEST_RECIPE = 64
_BY_ENCODED_LENGTH = ((0x80, 0x800), (0x800, 0xD800), (0x10000, 0x110000))


class Spaces:
    """Makes the spaces of one search, which share their random numbers and their pace."""

    def __init__(
        self, dice: Dice, domain: Domain, budget: Budget, hints: Sequence[Hints], clues: Clues
    ) -> None:
        self.dice, self.domain, self.clues = dice, domain, clues
        self.pace = Pace(dice, budget, domain.min_size, domain.max_size)
        if not clues.reads_inputs:  # most bugs show on short inputs, but deep violations do not
            self.pace.cheap_calls *= 4
        self.characters = Characters()
        self.text = TextMutations(dice, clues, self.characters)
        self.words = [words for words in (*(hint.words for hint in hints), clues.words) if words]
        if domain.text:  # edits of single bytes would hardly ever make a character outside ASCII
            codes = [dice.randrange(*dice.pick(_BY_ENCODED_LENGTH)) for _ in range(4 * SMALL_SIZE)]
            self.words.append([chr(code).encode() for code in codes])
        self.edges = [edge for h in hints for edge in (h.window, *h.edges) if edge and edge > 0]
        self.has_short = domain.min_size <= _LONGEST_BYTES
        longest = SMALL_SIZE if domain.min_size <= SMALL_SIZE else _LONGEST_BYTES
        self.longest_bytes = max(min(domain.max_size, longest), domain.min_size)

    def makers(self, arity: int) -> list[Callable[[], Space]]:
        """A function to make each space that suits the domain and the target."""
        suited: dict[Callable[[int], Space], bool] = {
            self.of_bytes: self.has_short,
            self.of_text: self.has_short and (self.clues.reads_inputs or self.domain.text),
            self.of_recipes: self.domain.max_size > self.longest_bytes or not self.has_short,
            self.of_generators: self.domain.max_size >= _SHORTEST_RECIPE,
        }
        return [partial(make, arity) for make, suits in suited.items() if suits]

    def of_bytes(self, arity: int, most_in_all: Callable[[], int] | None = None) -> ByteSpace:
        mutations = self.byte_mutations()
        return ByteSpace(self, mutations, RepeatMutations(mutations).styles, arity, most_in_all)

    def of_text(self, arity: int) -> ByteSpace:
        return TextSpace(self, arity)

    def of_recipes(self, arity: int) -> RecipeSpace:
        mutations = RecipeMutations(self.unit_mutations(), self.edges, self.pace)
        return RecipeSpace(self, mutations, mutations.styles, arity)

    def of_generators(self, arity: int) -> RecipeSpace:
        mutations = GeneratorMutations(self.unit_mutations(), self.edges, self.pace)
        return GeneratorSpace(self, mutations, mutations.styles, arity)

    def byte_mutations(self) -> ByteMutations:
        return ByteMutations(self.dice, self.words, self.domain.symbols)

    def unit_mutations(self) -> UnitMutations:
        return UnitMutations(self.byte_mutations())

    def short_inputs(self, arity: int) -> Inputs:
        pair = self.text.start()
        return self.cut(tuple(map(as_bytes, pair * 2))[:arity], self.pace.limit(_SHORTEST_RECIPE))

    def cut(self, inputs: Inputs, limit: int) -> Inputs:
        """Any inputs, made no longer than the limit and brought into the domain."""
        return tuple([self._cut(source, limit) for source in inputs])

    def _cut(self, source: Input, limit: int) -> Input:
        if isinstance(source, bytes):
            return into_domain(source, self.domain, limit)
        source = split(source, limit)[0]
        return source if self.domain.fits(source) else self._cut(expand(source), limit)


class Space(ABC):
    """A style's `start` makes new inputs, and `fit(*move(*inputs))` makes a neighbour of them."""

    first_round: int
    """The number of steps in the shortest round of local search."""
    scales = False
    """Whether an input's compressed size can be chosen by changing its length."""

    def __init__(self, spaces: Spaces, mutations: Any, styles: Sequence[Style], arity: int) -> None:
        self.mutations, self.arity = mutations, arity
        self.dice, self.domain, self.pace = spaces.dice, spaces.domain, spaces.pace
        self.styles = [
            Style(start, moves if arity == 2 else list(map(self._adapted, moves)))
            for start, moves in styles
        ]
        """The first has no structure to keep, so its moves suit any inputs."""

    @abstractmethod
    def fit(self, *inputs: Any) -> Inputs: ...

    @abstractmethod
    def convert(self, inputs: Inputs) -> Inputs | None:
        """Inputs from elsewhere in this space's form, or None if they belong to another."""

    @abstractmethod
    def choose_limit(self, current: Inputs = ()) -> None:
        """Ask the pace how long the next inputs may be."""

    def start(self, style: int | None = None) -> Inputs:
        self.choose_limit()
        draw = (self.dice.pick(self.styles) if style is None else self.styles[style]).start
        x, y = draw()
        if self.arity < 3:
            return self.fit(*(x, y)[: self.arity])
        return self.fit(*self.dice.sample((x, y, self._third(x, y)), 3))

    def mutate(self, inputs: Inputs) -> Inputs:
        self.choose_limit(inputs)
        return self.fit(*self.dice.pick(self.dice.pick(self.styles).moves)(*inputs))

    def is_more_complex(self, new: Inputs, old: Inputs) -> bool:
        return False

    def _third(self, x: Any, y: Any) -> Any:
        """An input that lies between the two, or is a neighbour of one."""
        if self.dice.coin():
            return x + y if self.dice.coin() else x[: len(x) // 2] + y[len(y) // 2 :]
        return self.dice.pick(self.dice.pick(self.mutations.moves)(x, y))

    def _adapted(self, move: Callable[..., Inputs]) -> Callable[..., Inputs]:
        """Apply a move on pairs to one input and itself, or to two out of three."""

        def adapted(*inputs: Input) -> Inputs:
            i, j = (0, 0) if len(inputs) == 1 else self.dice.sample(range(3), 2)
            moved = list(inputs)
            first, moved[j] = move(inputs[i], inputs[j])
            if first != inputs[i]:
                moved[i] = first
            return tuple(moved)

        return adapted


class ByteSpace(Space):
    """Short byte strings, edited byte by byte."""

    first_round = 50

    def __init__(
        self,
        spaces: Spaces,
        mutations: ByteMutations,
        styles: Sequence[Style],
        arity: int,
        most_in_all: Callable[[], int] | None = None,
    ) -> None:
        super().__init__(spaces, mutations, styles, arity)
        self.longest = self.limit = spaces.longest_bytes
        self._most_in_all = most_in_all
        self._needs_repair = self.domain.text or self.domain.min_size > 0
        self._is_plain_pair = arity == 2 and not most_in_all and not self._needs_repair

    def fit(self, *inputs: Any) -> Inputs:
        limit = self.limit
        if self._is_plain_pair:
            return inputs[0][:limit], inputs[1][:limit]
        fitted = [data[:limit] for data in inputs]
        if self._most_in_all and (total := sum(map(len, fitted))) > (most := self._most_in_all()):
            fitted = [data[: len(data) * most // total] for data in fitted]
        if self._needs_repair:
            return tuple([expand(into_domain(data, self.domain, limit)) for data in fitted])
        return tuple(fitted)

    def convert(self, inputs: Inputs) -> Inputs | None:
        if max(map(length_of, inputs)) > min(self.longest, self.pace.reach):
            return None
        self.choose_limit(inputs)
        return self.fit(*map(expand, inputs))

    def choose_limit(self, current: Inputs = ()) -> None:
        longest = min(self.longest, self._most_in_all()) if self._most_in_all else self.longest
        self.limit = max([self.pace.limit(longest), *map(length_of, current)])
        self.mutations.limit = max(self.limit, 1)


class TextSpace(ByteSpace):
    """Characters, words and numbers, for a target that reads its inputs."""

    def __init__(self, spaces: Spaces, arity: int) -> None:
        text = spaces.text
        plain = RandomText(text, spaces.byte_mutations(), spaces.domain.text)
        moves = [*map(_on_bytes, text.moves), *plain.moves]
        styles = [Style(_on_bytes(text.start), moves), *(Style(s, moves) for s in plain.starts)]
        super().__init__(spaces, plain.mutations, styles, arity)
        self.longest = max(min(spaces.domain.max_size, _LONGEST_TEXT), spaces.domain.min_size)

    def choose_limit(self, current: Inputs = ()) -> None:
        """Long text takes time to make even where the target is quick, so it is made less often."""
        wanted = min(int(SMALL_SIZE / (1 - self.dice.random())), self.longest)
        longest = max(map(length_of, current), default=0)
        self.limit = max(self.pace.limit(min(wanted + longest, self.longest)), longest)
        self.mutations.limit = max(self.limit, 1)


class RecipeSpace(Space):
    """Long repeats and noise."""

    first_round = 30

    def fit(self, *inputs: Any) -> Inputs:
        return tuple(map(self.mutations.fit, inputs))

    def convert(self, inputs: Inputs) -> Inputs | None:
        if not _SHORTEST_RECIPE <= max(map(length_of, inputs)) <= self.pace.reach:
            return None
        if any(part.generated for each in inputs for part in as_recipe(each)) != self.scales:
            return None
        self.choose_limit()
        return self.fit(*(repeating(s) if isinstance(s, bytes) else s for s in inputs))

    def choose_limit(self, current: Inputs = ()) -> None:
        self.mutations.shortest, self.mutations.limit = self.domain.min_size, self.pace.reach

    def is_more_complex(self, new: Inputs, old: Inputs) -> bool:
        """Parts that gain nothing would draw the moves away from those that matter."""
        return _count_parts(new) > _count_parts(old)


class GeneratorSpace(RecipeSpace):
    """Long structured data. It is slower to make and to compress, so it has a space of its own."""

    first_round, scales = 8, True


def _on_bytes(function: Callable[..., tuple[str, str]]) -> Callable[..., tuple[bytes, bytes]]:
    def on_bytes(*inputs: bytes) -> tuple[bytes, bytes]:
        x, y = function(*map(as_text, inputs))
        return as_bytes(x), as_bytes(y)

    return on_bytes


def _count_parts(recipes: Inputs) -> int:
    return sum(1 for recipe in recipes for segment in as_recipe(recipe) for _ in walk(segment.unit))
