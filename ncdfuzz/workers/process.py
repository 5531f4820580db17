"""The caller's side of one worker: starting it, and the watchdog over it."""

import os
import pickle
import select
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any

from ncdfuzz.model.errors import NcdfuzzError, TargetFault, Timeout
from ncdfuzz.workers.job import Job
from ncdfuzz.workers.portable import PackedJob
from ncdfuzz.workers.serving import LONGEST_HINT, Opened, serve
from ncdfuzz.workers.stops import STOP_SIGNALS
from ncdfuzz.workers.watch import WATCH_BYTES, Activity, Watch

_CALLS_IN_A_CHECK = 4
_STEP_GRACE_S = 5  # a strategy or a hook may build large tables when it is first used
_MEMORY_POLL_S = 0.2
_BOOT = "import sys; sys.path[:] = sys.argv[4:]; import ncdfuzz.workers.serving as s; s.boot()"
_lifelines: set[int] = set()


class BatchFault(TargetFault):
    """A batch of calls failed, and it is not known in which of them."""

    timeout = 0.0
    """The seconds after which the batch timed out, or 0 if it failed in another way."""


def can_fork() -> bool:
    """A fork is safe only with one thread. It loses the others, and OpenMP would wait for them."""
    if len(sys._current_frames()) > 1:
        return False
    with suppress(OSError):  # psutil takes longer to import than a quick command's whole work
        return len(list(Path("/proc/self/task").iterdir())) == 1
    import psutil

    return psutil.Process().num_threads() == 1


class ProcessGroup:
    """A process group, led by a shell that kills it once this process is gone.

    A worker cannot do that itself: a target that hangs in C leaves it no chance to run. Ctrl-C in
    the terminal does not reach the group, so the caller decides what it means.
    """

    def __init__(self) -> None:
        listening, self._lifeline = os.pipe()
        _lifelines.add(self._lifeline)
        streams: list[tuple[Any, ...]] = [(os.POSIX_SPAWN_DUP2, listening, 0)]
        script = ["sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]
        self.id = os.posix_spawn("/bin/sh", script, {}, file_actions=streams, setpgroup=0)
        os.close(listening)
        self.members = [self.id]

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.id, number)

    def end(self, *, thorough: bool) -> None:
        """`thorough` also looks for programs that the target started in groups of their own."""
        strays = []
        try:
            if thorough:
                self.signal(signal.SIGSTOP)  # or they could start more meanwhile
                strays = [each for pid in self.members for each in _family(pid)]
        finally:
            self.signal(signal.SIGKILL)
            _lifelines.remove(self._lifeline)
            os.close(self._lifeline)
        for process in strays:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, signal.SIGKILL)
        for pid in self.members:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)
        if thorough:
            from ncdfuzz.foreign.programs import clear_scratch

            clear_scratch(self.id)


def _drop_lifelines() -> None:
    """A forked child must close these pipes, or its copy would keep the workers alive."""
    while _lifelines:
        os.close(_lifelines.pop())


os.register_at_fork(after_in_child=_drop_lifelines)


class Worker:
    """One worker process. A `Job` is inherited by a fork, and a `PackedJob` starts a new Python."""

    def __init__(self, job: Job | PackedJob, group: ProcessGroup, resources: ExitStack) -> None:
        self._job, self._group = job, group
        self.idle = False
        self._baseline = 0
        self._weighed = monotonic()
        self._calls, self._alive_at = 0, perf_counter()
        """The count of the worker's calls, and when it last showed a sign of life."""
        self.connection, theirs = map(resources.enter_context, Pipe())
        self._unread = select.poll()  # this is faster than the connection's own `poll`
        self._unread.register(self.connection, select.POLLIN)
        self._outbox, inbox = map(
            resources.enter_context, socket.socketpair(type=socket.SOCK_DGRAM)
        )
        self._outbox.setblocking(False)
        with theirs, inbox:
            if isinstance(job, Job):
                self._watch = Watch()
                if not (pid := _fork(group)):
                    serve(lambda: job, job.companion, theirs, inbox.fileno(), self._watch)
            else:
                memory = _memory_file()
                resources.callback(os.close, memory)
                self._watch = Watch(memory)
                pid = _spawn(group, [theirs.fileno(), inbox.fileno(), memory])
        self._pid = pid
        group.members.append(pid)
        if isinstance(job, PackedJob):
            self.send(job)

    def send(self, message: object) -> None:
        self._alive_at = perf_counter()
        with suppress(ConnectionError):  # the watchdog will say how it ended
            self.connection.send(message)

    def hint(self, message: object) -> None:
        """Pass on something that the worker can do without. Never blocks, so it may be dropped."""
        with suppress(OSError):
            if len(data := pickle.dumps(message)) <= LONGEST_HINT:
                self._outbox.send(data)

    def messages(self) -> Iterator[Any]:
        """What the worker has sent. Raises its error, or a fault if it died or broke a limit."""
        ending = self._ending()  # asked first, so that no message sent before the end is missed
        with suppress(EOFError, OSError):  # OSError: it died in the middle of a message
            while self._unread.poll(0):
                message = self.connection.recv()
                self._alive_at = perf_counter()
                if isinstance(message, NcdfuzzError):
                    raise message
                if isinstance(message, Opened):
                    self._baseline = message.memory
                else:
                    yield message
        if ending:
            raise self._fault(ending)
        self._check_limits()

    def _ending(self) -> str | None:
        try:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
        except ChildProcessError:  # SIGCHLD is ignored, so the status is lost
            pid, status = self._pid, 0
        if not pid:
            return None
        self._group.members.remove(pid)
        if (code := os.waitstatus_to_exitcode(status)) < 0:
            return f"crashed with {signal.strsignal(-code)}"
        return f"ended its process with status {code}"

    def _check_limits(self) -> None:
        limits, now = self._job.limits, monotonic()
        # A check may call the target, so the target is the first to be blamed.
        for watch in (watches := (self._watch, self._watch.outer)):
            if watch.lasted(now) > (timeout := self._timeout(watch)):
                raise self._fault(_timed_out(timeout), timeout, watch)
        calls = sum(watch.calls for watch in watches)
        if self.idle or calls != self._calls or any(watch.lengths() for watch in watches):
            self._calls, self._alive_at = calls, perf_counter()
        elif perf_counter() - self._alive_at > limits.load_timeout:
            raise self._fault(_timed_out(limits.load_timeout))
        if now - self._weighed > _MEMORY_POLL_S:
            self._weighed = now
            if self._growth() > limits.memory:
                step = "If it needs more, raise --memory-limit"
                raise self._fault(f"ran out of memory: over {limits.memory >> 20:,} MiB. {step}")

    def _timeout(self, watch: Watch) -> float:
        """The seconds that the activity under way may take."""
        limits = self._job.limits
        timeout = limits.timeout_for(sum(watch.lengths()))
        if watch.kind is Activity.CHECK:
            return _CALLS_IN_A_CHECK * timeout
        if watch.kind is Activity.STEP:
            return _STEP_GRACE_S + timeout
        is_loading = watch.kind is Activity.LOAD or watch.warming_up
        return max(timeout, limits.load_timeout) if is_loading else timeout

    def _growth(self) -> int:
        import psutil

        with suppress(psutil.Error):
            if isinstance(self._job, Job):
                self._baseline = self._baseline or psutil.Process().memory_info().rss
            if self._baseline and (family := _family(self._pid)):
                return int(max(each.memory_info().rss for each in family)) - self._baseline
        return 0

    def _fault(self, problem: str, timeout: float = 0, watch: Watch | None = None) -> TargetFault:
        self._group.signal(signal.SIGSTOP)  # so that the input stays as it is
        watch = watch or (self._watch if self._watch.lengths() else self._watch.outer)
        label, kind, inputs = self._job.label, watch.kind, watch.inputs()
        if kind is Activity.CHECK:
            return TargetFault(f"A check {problem}", inputs)
        if kind is Activity.STEP and inputs:
            return TargetFault(f"{inputs[0].decode(errors='replace')} {problem}.")
        if kind is Activity.POLICY:
            return TargetFault(f"The policy, on sizes {inputs[0].decode()}, {problem}")
        if kind is Activity.LOAD and inputs:
            return TargetFault(f"Loading {os.fsdecode(inputs[0])} {problem}.")
        if kind is Activity.BATCH:
            fault = BatchFault(f"{label} {problem}", inputs)
            fault.timeout = timeout
            return fault
        if not inputs:
            return TargetFault(f"{label} {problem}. This happened between two of its calls.")
        blame = Timeout if timeout and not watch.warming_up else TargetFault
        return blame(f"{label} {problem}", inputs)


def _timed_out(seconds: float) -> str:
    return (
        f"timed out after {seconds:.3g} s, so it has probably hung. If it is only slow, raise "
        "--call-timeout"
    )


def _family(pid: int) -> list[Any]:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    return []


def _fork(group: ProcessGroup) -> int:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):  # nobody may be reading any more
            stream.flush()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        pid = os.fork()
        with suppress(OSError):  # both sides set it, since either may run first
            os.setpgid(pid, group.id)
        if not pid:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)  # drops one that was meant for the caller
                signal.signal(number, signal.SIG_DFL)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pid


def _spawn(group: ProcessGroup, descriptors: list[int]) -> int:
    for descriptor in descriptors:
        os.set_inheritable(descriptor, True)
    command = [sys.executable, "-c", _BOOT, *map(str, [*descriptors, *sys.path])]
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}  # each core has a worker already
    return os.posix_spawn(sys.executable, command, environment, setpgroup=group.id)


def _memory_file() -> int:
    """On disk, the system would keep writing out each input."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("ncdfuzz")
    else:
        descriptor, path = tempfile.mkstemp()
        Path(path).unlink()
    os.ftruncate(descriptor, WATCH_BYTES)
    return descriptor
