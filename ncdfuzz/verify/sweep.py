"""Visit every pair of a domain. Workers call the target, and the calling process counts.

Without a separator, x, y and xy are all strings of the domain. So each string is compressed only
once, and the three sizes of a pair are looked up in a table.
"""

import math
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product, starmap

import numpy as np

from ncdfuzz.measure.arrays import Array
from ncdfuzz.measure.meter import Meter, Refusal
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.errors import BadInput, Refused
from ncdfuzz.verify.census import REFUSED_SIZE, REFUSED_VALUE, Judge, JudgedBlock
from ncdfuzz.verify.pairs import AllPairs, StringBlock
from ncdfuzz.verify.state import PLACE_TYPE, SIZE_TYPE, State, loaded_code
from ncdfuzz.workers.job import Context
from ncdfuzz.workers.pool import Pool

SAVE_EVERY_S = 1.0
_PAIRS_AT_ONCE = 1 << 19
_JUDGING_S = 7e-9  # roughly what the calling process spends on each pair
_TASK_S = 0.05
_TASK_S_PER_WORKER = 0.01  # with shorter tasks, the caller could not keep many workers busy
_MAX_TASK_CALLS = 1 << 18
_FAILURES: dict[type, float] = {str: math.nan, Refusal: REFUSED_VALUE}


@dataclass
class Sweep:
    meter: Meter
    domain: AllPairs
    state: State
    call_s: float
    workers: int
    keep_places: bool

    @property
    def measured(self) -> int:
        """The workers have finished every string below this rank."""
        return max(len(self.state.sizes), self.state.census.compared)

    def seconds(self, rank: int, stop: int) -> float:
        """Estimate the time for the strings from `rank` to `stop`."""
        pairs = self.domain.pairs_before(stop) - self.domain.pairs_before(rank)
        return self._calls(stop - rank, pairs) * self.call_s / self.workers + pairs * _JUDGING_S

    def refuse_if_too_large(self, max_hours: float) -> None:
        ends, folder = self.domain.first_rank[1:], self.state.folder
        if (seconds := self.seconds(0, ends[-1])) > max_hours * 3600:
            fits = max(0, sum(self.seconds(0, end) <= max_hours * 3600 for end in ends) - 1)
            raise BadInput(
                f"{self.domain.pairs:,} pairs would take about {duration(seconds)}, and the limit "
                f"is {duration(max_hours * 3600)}. Give --max-total {fits} or less, use a cluster "
                "(--scheduler), or raise --max-hours."
            )
        needed = (self.domain.strings - len(self.state.sizes)) * SIZE_TYPE.itemsize
        if self.meter.target.compressor and needed > (free := shutil.disk_usage(folder).free):
            raise BadInput(
                f"The sizes need {needed:,} bytes of disk, and {folder.parent} has {free:,} free. "
                "Give a smaller --max-total, or another folder with --state."
            )

    def run(self, pool: Pool, advance: Callable[[float], None]) -> None:
        """Tell `advance` after each step how many pairs have been measured."""
        saved_at = time.monotonic()
        for _ in self._steps(pool):
            if time.monotonic() - saved_at > SAVE_EVERY_S:
                self.state.save()
                saved_at = time.monotonic()
            advance(self.domain.pairs_before(self.measured))

    def _calls(self, strings: int, pairs: int) -> int:
        if self.meter.target.compressor is None:
            return pairs
        return strings + (pairs * (1 + self.meter.both_orders) if self.meter.join.separator else 0)

    def _steps(self, pool: Pool) -> Iterator[None]:
        """At each yield the state is consistent, so it may be saved."""
        domain, state, judge = self.domain, self.state, Judge(self.meter, self.domain)
        calls = min(_MAX_TASK_CALLS, max(_TASK_S, _TASK_S_PER_WORKER * self.workers) / self.call_s)
        per_task = max(1, int(calls / self._calls(1, domain.max_total + 1)))
        yield from self._judge_stored(judge)
        blocks = domain.blocks(self.measured, domain.strings, per_task)
        for block, result, files in pool.map(_measure_block, blocks):
            state.code = files | state.code
            if isinstance(result, JudgedBlock):
                self._count(result)
            else:
                sizes, *separated = result
                state.sizes.append(sizes)
                if separated:
                    halves = _look_up(domain, state.sizes.mapped(), block, swapped=False)
                    self._count(judge.sizes(block, *halves, *separated))
            yield
            yield from self._judge_stored(judge)

    def _judge_stored(self, judge: Judge) -> Iterator[None]:
        """Judge the pairs whose sizes are all in the table by now."""
        domain, state, swapped = self.domain, self.state, self.meter.both_orders
        stored = len(state.sizes)
        # yx can be any string of the same length, so then the whole length must be in the table.
        ready = domain.first_rank[domain.length_at(stored)] if swapped else stored
        for block in domain.blocks(state.census.compared, ready, _PAIRS_AT_ONCE, _PAIRS_AT_ONCE):
            table = state.sizes.mapped()
            cx, cy, *cyx = _look_up(domain, table, block, swapped=swapped)
            cxy = table[block.rank : block.rank + block.size]
            self._count(judge.sizes(block, cx, cy, cxy, *cyx))
            yield

    def _count(self, judged: JudgedBlock) -> None:
        self.state.census.add(judged)
        if self.keep_places:
            found = judged.find({each for each in judged.outcomes if each.problem in BOUNDS})
            places = ((rank, cut, BOUNDS.index(outcome.problem)) for rank, cut, outcome in found)
            self.state.places.append(np.fromiter(places, PLACE_TYPE))


def duration(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def _look_up(domain: AllPairs, table: Array, block: StringBlock, *, swapped: bool) -> list[Array]:
    """Find C(x) and C(y) for each cut of each string, and with `swapped` also C(yx)."""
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


def _measure_block(
    context: Context, block: StringBlock
) -> tuple[StringBlock, JudgedBlock | list[Array], dict[str, str]]:
    """In a worker. A function's values are judged here, and a compressor's sizes are sent back."""
    meter, judge, reported = _worker_state(context)
    strings, cuts = context.shared.strings_in(block), range(block.length + 1)
    result: JudgedBlock | list[Array]
    if meter.target.compressor is None:
        results: list[float | str] = []
        for cut in cuts:  # a block's pairs are every x with every y, so each is sliced only once
            step = min(block.size, context.shared.strings_of(block.length - cut))
            xs, ys = [s[:cut] for s in strings[::step]], [s[cut:] for s in strings[:step]]
            results += starmap(meter.call_distance, product(xs, ys))
        try:
            values = np.array(results, np.float64)
        except ValueError:  # some calls gave the reason for a failure instead of a number
            values = np.array([_FAILURES.get(type(each), each) for each in results])
        result = judge.values(block, values.reshape(len(cuts), -1))
    else:
        result, separator = [_sizes(meter, strings)], meter.join.separator
        if separator:
            xy = [s[:cut] + separator + s[cut:] for cut in cuts for s in strings]
            result.append(_sizes(meter, xy).reshape(len(cuts), -1))
        if separator and meter.both_orders:
            yx = [s[cut:] + separator + s[:cut] for cut in cuts for s in strings]
            result.append(_sizes(meter, yx).reshape(len(cuts), -1))
    return block, result, loaded_code(context.unwatched, reported)


@lru_cache(maxsize=2)
def _worker_state(context: Context) -> tuple[Meter, Judge, set[str]]:
    meter = Meter(context.target, context.policy, fast=True)
    return meter, Judge(meter, context.shared), set()


def _sizes(meter: Meter, strings: list[bytes]) -> Array:
    try:
        sizes = np.array(meter.size_many(strings))
    except Refused:
        if len(strings) == 1:
            return np.array([REFUSED_SIZE], SIZE_TYPE)
        return np.concatenate([_sizes(meter, [string]) for string in strings])
    if sizes.max() >= REFUSED_SIZE:
        raise BadInput(
            f"{meter.target.spec.label} gave {sizes.max():,} bytes, and verify takes sizes up to "
            f"{REFUSED_SIZE - 1:,}. If most of that is a header, take it off with --strip."
        )
    return sizes.astype(SIZE_TYPE)
