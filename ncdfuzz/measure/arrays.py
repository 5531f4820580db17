"""Apply a policy to many pairs at once.

A policy's formula is slow Python code, and many pairs have the same three sizes. So the pairs are
grouped by their sizes, and the formula is called once for each group.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncdfuzz.model.policy import Policy, Sizes
from ncdfuzz.model.target import Order

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Indexes = NDArray[np.intp]

_MAX_BINS = 1 << 20


class Groups(NamedTuple):
    codes: Array  # the number of each pair's group
    present: Array  # the numbers in use, in ascending order; the next two fields follow this order
    counts: Array  # how many pairs each group has
    columns: list[list[Any]]  # the groups' sizes or values, one list for each column

    def spread(self, values: Sequence[float]) -> Floats:
        """Give each pair the value of its group."""
        return np.array(values, np.float64)[np.searchsorted(self.present, self.codes)]


def group_sizes(columns: Sequence[Array]) -> Groups:
    """Group by columns of whole or half sizes, which broadcast to the shape of the first."""
    scales = [2 if column.dtype.kind == "f" else 1 for column in columns]
    wholes = [
        c if s == 1 else (c * s).astype(np.int64) for c, s in zip(columns, scales, strict=True)
    ]
    lows = [int(column.min()) for column in wholes]
    widths = [int(column.max()) - low + 1 for column, low in zip(wholes, lows, strict=True)]
    # A code has one digit for each column. NumPy uses Python's integers if it exceeds 64 bits.
    codes = np.zeros(columns[0].shape, np.min_scalar_type(bins := math.prod(widths)))
    for column, low, width in zip(wholes, lows, widths, strict=True):
        codes *= width
        codes += (column - low if low else column).astype(codes.dtype, copy=False)
    if bins <= min(_MAX_BINS, 16 * codes.size):
        histogram = np.bincount(codes.ravel())
        present = np.flatnonzero(histogram)
        counts = histogram[present]
    else:
        present, counts = np.unique(codes, return_counts=True)
    rest, sizes = present.astype(np.promote_types(codes.dtype, np.uint64)), list[list[Any]]()
    for low, width, scale in zip(lows[::-1], widths[::-1], scales[::-1], strict=True):
        rest, column = rest // width, (rest % width + low).tolist()
        sizes.insert(0, column if scale == 1 else [n / 2 if n % 2 else n // 2 for n in column])
    return Groups(codes, present, counts, sizes)


def group_values(values: Floats) -> Groups:
    """Group by the results of a distance function, in which NaN stands for no result."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    results = [None if math.isnan(value) else value for value in distinct.tolist()]
    return Groups(codes.reshape(values.shape), np.arange(len(results)), counts, [results])


def join_orders(order: Order, xy: Array, yx: Array, swapped: Array | bool) -> Array:
    """Combine C(xy) and C(yx) as `order` says. Under "xy", take C(yx) only where `swapped`."""
    if order == "xy":
        return np.where(swapped, yx, xy)
    return np.asarray(np.minimum(xy, yx) if order == "min" else xy / 2 + yx / 2)


def from_sizes(policy: Policy, x: Array, y: Array, joined: Array) -> Floats:
    """The distances of unequal inputs, with NaN where the policy divides by zero."""
    groups = group_sizes([x, y, joined])
    try:
        values = [top / bottom for top, bottom in map(policy.formula, *groups.columns, strict=True)]
    except Exception:  # the slower `ratio` tells a division by zero from a broken formula
        ratios = map(policy.ratio, map(Sizes, *groups.columns, strict=True))
        values = [top / bottom if bottom else np.nan for top, bottom in ratios]
    return groups.spread(values)


def from_values(policy: Policy, values: Floats) -> Floats:
    """The distances that a policy makes of a distance function's results."""
    if policy.is_raw:
        return values
    groups = group_values(values)
    exact = map(policy.adjust, *groups.columns, strict=True)
    return groups.spread([np.nan if value is None else float(value) for value in exact])
