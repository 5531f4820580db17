"""Readings of many pairs at once, as arrays."""

from collections.abc import Sequence
from fractions import Fraction
from math import isnan
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import Policy, Sizes, raw_ratio

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]


class SizeRow:
    """One item against many, through a compressor."""

    def __init__(self, x: int, y: Indexes, xy: Floats) -> None:
        # A formula is Python code, and short items repeat their sizes: call it once for each.
        keys = (2 * xy).astype(np.int64) << 31 | y
        _, first, self._inverse = np.unique(keys, return_index=True, return_inverse=True)
        joined = [size if size % 1 else int(size) for size in xy[first].tolist()]
        self._sizes = [x] * len(first), y[first].tolist(), joined

    def under(self, policy: Policy) -> Floats:
        """The distances, with NaN where the policy divides by zero."""
        try:
            values = [top / bottom for top, bottom in map(policy.formula, *self._sizes)]
        except Exception:  # `ratio` is slower, and tells a zero denominator from a fault
            ratios = map(policy.ratio, map(Sizes, *self._sizes))
            values = [top / bottom if bottom else np.nan for top, bottom in ratios]
        return np.array(values, dtype=np.float64)[self._inverse]


class ValueRow(NamedTuple):
    """One item against many, through a distance function. NaN stands for no result."""

    values: Floats

    def under(self, policy: Policy) -> Floats:
        if policy.formula is raw_ratio:
            return self.values
        distinct, inverse = np.unique(self.values, return_inverse=True)
        exact = (None if isnan(v) else policy.adjust(Fraction(v)) for v in distinct.tolist())
        return np.array([np.nan if v is None else float(v) for v in exact])[inverse]


Row: TypeAlias = SizeRow | ValueRow


def read_row(
    meter: Meter, x: bytes, x_size: int, others: Sequence[bytes], other_sizes: Indexes, judged: bool
) -> Row:
    if meter.target.compressor is None:
        results = [meter.call_distance(x, y) for y in others]
        for y, result in () if judged else zip(others, results, strict=True):
            if isinstance(result, str) and _is_fault(result):
                raise TargetFault(f"{meter.target.spec.label} {result}", (x, y))
        return ValueRow(np.array([np.nan if isinstance(r, str) else r for r in results]))
    joined = np.array(meter.sizes_after(x, others), dtype=np.float64)
    if meter.join.order != "xy":
        suffix = meter.join.separator + x
        back = meter.size_many([y + suffix for y in others])
        joined = np.minimum(joined, back) if meter.join.order == "min" else (joined + back) / 2
    return SizeRow(x_size, other_sizes, joined)


def _is_fault(problem: str) -> bool:
    """A division by zero is the formula's own way of having no value."""
    return problem.startswith("raised") and not problem.startswith("raised ZeroDivisionError")
