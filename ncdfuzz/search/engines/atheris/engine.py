"""atheris, in a process of its own: `Fuzz()` never returns, and takes over signals and exit."""

import os
import re
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.reduction import send_handle
from typing import IO, NoReturn

from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Inputs, length_of
from ncdfuzz.search.engines.atheris.harness import (
    LONGEST_INPUT,
    Plan,
    Turn,
    TurnOver,
    serve,
)
from ncdfuzz.search.engines.protocol import Engine, Ground, Lead

_LOG_TAIL = 4096


class AtherisEngine(Engine):
    """The child runs only while this process waits for it, so the two count as one job."""

    name = "atheris"

    def __init__(self, ground: Ground) -> None:
        self.probe, self.budget = ground.probe, ground.budget
        # Coverage pays only where there is code to see; otherwise annealing is far ahead.
        sees_code = ground.clues.has_branches or ground.settings.native
        self.weight, self.wait = (0.7, 0.03) if sees_code else (0.01, 0.2)
        self._leads: list[Inputs] = []
        self._started = False
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (see `close`)
        seed = ground.spaces.rng.getrandbits(64)
        self._plan = Plan(seed, self.budget.length, self.budget.counted)
        self._pid, self._connection = ground.context.companion

    def adopt(self, lead: Lead) -> None:
        if max(map(length_of, lead.inputs)) <= LONGEST_INPUT:
            self._leads.append(lead.inputs)

    def run(self, until: float) -> Sequence[Lead]:
        probe, connection = self.probe, self._connection
        records = [case for each in probe.records.values() for case in each.holders().values()]
        seconds, leads, self._leads = until - self.budget.now(), self._leads, []
        try:
            if not self._started:
                self._started = True
                connection.send(partial(serve, plan=self._plan))
                send_handle(connection, self._log.fileno(), self._pid)
            connection.send(Turn(seconds, probe.tally, records, leads))
            while isinstance(message := connection.recv(), Case):
                # The child's copy of the target is instrumented, so its word is not enough.
                probe.record(message.check, probe.allowed.candidates_of(message))
                connection.send(None)
        except (EOFError, ConnectionError):
            _share_fate(self._pid, _drain(self._log))
        if not isinstance(message, TurnOver):
            raise message
        probe.tally = message.tally
        # libFuzzer tells its coverage nowhere but in its log, and counts our feedback in with it.
        if coverage := re.findall(r" cov: (\d+) ", _drain(self._log)):
            edges = int(coverage[-1]) - message.feedback_edges
            self.edges = max(edges, self.edges or 0)
        return [Lead(inputs) for inputs in message.covering]

    def close(self) -> None:
        with suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        self._connection.close()
        self._log.close()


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
