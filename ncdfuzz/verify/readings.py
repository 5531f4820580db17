"""The readings of all the pairs of a block.

A block has up to a million pairs but few distinct sizes. Each distinct reading is judged once, by
the policy's own function in exact arithmetic, and arrays say which pairs have it.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ncdfuzz.measure.meter import Meter, combine_orders
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Sizes
from ncdfuzz.verify.domain import Block, Domain
from ncdfuzz.verify.loaded import Loaded
from ncdfuzz.workers.job import Context

Array: TypeAlias = NDArray[Any]

SIZE_TYPE = np.dtype("<u2")
MAX_SIZE = 65_534
_MAX_BINS = 1 << 20
_REMEMBERED = 1 << 17


class Outcome(NamedTuple):
    rough: float
    """First, so that comparing outcomes seldom comes to the slow exact value."""
    value: Fraction | None
    broken: str | None


class Readings(NamedTuple):
    codes: Array
    """By cut and then by string. Pairs with the same code have the same outcome."""
    outcomes: dict[int, Outcome]
    counts: dict[int, int]


class Judge:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._of_sizes = lru_cache(_REMEMBERED)(self._judge_sizes)
        self._of_distance = lru_cache(_REMEMBERED)(self._judge_distance)

    def sizes(self, columns: Sequence[Array]) -> Readings:
        """From C(x), C(y), C(xy) and perhaps C(yx), as arrays that broadcast to the first."""
        lows = [int(column.min()) for column in columns]
        widths = [int(column.max()) - low + 1 for column, low in zip(columns, lows, strict=True)]
        codes = np.zeros(columns[0].shape, np.min_scalar_type(math.prod(widths)))
        for column, low, width in zip(columns, lows, widths, strict=True):
            codes *= width
            codes += (column - low).astype(codes.dtype, copy=False)
        if math.prod(widths) <= min(_MAX_BINS, 16 * codes.size):
            histogram = np.bincount(codes.ravel())
            present = np.flatnonzero(histogram)
            counts = histogram[present]
        else:
            present, counts = np.unique(codes, return_counts=True)
        rest, sizes = present.astype(np.uint64), list[list[int]]()
        for low, width in zip(lows[::-1], widths[::-1], strict=True):
            rest, digit = np.divmod(rest, width)
            sizes.insert(0, (digit + low).tolist())
        keys = present.tolist()
        outcomes = dict(zip(keys, map(self._of_sizes, *sizes), strict=True))
        return Readings(codes, outcomes, dict(zip(keys, counts.tolist(), strict=True)))

    def distances(self, values: Array) -> Readings:
        """From a distance function's results, with NaN where it gave none."""
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        outcomes = dict(enumerate(map(self._of_distance, distinct.tolist())))
        return Readings(codes.reshape(values.shape), outcomes, dict(enumerate(counts.tolist())))

    def _judge_sizes(self, cx: int, cy: int, cxy: int, cyx: int | None = None) -> Outcome:
        joined = cxy if cyx is None else combine_orders(self._meter.join.order, cxy, cyx)
        return self._outcome(self._meter.policy.value(Sizes(cx, cy, joined)))

    def _judge_distance(self, raw: float) -> Outcome:
        return self._outcome(None if math.isnan(raw) else self._meter.policy.adjust(Fraction(raw)))

    def _outcome(self, value: Fraction | None) -> Outcome:
        broken = self._meter.policy.broken_by(value, self._meter.slack)
        return Outcome(float(value or 0), value, broken)


class Measured(NamedTuple):
    """What a worker sends back for a compressor."""

    sizes: Array
    joined: list[Array]
    """Only with a separator: C(xy), and C(yx) if the order rule needs it, by cut and string."""


class Shared(NamedTuple):
    domain: Domain
    loaded: Loaded


def measure_block(
    context: Context, block: Block
) -> tuple[Block, Measured | Readings, dict[str, str]]:
    """With the checksums of the code that has been loaded for it."""
    result = _measure(context, block)
    return block, result, context.shared.loaded.new_checksums(context.unwatched)


def _measure(context: Context, block: Block) -> Measured | Readings:
    domain: Domain = context.shared.domain
    meter, judge = _instruments(context)
    strings, cuts = domain.strings_in(block), range(block.length + 1)
    if meter.target.compressor is None:
        results = [meter.call_distance(s[:cut], s[cut:]) for cut in cuts for s in strings]
        values = np.array([math.nan if isinstance(r, str) else r for r in results])
        return judge.distances(values.reshape(len(cuts), -1))
    joined: list[list[bytes]] = []
    if separator := meter.join.separator:
        joined.append([s[:cut] + separator + s[cut:] for cut in cuts for s in strings])
        if meter.join.order != "xy":
            joined.append([s[cut:] + separator + s[:cut] for cut in cuts for s in strings])
    columns = [_sizes(meter, each).reshape(len(cuts), -1) for each in joined]
    return Measured(_sizes(meter, strings), columns)


def look_up(domain: Domain, table: Array, block: Block, *, swapped: bool) -> list[Array]:
    """C(x) and C(y) of each pair, and with `swapped` C(yx), from the table of sizes by rank."""
    length, first = block.length, domain.first_rank
    if len(domain.alphabet) == 1:  # one string of each length, and too many cuts for a loop
        runs = table[: length + 1, None]
        return [runs, runs[::-1], runs[-1]][: 2 + swapped]
    columns = [np.empty((length + 1, block.size), SIZE_TYPE) for _ in range(2 + swapped)]
    level = table[first[length] : first[length + 1]]
    for cut in range(length + 1):
        xs, ys = domain.halves(block, cut)
        grids = [column[cut].reshape(xs.stop - xs.start, -1) for column in columns]
        grids[0][:] = table[first[cut] :][xs, None]
        grids[1][:] = table[first[length - cut] :][ys]
        if swapped:
            grids[2][:] = level.reshape(-1, domain.strings_of(cut))[ys, xs].T
    return columns


@lru_cache(maxsize=2)
def _instruments(context: Context) -> tuple[Meter, Judge]:
    meter = Meter(context.target, context.policy, fast=True)
    return meter, Judge(meter)


def _sizes(meter: Meter, strings: list[bytes]) -> Array:
    sizes = np.array(meter.size_many(strings))
    if sizes.max() > MAX_SIZE:
        raise BadInput(
            f"{meter.target.spec.label} gave {sizes.max():,} bytes, and verify takes sizes up to "
            f"{MAX_SIZE:,}. If most of that is a header, take it off with --strip."
        )
    return sizes.astype(SIZE_TYPE)
