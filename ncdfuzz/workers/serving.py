"""The worker's side: open the job, check it, and run tasks until the caller ends this process."""

import faulthandler
import gc
import os
import pickle
import socket
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from time import monotonic
from typing import Any, NamedTuple, NoReturn

from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.registry.importing import LOAD_GUARD, STEP_GUARD
from ncdfuzz.workers.admission import admit, exactly, warm_up
from ncdfuzz.workers.job import Context, Done, Job
from ncdfuzz.workers.watch import Activity, Watch

LONGEST_HINT = 1 << 16
_OBJECTS_BETWEEN_COLLECTIONS = 700  # Python's default: a target's cycles may hold large buffers
_BATCH_SHARE = 0.1
"""A bulk task that takes less than this share of the call timeout is timed as a whole."""


class Ready(NamedTuple):
    build: str
    takes_text: Collection[bool]


class Opened(NamedTuple):
    memory: int
    """Bytes that a fresh worker holds before its first call, from which its growth counts."""


def open_context(job: Job, **links: Any) -> Context:
    """Open the job's target, if it has one, without testing it or putting it under the watch."""
    target: Any = job.target() if callable(job.target) else job.target
    target = exactly(target) if job.bulk else target
    return Context(target, job.policy, job.shared, target, **links)


def serve(
    load: Callable[[], Job], companion: bool, connection: Connection, inbox: int, watch: Watch
) -> NoReturn:
    def hints() -> Iterator[Any]:
        with suppress(BlockingIOError):
            while True:
                yield pickle.loads(datagrams.recv(LONGEST_HINT, socket.MSG_DONTWAIT))

    def warmed_up() -> None:
        watch.warming_up = False
        _drop_output()

    try:
        gc.freeze()  # a collection would copy each page that is shared with the caller
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        datagrams = socket.socket(fileno=inbox)
        datagrams.settimeout(None)
        faulthandler.disable()  # pytest's would print a dump of a crash that is reported anyway
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        tune_allocator()
        LOAD_GUARD.set(None)  # the second process must not write to the watch while it loads
        STEP_GUARD.set(None)
        second = _fork_companion(load, watch) if companion else None
        LOAD_GUARD.set(watch.loading)
        STEP_GUARD.set(watch.step)
        job = load()
        bare = open_context(job, send=connection.send, hints=hints, companion=second)
        watch.warming_up = job.samples is not None
        target, takes_text = admit(job, _watched(bare, watch, True), warmed_up)
        bare = replace(bare, target=target, unwatched=target)
        if second:  # its first call must not use up the search's time either
            watch.loading(job.label, lambda: second[1].poll(None))
            with suppress(EOFError):
                second[1].recv()
        connection.send(Ready(target.build if target else "", takes_text))
        _run_tasks(job, bare, connection, watch)
    except BaseException as error:
        _end_with(error, connection)


def _run_tasks(job: Job, bare: Context, connection: Connection, watch: Watch) -> NoReturn:
    watched = {singly: _watched(bare, watch, singly) for singly in (False, True)}
    brief = False
    while True:
        task, number, item, singly = connection.recv()
        began = monotonic()
        # Telling the watchdog of each call would double the time of short compressions.
        if job.bulk and brief and not singly:
            value = watch.during(Activity.BATCH, [b""], task, bare, item)
        else:
            value = task(watched[singly or job.bulk], item)
        brief = monotonic() - began < job.limits.timeout_for(0) * _BATCH_SHARE
        connection.send(Done(number, value))


def _watched(bare: Context, watch: Watch, singly: bool = False) -> Context:
    target = bare.target and watch.over(bare.target, singly=singly)
    watched = watch.over_plugin
    return replace(bare, target=target, policy=watched(bare.policy), watched=watched)


def _fork_companion(load: Callable[[], Job], watch: Watch) -> tuple[int, Connection]:
    ours, theirs = Pipe()
    if not (pid := os.fork()):
        try:
            ours.close()
            _drop_output()
            bare = open_context(job := load(), send=theirs.send)
            warm_up(job, bare)
            theirs.send(None)
            STEP_GUARD.set(watch.step)
            theirs.recv()(_watched(bare, watch), theirs)
        except BaseException as error:
            _end_with(error, theirs)
        os._exit(0)
    theirs.close()
    return pid, ours


def _end_with(error: BaseException, connection: Connection) -> NoReturn:
    try:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        failure = NcdfuzzError(f"A worker failed:\n{traceback.format_exc()}")
        connection.send(error if isinstance(error, NcdfuzzError) else failure)
    finally:
        os._exit(0)


def _drop_output() -> None:
    """What a target prints on each of a million calls would bury the result."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    sys.stdout = open(os.devnull, "w", errors="ignore")  # noqa: SIM115, PTH123
    os.dup2(sys.stdout.fileno(), 1)


def boot() -> NoReturn:
    """The main function of a fresh interpreter."""
    import psutil

    channel, inbox, memory = descriptors = list(map(int, sys.argv[1:4]))
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    connection, worker = Connection(channel), os.getpid()
    packed = connection.recv()

    def load() -> Job:
        job: Job = packed.open()
        if os.getpid() == worker:
            connection.send(Opened(psutil.Process().memory_info().rss))
        return job

    serve(load, packed.companion, connection, inbox, Watch(memory))
