"""Worker processes that end with the process that started them."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from multiprocessing.context import BaseContext
from typing import Any

import psutil

from ncdfuzz.executor.pool import Context, Item, Pool, Result, Task
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.errors import TargetFault

_PARENT_POLL_S = 0.2

_open_context: Callable[[], Context]  # set in workers only


class ProcessPool(Pool):
    """Each worker calls `open_context` once, so that its errors come back as a task's."""

    def __init__(self, open_context: Callable[[], Context], jobs: int, how: BaseContext) -> None:
        self._jobs = jobs
        self._executor = ProcessPoolExecutor(jobs, how, _become_worker, (open_context, os.getpid()))

    @property
    def workers(self) -> int:
        return self._jobs

    def launch(self) -> None:
        """Fork now, before the caller has opened files or started threads."""
        # Until a worker ignores Ctrl-C, it would answer one with a traceback.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._executor.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def close(self) -> None:
        """Stop at once: a running task may be stuck in the target."""
        executor: Any = self._executor  # it has no public way to kill before Python 3.14
        with _ignoring_interrupts():  # a second Ctrl-C would leave workers suspended for ever
            _kill_trees(list(executor._processes or ()))
            if executor._result_queue:
                # A worker killed halfway through a result would leave its reader waiting for ever.
                executor._result_queue._writer.close()
        executor.shutdown()

    def _start(self, task: Task[Item, Result], item: Item) -> Callable[[], Result]:
        with _reporting_death():
            future = self._executor.submit(_run, task, item)
        return _reporting_death()(future.result)


@contextmanager
def forked_pool(context: Context, jobs: int) -> Iterator[Pool]:
    """Workers inherit the context, so nothing in it has to be picklable."""
    pool = ProcessPool(lambda: context, jobs, multiprocessing.get_context("fork"))
    try:
        pool.launch()
        yield pool
    finally:
        pool.close()


def fresh_pool(open_context: Callable[[], Context], jobs: int) -> ProcessPool:
    """New interpreters. Unlike multiprocessing's, loky's do not run the caller's script again."""
    from loky.backend import get_context

    return ProcessPool(open_context, jobs, get_context("loky"))


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, before or signal.SIG_DFL)
        yield


@contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise TargetFault(
            "A worker process died: the target crashed, or the system ran out of memory. "
            "`ncdfuzz run` on the same target looks for the input that causes it."
        ) from error


def _become_worker(open_context: Callable[[], Context], parent: int) -> None:
    global _open_context
    _open_context = cache(open_context)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    tune_allocator()


def _run(task: Task[Item, Result], item: Item) -> Result:
    return task(_open_context(), item)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_S)
    # The task goes on meanwhile, and a new group catches whatever else it starts.
    os.setpgid(0, 0)
    _kill(psutil.Process().children(recursive=True))
    os.killpg(os.getpid(), signal.SIGKILL)


def _kill_trees(pids: list[int]) -> None:
    # All are found first: once one worker dies, the executor ends the rest but not their children.
    doomed = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(pid)
            worker.suspend()  # or it could start another program meanwhile
            doomed += [*worker.children(recursive=True), worker]
    _kill(doomed)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
