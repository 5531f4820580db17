"""Judge the pairs of a domain block by block, and keep the counts and the extreme pairs.

A block has up to a million pairs but few distinct sizes or values. Each distinct one is judged
once, in exact arithmetic, and arrays say which pairs have it.
"""

import math
from collections.abc import Container, Iterator, Sequence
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
    block: StringBlock
    groups: Groups
    """The pairs, in a row for each cut and a column for each string, grouped by their outcome."""
    outcomes: list[Outcome]
    own_values: Sequence[float] = ()
    """The least and the greatest value that a function gave, before the policy was applied."""

    def find(self, wanted: Container[Outcome]) -> Iterator[tuple[int, int, Outcome]]:
        """Yield the rank, cut and outcome of each pair with a wanted outcome, in order."""
        coded = zip(self.groups.present.tolist(), self.outcomes, strict=True)
        if chosen := {code: outcome for code, outcome in coded if outcome in wanted}:
            codes = self.groups.codes.T
            strings, cuts = np.nonzero(np.isin(codes, np.array(list(chosen), codes.dtype)))
            for string, cut in zip(strings, cuts, strict=True):
                yield self.block.rank + int(string), int(cut), chosen[codes[string, cut]]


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
        groups = group_sizes([x, y, xy, *equal])
        return JudgedBlock(block, groups, list(map(self._of_sizes, *groups.columns, strict=True)))

    def values(self, block: StringBlock, values: Array) -> JudgedBlock:
        """Judge a distance function's results, which are NaN where it failed."""
        finite = values[np.isfinite(values)]
        own = [float(finite.min()), float(finite.max())] if finite.size else []
        if self._policy.equal_at_low:
            is_equal = self._domain.compare_halves(block) == 0
            values[is_equal & (values != REFUSED_VALUE)] = _EQUAL_VALUE
        groups = group_values(values)
        return JudgedBlock(block, groups, list(map(self._of_value, groups.columns[0])), own)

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


@dataclass
class Census:
    """What has been found so far. The fields hold only JSON's types, so that they can be saved."""

    by_length: dict[str, list[int]]
    """For each check and for "refused", the number of such pairs of each total length."""
    compared: int = 0
    """Every pair of every string below this rank has been counted."""
    kept: dict[str, tuple[int, int, str]] = field(default_factory=dict)
    """The rank, cut and exact distance of the first pair that violates each check, and of the
    "nearest" and the "farthest" pair."""
    own_values: list[float] = field(default_factory=list)
    """Up to two different values of a function, which show that it is not constant."""

    def add(self, judged: JudgedBlock) -> None:
        """Count the pairs of a block. Blocks must come in order."""
        self.compared = judged.block.rank + judged.block.size
        self.own_values = sorted({*self.own_values, *judged.own_values})[:2]
        for outcome, count in zip(judged.outcomes, judged.groups.counts.tolist(), strict=True):
            if problem := outcome.problem:
                self.by_length[problem][judged.block.length] += count
                if problem in BOUNDS and problem not in self.kept:
                    alike = {each for each in judged.outcomes if each.problem == problem}
                    self._keep_first(problem, judged, alike)
        if defined := [each for each in judged.outcomes if each.value is not None]:
            for title, sign, best in (("nearest", -1, min(defined)), ("farthest", 1, max(defined))):
                held = self.kept.get(title)
                if not held or sign * (best.value or 0) > sign * Fraction(held[2]):
                    self._keep_first(title, judged, [best])

    def _keep_first(self, title: str, judged: JudgedBlock, wanted: Container[Outcome]) -> None:
        rank, cut, outcome = next(judged.find(wanted))
        self.kept[title] = rank, cut, str(outcome.value)
