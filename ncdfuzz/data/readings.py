"""In a worker, measure many pairs of a workload's items at once."""

import threading
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ncdfuzz.measure.arrays import Array, Floats, Indexes, from_sizes, from_values, join_orders
from ncdfuzz.measure.meter import Meter, Refusal
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.model.target import Order
from ncdfuzz.workers.job import Context

REFUSED = -np.inf  # the value of a pair for which a function raised an exception that --allow names


class Items:
    """What the tasks of a workload share. `extra` is for the caller's own use."""

    def __init__(self, data: Sequence[bytes], extra: Any) -> None:
        self.data, self.extra = data, extra
        self.array = np.array(data, object)
        self.lengths = np.array(list(map(len, data)), np.intp)
        self.sizes: Indexes | None = None

    def measure_sizes(self, meter: Meter) -> Indexes | None:
        """The compressed size of each item. A process that was not sent them measures them once."""
        if self.sizes is None and meter.target.compressor:
            self.sizes = np.array(meter.size_many(self.data), np.intp)
        return self.sizes

    def compare(self, xs: Indexes, ys: Indexes) -> Array:
        """Positive where x is longer (or as long and greater), 0 where x = y, else negative."""
        comparison = self.lengths[xs] - self.lengths[ys]
        tied = comparison == 0
        x, y = self.array[xs[tied]], self.array[ys[tied]]
        comparison[tied] = np.where(x < y, -1, x > y)
        return comparison


class Readings(NamedTuple):
    """Each array has an entry for each pair."""

    order: Order
    comparison: Array  # as `Items.compare` gives it
    xy: Array  # C(xy), or a distance function's d(x, y) with NaN where it gave no number
    yx: Array
    sizes: Sequence[Array]  # C(x) and C(y), or nothing for a distance function

    def in_order_of(self, policy: Policy) -> Array:
        swapped = (self.comparison < 0) & policy.longer_first
        return join_orders(self.order, self.xy, self.yx, swapped)

    def under(self, policy: Policy) -> Floats:
        """The distances, with NaN where there is none."""
        joined = self.in_order_of(policy)
        at_low = (self.comparison == 0) & policy.equal_at_low
        values = np.where(at_low, float(policy.low), REFUSED)
        if (wanted := ~at_low & (joined != REFUSED)).any():
            columns = [each[wanted] for each in (*self.sizes, joined)]
            values[wanted] = (from_sizes if self.sizes else from_values)(policy, *columns)
        return values

    def swapped(self) -> Readings:
        """The same pairs with the roles of x and y exchanged."""
        return Readings(self.order, -self.comparison, self.yx, self.xy, self.sizes[::-1])


def measure_pairs(
    context: Context, xs: Indexes, ys: Indexes, *, any_policy: bool = False, audited: bool = False
) -> Readings:
    """Measure what the context's policy needs, or what `any_policy` may need.

    `xs` and `ys` are indexes of items, in arrays of the same shape. An exception from a distance
    function ends the job, unless the pairs are `audited`, in which case it is a finding.
    """
    meter, policy, items = bulk_meter(context), context.policy, context.shared
    comparison = items.compare(xs, ys)
    equal, swapped = comparison == 0, (comparison < 0) & policy.longer_first
    both = any_policy or meter.join.order != "xy"
    wants_xy = np.where(equal, any_policy or not policy.equal_at_low, ~swapped | both)
    wants_yx = ~equal & (swapped | both)
    xy, yx = np.zeros((2, *xs.shape), np.intp if meter.target.compressor else float)
    for results, wanted, firsts, seconds in (xy, wants_xy, xs, ys), (yx, wants_yx, ys, xs):
        if meter.target.compressor:
            results[wanted] = _joined_sizes(meter, items.array, firsts[wanted], seconds[wanted])
        else:
            pairs = zip(items.array[firsts[wanted]], items.array[seconds[wanted]], strict=True)
            results[wanted] = [_call(meter, x, y, audited) for x, y in pairs]
    own = items.measure_sizes(meter)
    sizes = () if own is None else (own[xs], own[ys])
    return Readings(meter.join.order, comparison, xy, np.where(equal, xy, yx), sizes)


def bulk_meter(context: Context) -> Meter:
    # The fast calls reuse a plugin's contexts, which is safe in one thread only.
    fast = threading.current_thread() is threading.main_thread()
    return Meter(context.target, RAW, fast=fast)


def _joined_sizes(meter: Meter, data: Array, firsts: Indexes, seconds: Indexes) -> Indexes:
    """Group the pairs by their first item, so that a compressor needs to prepare it only once."""
    order, sizes = np.argsort(firsts, stable=True), list[int]()
    distinct, counts = np.unique(firsts, return_counts=True)
    partners = iter(data[seconds[order]].tolist())
    for first, count in zip(data[distinct], counts.tolist(), strict=True):
        if count == 1:  # preparing an item is wasted on one pair
            sizes.append(meter.size(first + meter.join.separator + next(partners)))
        else:
            sizes += meter.sizes_after(first, list(islice(partners, count)))
    return np.array(sizes, np.intp)[np.argsort(order)]


def _call(meter: Meter, x: bytes, y: bytes, audited: bool) -> float:
    result = meter.call_distance(x, y)
    if not isinstance(result, str):
        return result
    if audited:
        return REFUSED if isinstance(result, Refusal) and meter.target.spec.allow else np.nan
    # A division by zero only means that the formula has no value for this pair.
    if result.startswith("raised") and not result.startswith("raised ZeroDivision"):
        raise TargetFault(f"{meter.target.spec.label} {result}", (x, y))
    return np.nan
