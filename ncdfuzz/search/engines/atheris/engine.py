"""atheris, in a process of its own: `Fuzz()` never returns, and takes over signals and exit."""

import math
import os
import re
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO, NoReturn

from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.atheris.harness import Harness, Turn, TurnOver, as_failure
from ncdfuzz.search.engines.protocol import Engine, Lead
from ncdfuzz.search.generate.python_code import PythonCode
from ncdfuzz.search.generate.spaces import Spaces

_LOG_TAIL = 4096


class AtherisEngine(Engine):
    """The child runs only while this process waits for it, so the two count as one job.

    Make it before the target's first call: a fork would leave behind any threads that it starts.
    """

    name = "atheris"

    def __init__(
        self, probe: Probe, spaces: Spaces, budget: Budget, code: PythonCode, native: Target | None
    ) -> None:
        self.probe = probe
        # Coverage pays only where there is code to see; otherwise annealing is far ahead.
        self.weight, self.wait = (0.35, 0.02) if code.has_branches or native else (0.03, 0.2)
        self._child = _start(Harness(probe, spaces, budget, code, native))

    def start(self) -> None:
        self.run(-math.inf)

    def adopt(self, lead: Lead) -> None:
        pass  # each turn starts from the probe's records

    def run(self, until: float) -> Sequence[Lead]:
        probe = self.probe
        pid, connection, log = self._child
        records = [case for each in probe.records.values() for case in each.holders().values()]
        try:
            connection.send(Turn(until, probe.evaluations, probe.long_bytes, records))
            while isinstance(message := connection.recv(), Case):
                # The child's copy of the target is instrumented, so its word is not enough.
                probe.record(message.check, message.inputs)
                connection.send(None)
        except (EOFError, ConnectionError):
            _share_fate(pid, _drain(log))
        if not isinstance(message, TurnOver):
            raise message
        probe.evaluations, probe.long_bytes = message.evaluations, message.long_bytes
        probe.longest = max(probe.longest, message.longest)
        # libFuzzer tells its coverage nowhere but in its log, and counts our feedback in with it.
        if coverage := re.findall(r" cov: (\d+) ", _drain(log)):
            edges = int(coverage[-1]) - message.feedback_edges
            self.edges = max(edges, self.edges or 0)
        return [Lead(inputs) for inputs in message.kept]

    def close(self) -> None:
        pid, connection, log = self._child
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        connection.close()
        log.close()


def _start(harness: Harness) -> tuple[int, Connection, IO[bytes]]:
    ours, theirs = Pipe()
    log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (closed in `close`)
    if pid := os.fork():
        theirs.close()
        return pid, ours, log
    try:
        ours.close()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(log.fileno(), 2)
        theirs.poll(None)  # setting up costs time, so it waits for the first turn
        harness.fuzz(theirs)
    except BaseException as error:
        theirs.send(as_failure(error))
    finally:
        os._exit(0)


def _drain(log: IO[bytes]) -> str:
    """The end of the log, which is then emptied so that it never grows."""
    size = os.fstat(log.fileno()).st_size
    tail = os.pread(log.fileno(), _LOG_TAIL, max(0, size - _LOG_TAIL))
    log.truncate(0)
    return tail.decode(errors="replace")


def _share_fate(pid: int, log: str) -> NoReturn:
    """End as the child did, so that the watchdog reports the crash with its input."""
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status > 0 and "ERROR" in log and "fuzz target exited" not in log:
        raise NcdfuzzError(f"atheris failed:\n{log}")
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(abs(status))
