"""The one scheduler. Everything that the search does is a task, and tasks take turns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ncdfuzz.measure.probe import Probe
from ncdfuzz.search.budget import Budget

_TURN_S, _FEWEST_TURNS = 0.002, 500


@dataclass(eq=False)
class Task:
    engine: str
    steps: Iterator[object]
    """Each step makes at most one evaluation. It yields None if it has nothing to do for now."""
    share: float
    """Its time in proportion to that of other tasks. The engine may change it at any moment."""
    finder: str = ""
    """What its cases say that they were found by, if not by the engine."""
    used: float = 0.0
    """The time that it has had, divided by its share."""


class Scheduler:
    """Gives each turn to the task that is furthest behind its share of the time."""

    def __init__(self, probe: Probe, budget: Budget) -> None:
        self.evaluations: Counter[str] = Counter()
        """The number that each engine has made."""
        self._probe, self._budget = probe, budget
        self._turn = self._last_turn = min(_TURN_S, budget.length / _FEWEST_TURNS)
        self._tasks: list[Task] = []

    def add(self, task: Task) -> Task:
        task.used = min((each.used for each in self._tasks), default=0)
        self._tasks.append(task)
        return task

    def run(self, until: float) -> None:
        probe, now = self._probe, self._budget.now
        while (began := now()) < until:
            # Counting the coming turn in lets the largest shares go first on a slow target.
            task = min(self._tasks, key=lambda each: each.used + self._last_turn / each.share)
            probe.found["by"] = task.finder or task.engine
            evaluations, end = probe.evaluations, min(until, began + self._turn)
            for step in task.steps:
                if step is None or now() >= end:
                    break
            else:
                self._tasks.remove(task)
            if probe.evaluations > evaluations:
                self.evaluations[task.engine] += probe.evaluations - evaluations
            self._last_turn = max(now() - began, self._turn)
            task.used += self._last_turn / task.share
