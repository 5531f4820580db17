"""What runs under libFuzzer: a mutator that knows the structure, and feedback from the sizes."""

import os
import pickle
import traceback
from collections.abc import Callable
from contextlib import suppress
from math import log
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from ncdfuzz.measure.probe import REJECTED, Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Inputs, length_of
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.atheris.native import load_instrumented
from ncdfuzz.search.generate.python_code import PythonCode
from ncdfuzz.search.generate.spaces import ByteSpace, RecipeSpace, Space, Spaces

_MAX_LEN = 1 << 15
_COUNTERS = 4096
_MOST_SHARED = 8
_HIT_CLASSES = (1, 2, 3, 4, 8, 16, 32, 128)  # libFuzzer tells these counts of one edge apart
_FLAGS = (
    f"-max_len={_MAX_LEN}",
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


class Turn(NamedTuple):
    until: float
    evaluations: int
    long_bytes: int
    records: list[Case]


class TurnOver(NamedTuple):
    evaluations: int
    long_bytes: int
    longest: int
    feedback_edges: int
    kept: list[Inputs]


def as_failure(error: BaseException) -> NcdfuzzError:
    if isinstance(error, NcdfuzzError):
        return error
    return NcdfuzzError(f"atheris failed:\n{''.join(traceback.format_exception(error))}")


class Harness:
    """A libFuzzer input is a pickle of a goal's index and its inputs. Only we write them."""

    def __init__(
        self, probe: Probe, spaces: Spaces, budget: Budget, code: PythonCode, native: Target | None
    ) -> None:
        self.probe, self.budget, self.code, self.native = probe, budget, code, native
        self.rng = spaces.rng
        self._spaces = [spaces.all(goal.arity) for goal in probe.goals]
        self._coverage_share = 0.4 if code.has_branches else 0.2 if native else 0.0
        self._best: dict[tuple[int, int, int], float] = {}
        self._leaders: dict[tuple[int, bool], tuple[float, Inputs]] = {}
        self._queue: list[tuple[int, Inputs]] = []
        self._opening = [
            (index, spaces[0].convert((b"",) * spaces[0].arity) or spaces[0].start())
            for index, spaces in enumerate(self._spaces)
        ]
        self._known: set[int] = set()
        self._covering: list[bytes] = []
        """Members of the corpus that libFuzzer kept for the target's code, not for our feedback."""
        self._shared = 0
        self._improvements = 0
        self._until: float | None = None
        self._recipe_lead = 0.0

    def fuzz(self, connection: Connection) -> None:
        if self.native:
            self.probe.reroute(load_instrumented(self.native))
        import atheris

        self._atheris, self._connection = atheris, connection
        self.probe.on_record = self._submit
        for function in self.code.functions:
            with suppress(Exception):  # it cannot rewrite all bytecode; such code still runs
                atheris.instrument_func(function)
        # Private, but twice as fast as an instrumented ladder of ifs. The last id must stay spare.
        self._counters = [atheris._reserve_counter() for _ in range(_COUNTERS + 1)]
        atheris.Setup(
            ["ncdfuzz", f"-seed={self.rng.randrange(1, 2**31)}", *_FLAGS],
            self._guarded(self._test),
            internal_libfuzzer=not self.native,
            custom_mutator=self._guarded(self._mutate),
            custom_crossover=self._guarded(self._cross),
        )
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
        while self._until is None or (began := self.budget.now()) >= self._until:
            self._next_turn()
        if not data.startswith(pickle.PROTO):  # libFuzzer's own first inputs
            return
        index, inputs = pickle.loads(data)
        space = self._space_of(index, inputs)
        score = space.pace.score(self.probe.goals[index], inputs, self.budget)
        cost = self.budget.now() - began
        is_recipe = isinstance(space, RecipeSpace)
        self._recipe_lead += cost if is_recipe else -cost / 2
        if score == REJECTED:
            return
        if score >= self._leaders.get((index, is_recipe), (REJECTED,))[0]:
            self._leaders[index, is_recipe] = score, inputs
        # As in FuzzFactory: an input that improves a keyed maximum looks like new coverage.
        size, length = max(self.probe.sizes[:2]), sum(map(length_of, inputs))
        key = index, int(2.5 * log(size + 1)), length.bit_length()
        if score > self._best.get(key, REJECTED):
            self._best[key] = score
            self._known.add(hash(data))
            lap, counter = divmod(self._improvements, _COUNTERS)
            self._improvements += 1
            for _ in range(_HIT_CLASSES[lap % len(_HIT_CLASSES)]):
                self._atheris._trace_branch(self._counters[counter])

    def _next_turn(self) -> None:
        probe = self.probe
        if self._until is not None:
            counts = probe.evaluations, probe.long_bytes, probe.longest
            lit = min(self._improvements, _COUNTERS)
            new, self._shared = self._covering[self._shared :], len(self._covering)
            kept = [pickle.loads(data)[1] for data in new[-_MOST_SHARED:]]
            self._connection.send(TurnOver(*counts, lit, kept))
        self._until, probe.evaluations, probe.long_bytes, records = self._connection.recv()
        for case in records:
            if probe.offer(case) or not self._best:
                goals = enumerate(probe.goals)
                self._queue += [(i, case.inputs) for i, goal in goals if goal.name == case.check]

    def _mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        kind = self.rng.random()
        if self._queue:
            index, inputs = self._queue.pop()
            converted = [space.convert(inputs) for space in self._spaces[index]]
            return self._encode(index, next(filter(None, converted), inputs), data)
        if self._opening:
            return self._encode(*self._opening.pop(), data)
        if hash(data) not in self._known and data.startswith(pickle.PROTO):
            self._known.add(hash(data))
            self._covering.append(data)
        if self.rng.random() < self._coverage_share and data.startswith(pickle.PROTO):
            return self._push_coverage(data)
        if kind < 0.15 or not data.startswith(pickle.PROTO):
            index = int(self.rng.random() * len(self._spaces))
            return self._encode(index, self._spaces[index][self._wanted()].start(), data)
        index, inputs = pickle.loads(data)
        wanted = self._spaces[index][self._wanted()]
        space = self._space_of(index, inputs)
        if kind < 0.4 or (space is not wanted and isinstance(space, RecipeSpace)):
            # libFuzzer never drops an input that has been overtaken, so leaders get extra turns.
            leader = self._leaders.get((index, isinstance(wanted, RecipeSpace)))
            space, inputs = wanted, leader[1] if leader else wanted.start()
        return self._encode(index, space.mutate(inputs), data)

    def _push_coverage(self, data: bytes) -> bytes:
        """Mutate an input that reached new code, the later ones most, as a code fuzzer would."""
        rng = self.rng
        if self._covering and rng.random() < 0.7:
            data = self._covering[-1 - int(len(self._covering) * rng.random() ** 3)]
        index, inputs = pickle.loads(data)
        space, kind = self._space_of(index, inputs), rng.random()
        if not isinstance(space, ByteSpace):
            return self._encode(index, self._spaces[index][self._wanted()].start(), data)
        if kind < 0.25:
            return self._encode(index, space.mutate(inputs), data)
        side = rng.randrange(len(inputs))
        old = inputs[side]
        if kind < 0.5 and self.code.byte_values:
            at = space.mutations.scale(len(old) + 1) - 1
            new = old[:at] + bytes([rng.choice(self.code.byte_values)]) + old[at + 1 :]
        else:  # libFuzzer's own mutations, which use the operands of comparisons that it has seen
            new = self._atheris.Mutate(old, max(space.limit, 1))
        return self._encode(index, space.fit(*inputs[:side], new, *inputs[side + 1 :]), data)

    def _cross(self, first: bytes, second: bytes, max_size: int, seed: int) -> bytes:
        """Replace one input, or its end, with one from another member of the corpus."""
        rng = self.rng
        # libFuzzer asks for a crossover half the time, far more often than one pays.
        if rng.random() >= 0.2 or not first[:1] == second[:1] == pickle.PROTO:
            return self._mutate(first, max_size, seed)
        (index, inputs), (_, donor) = pickle.loads(first), pickle.loads(second)
        wants_bytes = self._wanted() == 0
        if any(isinstance(each[0], bytes) != wants_bytes for each in (inputs, donor)):
            return self._mutate(first, max_size, seed)
        side, gift = rng.randrange(len(inputs)), rng.choice(donor)
        if rng.random() < 0.5:
            own = inputs[side]
            gift = own[: rng.randint(0, len(own))] + gift[rng.randint(0, len(gift)) :]
        crossed = self._space_of(index, inputs).fit(*inputs[:side], gift, *inputs[side + 1 :])
        return self._encode(index, crossed, first)

    def _wanted(self) -> int:
        """Which space's turn it is: recipes get a third of the time, not of the evaluations."""
        return 0 if self._recipe_lead > 0 else -1

    def _space_of(self, index: int, inputs: Inputs) -> Space:
        return self._spaces[index][0 if isinstance(inputs[0], bytes) else -1]

    def _encode(self, index: int, inputs: Inputs, fallback: bytes) -> bytes:
        data = pickle.dumps((index, inputs))
        return data if len(data) <= _MAX_LEN else fallback
