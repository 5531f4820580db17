"""New recipes and changes to them. A recipe stands for an input too long to edit byte by byte."""

from collections.abc import Callable

from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Recipe, Segment, affordable, as_recipe, expand, length_of, split
from ncdfuzz.model.units import Noise, Unit
from ncdfuzz.search.generate.mutations import Style, period_of, tile
from ncdfuzz.search.generate.pace import Pace
from ncdfuzz.search.generate.unit_mutations import LONGEST_LITERAL, UnitMutations

type RecipePair = tuple[Recipe, Recipe]
_MOST_SEGMENTS, _REDRAWS = 10, 20
_LONGEST_SPELT = 1024
"""A recipe of up to this many bytes may be spelt out whole, to be edited as bytes."""


def repeating(data: bytes) -> Recipe:
    """A recipe for `data` whose last segment shows how the data would go on."""
    for head in (0, *(2**power for power in range(8))):
        tail = data[head:]
        if (period := period_of(tail)) < len(tail):
            return (*as_recipe(data[:head]), Segment(tail[:period], len(tail)))
    return as_recipe(data)


def resize(recipe: Recipe, length: int) -> Recipe:
    """Cut the recipe short, or let its last segment run on."""
    missing = length - length_of(recipe)
    if missing <= 0:
        return split(recipe, length)[0]
    unit, old, start = recipe[-1] if recipe else Segment(b"a", 0)
    return (*recipe[:-1], Segment(unit, old + missing, start))


def with_unit(segment: Segment, unit: Unit) -> Segment:
    return Segment(unit, segment.length, segment.start % Segment(unit, 0).period)


def tidy(recipe: Recipe) -> Recipe:
    """The same bytes, with segments merged where one carries on from another."""
    merged: list[Segment] = []
    for segment in recipe:
        last = merged[-1] if merged else None
        same = last and last.unit == segment.unit
        if last and same and (last.start + last.length - segment.start) % last.period == 0:
            merged[-1] = last._replace(length=last.length + segment.length)
        elif segment.length > 0:
            merged.append(segment)
    return tuple(merged)


class RecipeMutations:
    """Lengths lie from `shortest` to `limit`, and favour `edges` and the powers of two."""

    def __init__(self, units: UnitMutations, edges: list[int], pace: Pace) -> None:
        self.units, self.short = units, units.short
        self.dice, self.coin, self.rarely = units.dice, units.coin, units.rarely
        self.below, self.pick, self.scale = units.below, units.pick, units.scale
        self.edges, self.pace, self._one_side = edges, pace, self.short.one_side
        self.shortest = 0
        self.limit = 1
        of_segment = [*map(self._one_segment, (self.new_length, self.new_phase, self.tune))]
        edits = self.stretch, self.renew, self.edit_bytes
        of_one_side = [*of_segment, *map(self._one_side, edits)]
        of_both = [self.move_cut, self.scale_both, self.join_at_edge]
        self.moves: list[Callable[..., RecipePair]]
        self.moves = [*of_one_side, *of_both, self.short.swap_sides, self.mirror]
        self.styles = [
            Style(self.start, self.moves),
            Style(self.twins, [*map(self._of_twins, of_one_side)]),
            Style(self.peers, [*of_segment, *of_both]),
            Style(self.runs, [self._one_segment(self.new_length), self.move_cut, self.mirror]),
        ]

    def fit(self, recipe: Recipe) -> Recipe:
        recipe = tidy(recipe)[:_MOST_SEGMENTS]
        length = length_of(recipe)
        if not self.shortest <= length <= self.limit:
            recipe = resize(recipe, length := min(max(length, self.shortest), self.limit))
        return recipe if affordable(recipe) else (Segment(self.unit(length), length),)

    # New recipes

    def near_edge(self, most: int) -> int:
        edges = [edge for edge in self.edges if edge <= most]
        power = 1 << max(0, most.bit_length() - self.scale(6))
        edge = self.pick(edges) if edges and self.coin() else power
        return max(1, edge if self.rarely() else self.units.nudged(edge, SMALL_SIZE))

    def length(self) -> int:
        """Costly lengths are mostly drawn again, since cutting would make them all alike."""
        lengths = (max(self._any_length(), self.shortest) for _ in range(_REDRAWS))
        return next(filter(self.pace.allows, lengths), 0) or self.pace.limit(SMALL_SIZE)

    def _any_length(self) -> int:
        if self.rarely():
            return self.limit
        if self.rarely():
            return min(self.near_edge(self.limit), self.limit)
        low = max(self.shortest, min(self.limit, SMALL_SIZE), 1)
        return int(low * (self.limit / low) ** self.dice.random())

    def unit(self, length: int) -> bytes | Noise:
        if self.rarely():
            return self.units.literal()
        if self.rarely():
            return self.units.noise(self.near_edge(length))
        return self.units.noise(length if self.rarely() else self.scale(length))

    def start(self) -> RecipePair:
        length = self.length()
        other = length if self.coin() else self.length()
        match self.below(5):
            case 0:
                x, y = (repeating(each[:LONGEST_LITERAL]) for each in self.short.start())
                return resize(x, length), resize(y, other)
            case 1:
                unit = self.unit(length)
                return (Segment(unit, length),), (Segment(unit, other),)
            case 2:
                return split((Segment(self.unit(length + other), length + other),), length)
        return (Segment(self.unit(length), length),), (Segment(self.unit(other), other),)

    def twins(self) -> RecipePair:
        length = self.length()
        unit = self.unit(length) if self.rarely() else self._plain_unit(self._period())
        return (Segment(unit, length),), (Segment(unit, length),)

    def peers(self) -> RecipePair:
        """Unrelated repeats of one length and period, and so of about one compressed size."""
        length, period = self.length(), self._period()
        x, y = ((Segment(self._plain_unit(period), length),) for _ in "xy")
        return x, y

    def runs(self) -> RecipePair:
        """Runs of one symbol are quick to compress, and their sizes vary oddly with length."""
        symbol = self.short.letters(1)
        x, y = ((Segment(symbol, self.length()),) for _ in "xy")
        return x, y

    def _period(self) -> int:
        return self.scale(LONGEST_LITERAL) if self.rarely() else 1 + self.below(LONGEST_LITERAL)

    def _plain_unit(self, period: int) -> bytes:
        """Among few symbols, a match finder has many short matches to be misled by."""
        return self.short.noise(period, tile(self.short.letters(1 + self.scale(4)), 256))

    def _changed(self, value: int) -> int:
        return self.near_edge(self.limit) if self.rarely() else self.units.changed(value)

    # Changes of one segment

    def new_length(self, segment: Segment) -> Segment:
        return segment._replace(length=self._changed(segment.length))

    def new_phase(self, segment: Segment) -> Segment:
        most = segment.length if segment.generated else segment.period
        return segment._replace(start=self.units.nudged(segment.start, most) % most)

    def tune(self, segment: Segment) -> Segment:
        return with_unit(segment, self.units.tune(segment.unit, segment.length))

    # Edits of one recipe

    def _position(self, recipe: Recipe) -> int:
        length = length_of(recipe)
        if self.rarely():
            return self.near_edge(length or 1)
        offset = self.scale(length + 1) - 1
        return offset if self.coin() else length - offset

    def stretch(self, recipe: Recipe, other: Recipe) -> Recipe:
        return resize(recipe, self.length())

    def renew(self, recipe: Recipe, other: Recipe) -> Recipe:
        length = length_of(recipe) if recipe and self.coin() else self.length()
        return (Segment(self.unit(length), length),)

    def edit_bytes(self, recipe: Recipe, other: Recipe) -> Recipe:
        """Any edit of byte strings: on the whole if that is short, else on a stretch of it."""
        head, middle, tail = recipe[:0], recipe, recipe[:0]
        if length_of(recipe) > _LONGEST_SPELT:
            head, tail = split(recipe, self._position(recipe))
            middle, tail = split(tail, self.scale(LONGEST_LITERAL))
        borrowed = expand(split(other, self.short.limit)[0])
        edited = self.pick(self.short.edits)(expand(middle), borrowed)
        longest = LONGEST_LITERAL if head or tail else _LONGEST_SPELT
        return head + as_recipe(edited[:longest]) + tail

    # Moves of both recipes

    def _one_segment(self, change: Callable[[Segment], Segment]) -> Callable[..., RecipePair]:
        def edit(recipe: Recipe, other: Recipe) -> Recipe:
            at = self.below(len(recipe))
            if len(recipe) > 1 and self.coin():
                at = recipe.index(max(recipe, key=lambda segment: segment.length))
            return (*recipe[:at], *map(change, recipe[at : at + 1]), *recipe[at + 1 :])

        return self._one_side(edit)

    def _of_twins(self, move: Callable[..., RecipePair]) -> Callable[..., RecipePair]:
        def of_both(x: Recipe, y: Recipe) -> RecipePair:
            first, second = move(x, x)
            return (second, second) if first is x else (first, first)

        return of_both

    def mirror(self, x: Recipe, y: Recipe) -> RecipePair:
        return (x, x) if self.coin() else (y, y)

    def move_cut(self, x: Recipe, y: Recipe) -> RecipePair:
        return split(x + y, self._changed(length_of(x)))

    def scale_both(self, x: Recipe, y: Recipe) -> RecipePair:
        room = self.limit / max(length_of(x), length_of(y), 1)
        if not self.pace.allows(self.limit):
            room = min(room, 2)
        factor = room if self.rarely() else min(room, self.units.factor())
        return resize(x, int(length_of(x) * factor)), resize(y, int(length_of(y) * factor))

    def join_at_edge(self, x: Recipe, y: Recipe) -> RecipePair:
        total = self.near_edge(2 * self.limit)
        if self.coin():
            return resize(x, max(1, total - length_of(y))), y
        return x, resize(y, max(1, total - length_of(x)))
