"""How much searching is left, in seconds or in evaluations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from ncdfuzz.measure.probe import Probe

_SECONDS_PER_EVALUATION = 2e-5
_SECONDS_PER_LONG_BYTE = 2e-8
_MOST_REJECTED_PER_EVALUATION = 10
"""A search whose domain rejects every candidate must still come to an end."""


@dataclass(frozen=True)
class Budget:
    """Engines decide by `now` alone, so a budget in evaluations makes a run repeatable."""

    now: Callable[[], float]
    """The time in seconds, real or worked out from the evaluations. It is infinite at the end."""
    end: float
    length: float
    counted: tuple[int, float] | None = None
    """The arguments of `counting`, so that another process can count in the same way."""

    @classmethod
    def until(cls, deadline: float, now: Callable[[], float] = monotonic) -> Budget:
        return cls(now, deadline, deadline - now())

    @classmethod
    def counting(cls, probe: Probe, evaluations: int, deadline: float = math.inf) -> Budget:
        """A budget of exactly this many evaluations, however long their inputs are."""

        def now() -> float:
            gave_up = probe.rejected >= evaluations * _MOST_REJECTED_PER_EVALUATION
            if probe.evaluations >= evaluations or gave_up or monotonic() >= deadline:
                return math.inf
            work = probe.long_bytes * _SECONDS_PER_LONG_BYTE
            return work + probe.attempts * _SECONDS_PER_EVALUATION

        return cls(now, math.inf, evaluations * _SECONDS_PER_EVALUATION, (evaluations, deadline))

    @classmethod
    def working(cls, probe: Probe, evaluations: int, deadline: float = math.inf) -> Budget:
        """A budget for this many short evaluations, which is used up sooner by long ones."""
        counted = cls.counting(probe, evaluations, deadline)
        return cls(counted.now, counted.length, counted.length)

    def spent(self) -> bool:
        return self.now() >= self.end

    def after(self, seconds: float) -> float:
        return min(self.now() + seconds, self.end)
