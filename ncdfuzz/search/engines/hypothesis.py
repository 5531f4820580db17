"""Hypothesis, in short rounds: structured strategies, `target()`, and mutants of the best."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from ncdfuzz.measure.probe import REJECTED, Goal, Probe
from ncdfuzz.model.domain import Domain
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.protocol import Engine, Lead
from ncdfuzz.search.generate.spaces import ByteSpace, RecipeSpace, Space, Spaces

_EXAMPLES = 100
_MUTANTS = 12


class _Stop(BaseException):
    """Not an Exception, so Hypothesis lets it through instead of shrinking toward it."""


@cache
def _set_up() -> None:
    """For the whole worker, which inherits the caller's profile and any `@given` test under way."""
    import hypothesis

    import_module("ncdfuzz.search.generate.structured")
    # Even without a database it keeps caches in the working folder. It does without them here.
    hypothesis.configuration.set_hypothesis_home_dir(os.devnull)
    hypothesis.settings.register_profile(
        "ncdfuzz",
        hypothesis.settings.get_profile("default"),
        max_examples=_EXAMPLES,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    hypothesis.settings.load_profile("ncdfuzz")


class HypothesisEngine(Engine):
    name, weight, wait = "hypothesis", 0.01, 0.4

    def __init__(self, probe: Probe, spaces: Spaces, budget: Budget) -> None:
        self.probe, self.budget, self.rng, self.words = probe, budget, spaces.rng, spaces.words
        self._lanes = [(goal, space) for goal in probe.goals for space in spaces.all(goal.arity)]
        self._spent = [0.0] * len(self._lanes)
        self._best: list[tuple[float, Inputs]] = [(REJECTED, ())] * len(self._lanes)

    def start(self) -> None:
        _set_up()

    def adopt(self, lead: Lead) -> None:
        pass  # each round starts from the probe's records

    def run(self, until: float) -> Sequence[Lead]:
        while (began := self.budget.now()) < until:
            lane = self._spent.index(min(self._spent))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._round(lane, until)
            self._spent[lane] += self.budget.now() - began
        return ()

    def _round(self, lane: int, until: float) -> None:
        import hypothesis
        from hypothesis import strategies as st

        goal, space = self._lanes[lane]
        least = self.probe.evaluations + 3 * _MUTANTS * isinstance(space, ByteSpace)
        faults: list[NcdfuzzError] = []

        def measure(inputs: Inputs) -> float:
            # Hypothesis can take a whole turn to get going, so a round may overrun a little.
            if self.budget.now() >= (until if self.probe.evaluations > least else self.budget.end):
                raise _Stop
            try:
                score = space.pace.score(goal, inputs, self.budget)
            except NcdfuzzError as fault:
                faults.append(fault)
                raise _Stop from fault
            if score >= self._best[lane][0]:
                self._best[lane] = score, inputs
            return score

        # Violations are recorded, not raised, since Hypothesis stops soon after a failure.
        @hypothesis.seed(self.rng.getrandbits(64))
        @hypothesis.given(self._fresh(space), st.integers(0, 2**32))
        def search(inputs: Inputs, mutation_seed: int) -> None:
            if (score := measure(inputs)) != REJECTED:
                hypothesis.target(score)
            # Drawing an example costs as much as dozens of evaluations, so each brings mutants.
            self.rng.seed(f"{mutation_seed}:{self.probe.evaluations}")
            for _ in range(_MUTANTS):
                measure(space.mutate(self._best[lane][1] or inputs))

        with suppress(_Stop):
            if (record := self._record(goal, space)) is not None:
                measure(record)
            search()
        if faults:
            raise faults[0]

    def _record(self, goal: Goal, space: Space) -> Inputs | None:
        records = self.probe.records[goal.name]
        case = records.worst if isinstance(space, RecipeSpace) else records.worst_small
        return space.convert(case.inputs) if case and case.found.get("by") != "hypothesis" else None

    def _fresh(self, space: Space) -> Any:
        from hypothesis import strategies as st

        from ncdfuzz.search.generate.structured import recipe_pairs

        domain = self.probe.domain
        reach = Domain(domain.min_size, min(space.mutations.limit, domain.max_size), domain.text)
        pairs = recipe_pairs(reach, self.rng.choice(self.words) if self.words else ())
        drawn = pairs if space.arity < 3 else st.builds(lambda a, b: (*a, b[0]), pairs, pairs)
        form = expand if isinstance(space, ByteSpace) else tuple
        return drawn.map(lambda recipes: space.fit(*map(form, recipes[: space.arity])))
