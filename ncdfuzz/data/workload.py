"""Items, their own sizes, and the workers that measure pairs of them."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ncdfuzz.data.readings import Indexes, Row, read_row
from ncdfuzz.executor import Context, Pool, default_jobs, open_pool, safe_start
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes

_CALL_COST = 200  # a compressor call costs about as much as this many more bytes of input
_WORTH_STARTING_S = {"inline": math.inf, "fork": 0.05, "fresh": 1.0}
_LEAST_TASK_S = 0.01
_TASK_S = 0.2
_TASK_PAIRS = 1 << 16
_LEAST_TASKS = 32


@dataclass(frozen=True)
class Setup:
    """What measures, and where."""

    target: Target
    policy: Policy
    jobs: int | None = None
    scheduler: str | None = None
    root: Path = Path()
    progress: Callable[[float], None] = lambda share: None
    by_name: bool = False
    """The target and the policy can be opened again from their names."""
    isolated: bool = False
    """The target is called in workers only, so that this process outlives its crash or hang."""


class _Shared(NamedTuple):
    items: Sequence[bytes]
    sizes: Indexes
    extra: Any


class Workload:
    """`pairs` is how many pairs of the items the caller is going to measure."""

    def __init__(self, setup: Setup, items: Sequence[bytes], pairs: int) -> None:
        self.setup, self.items, self.pairs = setup, items, pairs
        # Once it has freed a large block, glibc stops trimming the heap after every small call.
        # That does for a user's process what tune_allocator does for ours, and sets nothing.
        np.empty(16 << 20, dtype=np.uint8)
        self._start = safe_start(by_name=setup.by_name)
        with self._open(items, jobs=1) as pool:
            self.sizes, self._pair_s = next(pool.map(_measure_items, [None]))

    @property
    def task_pairs(self) -> int:
        """Enough to outweigh sending a task, and few enough to keep every worker busy."""
        even_share = max(self.pairs / _LEAST_TASKS, _LEAST_TASK_S / self._pair_s)
        return max(1, int(min(_TASK_S / self._pair_s, _TASK_PAIRS, even_share)))

    def open(self, extra: object = None) -> AbstractContextManager[Pool]:
        """Tasks measure with `read`, and find `extra` in `context.shared.extra`."""
        setup = self.setup
        brief = self.pairs * self._pair_s < _WORTH_STARTING_S[self._start]
        jobs = 1 if brief and setup.jobs is None else setup.jobs
        return self._open(_Shared(self.items, self.sizes, extra), jobs, setup.scheduler)

    def _open(
        self, shared: object, jobs: int | None, scheduler: str | None = None
    ) -> AbstractContextManager[Pool]:
        setup = self.setup
        alone = (default_jobs() if jobs is None else jobs) == 1 and not setup.isolated
        return open_pool(
            [setup.target],
            setup.policy,
            start="inline" if alone else self._start,
            jobs=jobs,
            scheduler=scheduler,
            root=setup.root,
            shared=shared,
        )

    def map_rows(
        self, task: Callable[[Context, range], Any], rows: int, extra: object
    ) -> Iterator[Any]:
        """The results of `task` on consecutive blocks of the first `rows` items."""
        step = max(1, self.task_pairs * rows // max(self.pairs, 1))
        blocks = (range(start, min(start + step, rows)) for start in range(0, rows, step))
        with self.open(extra) as pool:
            for done, result in enumerate(pool.map(task, blocks), 1):
                self.setup.progress(done * step / rows)
                yield result


def _measure_items(context: Context, _: None) -> tuple[Indexes, float]:
    """The size of each item, and the seconds that a pair will take."""
    items, meter = context.shared, _meter(context)
    started = time.perf_counter()
    if meter.target.compressor:
        sizes = np.array(meter.size_many(items), dtype=np.intp)
    else:
        sizes = np.zeros(len(items), dtype=np.intp)
        for x, y in zip(items, reversed(items), strict=True):
            meter.call_distance(x, y)  # for the pace
    return sizes, 2 * max(time.perf_counter() - started, 1e-9) / max(len(items), 1)


def read(context: Context, index: int, others: Indexes) -> Row:
    """In a task: one item against others, all by their places in the workload."""
    items, sizes, _ = context.shared
    chosen = [items[other] for other in others.tolist()]
    return read_row(_meter(context), items[index], int(sizes[index]), chosen, sizes[others])


def _meter(context: Context) -> Meter:
    # A plugin's reused contexts are safe in one thread only.
    fast = threading.current_thread() is threading.main_thread()
    return Meter(context.targets[0], context.policy, fast=fast)


def total_cost(items: Sequence[bytes]) -> int:
    """The work of compressing each item once, in bytes: the same on every machine."""
    return sum(map(len, items)) + _CALL_COST * len(items)


def as_items(values: Iterable[str | bytes], name: str) -> list[bytes]:
    """The texts that a caller passed as `name`. Anything else is refused, never guessed at."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise BadInput(f"{name} is one {type(values).__name__}. Give a list of texts or bytes.")
    if getattr(values, "ndim", 1) != 1:  # a data frame would give its column names
        shape = getattr(values, "shape", ())
        if shape[1:] != (1,):
            raise BadInput(f"{name} has shape {shape}. Give the one column with the texts.")
        values = np.asarray(values, dtype=object).ravel()
    items = []
    for index, value in enumerate(values):
        if not isinstance(value, str | bytes | bytearray | memoryview):
            raise BadInput(
                f"{name}[{index}] is of type {type(value).__name__}. Give texts or bytes, "
                "and drop or fill in missing values."
            )
        try:
            items.append(as_bytes(value))
        except UnicodeEncodeError as error:
            raise BadInput(f"{name}[{index}] has no UTF-8: {error}. Mend the text.") from None
    return items
