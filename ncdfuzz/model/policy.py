"""A formula from sizes to a distance, and the bounds that its values should stay within."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from operator import gt, le, lt, ne
from typing import Any, NamedTuple

from ncdfuzz.model.errors import TargetFault, describe

GUARANTEES = ("lower", "upper", "defined", "identity", "separation", "symmetry")
REPAIRABLE = (*GUARANTEES, "nearest")
"""The checks that a policy can make hold. `nearest` follows from `lower` and `identity`."""
LEAST_GAP = 1e-6
"""`constrained` keeps unequal inputs one byte above 0. For a function's value it uses this."""
_BREACHES = {"lower": lt, "upper": gt, "identity": ne, "separation": le}
"""How a value that breaks each guarantee compares with its bound."""


class Sizes(NamedTuple):
    """C(x), C(y) and C(xy) in bytes. The mean of both orders can make `xy` end in a half."""

    x: int
    y: int
    xy: float


_ALL_AT_A_HALF = Sizes(100, 100, 150), Sizes(20, 100, 70), Sizes(400, 400, 600)


@dataclass(frozen=True, kw_only=True)
class Policy:
    name: str
    formula: Callable[[int, int, int], tuple[int, int]]
    """From C(x), C(y), C(xy) to a numerator and a denominator, which keeps verdicts exact."""
    low: Fraction | int = 0
    high: Fraction | int = 1
    longer_first: bool = False
    """Measure each pair in one order: the longer input first, or of equal lengths the greater."""
    equal_at_low: bool = False
    """Equal inputs get the distance `low`, whatever their sizes."""
    guarantees: Collection[str] = ()
    """The checks in `GUARANTEES` that pass for all sizes. `replay` tests that on each case."""
    summary: str = ""

    @property
    def is_raw(self) -> bool:
        """Its values are those of the textbook formula, or a distance function's own."""
        return self.formula is raw_ratio and not (self.longer_first or self.equal_at_low)

    @property
    def needs_sizes(self) -> bool:
        """Whether it needs more than the raw NCD, so that it cannot apply to a function's value."""
        return len({self.value(sizes) for sizes in _ALL_AT_A_HALF}) > 1

    def swaps(self, x: bytes, y: bytes) -> bool:
        """Whether y comes first in the concatenation."""
        return self.longer_first and (len(x), x) < (len(y), y)

    def ratio(self, sizes: Sizes, equal: bool = False) -> tuple[float, float]:
        """The distance as a numerator and a denominator. `equal` says that x and y are equal."""
        if equal and self.equal_at_low:
            return self.low.as_integer_ratio()
        try:
            numerator, denominator = self.formula(*sizes)  # type: ignore[arg-type]
            numerator - denominator  # this raises unless both are numbers
        except ZeroDivisionError:
            return 0, 0
        except TargetFault:  # the formula runs in a worker, which has failed
            raise
        except Exception as error:
            raise TargetFault(
                f"Policy {self.name} failed on sizes {tuple(sizes)} with {describe(error)}. "
                "A formula returns an integer numerator and denominator."
            ) from error
        return numerator, denominator

    def value(self, sizes: Sizes, equal: bool = False) -> Fraction | None:
        """The exact distance, or None where the denominator is zero."""
        numerator, denominator = self.ratio(sizes, equal)
        return Fraction(numerator) / Fraction(denominator) if denominator else None

    def outside(self, value: Any, slack: float = 0) -> tuple[Any, Any]:
        """Whether the value is below, and whether it is above, the bounds by more than `slack`.

        It also takes an array. Floats are safe to use here: division rounds correctly, so the float
        of a ratio of sizes is past a bound only if the exact ratio is.
        """
        exact = isinstance(value, Fraction)
        low, high = (self.low, self.high) if exact else (float(self.low), float(self.high))
        return low - value > slack, value - high > slack

    def broken_by(self, value: Fraction | float | None, slack: float = 0) -> str | None:
        """Which of `defined`, `lower` and `upper` the value breaks."""
        if value is None:
            return "defined"
        below, above = self.outside(value, slack)
        return "lower" if below else "upper" if above else None

    def breaks(
        self,
        guarantee: str,
        sizes: Sizes,
        ratio: Callable[[Sizes], tuple[float, float]] | None = None,
    ) -> bool:
        """Whether some compressor that gives these sizes would break the guarantee.

        It uses no division, so that the solver of `prove` can follow it with a symbolic `ratio`.
        """
        if guarantee == "identity" and (self.equal_at_low or sizes.x != sizes.y):
            return False
        ratio = ratio or self.ratio
        own = ratio(sizes)
        if guarantee == "symmetry":
            # Unless the policy fixes the order, C(yx) may differ from C(xy) by any amount. Trying
            # one byte is enough: if that never changes the value, then no larger step does.
            steps = (0,) if self.longer_first else (0, 1)
            return any(_differ(own, ratio(Sizes(sizes.y, sizes.x, sizes.xy + n))) for n in steps)
        if own[1] == 0 or guarantee == "defined":
            return guarantee == "defined" and own[1] == 0
        top, bottom = (self.high if guarantee == "upper" else self.low).as_integer_ratio()
        above = own[0] * bottom - top * own[1]
        return bool(_BREACHES[guarantee](above if own[1] > 0 else -above, 0))

    def adjust(self, raw: Fraction | float | None, equal: bool = False) -> Fraction | None:
        """Apply the policy to the value of a distance function, which is None if it gave none.

        A value of 0 is kept, since a function may treat different inputs as equal on purpose.
        """
        if (equal or raw == 0) and self.equal_at_low:
            return Fraction(self.low)
        return None if raw is None else self.value(self.sizes_for(raw))

    def sizes_for(self, raw: Fraction | float) -> Sizes:
        """Made-up sizes whose raw NCD is this value, so that a formula can be applied to it."""
        least = LEAST_GAP if "separation" in self.guarantees else raw
        numerator, size = max(raw, least).as_integer_ratio()
        return Sizes(size, size, size + numerator)


def _differ(first: tuple[float, float], second: tuple[float, float]) -> bool:
    if first[1] == second[1]:  # the usual case needs no product of two unknowns
        return first[1] != 0 and first[0] != second[0]
    return first[1] == 0 or second[1] == 0 or first[0] * second[1] != second[0] * first[1]


def raw_ratio(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    """The textbook NCD. The search also follows it where a policy clamps its own value."""
    return (cxy - cx, cy) if cx < cy else (cxy - cy, cx)


RAW = Policy(name="raw", formula=raw_ratio)
