"""Pools run tasks in workers, and turn a worker's crash or timeout into an error."""

import math
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice, takewhile
from multiprocessing.connection import wait
from time import monotonic, sleep
from typing import Any, Self

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import BadInput, NcdfuzzError, TargetFault
from ncdfuzz.model.policy import Policy, Sizes
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.importing import is_built_in
from ncdfuzz.workers.admission import admit
from ncdfuzz.workers.job import Context, Done, Job, Task
from ncdfuzz.workers.portable import PackedJob
from ncdfuzz.workers.process import BatchFault, ProcessGroup, Worker, can_fork
from ncdfuzz.workers.serving import Ready, open_context

POLL_S = 0.05
TASKS_PER_WORKER = 4
"""Results are given in order. This limits how many may pile up behind a slow task."""
_MOST_FAULTS = 3
_MANY_ITEMS, _GATHER_S = 50, 0.003

type Messages = Generator[Any]


class Pool(ABC):
    """A task is a module-level function of a context and an item."""

    def __init__(self, job: Job | PackedJob) -> None:
        self.job = job
        self.build = ""
        """The target's build, which is known once a worker is ready."""
        self._faults: list[NcdfuzzError] = []

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""
        return 1

    @abstractmethod
    def stream[Item](self, task: Task[Item, Any], items: Iterable[Item]) -> Messages:
        """What the tasks send, a `Done` for each, and None now and then while nothing happens.

        An error, or closing the stream early, ends the workers. The next stream starts new ones.
        """

    def close(self) -> None:  # noqa: B027
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def until[Item](
        self, stopped: Callable[[], object], task: Task[Item, Any], items: Iterable[Item]
    ) -> Messages:
        """Like `stream`, but once `stopped` is true it gives only what has already arrived."""
        with closing(self.stream(task, items)) as messages:
            yield from takewhile(lambda message: message is not None or not stopped(), messages)

    def map[Item, Answer](
        self, task: Task[Item, Answer], items: Iterable[Item]
    ) -> Iterator[Answer]:
        """The tasks' results, lazily and in order."""
        results: dict[int, Answer] = {}
        following = 0
        with closing(self.stream(task, items)) as messages:
            for message in messages:
                if isinstance(message, Done):
                    results[message.number] = message.value
                while following in results:
                    yield results.pop(following)
                    following += 1

    def call[Answer](self, task: Task[Any, Answer], item: object = None) -> Answer:
        [result] = self.map(task, [item])
        return result

    def each[Item, Answer](
        self, task: Task[Item, Answer], items: Sequence[Item]
    ) -> Iterator[Answer | NcdfuzzError]:
        """For each item its result or its error, so that one bad item spares the rest.

        Each timeout takes seconds, so after a few failures in a row the rest get the last error.
        """
        done = 0
        while done < len(items) and len(self._faults) < _MOST_FAULTS:
            try:
                for message in self.stream(_send_each, [(task, items[done:])]):
                    if isinstance(message, list):
                        done, self._faults = done + 1, []
                        yield message[0]
                    elif len(items) - done > _MANY_ITEMS:
                        sleep(_GATHER_S)  # waking up for every single result is slower
            except NcdfuzzError as error:
                # If no worker ever got ready, no item is to blame, and another try is futile.
                self._faults += [error] * (1 if self.build else _MOST_FAULTS)
                if done < len(items):
                    done += 1
                    yield error
        yield from (self._faults[-1] for _ in items[done:])

    def note_build(self, build: str) -> None:
        if self.job.bulk and build != (self.build or build):
            raise TargetFault(
                f"{self.job.label} gives other results in another process, so it has no exact "
                "counts or distances. It must be deterministic: look for hash(), sets, or the time."
            )
        self.build = self.build or build


class LocalPool(Pool):
    """Workers start as there is work for them, and a task goes only to one that is ready."""

    def __init__(self, job: Job | PackedJob, jobs: int = 1) -> None:
        super().__init__(job)
        self._jobs, self._singly = jobs, False
        self._workers: list[Worker] = []
        self._group: ProcessGroup | None = None
        self._resources = ExitStack()
        self._packed: PackedJob | None = None
        self.takes_text: Collection[bool] = ()
        """Whether the target accepts text (True), bytes (False) or both, once a worker is ready."""

    @property
    def workers(self) -> int:
        return self._jobs

    def start(self, stopped: Callable[[], object]) -> None:
        """Wait until all the workers are ready, so that tasks can then start at the same time."""
        self._grow(self._jobs)
        try:
            while not (stopped() or all(worker.idle for worker in self._workers)):
                list(self._poll())
        except BaseException:
            self.close()
            raise

    def hint(self, message: object) -> None:
        for worker in self._workers:
            worker.hint(message)

    def close(self) -> None:
        with self._resources:
            group, workers = self._group, self._workers
            self._group, self._workers = None, []
            if group:
                group.end(thorough=not all(worker.idle for worker in workers))

    def stream[Item](self, task: Task[Item, Any], items: Iterable[Item]) -> Messages:
        numbered = enumerate(items)
        waiting: deque[tuple[int, Item]] = deque()
        running: dict[int, Item] = {}
        try:
            while True:
                try:
                    self._hand_out(task, numbered, waiting, running)
                    if not (waiting or running):
                        return
                    for message in self._poll():
                        if isinstance(message, Done):
                            del running[message.number]
                            self._hand_out(task, numbered, waiting, running)  # before we pause
                        yield message
                    yield None
                except BatchFault as fault:
                    yield from self._single_out(fault, task, running)
        except BaseException:
            self.close()
            raise

    def _hand_out[Item](
        self,
        task: Task[Item, Any],
        numbered: Iterator[tuple[int, Item]],
        waiting: deque[tuple[int, Item]],
        running: dict[int, Item],
    ) -> None:
        waiting += islice(numbered, self._jobs - len(waiting))
        self._grow(min(self._jobs, len(running) + len(waiting)))
        last = min(running, default=math.inf) + TASKS_PER_WORKER * self._jobs
        for worker in self._workers:
            if waiting and worker.idle and waiting[0][0] < last:
                number, item = waiting.popleft()
                running[number], worker.idle = item, False
                worker.send((task, number, item, self._singly))

    def _poll(self) -> Iterator[Any]:
        wait([worker.connection for worker in self._workers], POLL_S)
        for worker in self._workers:
            for message in worker.messages():
                worker.idle = isinstance(message, Ready | Done)
                if isinstance(message, Ready):
                    self.note_build(message.build)
                    self.takes_text = message.takes_text
                else:
                    yield message

    def _single_out[Item](
        self, fault: BatchFault, task: Task[Item, Any], running: dict[int, Item]
    ) -> Iterator[Any]:
        """Run a failed batch again with each call announced, to name the input at fault.

        If it passes this time, that is still an error, unless the batch as a whole simply takes
        longer than the timeout for one call.
        """
        self.close()
        self._singly, began = True, monotonic()
        if self.job.bulk:
            values = {}
            for message in self.stream(task, running.values()):
                if isinstance(message, Done):
                    values[list(running)[message.number]] = message.value
                yield None
            if fault.timeout and monotonic() - began > fault.timeout / 2:
                running.clear()
                yield from (Done(*each) for each in values.items())
                return
        else:
            yield from (None for _ in self.stream(_size_each, [fault.inputs]))
        raise TargetFault(f"{fault.args[0]}. That did not happen again, so no input can be named.")

    def _grow(self, count: int) -> None:
        try:
            while len(self._workers) < count:
                if isinstance(self.job, Job) and not (self._packed or can_fork()):
                    self._packed = PackedJob.of(self.job)
                job = self._packed or self.job
                self._group = self._group or ProcessGroup()
                self._workers.append(Worker(job, self._group, self._resources))
        except OSError as error:
            self.close()
            raise BadInput(
                f"Cannot start a worker: {error.strerror}. Lower --jobs, or raise the ulimit."
            ) from None


class InlinePool(Pool):
    """No worker and no watchdog: for built-in code, or where a debugger must see the target."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._job, self._sent = job, list[Any]()

    @cached_property
    def _context(self) -> Context:
        context = open_context(self._job, send=self._sent.append)
        target, _ = admit(self._job, context)
        self.build = target.build if target else ""
        return replace(context, target=target, unwatched=target)

    def stream[Item](self, task: Task[Item, Any], items: Iterable[Item]) -> Messages:
        for number, item in enumerate(items):
            value = task(self._context, item)
            sent, self._sent[:] = self._sent[:], []
            yield from (*sent, Done(number, value))


@contextmanager
def policy_in_worker(policy: Policy, limits: Limits) -> Iterator[Policy]:
    """The same policy for use in the caller's process. A plugin's formula runs in a worker."""
    with LocalPool(Job(None, policy, limits)) as pool:
        remote = replace(policy, formula=lambda *sizes: pool.call(_ratio, Sizes(*sizes)))
        yield policy if is_built_in(policy.formula) else remote


def is_traced() -> bool:
    """Whether a debugger or a coverage tool follows this process."""
    tools = sys.monitoring.DEBUGGER_ID, sys.monitoring.COVERAGE_ID
    return bool(sys.gettrace() or any(map(sys.monitoring.get_tool, tools)))


def _send_each[Item](context: Context, work: tuple[Task[Item, Any], Sequence[Item]]) -> None:
    task, items = work
    for item in items:
        try:
            context.send([task(context, item)])
        except NcdfuzzError as error:
            context.send([error])


def _size_each(context: Context, inputs: Sequence[bytes]) -> None:
    Meter(context.target, context.policy, fast=True).size_many(inputs)


def _ratio(context: Context, sizes: Sizes) -> Any:
    return context.policy.ratio(sizes)
