"""In a worker, measure one block of a matrix: some items of a workload against some others."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ncdfuzz.measure.arrays import Array, Floats, Indexes, from_sizes, from_values, join_orders
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.model.target import Order
from ncdfuzz.workers.job import Context


@dataclass
class Items:
    """What the tasks of a workload share. `extra` is for the caller's own use."""

    data: Sequence[bytes]
    extra: Any
    sizes: Indexes | None = None

    def measure_sizes(self, meter: Meter) -> Indexes:
        """The compressed size of each item. A process that was not sent them measures them once."""
        if self.sizes is None:
            sizes = meter.size_many(self.data) if meter.target.compressor else [0] * len(self.data)
            self.sizes = np.array(sizes, np.intp)
        return self.sizes


class Grid(NamedTuple):
    """Each array has a row for each x and a column for each y."""

    order: Order
    comparison: Array  # as `_compare` gives it
    measured: Array
    xy: Array  # C(xy), or a distance function's d(x, y) with NaN where it gave no number
    yx: Array
    sizes: Sequence[Array]  # C(x) and C(y), or nothing for a distance function

    def in_order_of(self, policy: Policy) -> Array:
        swapped = (self.comparison < 0) & policy.longer_first
        return join_orders(self.order, self.xy, self.yx, swapped)

    def under(self, policy: Policy) -> Floats:
        """The distances, with NaN where there is none and −inf where none was measured."""
        equal = self.comparison == 0
        values = np.where(equal, float(policy.low), -np.inf)
        if (wanted := self.measured & ~(equal & policy.equal_at_low)).any():
            readings = [each[wanted] for each in (*self.sizes, self.in_order_of(policy))]
            values[wanted] = (from_sizes if self.sizes else from_values)(policy, *readings)
        return values

    def swapped(self) -> Grid:
        """The same cells with the roles of x and y exchanged."""
        return Grid(self.order, -self.comparison, self.measured, self.yx, self.xy, self.sizes[::-1])


def measure_grid(
    context: Context,
    rows: Indexes,
    columns: Indexes,
    *,
    half: bool = False,
    only: Array | bool = True,
    everything: bool = False,
    judged: bool = False,
) -> Grid:
    """Measure what the context's policy needs, or with `everything` what any policy may need.

    `half` leaves out the pairs in which y is the longer input, which a symmetric matrix mirrors.
    `only` is a mask of the cells to measure.
    An exception from a distance function ends the job, unless the caller reports it (`judged`).
    """
    meter, policy = bulk_meter(context), context.policy
    xs, ys = ([context.shared.data[place] for place in each.tolist()] for each in (rows, columns))
    comparison = _compare(xs, ys)
    equal, swapped = comparison == 0, (comparison < 0) & policy.longer_first
    wanted = np.where(equal, everything or not policy.equal_at_low, (comparison > 0) | (not half))
    wanted &= only
    both = everything or meter.join.order != "xy"
    xy = _measure_after(meter, xs, ys, wanted & (~swapped | both), judged)
    yx = _measure_after(meter, ys, xs, (wanted & ~equal & (swapped | both)).T, judged).T
    own = context.shared.measure_sizes(meter)
    sizes = np.meshgrid(own[rows], own[columns], indexing="ij") if meter.target.compressor else ()
    return Grid(meter.join.order, comparison, wanted, xy, np.where(equal, xy, yx), sizes)


def bulk_meter(context: Context) -> Meter:
    # The fast calls reuse a plugin's contexts, which is safe in one thread only.
    fast = threading.current_thread() is threading.main_thread()
    return Meter(context.target, RAW, fast=fast)


def _compare(xs: Sequence[bytes], ys: Sequence[bytes]) -> Array:
    """Positive where x is longer (or as long and greater), 0 where x equals y, else negative."""
    comparison: Array = np.subtract.outer(list(map(len, xs)), list(map(len, ys)))
    rows, columns = np.nonzero(comparison == 0)
    x, y = np.array(xs, object)[rows], np.array(ys, object)[columns]
    comparison[rows, columns] = np.where(x < y, -1, x > y)
    return comparison


def _measure_after(
    meter: Meter, firsts: Sequence[bytes], seconds: Sequence[bytes], wanted: Array, judged: bool
) -> Array:
    """Measure `firsts[row]` followed by `seconds[column]` wherever `wanted` is true."""
    results = np.zeros(wanted.shape, np.intp if meter.target.compressor else float)
    if not meter.target.compressor:
        cells = np.argwhere(wanted).tolist()
        results[wanted] = [_call(meter, firsts[r], seconds[c], judged) for r, c in cells]
    elif len(seconds) == 1:  # `sizes_after` prepares each first item, which is wasted on one pair
        rest = meter.join.separator + seconds[0]
        results[wanted] = [meter.size(first + rest) for first in compress(firsts, wanted.ravel())]
    else:
        rows = zip(firsts, wanted.tolist(), strict=True)
        each = (meter.sizes_after(x, list(compress(seconds, row))) for x, row in rows if any(row))
        results[wanted] = [size for row in each for size in row]
    return results


def _call(meter: Meter, x: bytes, y: bytes, judged: bool) -> float:
    result = meter.call_distance(x, y)
    if not isinstance(result, str):
        return result
    # A division by zero only means that the formula has no value for this pair.
    if result.startswith("raised") and not (judged or result.startswith("raised ZeroDivision")):
        raise TargetFault(f"{meter.target.spec.label} {result}", (x, y))
    return np.nan
