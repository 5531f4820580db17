"""What runs under libFuzzer, in a process of its own."""

import os
import pickle
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import inf, log
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from random import Random
from time import monotonic
from typing import Any, NamedTuple

from ncdfuzz.measure.probe import REJECTED, Probe, Tally
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.settings import Settings
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.atheris.mutator import CodeMutator, Strings
from ncdfuzz.search.engines.atheris.native import load_instrumented
from ncdfuzz.search.engines.atheris.operands import (
    StringHook,
    hook_patterns,
    noting_comparisons,
    solutions,
)
from ncdfuzz.search.engines.rations import Rations
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.python_code import functions_to_follow
from ncdfuzz.search.generate.spaces import Spaces
from ncdfuzz.search.generate.text import into_domain
from ncdfuzz.workers.job import Context

LONGEST_INPUT = 1024
"""Longer ones are repeats of these, where the domain asks for them."""
_COUNTERS = 4096
_MOST_SHARED = 8
_MOST_SOLUTIONS = 32
_STUDY_CHANCE = 0.01
_HIT_CLASSES = (1, 2, 3, 4, 8, 16, 32, 128)  # libFuzzer tells these counts of one edge apart
_FLAGS = (
    f"-max_len={4 * LONGEST_INPUT}",
    "-len_control=0",
    "-entropic=0",  # its classic schedule prefers recent inputs, which here are the deepest
    "-mutate_depth=1",  # so that the mutator is only ever handed members of the corpus
    "-detect_leaks=0",
    "-exact_artifact_path=/dev/null",
    # The watchdog outside owns time, memory and signals.
    "-timeout=1000000000",  # atheris reads 0 as "at once", not as "never"
    "-rss_limit_mb=0",
    *(f"-handle_{name}=0" for name in "segv bus abrt ill fpe int term xfsz usr1 usr2".split()),  # noqa: SIM905
)


class Plan(NamedTuple):
    seed: int
    seconds: float
    """The length of the whole budget."""
    counted: tuple[int, float] | None
    """Its evaluations and deadline, if it is counted in evaluations."""


class Turn(NamedTuple):
    seconds: float
    tally: Tally
    records: list[Case]
    leads: list[Inputs]


class TurnOver(NamedTuple):
    tally: Tally
    feedback_edges: int
    covering: list[Inputs]


def serve(context: Context, connection: Connection, plan: Plan) -> None:
    """Take turns until this process is ended. The first message is a file for libFuzzer's log."""
    os.dup2(recv_handle(connection), 2)
    Harness(context, connection, plan).fuzz()


def as_failure(error: BaseException) -> NcdfuzzError:
    if isinstance(error, NcdfuzzError):
        return error
    return NcdfuzzError(f"atheris failed:\n{''.join(traceback.format_exception(error))}")


class Harness:
    """A libFuzzer input is a pickle of a goal's index and its inputs. Only we write them."""

    def __init__(self, context: Context, connection: Connection, plan: Plan) -> None:
        settings: Settings = context.shared
        target, self._checks = context.unwatched, settings.checks
        self._connection, self._native, self._target = connection, settings.native, target
        self.probe = probe = Probe(
            context.target,
            context.policy,
            list(map(context.watched, settings.checks)),
            settings.domain,
            settings.tolerance,
            on_record=self._submit,
        )
        if self._native:
            probe.reroute(load_instrumented(target))
        import atheris

        self._atheris, self.rng = atheris, Random(plan.seed)
        timed = Budget(monotonic, inf, plan.seconds)
        self.budget = Budget.counting(probe, *plan.counted) if plan.counted else timed
        clues = Clues.of(target, settings.checks)
        hints = [*(catalog().hints(target.compressor) if target.compressor else ()), clues.hints]
        # Members of the corpus are short whatever the domain, and are fitted to it when tried.
        short = replace(probe.domain, min_size=0)
        spaces = Spaces(self.rng, short, hints, settings.limits)
        self._pace = spaces.pace
        self._pace.reach = max(self._pace.reach, probe.domain.min_size)
        self._rations = Rations(probe.domain, self._pace, self.budget)
        self._spaces = [spaces.all(goal.arity)[0] for goal in probe.goals]
        # atheris binds its functions anew when fuzzing begins.
        self._mutator = CodeMutator(self.rng, clues, lambda *both: atheris.Mutate(*both))
        self._code_share = 0.85 if clues.reads_inputs else 0.25
        self._sees_code = clues.has_branches
        self._string_hook = StringHook(context.target, self._mutator.learn)
        self._best: dict[tuple[int, int, int], float] = {}
        self._leaders: dict[int, tuple[float, Strings]] = {}
        self._queue: list[Inputs] = [(b"", b"")]
        self._known: set[int] = set()
        self._covering: list[tuple[int, Strings]] = []
        """Members of the corpus that libFuzzer kept for the target's code, not for our feedback."""
        self._shared = 0
        self._improvements = 0
        self._until: float | None = None

    def fuzz(self) -> None:
        atheris = self._atheris
        for function in functions_to_follow(self._target, self._checks):
            with suppress(Exception):  # it cannot rewrite all bytecode; such code still runs
                atheris.instrument_func(function)
        # Private, but twice as fast as an instrumented ladder of ifs. The last id must stay spare.
        self._counters = [atheris._reserve_counter() for _ in range(_COUNTERS + 1)]
        atheris.Setup(
            ["ncdfuzz", f"-seed={self.rng.randrange(1, 2**31)}", *_FLAGS],
            self._guarded(self._test),
            internal_libfuzzer=not self._native,
            custom_mutator=self._guarded(self._mutate),
        )
        hook_patterns(self._mutator.learn)
        atheris.Fuzz()

    def _submit(self, case: Case) -> None:
        """Wait while the case is confirmed, since the watchdog follows one call at a time."""
        self._connection.send(case)
        self._connection.recv()

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        """An exception that reached libFuzzer would lose its cause."""

        def call(*arguments: Any) -> Any:
            try:
                return callback(*arguments)
            except EOFError:
                pass
            except BaseException as error:
                self._connection.send(as_failure(error))
            os._exit(0)

        return call

    def _test(self, data: bytes) -> None:
        while self._until is None or self.budget.now() >= self._until:
            self._next_turn()
        if not data.startswith(pickle.PROTO):  # libFuzzer's own first inputs
            return
        index, strings = pickle.loads(data)
        score = self._rations.score(self.probe.goals[index], self._fitted(strings))
        if score == REJECTED:
            return
        if score >= self._leaders.get(index, (REJECTED,))[0]:
            self._leaders[index] = score, strings
        # As in FuzzFactory: an input that improves a keyed maximum looks like new coverage.
        size, length = max(self.probe.sizes[:2]), sum(map(len, strings))
        key = index, int(2.5 * log(size + 1)), length.bit_length()
        if score > self._best.get(key, REJECTED):
            self._best[key] = score
            self._known.add(hash(data))
            lap, counter = divmod(self._improvements, _COUNTERS)
            self._improvements += 1
            for _ in range(_HIT_CLASSES[lap % len(_HIT_CLASSES)]):
                self._atheris._trace_branch(self._counters[counter])

    def _fitted(self, strings: Strings) -> Inputs:
        return tuple([into_domain(each, self.probe.domain, self._pace.reach) for each in strings])

    def _next_turn(self) -> None:
        probe = self.probe
        if self._until is not None:
            lit = min(self._improvements, _COUNTERS)
            new, self._shared = self._covering[self._shared :], len(self._covering)
            covering = [self._fitted(strings) for _, strings in new[-_MOST_SHARED:]]
            self._connection.send(TurnOver(probe.tally, lit, covering))
        turn: Turn = self._connection.recv()
        probe.tally = turn.tally
        self._until = self.budget.after(turn.seconds)
        self._queue += turn.leads
        for case in turn.records:
            probe.offer(case)

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        rng = self.rng
        index = rng.randrange(len(self._spaces))
        if self._queue:
            lead = [expand(each) for each in self._queue.pop()]
            return self._encode(index, (*lead, *lead, *lead)[: self.probe.goals[index].arity])
        if not data.startswith(pickle.PROTO):
            return self._encode(index, self._spaces[index].start())
        index, strings = pickle.loads(data)
        if hash(data) not in self._known:
            self._known.add(hash(data))
            self._covering.append((index, strings))
            if self._sees_code:
                self._study(strings)
        if rng.random() < self._code_share:
            if self._covering and rng.random() < 0.7:  # the later ones most, as they went furthest
                index, strings = self._covering[-1 - int(len(self._covering) * rng.random() ** 3)]
            if self._sees_code and rng.random() < _STUDY_CHANCE:
                # An operand that is read past the end stands nowhere, so it needs bytes there.
                self._study(tuple([each + bytes(rng.sample(range(128), 12)) for each in strings]))
            limit = min(self._pace.reach, LONGEST_INPUT)
            return self._encode(index, self._mutator(strings, limit))
        if (kind := rng.random()) < 0.15:
            index = rng.randrange(len(self._spaces))
            return self._encode(index, self._spaces[index].start())
        if kind < 0.4 and index in self._leaders:
            # libFuzzer never drops an input that has been overtaken, so leaders get extra turns.
            strings = self._leaders[index][1]
        return self._encode(index, self._spaces[index].mutate(strings))

    def _study(self, strings: Strings) -> None:
        """Call the target once more with the hooks on, to learn what would take it further."""
        if (real := self.probe.allowed.realize(self._fitted(strings))) is None:
            return
        with noting_comparisons() as comparisons:
            self._string_hook([real[0], real[-1]])
        self._queue += islice(dict.fromkeys(solutions(strings, comparisons)), _MOST_SOLUTIONS)

    def _encode(self, index: int, inputs: Inputs) -> bytes:
        strings = [expand(each)[:LONGEST_INPUT] for each in inputs]
        limit = self._rations.limit(max(map(len, strings)))
        return pickle.dumps((index, tuple([each[:limit] for each in strings])))
