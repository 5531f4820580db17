"""atheris, in a process of its own: `Fuzz()` never returns, and takes over signals and exit."""

import os
import re
import signal
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from multiprocessing.reduction import send_handle
from typing import IO, NoReturn

from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import length_of
from ncdfuzz.search.engines.atheris.harness import LONGEST_INPUT, Plan, Turn, TurnOver, serve
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared, Tip

_DELAY_S, _TURN_S, _FEWEST_TURNS = 1, 0.03, 50
_LOG_TAIL = 4096


def start(shared: Shared) -> None:
    if not find_spec("atheris") or not shared.context.companion:
        return
    pid, connection = shared.context.companion
    shared.cleanup.callback(connection.close)
    shared.cleanup.callback(_end, pid)
    # Coverage pays only where there is code to see. Elsewhere annealing is far ahead.
    sees_code = shared.spaces.clues.has_branches or shared.settings.native
    steps = shared.after(_DELAY_S if sees_code else shared.budget.length, _take_turns(shared))
    shared.scheduler.add(Task("atheris", steps, 1 if sees_code else MINOR_SHARE))


def _take_turns(shared: Shared) -> Iterator[object]:
    """Each step is a turn of the child. This process waits meanwhile, so the two are one job."""
    probe, budget, inbox = shared.probe, shared.budget, shared.inbox()
    pid, connection = shared.context.companion
    plan = Plan(shared.spaces.dice.getrandbits(64), budget.length, budget.counted)
    log = shared.cleanup.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
    try:
        connection.send(partial(serve, plan=plan))
        send_handle(connection, log.fileno(), pid)
        while True:
            seconds = budget.after(min(_TURN_S, budget.length / _FEWEST_TURNS)) - budget.now()
            best_cases = [
                case for each in probe.best.values() for case in each.kept_cases().values()
            ]
            tips = [tip.inputs for tip in inbox if max(map(length_of, tip.inputs)) <= LONGEST_INPUT]
            connection.send(Turn(seconds, probe.tally, shared.spaces.pace.reach, best_cases, tips))
            while isinstance(message := connection.recv(), Case):
                # The child's copy of the target is instrumented, so its word is not enough.
                probe.keep(message.check, probe.allowed.candidates_of(message))
                connection.send(None)
            if not isinstance(message, TurnOver):
                raise message
            probe.tally = message.tally
            # libFuzzer tells its coverage only in its log, and counts our fake edges in with it.
            if coverage := re.findall(r" cov: (\d+) ", _drain(log)):
                shared.edges = max(int(coverage[-1]) - message.fake_edges, shared.edges or 0)
            for inputs in message.covering:
                shared.tell(Tip(inputs))
            inbox.clear()
            yield None
    except EOFError, ConnectionError:
        _share_fate(pid, _drain(log))


def _end(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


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
