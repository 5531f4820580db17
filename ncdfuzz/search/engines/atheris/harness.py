"""What runs under libFuzzer, in a process of its own."""

import os
import pickle
import traceback
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import inf
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from time import monotonic
from typing import Any, NamedTuple

from ncdfuzz.measure.collector import Tally
from ncdfuzz.measure.probe import REJECTED, Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.settings import Settings
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import running
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.atheris.internals import FakeEdges, hook_patterns, noting_comparisons
from ncdfuzz.search.engines.atheris.mutator import CodeMutator, Strings
from ncdfuzz.search.engines.atheris.native import load_instrumented
from ncdfuzz.search.engines.atheris.operands import StringHook, solutions
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.python_code import functions_to_follow
from ncdfuzz.search.generate.spaces import Spaces
from ncdfuzz.search.generate.text import into_domain
from ncdfuzz.workers.job import Context

LONGEST_INPUT = 8192
"""Longer ones are repeats of these, where the domain asks for them."""
_MOST_SHARED, _MOST_SOLUTIONS = 8, 32
_STUDY_EVERY = 100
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
    reach: int
    best_cases: list[Case]
    tips: list[Inputs]


class TurnOver(NamedTuple):
    tally: Tally
    fake_edges: int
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
            on_found=self._submit,
        )
        if self._native:
            copy = running("The instrumented copy", load_instrumented, target)
            watched = context.watched(copy).compressor
            assert watched and watched.size
            probe.reroute(watched.size)
        import atheris

        self._atheris, self._dice = atheris, Dice(plan.seed)
        timed = Budget(monotonic, inf, plan.seconds)
        self.budget = Budget.counting(probe, *plan.counted) if plan.counted else timed
        self._clues = clues = Clues.of(target, settings.checks)
        hints = catalog().hints(target.compressor) if target.compressor else ()
        # Members of the corpus are short whatever the domain, and are fitted to it when tried.
        spaces = Spaces(self._dice, replace(probe.domain, min_size=0), self.budget, hints, clues)
        if clues.reads_inputs:
            list(spaces.characters.load())
        self._pace = spaces.pace
        make = spaces.of_text if clues.reads_inputs else spaces.of_bytes
        self._spaces = [make(goal.arity) for goal in probe.goals]
        # atheris binds its functions anew when fuzzing begins.
        self._mutator = CodeMutator(spaces, lambda *both: atheris.Mutate(*both))
        self._string_hook = StringHook(context.target, self._mutator.learn)
        self._highest: dict[Hashable, float] = {}
        self._queue: list[Inputs] = [(b"", b"")]
        self._known: set[int] = set()
        self._covering: list[tuple[int, Strings]] = []
        """The members of the corpus that reached new code."""
        self._improving: list[tuple[int, Strings]] = []
        """The members that raised a score or came nearer to flipping a comparison."""
        self._unstudied: list[Strings] = []
        self._shared = 0
        self._until: float | None = None

    def fuzz(self) -> None:
        atheris = self._atheris
        for function in functions_to_follow(self._target, self._checks):
            with suppress(Exception):  # it cannot rewrite all bytecode; such code still runs
                atheris.instrument_func(function)
        self._fake_edges = FakeEdges()
        atheris.Setup(
            ["ncdfuzz", f"-seed={self._dice.randrange(1, 2**31)}", *_FLAGS],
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
        goal, inputs = self.probe.goals[index], self._fitted(strings)
        if self._dice.coin():  # noting comparisons is slow, so only some calls do
            with noting_comparisons() as comparisons:
                score = self._pace.score(goal, inputs)
        else:
            score, comparisons = self._pace.score(goal, inputs), {}
        if score == REJECTED:
            return
        # As in FuzzFactory, an input is kept if it raises the score for its size, or if it comes
        # nearer than any before it to flipping a comparison.
        size, length = max(self.probe.sizes[:2]), sum(map(len, strings))
        readings: list[tuple[Hashable, float]] = [
            ((place, first < second), -abs(first - second))
            for (first, second), place in comparisons.items()
            if isinstance(first, int) and isinstance(second, int)
        ]
        readings.append(((index, size.bit_length(), length.bit_length()), score))
        raised = [each for each in readings if each[1] > self._highest.get(each[0], REJECTED)]
        if raised and hash(data) not in self._known:
            self._fake_edges.show_new()
            # A comparison that has never been met, or never had this outcome, is new code.
            if any(key not in self._highest for key, _ in raised if key is not readings[-1][0]):
                self._note_new_code(index, strings)
            self._known.add(hash(data))
            self._improving.append((index, strings))
        self._highest.update(sorted(raised, key=lambda each: each[1]))

    def _note_new_code(self, index: int, strings: Strings) -> None:
        self._covering.append((index, strings))
        self._unstudied.append(strings)

    def _fitted(self, strings: Strings) -> Inputs:
        return tuple([into_domain(each, self.probe.domain, self._pace.reach) for each in strings])

    def _next_turn(self) -> None:
        probe = self.probe
        if self._until is not None:
            new, self._shared = self._covering[self._shared :], len(self._covering)
            covering = [self._fitted(strings) for _, strings in new[-_MOST_SHARED:]]
            self._connection.send(TurnOver(probe.tally, self._fake_edges.count, covering))
        turn: Turn = self._connection.recv()
        probe.tally, self._pace.reach = turn.tally, turn.reach
        self._until = self.budget.after(turn.seconds)
        self._queue += turn.tips
        for case in turn.best_cases:
            probe.offer(case)

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        dice, index = self._dice, self._dice.below(len(self._spaces))
        if self._queue:
            tip = [expand(each) for each in self._queue.pop()]
            return self._encode(index, (*tip, *tip, *tip)[: self.probe.goals[index].arity])
        if not data.startswith(pickle.PROTO) or dice.rarely():
            return self._encode(index, self._spaces[index].start())
        index, strings = pickle.loads(data)
        if hash(data) not in self._known:
            self._known.add(hash(data))
            self._note_new_code(index, strings)
        if self._unstudied:
            self._study(self._unstudied.pop())
        # The later members went furthest, so they are changed most.
        members = self._covering if self._clues.has_branches and dice.below(3) else self._improving
        if members and not dice.rarely():
            index, strings = members[-dice.scale(len(members))]
        if not dice.below(_STUDY_EVERY):
            # An operand that is read past the end stands nowhere, so it needs bytes there.
            self._study(tuple([each + bytes(dice.sample(range(128), 12)) for each in strings]))
        if dice.coin() if self._clues.reads_inputs else dice.rarely():
            return self._encode(index, self._mutator(strings, min(self._pace.reach, LONGEST_INPUT)))
        return self._encode(index, self._spaces[index].mutate(strings))

    def _study(self, strings: Strings) -> None:
        """Call the target once more with the hooks on, to learn what would take it further."""
        if self._clues.has_branches and (real := self.probe.allowed.realize(self._fitted(strings))):
            with noting_comparisons() as comparisons:
                self._string_hook([real[0], real[-1]])
            self._queue += islice(dict.fromkeys(solutions(strings, comparisons)), _MOST_SOLUTIONS)

    def _encode(self, index: int, inputs: Inputs) -> bytes:
        strings = [expand(each)[:LONGEST_INPUT] for each in inputs]
        limit = self._pace.limit(max(map(len, strings)))
        return pickle.dumps((index, tuple([each[:limit] for each in strings])))
