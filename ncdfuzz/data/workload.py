"""Share the pairs of a data set out among workers, or measure them here if that is quicker."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched
from random import Random
from typing import Any

import numpy as np

from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.readings import Items, bulk_meter
from ncdfuzz.data.sampling import Sample
from ncdfuzz.measure import sight
from ncdfuzz.measure.arrays import Floats, Indexes
from ncdfuzz.measure.speed import measure_speed
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits, check_jobs
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.targets import is_all_built_in
from ncdfuzz.workers.choose import open_pool
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import InlinePool, Pool
from ncdfuzz.workers.portable import Unsendable
from ncdfuzz.workers.process import can_fork

# A job that takes longer than this repays the start of workers, by forking or as new processes.
_WORTH_FORKING_S, _WORTH_STARTING_S = 0.05, 0.6
_SHORTEST_TASK_S, _LONGEST_TASK_S = 0.01, 0.2
_MOST_TASK_PAIRS = 1 << 16
_LEAST_TASKS = 32
_TIMED_ITEMS, _TIMED_BYTES, _TIMED_S = 32, 1 << 16, 0.02
_LEAST_BLOCK_ROWS = 32
# Testing an item against its copy costs as much as a pair, so a narrow matrix tests only some.
_PAIRS_PER_TESTED_ITEM, _LEAST_TESTED_ITEMS = 32, 64


@dataclass
class Setup:
    """The target and the policy that measure a data set, and the workers that run them."""

    target: Target
    policy: Policy
    jobs: int | None = None
    scheduler: str | None = None
    limits: Limits = Limits()
    progress: Callable[[float], None] = lambda share: None
    in_program: bool = False  # the caller is a user's program, and a brief job may run inside it
    build: str = ""  # known once the target has been called
    blind: dict[bytes, str] = field(default_factory=dict)  # why an item's distances mean nothing

    @property
    def label(self) -> str:
        return self.target.spec.label

    @property
    def about(self) -> dict[str, object]:
        return {"target": self.label, "build": self.build, "policy": self.policy.name}

    def conversion_notes(self) -> list[str]:
        spec = self.target.spec
        formula = "1 − " * spec.similarity + spec.symbol + f" / {spec.scale:g}" * (spec.scale != 1)
        note = f"Each value {spec.symbol} of {spec.label} was converted to the distance {formula}."
        return [note] if formula != "d" else []

    def warnings(self, dataset: Dataset) -> list[str]:
        """Notes about the items whose distances mean nothing."""
        reasons = map(self.blind.get, dataset.items)
        return list(sight.describe(zip(dataset.names, reasons, strict=True)))

    def warn(self, items: Sequence[bytes], name: str) -> None:
        """Warn a program of the items in its argument `name` whose distances mean nothing."""
        sight.warn((f"{name}[{n}]", self.blind[x]) for n, x in enumerate(items) if x in self.blind)


class Workload:
    """Opens a `pool` for measuring about `pairs` pairs of the items. The caller must close it.

    Tasks call `measure_pairs`, and find `extra` in `context.shared.extra`.
    """

    def __init__(self, setup: Setup, items: Sequence[bytes], pairs: int, extra: object) -> None:
        self.setup, self.items, self.pairs, self._pair_s = setup, Items(items, extra), pairs, 0.0
        check_jobs(1 if setup.jobs is None else setup.jobs)
        # glibc shrinks the heap after every small call, which makes compressors slow, until it has
        # freed one large block. Freeing one here cures that and changes no setting of the program.
        np.empty(16 << 20, dtype=np.uint8)
        may_stay = setup.in_program and setup.scheduler is None and setup.limits == Limits()
        if may_stay and is_all_built_in(setup.target, setup.policy):
            self._open(InlinePool(self._job(checked=False)))
            seconds = 0 if setup.jobs == 1 else pairs * self._pair_s
            if seconds > _WORTH_STARTING_S or (seconds > _WORTH_FORKING_S and can_fork()):
                self.pool = open_pool(self._job(), setup.jobs)
            return
        try:
            self._open(open_pool(self._job(), setup.jobs, setup.scheduler))
        except Unsendable as error:
            error.allow_inline(may_stay)
            self._open(InlinePool(self._job()))

    def _job(self, *, checked: bool = True) -> Job:
        setup, samples = self.setup, samples_of(self.items.data) if checked else None
        return Job(setup.target, setup.policy, setup.limits, samples, self.items, bulk=True)

    def _open(self, pool: Pool) -> None:
        self.pool = pool
        try:
            self.items.sizes, self._pair_s = pool.call(_measure_items)
        except BaseException:
            pool.close()
            raise
        self.setup.build = pool.build

    def find_blind(self, *, every: bool = False) -> None:
        """Fill in `setup.blind`, by testing the longest items or `every` item against its copy."""
        items = self.items.data
        longest = sorted({x for x in items if len(x) >= sight.SHORTEST_TESTED}, key=len)[::-1]
        affordable = max(_LEAST_TESTED_ITEMS, self.pairs // _PAIRS_PER_TESTED_ITEM)
        suspects = {*longest[: None if every else affordable], *filter(sight.is_compressed, items)}
        places = list({item: n for n, item in enumerate(items) if item in suspects}.values())
        batches = batched(places, max(1, self.task_pairs // 4), strict=False)
        for found in self.pool.map(_find_blind, batches):
            self.setup.blind |= {items[place]: reason for place, reason in found if reason}

    @property
    def task_pairs(self) -> int:
        """How many pairs a task gets: enough to repay sending it, and few enough to share out."""
        even_share = max(self.pairs / _LEAST_TASKS, _SHORTEST_TASK_S / self._pair_s)
        return max(1, int(min(_LONGEST_TASK_S / self._pair_s, _MOST_TASK_PAIRS, even_share)))

    def map_rows(self, task: Callable[[Context, range], Any], rows: int) -> Iterator[Any]:
        """Run `task` on consecutive blocks of the first `rows` items, and yield its results."""
        self.find_blind()
        # Where a column's item comes first in a pair, the compressor prepares that item once for
        # each block. Blocks of many rows spread that cost.
        least = min(_LEAST_BLOCK_ROWS, rows // (4 * self.pool.workers))
        step = max(1, least, self.task_pairs * rows // max(self.pairs, 1))
        blocks = (range(start, min(start + step, rows)) for start in range(0, rows, step))
        for done, result in enumerate(self.pool.map(task, blocks), 1):
            self.setup.progress(done * step / rows)
            yield result


def measure_cost(setup: Setup, items: Sequence[bytes]) -> tuple[Floats, int]:
    """Return the seconds that one call takes on each item, and the number of workers."""
    sample = Sample(items, 0)
    timed = (c[: 1 + _TIMED_BYTES // sample.lengths[c].max(initial=1)] for c in sample.classes)
    job = Job(setup.target, setup.policy, setup.limits, samples_of(items), bulk=True)
    with open_pool(job, setup.jobs, setup.scheduler) as pool:
        rates = [pool.call(_seconds_per_byte, [items[at] for at in each]) for each in timed]
        return np.array(rates)[sample.class_of] * (sample.lengths + 1), pool.workers


def _seconds_per_byte(context: Context, items: list[bytes]) -> float:
    return measure_speed(bulk_meter(context), items, _TIMED_S).per_byte


def _measure_items(context: Context, _: None) -> tuple[Indexes | None, float]:
    """Return each item's compressed size, and the seconds that a pair is expected to take."""
    items, meter = context.shared.data, bulk_meter(context)
    speed = measure_speed(meter, Random(0).sample(items, min(len(items), _TIMED_ITEMS)))
    pair_bytes = 2 * (1 + sum(map(len, items)) / max(len(items), 1))
    return context.shared.measure_sizes(meter), speed.per_byte * pair_bytes


def _find_blind(context: Context, places: Iterable[int]) -> list[tuple[int, str | None]]:
    items, meter = context.shared.data, bulk_meter(context)
    return [(place, sight.why_meaningless(meter, items[place])) for place in places]


def as_items(values: Iterable[str | bytes], name: str) -> list[bytes]:
    """Convert the argument `name` to a list of bytes, and refuse what is not a list of items."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise BadInput(f"{name} is one {type(values).__name__}. Give a list of texts or bytes.")
    if isinstance(values, Mapping):
        raise BadInput(f"{name} is a mapping, which would give its keys. Give its .values().")
    # Iterating over a data frame would give its column names.
    if getattr(values, "ndim", 1) != 1 and not _holds_numbers(values):
        shape = getattr(values, "shape", ())
        if shape[1:] != (1,):
            raise BadInput(f"{name} has shape {shape}. Give the one column with the texts.")
        values = np.asarray(values, dtype=object).ravel()
    items = []
    for index, value in enumerate(values):
        if not (isinstance(value, str | bytes | bytearray | memoryview) or _holds_numbers(value)):
            raise BadInput(
                f"{name}[{index}] is of type {type(value).__name__}. Give texts or bytes, "
                "and drop or fill in missing values."
            )
        try:
            items.append(as_bytes(value))
        except UnicodeEncodeError as error:
            raise BadInput(f"{name}[{index}] has no UTF-8: {error}. Fix the text.") from None
    return items


def _holds_numbers(value: object) -> bool:
    """An array of numbers is an item. The bytes of an array of objects are only addresses."""
    return isinstance(value, np.ndarray) and value.ndim > 0 and value.dtype.kind in "biufc"
