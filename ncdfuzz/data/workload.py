"""Items, their own sizes, and the workers that measure pairs of them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ncdfuzz.data.readings import Indexes, Row, read_row
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits, check_jobs
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.targets import is_all_built_in
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import InlinePool, Pool, open_pool
from ncdfuzz.workers.portable import Unsendable
from ncdfuzz.workers.process import can_fork

_CALL_COST = 200  # a compressor call costs about as much as this many more bytes of input
_WORTH_FORKING_S = 0.05
_WORTH_STARTING_S = 0.6
_LEAST_TASK_S = 0.01
_TASK_S = 0.2
_TASK_PAIRS = 1 << 16
_LEAST_TASKS = 32


@dataclass
class Setup:
    """What measures, and where."""

    target: Target
    policy: Policy
    jobs: int | None = None
    scheduler: str | None = None
    limits: Limits = Limits()
    progress: Callable[[float], None] = lambda share: None
    in_program: bool = False
    """Called from the user's program, where a brief job is expected to cost no worker's start."""
    build: str = ""
    """Of the target, once it has been called."""


@dataclass
class Shared:
    items: Sequence[bytes]
    extra: Any
    sizes: Indexes | None = None
    """Each worker measures them once, unless it is given them."""


class Workload:
    """`pairs` is how many pairs of the items the caller is going to measure, within `with`.

    Tasks measure with `read`, and find `extra` in `context.shared.extra`.
    """

    def __init__(
        self, setup: Setup, items: Sequence[bytes], pairs: int, extra: object = None
    ) -> None:
        self.setup, self.pairs, self._pair_s = setup, pairs, 0.0
        self._shared = Shared(items, extra)

    def __enter__(self) -> Self:
        setup = self.setup
        check_jobs(1 if setup.jobs is None else setup.jobs)
        # Once it has freed a large block, glibc stops trimming the heap after every small call.
        # That does for a user's process what tune_allocator does for ours, and sets nothing.
        np.empty(16 << 20, dtype=np.uint8)
        may_stay = setup.in_program and setup.scheduler is None and setup.limits == Limits()
        if may_stay and is_all_built_in(setup.target, setup.policy):
            self._open(InlinePool(self._job(checked=False)))
            seconds = 0 if setup.jobs == 1 else self.pairs * self._pair_s
            if seconds > _WORTH_STARTING_S or (seconds > _WORTH_FORKING_S and can_fork()):
                self.pool = open_pool(self._job(), setup.jobs)
            return self
        try:
            self._open(open_pool(self._job(), setup.jobs, setup.scheduler))
        except Unsendable as error:
            error.allow_inline(may_stay)
            self._open(InlinePool(self._job()))
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()

    def _job(self, *, checked: bool = True) -> Job:
        setup, samples = self.setup, samples_of(self._shared.items) if checked else None
        return Job(setup.target, setup.policy, setup.limits, samples, self._shared, bulk=True)

    def _open(self, pool: Pool) -> None:
        self.pool = pool
        try:
            self.sizes, self._pair_s = pool.call(_measure_items)
        except BaseException:
            pool.close()
            raise
        self._shared.sizes = self.sizes
        self.setup.build = pool.build

    @property
    def task_pairs(self) -> int:
        """Enough to outweigh sending a task, and few enough to keep every worker busy."""
        even_share = max(self.pairs / _LEAST_TASKS, _LEAST_TASK_S / self._pair_s)
        return max(1, int(min(_TASK_S / self._pair_s, _TASK_PAIRS, even_share)))

    def map_rows(self, task: Callable[[Context, range], Any], rows: int) -> Iterator[Any]:
        """The results of `task` on consecutive blocks of the first `rows` items."""
        step = max(1, self.task_pairs * rows // max(self.pairs, 1))
        blocks = (range(start, min(start + step, rows)) for start in range(0, rows, step))
        for done, result in enumerate(self.pool.map(task, blocks), 1):
            self.setup.progress(done * step / rows)
            yield result


def _measure_items(context: Context, _: None) -> tuple[Indexes, float]:
    """The size of each item, and the seconds that a pair will take."""
    items, meter = context.shared.items, _meter(context)
    started, sizes = time.perf_counter(), _sizes(context)
    if not meter.target.compressor:
        for x, y in zip(items, reversed(items), strict=True):
            meter.call_distance(x, y)  # for the pace
    return sizes, 2 * max(time.perf_counter() - started, 1e-9) / max(len(items), 1)


def _sizes(context: Context) -> Indexes:
    shared: Shared = context.shared
    if shared.sizes is None:
        has_sizes = context.target.compressor is not None
        sizes = _meter(context).size_many(shared.items) if has_sizes else [0] * len(shared.items)
        shared.sizes = np.array(sizes, dtype=np.intp)
    return shared.sizes


def read(context: Context, index: int, others: Indexes, *, judged: bool = False) -> Row:
    """In a task: one item against others, all by their places in the workload.

    A distance function that raises is at fault, unless that is `judged` as a finding.
    """
    items, sizes = context.shared.items, _sizes(context)
    chosen = [items[other] for other in others.tolist()]
    return read_row(_meter(context), items[index], int(sizes[index]), chosen, sizes[others], judged)


def _meter(context: Context) -> Meter:
    # A plugin's reused contexts are safe in one thread only.
    fast = threading.current_thread() is threading.main_thread()
    return Meter(context.target, context.policy, fast=fast)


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
