"""Annealing with successive halving: many short climbs, and ever longer ones for the best.

Deep violations are of two sorts. Some are needles among highly compressible inputs, and take many
fresh starts. Others are long slopes, and take one climb of many steps. The ladder gives each rung
about the same time, so it serves both without knowing which the compressor has.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ncdfuzz.measure.probe import REJECTED, Goal, Probe
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.anneal.climb import Climber, Slope, Smoothing
from ncdfuzz.search.generate.spaces import RecipeSpace, Space

_STEPS = (50, 200, 800, 3200, 12_800, 51_200)
"""The length of a climb on each rung."""
_STEPS_OF_RECIPES = (12, 50, 200, 800, 3200, 12_800)
_CHOICE = 2
_PREEMPTED = 800
_FIRST_LONG_CLIMB = 7
"""A rung's first climb gets this many shares, so that a slow target sees one long climb too."""
_STARTS_AT_ONCE = 16
_SAMPLING_SHARE = 2.5
"""Of one rung's time."""
_EVEN_SHARE = 0.6
_POLISH_STEPS = 1000
_CLASSES_PER_E_FOLD = 4
_CEILING_CHANCE = 0.7
_HEADROOM = 10
"""Bytes that a climb may still gain. They are worth more to a small size."""
_GREED = 1.5
_KEEP_STYLE = True


@dataclass(eq=False)
class _Rung:
    """Keeps the best of each size class, so that no class crowds out another before its climb."""

    steps: int
    climbing: Climber | None = None
    spent: float = 0.0
    finished: int = 0
    _waiting: dict[int, Climber] = field(default_factory=dict)
    _offered: int = 0
    _taken: int = 0
    _class: int = 0
    _tops: dict[int, float] = field(default_factory=dict)
    _staleness: Counter[int] = field(default_factory=Counter)

    @property
    def ready(self) -> bool:
        """It takes only a share of those that reach it, or there would be no selection."""
        has_choice = self._waiting and self._offered >= _CHOICE * (self._taken + 1)
        return bool(self.climbing or has_choice)

    def offer(self, climber: Climber) -> None:
        self._offered += 1
        # A long climb that began when there was little choice must not keep out a better one.
        if (
            self.climbing
            and self.steps > _PREEMPTED
            and _promise(climber) > _promise(self.climbing)
        ):
            self._taken -= 1
            self.climbing = None
        size_class = int(_CLASSES_PER_E_FOLD * math.log(max(climber.sizes) + 1))
        rival = self._waiting.get(size_class)
        if rival is None or climber.fitness >= rival.fitness:
            self._waiting[size_class] = climber

    def take(self) -> Climber:
        """The most promising, unless its class has long stopped getting better."""
        ranked = sorted(self._waiting, key=lambda each: -_promise(self._waiting[each]))
        costs = [(n + 1) ** _GREED * (self._staleness[each] + 2) for n, each in enumerate(ranked)]
        self._class = ranked[costs.index(min(costs))]
        self._staleness[self._class] += 1
        self._taken += 1
        self.climbing = self._waiting.pop(self._class)
        self.climbing.steps_left = self.steps
        return self.climbing

    def release(self, climber: Climber) -> None:
        self.climbing = None
        self.finished += 1
        if climber.fitness > self._tops.get(self._class, REJECTED):
            self._tops[self._class] = climber.fitness
            self._staleness[self._class] //= 2


def _promise(climber: Climber) -> float:
    return climber.fitness + max(climber.fitness, 0) * _HEADROOM / (max(climber.sizes) + 1)


class Ladder:
    """Searches one space for one goal."""

    def __init__(
        self, probe: Probe, goal: Goal, space: Space, budget: Budget, smoothing: Smoothing
    ) -> None:
        self.probe, self.goal, self.space, self.budget = probe, goal, space, budget
        self.best: tuple[float, Inputs] = REJECTED, ()
        self._smoothing, self._rng = smoothing, space.mutations.rng
        self._slope = Slope(probe, goal, space, budget)
        self._rungs = [
            _Rung(steps)
            for steps in (_STEPS_OF_RECIPES if isinstance(space, RecipeSpace) else _STEPS)
        ]
        # Strangers seldom go below the lower bound, however well their sizes match.
        self._likes_strangers = goal.arity == 2 and goal.name != "lower"
        self._peer_starts = space.peer_starts if self._likes_strangers else ()
        self._promotions = [1] * (len(space.styles) + len(self._peer_starts))
        self._sampling, self._entered = 0.0, 0
        self._champion: Climber | None = None
        self._starts = self._endless_starts()

    def adopt(self, inputs: Inputs, rung: int) -> None:
        """Let someone else's find compete, from the given rung."""
        converted = self.space.convert(inputs)
        if converted is not None and not self.budget.spent():
            self._enter(converted, self._rungs[rung], 0, 0)

    def explore(self, until: float) -> None:
        now = self.budget.now
        while (began := now()) < until:
            rung = min((r for r in self._rungs if r.ready), key=lambda r: r.spent, default=None)
            if rung is None or self._sampling <= rung.spent * _SAMPLING_SHARE:
                self._sample(until)
                self._sampling += now() - began
            else:
                self._advance(rung, until)
                rung.spent += (now() - began) / (1 if rung.finished else _FIRST_LONG_CLIMB)

    def polish(self, until: float) -> None:
        """Go on from the best inputs so far, nearer to the true score than the ladder is."""
        while self.budget.now() < until:
            if not self.best[1]:
                self._sample(until)
            elif self._champion and self._champion.steps_left > 0:
                self._climb(self._champion, until)
            else:
                smoothing = self._smoothing._replace(exactness=self._rng.random())
                inputs = self.best[1]
                self._champion = self._climber(inputs, self.goal.score(inputs), smoothing)
                self._champion.steps_left = _POLISH_STEPS

    def _sample(self, until: float) -> None:
        for _ in range(_STARTS_AT_ONCE):
            if self.budget.now() < until:
                next(self._starts)

    def _endless_starts(self) -> Iterator[object]:
        """Pauses after each evaluation, since one may take a whole turn."""
        space, first = self.space, self._rungs[0]
        while True:
            # Mostly the kinds of start that have been getting promoted.
            even = _EVEN_SHARE * sum(self._promotions) / len(self._promotions)
            weights = [count + even for count in self._promotions]
            for source in self._rng.choices(range(len(weights)), weights, k=_STARTS_AT_ONCE):
                if (peer := source - len(space.styles)) < 0:
                    inputs, style = space.start(source), source
                else:
                    inputs, style = space.fit(*self._peer_starts[peer]()), 0
                yield (climber := self._enter(inputs, first, style, source))
                if climber and self._likes_strangers:
                    for pair in space.donors.matches(inputs, climber.sizes):
                        yield self._enter(
                            pair,
                            first,
                            style if _KEEP_STYLE and isinstance(space, RecipeSpace) else 0,
                            source,
                        )

    def _climber(self, inputs: Inputs, score: float, smoothing: Smoothing) -> Climber:
        """For the inputs that the probe has just scored."""
        cx, cy, _ = self.probe.sizes
        return Climber(inputs, smoothing.fitness(score, cx, cy), (cx, cy), smoothing)

    def _enter(self, inputs: Inputs, rung: _Rung, style: int, source: int) -> Climber | None:
        # Timing costs as much as a short evaluation, so it thins out once the pace is known.
        self._entered += 1
        if self._entered < 200 or self._entered % 7 == 0 or not isinstance(inputs[0], bytes):
            score = self.space.pace.score(self.goal, inputs, self.budget)
        else:
            score = self.goal.score(inputs)
        if score == REJECTED:
            return None
        if score > self.best[0]:
            self.best, self._champion = (score, inputs), None
        climber = self._climber(inputs, score, self._smoothing)
        climber.style, climber.source = style, source
        if self._rng.random() < _CEILING_CHANCE:
            climber.ceiling = max(climber.sizes) * (1.1 + self._rng.random()) + 2
        self.space.donors.add(inputs, climber.sizes, climber.fitness)
        rung.offer(climber)
        return climber

    def _advance(self, rung: _Rung, until: float) -> None:
        height = self._rungs.index(rung)
        if (climber := rung.climbing) is None:
            climber = rung.take()
            self._promotions[climber.source] += 1
            # A style with structure has few moves, and is exhausted before a long climb is over.
            if height > 2 or (height and self._rng.random() < 0.35):
                climber.style = 0
        self._climb(climber, until)
        if climber.stuck:
            rung.release(climber)
        elif climber.steps_left <= 0:
            rung.release(climber)
            climber.ceiling = max(climber.ceiling, max(climber.sizes) * 1.3)
            self._rungs[min(height + 1, len(_STEPS) - 1)].offer(climber)

    def _climb(self, climber: Climber, until: float) -> None:
        found = self._slope.climb(climber, until)
        if found[0] > self.best[0]:
            self.best = found
            if climber is not self._champion:
                self._champion = None
