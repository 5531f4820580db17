"""Judge the pairs of a domain block by block, and keep the counts and the extreme pairs.

A block has up to a million pairs but few distinct sizes or values. Each distinct one is judged
once, in exact arithmetic, and arrays say which pairs have it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ncdfuzz.measure.arrays import Array, Groups, group_sizes, group_values, join_orders
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.policy import Sizes
from ncdfuzz.verify.pairs import AllPairs, StringBlock

# These stand in arrays for an input that the target refused, and for a pair of equal inputs.
REFUSED_SIZE, REFUSED_VALUE, _EQUAL_VALUE = 65_535, -math.inf, math.inf
_CACHED_OUTCOMES = 1 << 17


class Outcome(NamedTuple):
    rough: float
    """The value as a float. It comes first, so that sorting seldom needs the slow exact value."""
    value: Fraction | None
    problem: str | None
    """The check that the pair violates, or "refused"."""


class JudgedBlock(NamedTuple):
    codes: Array
    """A number for each cut of each string. Pairs with the same number have the same outcome."""
    outcomes: dict[int, Outcome]
    counts: dict[int, int]
    own_values: list[float]
    """The least and the greatest value that a function gave, before the policy was applied."""

    def places(self, rank: int, labels: dict[int, int]) -> Array:
        """The rank, cut and label of each pair whose code has a label, in order."""
        if not labels:
            return np.empty((0, 3), np.int64)
        strings, cuts = np.nonzero(np.isin(self.codes, np.array([*labels], self.codes.dtype)).T)
        found = [labels[code] for code in self.codes[cuts, strings].tolist()]
        return np.column_stack([rank + strings, cuts, found])


class Judge:
    def __init__(self, meter: Meter, domain: AllPairs) -> None:
        self._meter, self._policy, self._domain = meter, meter.policy, domain
        self._of_sizes = lru_cache(_CACHED_OUTCOMES)(self._judge_sizes)
        self._of_value = lru_cache(_CACHED_OUTCOMES)(self._judge_value)

    def sizes(
        self, block: StringBlock, x: Array, y: Array, xy: Array, yx: Array | None = None
    ) -> JudgedBlock:
        """Judge a compressor's sizes. The arrays must broadcast to the shape of `x`."""
        if yx is not None:
            order = self._meter.join.order
            combined = join_orders(order, xy, yx, self._domain.compare_halves(block) < 0)
            if order != "xy" and self._meter.target.spec.allow:
                combined = np.where(np.maximum(xy, yx) == REFUSED_SIZE, REFUSED_SIZE, combined)
            xy = combined
        equal = [1 - abs(self._domain.compare_halves(block))] if self._policy.equal_at_low else []
        return _judged(group_sizes([x, y, xy, *equal]), self._of_sizes, [])

    def values(self, block: StringBlock, values: Array) -> JudgedBlock:
        """Judge a distance function's results, which are NaN where it failed."""
        finite = values[np.isfinite(values)]
        own = [float(finite.min()), float(finite.max())] if finite.size else []
        if self._policy.equal_at_low:
            is_equal = self._domain.compare_halves(block) == 0
            values[is_equal & (values != REFUSED_VALUE)] = _EQUAL_VALUE
        return _judged(group_values(values), self._of_value, own)

    def _judge_sizes(self, cx: int, cy: int, cxy: float, equal: bool = False) -> Outcome:
        if REFUSED_SIZE in (cx, cy, cxy):
            return Outcome(0, None, "refused")
        return self._outcome(self._policy.value(Sizes(cx, cy, cxy), equal))

    def _judge_value(self, value: float | None) -> Outcome:
        if value == REFUSED_VALUE:
            return Outcome(0, None, "refused")
        return self._outcome(self._policy.adjust(value, value == _EQUAL_VALUE))

    def _outcome(self, value: Fraction | None) -> Outcome:
        spec, broken = self._meter.target.spec, self._policy.broken_by(value, self._meter.slack)
        return Outcome(float(value or 0), value, broken and spec.bound_name(broken))


def _judged(groups: Groups, judge: Callable[..., Outcome], own: list[float]) -> JudgedBlock:
    codes = groups.present.tolist()
    outcomes = dict(zip(codes, map(judge, *groups.columns, strict=True), strict=True))
    counts = dict(zip(codes, groups.counts.tolist(), strict=True))
    return JudgedBlock(groups.codes, outcomes, counts, own)


@dataclass
class Census:
    """What has been found so far. The fields hold only JSON's types, so that they can be saved."""

    by_length: dict[str, list[int]]
    """For each check and for "refused", the number of such pairs of each total length."""
    kept: dict[str, tuple[int, int, str]] = field(default_factory=dict)
    """The rank, cut and exact distance of the first pair that violates each check, and of the
    "nearest" and the "farthest" pair."""
    own_values: list[float] = field(default_factory=list)
    """Up to two different values of a function, which show that it is not constant."""

    def add(self, rank: int, length: int, block: JudgedBlock) -> None:
        """Count the block that starts at `rank`. Blocks must come in order."""
        self.own_values = sorted({*self.own_values, *block.own_values})[:2]
        for code, outcome in block.outcomes.items():
            if outcome.problem:
                self.by_length[outcome.problem][length] += block.counts[code]
        for check in BOUNDS:
            if self.by_length[check][length] and check not in self.kept:
                codes = [code for code, each in block.outcomes.items() if each.problem == check]
                self._keep(check, rank, block, codes)
        if defined := [each for each in block.outcomes.values() if each.value is not None]:
            for title, sign, best in (("nearest", -1, min(defined)), ("farthest", 1, max(defined))):
                held = self.kept.get(title)
                if not held or sign * (best.value or 0) > sign * Fraction(held[2]):
                    codes = [code for code, each in block.outcomes.items() if each == best]
                    self._keep(title, rank, block, codes)

    def _keep(self, title: str, rank: int, block: JudgedBlock, codes: list[int]) -> None:
        first, cut, index = block.places(rank, {code: n for n, code in enumerate(codes)})[
            0
        ].tolist()
        self.kept[title] = first, cut, str(block.outcomes[codes[index]].value)
