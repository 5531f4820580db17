"""The annealing step, which is where a search spends its time."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from math import hypot, log
from random import Random
from typing import NamedTuple

from ncdfuzz.measure.probe import REJECTED, Goal, Probe
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.spaces import Space

_STEPS_AT_ONCE = 200
_COLDEST, _WARMEST = 0.06, 0.22
"""In bytes of the larger size, so that they suit short and long inputs alike."""
_SETTLED = 50
"""After this many steps, a leap in size is no longer worth compressing xy for."""
_PATIENCE = 5000
_FRESH = 200
_LARGEST_GAIN = 4
_EVEN_SHARE = 0.2
_ROOT_HALF = math.sqrt(0.5)


class Smoothing(NamedTuple):
    """Turns a score into a fitness that rewards progress on one input alone.

    The deepest pairs have C(x) = C(y). On that ridge `min` and `max` hide every one-sided gain, so
    the fitness divides by the quadratic mean of the sizes, and credits a share of their difference.
    """

    x_credit: float = 0.0
    y_credit: float = 0.0
    exactness: float = 0.0
    """At 1 the fitness is the score itself."""

    def fitness(self, score: float, cx: int, cy: int) -> float:
        if cx == cy:
            return score
        x_credit, y_credit, exactness = self
        larger, credit = (cx, x_credit * (cx - cy)) if cx > cy else (cy, y_credit * (cy - cx))
        smooth = (score * larger + credit) / (hypot(cx, cy) * _ROOT_HALF)
        return smooth + exactness * (score - smooth)


@dataclass(slots=True)
class _Tally:
    """For each move: how often it was tried, and the bytes that it gained."""

    tries: list[int] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    def sized(self, count: int) -> "_Tally":
        if len(self.tries) != count:
            self.tries, self.gains = [0] * count, [0.0] * count
        return self


@dataclass(slots=True)
class Climber:
    inputs: Inputs
    fitness: float
    sizes: tuple[int, int]
    smoothing: Smoothing
    ceiling: float = math.inf
    """On the sizes. Without one, a climb drifts to incompressible inputs and their mild slope."""
    style: int = 0
    source: int = 0
    """Which kind of start it comes from."""
    steps_left: int = 0
    steps_taken: int = 0
    tally: _Tally = field(default_factory=_Tally)
    peak: float = -math.inf
    peak_step: int = 0

    @property
    def stuck(self) -> bool:
        return self.steps_taken > max(2 * self.peak_step, self.peak_step + _PATIENCE)


class Slope:
    """One goal in one space, and what its climbers have learnt about the moves."""

    def __init__(self, probe: Probe, goal: Goal, space: Space, budget: Budget) -> None:
        self.probe, self.goal, self.space, self.budget = probe, goal, space, budget
        self._moves = [style.moves for style in space.styles]
        if goal.name != "lower":  # there it is matches that pay
            self._moves[0] = [*self._moves[0], *space.slow_moves]
        self._tallies: dict[tuple[int, bool], _Tally] = defaultdict(_Tally)

    def climb(self, climber: Climber, until: float) -> tuple[float, Inputs]:
        """Take some steps, and return the best score seen with its inputs."""
        probe, space, mutations = self.probe, self.space, self.space.mutations
        moves, fitness_of = self._moves[climber.style], climber.smoothing.fitness
        score_of, fit, now, random = self.goal.score, space.fit, self.budget.now, mutations.random
        current, fitness, ceiling = climber.inputs, climber.fitness, climber.ceiling
        mutations.sizes = climber.sizes
        space.donors.wanted_size = size = max(climber.sizes)
        if climber.steps_taken >= _SETTLED:
            ceiling = min(ceiling, size * 1.3 + 4)
        warmth = _COLDEST * (_WARMEST / _COLDEST) ** random() * (1 + max(fitness, 0))
        own = climber.tally.sized(len(moves))
        # What pays on a fresh start differs from what pays near a peak.
        shared = self._tallies[climber.style, climber.steps_taken < _FRESH].sized(len(moves))
        chosen = _choose(mutations.rng, own, shared, min(_STEPS_AT_ONCE, climber.steps_left))
        best, best_inputs, steps = REJECTED, current, 0
        for index in chosen:
            if now() >= until:
                break
            steps += 1
            candidate = fit(*moves[index](*current))
            if candidate == current:
                continue
            score = score_of(candidate, ceiling)
            if score > best:
                best, best_inputs = score, candidate
            elif score == REJECTED:
                continue
            cx, cy, _ = probe.sizes
            new = fitness_of(score, cx, cy)
            if new > fitness:
                gain = min((new - fitness) / probe.grain, _LARGEST_GAIN)
                own.gains[index] += gain
                shared.gains[index] += gain
            elif new < fitness and new < fitness + warmth * probe.grain * log(1 - random()):
                continue
            current, fitness, mutations.sizes = candidate, new, (cx, cy)
        for index in chosen[:steps]:
            own.tries[index] += 1
            shared.tries[index] += 1
        climber.steps_left -= steps
        climber.steps_taken += steps
        climber.inputs, climber.fitness, climber.sizes = current, fitness, mutations.sizes
        if fitness > climber.peak:
            climber.peak, climber.peak_step = fitness, climber.steps_taken
        space.donors.add(current, climber.sizes, fitness)
        return best, best_inputs


def _choose(rng: Random, own: _Tally, shared: _Tally, count: int) -> list[int]:
    """Moves in proportion to their gain per try. Each rate starts from the wider experience."""
    usual_tries = (sum(shared.tries) + 30) / (sum(shared.gains) + 1)
    rates = [
        (gain + usual_tries * (all_gain + 2) / (all_tries + 2 * usual_tries))
        / (tries + usual_tries)
        for gain, tries, all_gain, all_tries in zip(
            own.gains, own.tries, shared.gains, shared.tries, strict=True
        )
    ]
    least = _EVEN_SHARE * sum(rates) / len(rates)
    return rng.choices(range(len(rates)), [rate + least for rate in rates], k=count)
