"""The one place where all engines evaluate inputs. It gives each candidate a score."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from ncdfuzz.measure.checks import BOUNDS, NOT_APPLICABLE, find_check, judge
from ncdfuzz.measure.collector import ENOUGH_INPUTS, Collector
from ncdfuzz.measure.meter import CachingMeter, Refusal
from ncdfuzz.model.case import SMALL_SIZE, Verdict
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import Refused
from ncdfuzz.model.policy import Policy, raw_ratio
from ncdfuzz.model.recipe import Inputs, length_of

REJECTED = -math.inf
"""The score of inputs outside the domain, or on which the distance is undefined."""
_LONGEST_ON_FAST_PATH = 2048
_BYTES_PER_CHOICE = 250
"""A strategy takes as long over one choice as a compressor over this many bytes."""
_BLACK_BOX_GRAIN = 0.02

type _Depths = Callable[[float, float], tuple[float, float]]


class Scorer(Protocol):
    def __call__(self, inputs: Inputs, ceiling: float = math.inf, /) -> float:
        """If C(x) or C(y) is above `ceiling`, the inputs are rejected before C(xy) is measured."""


class Goal(NamedTuple):
    """What an engine tries to maximize. A score above 0 says how far a check is violated."""

    name: str
    arity: int
    score: Scorer


class Probe(Collector):
    """Engines give it candidates, and the domain turns those into inputs for the target."""

    required_needs = ""
    """If set, `judge` ignores violations that need other classes of characters than these."""
    grain = _BLACK_BOX_GRAIN
    """Roughly how much the last score would change with one byte of compressed size."""
    sizes: tuple[int, int, float] = (0, 0, 0)
    """The compressed sizes behind the last score, if the target is a compressor."""

    @cached_property
    def goals(self) -> list[Goal]:
        checks = list(self.checks.values())
        # The search for other violations also meets the pairs on which the distance is undefined.
        if self.checks.keys() & {"lower", "upper"} or (self.target.distance and checks[1:]):
            checks = [check for check in checks if check.name != "defined"]
        return [Goal(check.name, check.arity, self._scorer(check)) for check in checks]

    def judge(self, name: str, inputs: Inputs) -> Verdict | None:
        """Evaluate the inputs without keeping a case. None if they are outside the domain."""
        check = self.checks.get(name) or find_check(name)
        if (data := self._admit(inputs, check.about_x)) is None:
            return None
        verdict = judge(check, self._fast, self.tolerance, *data)
        needs = verdict.violated and self.required_needs
        return None if needs and self._needs(name, data, verdict.origin) != needs else verdict

    def reroute(self, size: Callable[[bytes], int]) -> None:
        """Search with another copy of the compressor. The original still confirms each finding."""
        assert self.target.compressor is not None
        compressor = replace(self.target.compressor, size=size, sizes=None)
        self._fast = CachingMeter(replace(self.target, compressor=compressor), self.policy)
        self.goals = [g._replace(score=self._scorer(self.checks[g.name])) for g in self.goals]

    def _scorer(self, check: Check) -> Scorer:
        if check.name not in BOUNDS:
            return partial(self._score_axiom, check)
        side = BOUNDS.index(self.target.spec.bound_name(check.name))
        depths = _depths_under(self.policy)
        general = partial(self._score_pair, side, depths)
        compressor, join = self.target.compressor, self._fast.join
        if compressor is None or compressor.sizes or join.order != "xy":
            return general
        if check.name == "defined" or self.policy.longer_first or self.policy.equal_at_low:
            return general
        if self.allowed.restriction.keys() - {"alphabet"}:
            return general
        size_of_short, separator, formula = self._fast.short, join.separator, self.policy.formula
        least, most = self.domain.min_size, min(self.domain.max_size, _LONGEST_ON_FAST_PATH)
        name, bars, steers = check.name, self._bars, formula is not raw_ratio
        text, mapping = self.domain.text, self.domain.alphabet and self.allowed.mapping

        # This is `_score_pair` for short byte strings. It runs millions of times, so it avoids
        # every function call that it can, and leaves anything unusual to the general path.
        def score(inputs: Any, ceiling: float = math.inf) -> float:
            x, y = inputs
            if x.__class__ is not bytes or y.__class__ is not bytes:
                return general(inputs, ceiling)
            shorter, longer = len(x), len(y)
            if shorter > longer:
                shorter, longer = longer, shorter
            if shorter < least or longer > most or longer > self.longest:
                return general(inputs, ceiling)
            if len(self.distinct) < ENOUGH_INPUTS or name not in self.judged:
                return general(inputs, ceiling)  # only that path gathers this evidence
            if mapping:
                x, y = x.translate(mapping), y.translate(mapping)
            elif text and not (x.isascii() and y.isascii()):
                return general(inputs, ceiling)
            try:
                cx, cy = size_of_short(x), size_of_short(y)
                if cx > ceiling or cy > ceiling:
                    self.evaluations += 1
                    return REJECTED
                cxy = size_of_short(x + separator + y)
                top, bottom = formula(cx, cy, cxy)
                below, above = depths(top, bottom)
                self.grain = 1 / (cx if cx > cy else cy)
            except Exception:  # a size of zero, or an error that the general path will report
                return general(inputs, ceiling)
            if steers and not (below and above):
                return general(inputs, ceiling)
            self.evaluations += 1
            self.sizes = cx, cy, cxy
            if below > 0 or above > 0:
                check, depth = ("lower", below) if below > 0 else ("upper", above)
                length_bar, depth_bar, small_bar = bars[check]
                bar = small_bar if longer <= SMALL_SIZE else depth_bar
                if depth > bar or shorter + longer < length_bar:
                    self.keep(check, inputs)
            return above if side else below

        return score

    def _admit(self, inputs: Inputs, about_x: bool = False) -> list[bytes] | None:
        """Count an evaluation and give its bytes, or None for inputs outside the domain."""
        if self.allowed.strategy:
            self.long_bytes += _BYTES_PER_CHOICE * sum(map(length_of, inputs))
        if (data := self.allowed.realize(inputs, about_x)) is None:
            self.rejected += 1
            return None
        self.evaluations += 1
        lengths = list(map(len, data))
        self.longest = max(self.longest, *lengths)
        if max(lengths) > SMALL_SIZE * 4:
            self.long_bytes += sum(lengths)
        return data

    def _score_pair(
        self, side: int, depths: _Depths, inputs: Inputs, ceiling: float = math.inf
    ) -> float:
        data = self._admit(inputs)
        if data is None:
            return REJECTED
        policy, equal = self.policy, data[0] == data[1]
        if compressor := self.target.compressor:
            try:
                if not compressor.sizes and max(map(self._fast.size, data)) > ceiling:
                    return REJECTED
                self.sizes = sizes = self._fast.ordered_sizes(*data)
            except Refused:
                self.refused += 1
                return REJECTED
            self.grain = 1 / max(sizes.x, sizes.y, 1)
            raw = raw_ratio(*sizes)[0] * self.grain  # type: ignore[arg-type]
            top, bottom = policy.ratio(sizes, equal)
        elif not isinstance(result := self._fast.call_distance(*data), str):
            raw, (top, bottom) = result, policy.ratio(policy.sizes_for(result), equal or not result)
            self._note_values([result])
        elif equal and policy.equal_at_low:
            raw, (top, bottom) = 0, policy.low.as_integer_ratio()
        else:
            self._consider_failure(inputs, data, data, result)
            return 1.0 if side == 2 and not isinstance(result, Refusal) else REJECTED
        if not bottom:
            self._consider_failure(inputs, data, data, "")
            return (REJECTED, REJECTED, 1.0)[side]
        self._note(BOUNDS, data)
        below, above = depths(top, bottom)
        if max(below, above) > self._plain.slack:
            bound = self.target.spec.bound_name("lower" if below > 0 else "upper")
            self._consider(bound, max(below, above), inputs, data)
        # A policy such as `clamp` gives the same value for everything past a bound, which would
        # leave the search without a direction. So the raw value is used there.
        if below == 0 and raw < 0:
            below, above = -raw, above + raw
        elif above == 0 and raw > 1:
            below, above = below + 1 - raw, raw - 1
        return REJECTED if max(self.sizes[:2]) > ceiling else (below, above, self.grain - 1)[side]

    def _score_axiom(self, check: Check, inputs: Inputs, ceiling: float = math.inf) -> float:
        if (data := self._admit(inputs, check.about_x)) is None:
            return REJECTED
        failed = partial(self._consider_failure, inputs, data)
        verdict = judge(check, self._fast, self.tolerance, *data, on_undefined=failed)
        if verdict is not NOT_APPLICABLE:
            self._note([check.name, "defined"], data)
            self._note_values(self._fast.values)
        if verdict.sizes:
            self.sizes = verdict.sizes
            self.grain = 1 / max(verdict.sizes.x, verdict.sizes.y, 1)
        if verdict.violated:
            self._consider(check.name, verdict.depth, inputs, data, verdict.origin)
        return REJECTED if max(self.sizes[:2]) > ceiling else verdict.depth


def _depths_under(policy: Policy) -> _Depths:
    """How far a ratio lies below and above the bounds. The signs are exact, so are verdicts."""
    low_top, low_bottom = policy.low.as_integer_ratio()
    high_top, high_bottom = policy.high.as_integer_ratio()
    return lambda top, bottom: (
        (low_top * bottom - top * low_bottom) / (bottom * low_bottom),
        (top * high_bottom - high_top * bottom) / (bottom * high_bottom),
    )
