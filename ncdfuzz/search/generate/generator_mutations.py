"""New recipes that hold structured data, such as counters and tables, and changes to them."""

from collections.abc import Callable
from functools import partial

from ncdfuzz.model.recipe import Recipe, Segment, length_of, split
from ncdfuzz.model.units import Noise, Unit
from ncdfuzz.search.generate.mutations import Style
from ncdfuzz.search.generate.pace import Pace
from ncdfuzz.search.generate.recipe_mutations import RecipeMutations, RecipePair, resize
from ncdfuzz.search.generate.unit_mutations import UnitMutations


class GeneratorMutations(RecipeMutations):
    """There is a style for each kind of data. Its moves change that data's parameters."""

    def __init__(self, units: UnitMutations, edges: list[int], pace: Pace) -> None:
        super().__init__(units, edges, pace)
        self.sizes = (1, 1)
        """C(x) and C(y) of the pair being moved."""
        # No move cuts a generator into pieces, since then no parameter would act on the whole.
        self.moves = [
            *map(self._one_segment, (self.tune, self.new_length, self.new_phase)),
            self._one_side(self.resemble),
            self.scale_both,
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
