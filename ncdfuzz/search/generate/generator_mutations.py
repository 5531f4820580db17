"""New recipes that hold structured data, such as counters and tables, and changes to them."""

from collections.abc import Callable
from functools import partial

from ncdfuzz.model.recipe import Recipe, Segment, length_of, split
from ncdfuzz.model.units import Noise, Unit, item_lengths
from ncdfuzz.search.generate.mutations import Style
from ncdfuzz.search.generate.pace import Pace
from ncdfuzz.search.generate.recipe_mutations import RecipeMutations, RecipePair, resize, with_unit
from ncdfuzz.search.generate.unit_mutations import UnitMutations


class GeneratorMutations(RecipeMutations):
    """There is a style for each kind of data. Its moves change parameters and structure."""

    def __init__(self, units: UnitMutations, edges: list[int], pace: Pace) -> None:
        super().__init__(units, edges, pace)
        self.sizes = (1, 1)
        """C(x) and C(y) of the pair being moved."""
        # No move cuts a generator into pieces, since then no parameter would act on the whole.
        changes = (self.tune, self.tune_items, self.new_length, self.new_phase)
        self.moves = [
            *map(self._one_segment, changes),
            *map(self._one_side, (self.rebuild, self.resemble)),
            self._one_unit(self.tune),
            self.scale_both,
            self.grow_both,
            self.balance,
        ]
        self.styles = [Style(self.start, self.moves)]
        self.styles += [Style(partial(self.generated, kind), self.moves) for kind in units.kinds]

    def start(self) -> RecipePair:
        """Two inputs of any two kinds."""
        x, y = (self.generated(self.pick(self.units.kinds))[0] for _ in "xy")
        return x, y

    def generated(self, kind: Callable[[int], Unit]) -> RecipePair:
        """Two of a kind, one and its variant, one cut in two, or one and anything else."""
        length = self.length()
        other = length if self.coin() else self.length()
        x: Recipe = (Segment(kind(length), length),)
        if not self.below(3):
            if self.rarely():
                return split(resize(x, length + other), length)
            return x, self.resemble(resize(x, other), x)
        y = (Segment((self.unit if self.rarely() else kind)(other), other),)
        return (x, y) if self.coin() else (y, x)

    def grow_both(self, x: Recipe, y: Recipe) -> RecipePair:
        """A pattern costs the same to learn at any length, so longer inputs often go deeper."""
        room = self.limit / max(length_of(x), length_of(y), 1)
        factor = min(room, 1 + 2 * self.dice.random())
        return resize(x, int(length_of(x) * factor)), resize(y, int(length_of(y) * factor))

    def tune_items(self, segment: Segment) -> Segment:
        """Keep the number of items, and so about the same information, instead of the length."""
        tuned = self.tune(segment)
        length = segment.length * item_lengths(tuned.unit)[0] // item_lengths(segment.unit)[0]
        return tuned._replace(length=length)

    def rebuild(self, recipe: Recipe, other: Recipe) -> Recipe:
        if not recipe:
            return recipe
        at, source = self.below(len(recipe)), self.pick(other or recipe)
        unit = self.units.rebuild(recipe[at].unit, source.unit, recipe[at].length)
        return (*recipe[:at], with_unit(recipe[at], unit), *recipe[at + 1 :])

    def balance(self, x: Recipe, y: Recipe) -> RecipePair:
        return self.balanced(x, y, self.sizes)

    def balanced(self, x: Recipe, y: Recipe, sizes: tuple[int, int]) -> RecipePair:
        """Bring C(x) and C(y) together, as if size grew with the length and the periods."""
        cx, cy = (max(size, 1) for size in sizes)
        fits = length_of(x) * cy / cx <= self.limit, length_of(y) * cx / cy <= self.limit
        if fits[0] and (not fits[1] or self.coin()):
            return self.scaled(x, cy / cx), y
        return x, self.scaled(y, cx / cy)

    def scaled(self, recipe: Recipe, factor: float) -> Recipe:
        def of_segment(segment: Segment) -> Segment:
            unit, length, start = segment
            if not isinstance(unit, Noise):
                return Segment(unit, int(length * factor), start)
            period = min(max(1, int(min(unit.period, start + length) * factor)), 2 * self.limit)
            repeats = length > unit.period and not self.rarely()
            length = length if repeats else int(length * factor)
            return Segment(unit._replace(period=period), length, start % period)

        return tuple(map(of_segment, recipe))

    def resemble(self, recipe: Recipe, other: Recipe) -> Recipe:
        """The other's first unit with a few parameters changed."""
        if not other:
            return recipe
        segment = Segment(other[0].unit, length_of(recipe) or 1)
        for _ in range(self.scale(4)):
            segment = self.tune(segment)
        return (segment,)
