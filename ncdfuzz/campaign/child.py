"""A forked process that calls the target, and the watchdog over it."""

import faulthandler
import os
import pickle
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from time import monotonic
from typing import Any, NoReturn

from ncdfuzz.campaign.stops import STOP_SIGNALS
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.measure.watch import Watch
from ncdfuzz.model.errors import BadInput, NcdfuzzError, TargetFault
from ncdfuzz.model.settings import Limits

POLL_S = 0.05
_MEMORY_POLL_S = 0.2
_LONGEST_HINT = 1 << 16


@dataclass
class Link:
    """The child's side."""

    watch: Watch
    send: Callable[[object], None]
    _inbox: socket.socket

    def received(self) -> Iterator[Any]:
        with suppress(BlockingIOError):
            while True:
                yield pickle.loads(self._inbox.recv(_LONGEST_HINT))


@dataclass
class _Returned:
    value: Any


class Child:
    """Runs `work(link)`. Forking lets the target be a lambda or hold unpicklable state."""

    def __init__(self, work: Callable[[Link], object], label: str, limits: Limits) -> None:
        self.label, self.limits = label, limits
        self.done = False
        self.result: Any = None
        self._baseline = 0
        self._calls, self._call_seen = 0, monotonic()
        self._weighed = monotonic()
        self._status: int | None = None
        self._pids: list[int] = []
        self._resources = ExitStack()
        try:
            self._start(work)
        except OSError as error:
            self._resources.close()
            raise BadInput(
                f"Cannot start a worker: {error.strerror}. Lower --jobs, or raise the ulimit."
            ) from None

    def _start(self, work: Callable[[Link], object]) -> None:
        self.watch = Watch()
        self._group, lifeline = _start_reaper()
        self._pids.append(self._group)
        self._resources.callback(os.close, lifeline)
        self._resources.callback(self._end)
        self.connection, sender = map(self._resources.enter_context, Pipe(duplex=False))
        sockets = socket.socketpair(type=socket.SOCK_DGRAM)
        self._outbox, inbox = map(self._resources.enter_context, sockets)
        self._outbox.setblocking(False)
        inbox.setblocking(False)
        self._pid = _fork(self._group)
        if not self._pid:
            os.close(lifeline)
            _serve(work, Link(self.watch, sender.send, inbox), sender)
        self._pids.append(self._pid)
        sender.close()
        inbox.close()

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _end(self) -> None:
        if self._pids:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
        while self._pids:
            with suppress(ChildProcessError):
                os.waitpid(self._pids.pop(), 0)

    def hint(self, message: object) -> None:
        """Pass on something that the child can do without. Never blocks, so it may be dropped."""
        with suppress(OSError):
            if len(data := pickle.dumps(message)) <= _LONGEST_HINT:
                self._outbox.send(data)

    def messages(self) -> Iterator[Any]:
        """What the child has sent. Raises its error, or a fault if it died or broke a limit."""
        ended = self._ended()  # asked first, so that its last words are read below
        with suppress(EOFError, OSError):  # OSError: it died in the middle of a message
            while not self.done and self.connection.poll():
                message = self.connection.recv()
                if isinstance(message, BaseException):
                    raise message
                if isinstance(message, _Returned):
                    self.done, self.result = True, message.value
                else:
                    yield message
        if not self.done:
            self._check(ended)

    def call_age(self) -> float:
        """How long the target's present call has lasted; 0 between calls."""
        if self.watch.calls != self._calls or not self.watch.lengths():
            self._calls, self._call_seen = self.watch.calls, monotonic()
            return 0.0
        return monotonic() - self._call_seen

    def _ended(self) -> bool:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, os.WNOHANG)
            except ChildProcessError:  # SIGCHLD is ignored, so the status is lost
                pid, status = self._pid, 0
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status is not None

    def _check(self, ended: bool) -> None:
        if ended:
            assert self._status is not None
            if self._status < 0:
                raise self._fault(f"crashed with {signal.strsignal(-self._status)}")
            raise self._fault(f"ended its process with status {self._status}")
        timeout = self.limits.timeout_for(sum(self.watch.lengths()))
        if self.call_age() > timeout:
            raise self._fault(
                f"hung: one call took over {timeout:.3g} s. If it is slow, raise --call-timeout"
            )
        if monotonic() - self._weighed > _MEMORY_POLL_S:
            self._weighed = monotonic()
            if self._growth() > self.limits.memory:
                raise self._fault(
                    f"ran out of memory: over {self.limits.memory >> 20:,} MiB. "
                    "If it needs more, raise --memory-limit"
                )

    def _growth(self) -> int:
        import psutil  # slow to import, and quick work is over before it is needed

        with suppress(psutil.Error):
            self._baseline = self._baseline or psutil.Process().memory_info().rss
            worker = psutil.Process(self._pid)
            family = (worker, *worker.children(recursive=True))
            return max(each.memory_info().rss for each in family) - self._baseline
        return 0

    def _fault(self, problem: str) -> TargetFault:
        self._end()  # so that the input stays as it is
        inputs = self.watch.inputs()
        return TargetFault(f"{self.label} {problem}{'' if inputs else ', between calls'}", inputs)


def wait_for_any(children: Sequence[Child]) -> None:
    wait([child.connection for child in children if not child.done], POLL_S)


def drop_output() -> None:
    """In a child: what a target prints on each of a million calls would bury the result."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    sys.stdout = open(os.devnull, "w", errors="ignore")  # noqa: SIM115, PTH123
    os.dup2(sys.stdout.fileno(), 1)


def _fork(group: int) -> int:
    """Fork into a process group (0: a new one), which Ctrl-C in the terminal does not reach."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):  # nobody may be reading any more
            stream.flush()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about the caller's threads
            pid = os.fork()
        with suppress(OSError):  # both sides set it, since either may run first
            os.setpgid(pid, group)
        if not pid:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)  # drops one that was meant for the parent
                signal.signal(number, signal.SIG_DFL)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pid


def _start_reaper() -> tuple[int, int]:
    """Lead a new process group with a process that kills the group once this one is gone.

    The worker cannot do that itself: a target that hangs in C leaves it no chance to run.
    """
    listening, lifeline = os.pipe()
    pid = _fork(0)
    if not pid:
        try:
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            os.close(lifeline)
            os.read(listening, 1)
            os.killpg(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(0)
    os.close(listening)
    return pid, lifeline


def _serve(work: Callable[[Link], object], link: Link, sender: Connection) -> NoReturn:
    try:
        faulthandler.disable()  # pytest's would print a dump of a crash that is reported anyway
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        tune_allocator()
        outcome: object = _Returned(work(link))
    except NcdfuzzError as error:
        outcome = error
    except BaseException:
        outcome = NcdfuzzError(f"A worker failed:\n{traceback.format_exc()}")
    try:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        sender.send(outcome)
    finally:
        os._exit(0)
