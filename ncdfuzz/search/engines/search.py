"""One worker's search: the engines that were asked for, taking turns and sharing their finds."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from random import Random

from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.compressor import Hints
from ncdfuzz.model.errors import Unavailable
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.anneal.engine import Anneal
from ncdfuzz.search.engines.atheris.engine import AtherisEngine
from ncdfuzz.search.engines.atheris.native import instrumented_folder
from ncdfuzz.search.engines.hypothesis import HypothesisEngine
from ncdfuzz.search.engines.shares import Arm, take_turn
from ncdfuzz.search.generate.python_code import PythonCode
from ncdfuzz.search.generate.spaces import Spaces

_NO_ATHERIS = "atheris is not installed (it has wheels for Linux on x86_64 only)"
_TURN_S = 0.05
_SEED_SHARE = 0.1
_SPOT_CHECK_SHARE = 0.01


def check_engines(target: Target, settings: Settings) -> list[str]:
    """Refuse engines that cannot run, and return notes on those that are left out."""
    if settings.native:
        instrumented_folder(target)
    if find_spec("atheris") or settings.engine in ("anneal", "hypothesis"):
        return []
    if settings.engine == "atheris" or settings.native:
        raise Unavailable(f"{_NO_ATHERIS}. Use --engine auto without --native.")
    return [f"{_NO_ATHERIS}, so the other engines ran without it."]


class Search:
    """`target` is the probe's, before any wrapping, so that its code can be read.

    Make it before the target's first call in this process, as atheris needs.
    """

    def __init__(
        self,
        probe: Probe,
        target: Target,
        settings: Settings,
        hints: Sequence[Hints],
        budget: Budget,
        rng: Random,
    ) -> None:
        self.probe, self.budget, self.rng = probe, budget, rng
        self.evaluations: Counter[str] = Counter()
        code = PythonCode.of(target)
        hints = [*hints, Hints(words=code.constants)]
        spaces = Spaces(rng, probe.domain, hints, settings.limits)
        # With a pace of its own that never learns, so its inputs stay short.
        self._sample_space = Spaces(rng, probe.domain, hints, settings.limits).of_bytes(3)
        self._anneal = Anneal(probe, spaces, budget)
        self._atheris: AtherisEngine | None = None
        hypothesis = HypothesisEngine(probe, spaces, budget)
        self._alone = settings.engine != "auto"
        # Coverage pays only where there is code to see; otherwise annealing is far ahead. The two
        # others wait a while before their first turn, since each takes time to start.
        arms = {
            "anneal": self._arm("anneal", self._anneal.run, 1.0, wait=0),
            "hypothesis": self._arm("hypothesis", hypothesis.run, 0.01, wait=0.4),
        }
        if settings.engine in ("auto", "atheris") and find_spec("atheris"):
            native = target if settings.native else None
            self._atheris = AtherisEngine(probe, spaces, budget, code, native)
            share = (0.35, 0.02) if code.has_branches or native else (0.03, 0.2)
            arms["atheris"] = self._arm("atheris", self._atheris.run, *share)
        self._arms = [arms[settings.engine]] if self._alone else list(arms.values())
        self._seeds = self._seed_inputs(settings.seeds)
        self._adopted: list[tuple[Inputs, str | None]] = []
        self._spot_check_due = 0.0

    def __enter__(self) -> "Search":
        return self

    def __exit__(self, *_: object) -> None:
        if self._atheris:
            self._atheris.close()

    @property
    def edges(self) -> int | None:
        return self._atheris.edges if self._atheris else None

    def adopt(self, inputs: Inputs, check: str | None) -> None:
        """Start from a saved case or from another worker's record."""
        self._adopted.append((inputs, check))

    def run(self, until: float) -> None:
        self._try_seeds(until)
        while self.budget.now() < until:
            take_turn(self._arms, self.budget, until)
        self._spot_check()

    def _arm(self, name: str, run: Callable[[float], object], weight: float, wait: float) -> Arm:
        probe = self.probe

        def turn(until: float) -> bool:
            probe.found["by"] = name
            evaluations, edges = probe.evaluations, self.edges
            before = self._holders()
            while name == "anneal" and self._adopted and self.budget.now() < until:
                self._anneal.adopt(*self._adopted.pop())
            if name != "anneal" and self._alone:
                self._adopted.clear()  # these engines start from the probe's records
            if name != "anneal" and name not in self.evaluations:
                # Starting up can take longer than a turn, and must not use up the first.
                length = until - self.budget.now()
                run(-math.inf)
                until = self.budget.after(length)
            run(until)
            self.evaluations[name] += probe.evaluations - evaluations
            new = [find for find in self._holders() if find not in before]
            if name != "anneal":
                novel = self._atheris.take_novel() if self._atheris else []
                self._adopted += [*new, *((inputs, None) for inputs in novel)]
            return bool(new) or self.edges != edges

        turn_s = min(_TURN_S, self.budget.length / 20)
        return Arm(turn, weight, turn_s, debt=wait * min(self.budget.length, 20))

    def _holders(self) -> list[tuple[Inputs, str | None]]:
        records = self.probe.records.values()
        return [(case.inputs, case.check) for each in records for case in each.holders().values()]

    def _try_seeds(self, until: float) -> None:
        """Measure the user's own data; annealing goes on from the best of it."""
        self.probe.found["by"] = "seeds"
        before = self.probe.evaluations
        while self.budget.now() < until and (inputs := next(self._seeds, None)):
            self._anneal.adopt(inputs, None, rung=0)
        if self.probe.evaluations > before:
            self.evaluations["seeds"] += self.probe.evaluations - before

    def _seed_inputs(self, seeds: Sequence[bytes]) -> Iterator[Inputs]:
        """Each item against itself, then items against each other, for a share of the budget."""
        if not seeds:
            return
        end = self.budget.now() + self.budget.length * _SEED_SHARE
        items = self.rng.sample(seeds, len(seeds))
        arities = sorted({goal.arity for goal in self.probe.goals})
        for count in range(len(items) * (1 + len(items))):
            if self.budget.now() >= end:
                return
            for arity in arities:
                twins = (items[count],) * arity if count < len(items) else None
                yield twins or tuple(self.rng.choices(items, k=arity))

    def _spot_check(self) -> None:
        """Catch a target that changes its answer, even if it never sets a record that way."""
        if self._sample_space and (began := self.budget.now()) >= self._spot_check_due:
            goal = self.rng.choice(self.probe.goals)
            self.probe.confirm(goal.name, self._sample_space.start()[: goal.arity])
            self._spot_check_due = began + (self.budget.now() - began) / _SPOT_CHECK_SHARE
