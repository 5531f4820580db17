"""A formula from sizes to a distance, and the bounds it is held to."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ncdfuzz.model.errors import TargetFault, describe


class Sizes(NamedTuple):
    """C(x), C(y) and C(xy) in bytes. The mean of both orders can make `xy` end in a half."""

    x: int
    y: int
    xy: float


@dataclass(frozen=True, kw_only=True)
class Policy:
    name: str
    formula: Callable[[int, int, int], tuple[int, int]]
    """From C(x), C(y), C(xy) to a numerator and a denominator, which keeps verdicts exact."""
    low: Fraction | int = 0
    high: Fraction | int = 1
    guarantees: Collection[str] = ()
    """Which of `lower`, `upper` and `defined` hold for all sizes. Replay asserts them."""
    summary: str = ""

    def ratio(self, sizes: Sizes) -> tuple[float, float]:
        try:
            numerator, denominator = self.formula(*sizes)  # type: ignore[arg-type]
            numerator - denominator  # anything but numbers fails here, under the policy's name
        except ZeroDivisionError:
            return 0, 0
        except TargetFault:  # from a worker that holds the formula
            raise
        except Exception as error:
            raise TargetFault(
                f"Policy {self.name} failed on sizes {tuple(sizes)} with {describe(error)}. "
                "A formula returns an integer numerator and denominator."
            ) from error
        return numerator, denominator

    def value(self, sizes: Sizes) -> Fraction | None:
        """The exact distance, or None where the denominator is zero."""
        numerator, denominator = self.ratio(sizes)
        return Fraction(numerator) / Fraction(denominator) if denominator else None

    def broken_by(self, value: Fraction | float | None, slack: float = 0) -> str | None:
        """Which of `defined`, `lower` and `upper` the value breaks by more than `slack`."""
        if value is None:
            return "defined"
        if self.low - value > slack:
            return "lower"
        return "upper" if value - self.high > slack else None

    def adjust(self, raw: Fraction | float) -> Fraction | None:
        """Apply the formula to a ready distance."""
        return self.value(equal_sizes(raw))


def equal_sizes(raw: Fraction | float) -> Sizes:
    """Sizes with C(x) = C(y) that have exactly this raw value."""
    numerator, size = raw.as_integer_ratio()
    return Sizes(size, size, size + numerator)


def raw_ratio(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    """The textbook formula, which also steers the search where a policy is flat."""
    return (cxy - cx, cy) if cx < cy else (cxy - cy, cx)
