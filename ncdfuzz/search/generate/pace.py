"""How long inputs may be, given what the target has cost so far.

One target takes microseconds on a megabyte, and another takes seconds on a kilobyte. So lengths
are grouped by powers of two, and the search knows the mean cost of each group. A group that costs
ten times as much is tried a tenth as often, and one that would cost too much is never tried.
"""

from collections.abc import Iterator
from time import monotonic

from ncdfuzz.measure.probe import Goal
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Inputs, Segment, length_of
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.units import Noise
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.dice import Dice

_FIRST_REACH, _LEAST_REACH = 8, 32
"""Every target is expected to cope with the second of these, however slow it looks."""
_CHEAP_SHARE = 1.5e-4
"""A length is never held back if it costs less than this share of the time that has passed."""
_LARGEST_SHARE = 0.04
"""The share of the budget that one evaluation may take."""
_STEEPEST = 8
"""Twice the length is expected to cost at most this many times as much, as in a cubic algorithm."""
_TIMEOUT_MARGIN = 3


class Pace:
    def __init__(self, dice: Dice, budget: Budget, shortest: int, longest: int) -> None:
        self._dice, self._budget, self._began = dice, budget, budget.now()
        self._shortest, self._longest = shortest, longest
        self.reach = min(longest, max(shortest, _FIRST_REACH))
        """The longest input that may be tried so far."""
        self.growing = self.reach < longest
        """Whether the reach is expected to grow further."""
        groups = _group(MAX_INPUT_SIZE) + 1
        self._calls, self._costs = [0] * groups, [0.0] * groups
        self._least = 0.0
        self.cheap_calls = 4
        """A length is never held back if it costs no more than this many of the shortest calls."""

    def limit(self, length: int) -> int:
        """This length, or at random a shorter one, so that each costly group gets equal time."""
        now = self._budget.now()
        cheap = max(self.cheap_calls * self._least, _CHEAP_SHARE * (now - self._began))
        allowed = min(cheap / (1 - self._dice.random()), self._budget.end - now)
        length = min(length, self.reach)
        group = _group(length)
        while length > 1 and self._costs[group] > allowed:
            group -= 1
            length = 1 << group
        return max(length, self._shortest)

    def allows(self, length: int) -> bool:
        return self.limit(length) >= length

    def score(self, goal: Goal, inputs: Inputs, *ceiling: float) -> float:
        """Score the inputs, and learn from the time that it took."""
        began = self._budget.now()
        score = goal.score(inputs, *ceiling)
        if (now := self._budget.now()) < self._budget.end:
            group = _group(max(map(length_of, inputs)))
            self._calls[group] += 1
            mean, seconds = self._costs[group], now - began
            if mean and seconds < self._budget.length * _LARGEST_SHARE / 2:
                seconds = min(seconds, _STEEPEST * mean)  # a busy machine may stall any call
            self._costs[group] += (seconds - mean) / self._calls[group]
            if self._calls[group].bit_count() == 1:  # the means change ever more slowly
                self._least = min(filter(None, self._costs), default=0)
        return score

    def wait_for(self, length: int) -> Iterator[None]:
        """Pause until inputs of this length may be tried, or it is clear that they never will."""
        while self.growing and self.reach < length:
            yield None

    def grow(self, goal: Goal, limits: Limits) -> Iterator[object]:
        """Time the target on noise, and double the reach whenever that looks affordable.

        Random inputs would not do, since a few in a row may all be unusually quick.
        """
        budget, length, retried = self._budget, self.reach, 0
        while self.reach < self._longest:
            # They share only half of their symbols, since both extremes may have a shortcut.
            seed = self._dice.getrandbits(16)
            noises = [Noise(seed + n, length, 64, 32 * n) for n in range(goal.arity)]
            expected, began, really_began = self._costs[_group(length)], budget.now(), monotonic()
            score = self.score(goal, tuple((Segment(noise, length),) for noise in noises))
            seconds, real_seconds = budget.now() - began, monotonic() - really_began
            # Real time counts only near a timeout, so that a budget in evaluations is repeatable.
            safe = real_seconds * _STEEPEST * _TIMEOUT_MARGIN < limits.timeout_for(length)
            doubled = self._cost_of_double(length, seconds)
            most = max(budget.length * _LARGEST_SHARE, 2 * self._least)
            self.growing = safe and doubled <= min(most, budget.end - budget.now())
            if self.growing or length < _LEAST_REACH:
                self.reach = min(max(2 * length, _LEAST_REACH), self._longest)
                for group in range(_group(length) + 1, _group(self.reach) + 1):
                    self._costs[group] = doubled
                length, self.growing = self.reach, True
            elif safe and retried < length and seconds > 2 * expected:  # it may have been a stall
                retried, self.growing = length, True
            yield score
        self.growing = False

    def _cost_of_double(self, length: int, seconds: float) -> float:
        """The cost beyond that of the shortest calls is expected to grow as it last did."""
        half, whole = self._costs[_group(length) - 1 : _group(length) + 1]
        growth = min(max(whole / half, 2), _STEEPEST) if half else _STEEPEST
        return self._least + max(seconds - self._least, 0) * growth


def _group(length: int) -> int:
    return (length - 1).bit_length()
