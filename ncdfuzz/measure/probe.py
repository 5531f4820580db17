"""The evaluation point that all engines share: it counts, steers, and keeps the records."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import BOUNDS, NOT_APPLICABLE, find_check, judge, judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.records import Records
from ncdfuzz.model.case import SMALL_SIZE, Case, Verdict, origin_of
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import Policy, raw_ratio
from ncdfuzz.model.recipe import Input, Inputs, expand, length_of
from ncdfuzz.model.target import Target

REJECTED = -math.inf
"""The score of inputs outside the domain, or on which the distance is undefined."""
_CACHED_LENGTH = 4096
_CACHED_SIZES = 4096
_BYTES_PER_CHOICE = 250
"""A strategy takes as long over one choice as a compressor over this many bytes."""
_BLACK_BOX_GRAIN = 0.02


class Scorer(Protocol):
    def __call__(self, inputs: Inputs, ceiling: float = math.inf, /) -> float:
        """Where C(x) or C(y) is above `ceiling`, the inputs are rejected without C(xy)."""


class Goal(NamedTuple):
    """What an engine climbs. A score above 0 is the depth of a violation."""

    name: str
    arity: int
    score: "Scorer"


class Tally(NamedTuple):
    """All that a probe has counted. An engine with a process of its own passes this to and fro."""

    evaluations: int
    rejected: int
    long_bytes: int
    longest: int
    judged: dict[str, set[bytes]]
    unjudged: Counter[str]


class _CachingMeter(Meter):
    def __init__(self, target: Target, policy: Policy) -> None:
        super().__init__(target, policy, fast=True)
        direct = None if self.join.strip else self._shortcut
        self.short = lru_cache(maxsize=2048)(direct or super().size)
        self._long_sizes: dict[tuple[int, int], int] = {}

    def size(self, data: bytes) -> int:
        try:
            return self.short(data) if len(data) <= _CACHED_LENGTH else self._long(data)
        except Exception:
            return super().size(data)  # raises the fault with its name and input

    def _long(self, data: bytes) -> int:
        """Kept by hash, so that thousands of long inputs cost no memory."""
        key, known = (len(data), hash(data)), self._long_sizes
        if key not in known:
            if len(known) >= _CACHED_SIZES:
                del known[next(iter(known))]
            known[key] = super().size(data)
        return known[key]


class Probe:
    """Engines give it candidates. The target and the records get the real inputs."""

    def __init__(
        self,
        target: Target,
        policy: Policy,
        checks: Sequence[Check],
        domain: Domain,
        tolerance: float = 0.0,
        on_record: Callable[[Case], object] = lambda case: None,
    ) -> None:
        self.target, self.tolerance, self.on_record = target, tolerance, on_record
        self.allowed, self.domain = domain, domain.candidates
        self.checks = {check.name: check for check in checks}
        self.records = {name: Records() for name in self.checks}
        self.broken = {name: set[bytes]() for name in self.checks}
        """The stored items for which each check has a confirmed violation."""
        self.judged = {name: set[bytes]() for name in self.checks}
        """Those on which it gave any verdict. If none are stored, `b""` stands for all inputs."""
        self.unjudged: Counter[str] = Counter()
        """Evaluations in which a distance that the check needs had no value."""
        self.found: dict[str, str | int] = {}
        """What new records say about their finder."""
        self.evaluations = 0
        """Candidates that reached the target."""
        self.rejected = 0
        """Candidates that did not, since they stand for no input of the domain."""
        self.long_bytes = 0
        """Bytes evaluated in inputs too long for their cost to count as fixed."""
        self.longest = 0
        self.grain = _BLACK_BOX_GRAIN
        """About what one byte of compressed size was worth in the last score."""
        self.sizes: tuple[int, int, float] = (0, 0, 0)
        """Those behind the last score, where the target has any."""
        self._policy = policy
        self._bounds = [name for name in BOUNDS if name in self.checks]
        self._plain = Meter(target, policy)
        self._fast = _CachingMeter(target, policy)
        self._approximate = target.compressor is not None and target.compressor.exact is False
        self._depths = _depths_under(policy)
        # For each check, what a violation must beat: length, depth, and depth among small inputs.
        # Nothing beats the bars of a bound that was not asked for.
        self._bars = dict.fromkeys(BOUNDS, (-math.inf, math.inf, math.inf))
        self._bars |= dict.fromkeys(self.records, (math.inf, -math.inf, -math.inf))
        # Either bound's goal also meets the pairs on which the distance is undefined.
        covered = ["defined"] if self.records.keys() & {"lower", "upper"} else []
        self.goals = [
            Goal(c.name, c.arity, self._scorer(c)) for c in checks if c.name not in covered
        ]

    @property
    def attempts(self) -> int:
        return self.evaluations + self.rejected

    @property
    def tally(self) -> Tally:
        return Tally(*(getattr(self, name) for name in Tally._fields))

    @tally.setter
    def tally(self, tally: Tally) -> None:
        vars(self).update(tally._asdict())

    def offer(self, case: Case) -> bool:
        """Take a confirmed violation, from here or from elsewhere.

        True if it set a record, or is the first for its stored item.
        """
        records, broken = self.records[case.check], self.broken[case.check]
        known = len(broken)
        if case.stored_side is not None:
            broken.add(case.data[case.stored_side])
        if not records.offer(case):
            return len(broken) > known
        assert records.smallest and records.worst
        small = records.worst_small.verdict.depth if records.worst_small else -math.inf
        self._bars[case.check] = sum(records.smallest.lengths), records.worst.verdict.depth, small
        return True

    def real(self, name: str, inputs: Inputs) -> Inputs | None:
        """What candidates stand for, as a case would hold it. None outside the domain."""
        data = self.allowed.realize(inputs, self.checks[name].about_x)
        return None if data is None else self.allowed.spell(inputs, data)

    def confirm(self, name: str, inputs: Inputs) -> Case | None:
        """Judge with the plain call, and insist that the search saw the same."""
        check, real = self.checks[name], self.real(name, inputs)
        if real is None:
            return None
        found = {**self.found, **self.allowed.notes_on(inputs, check.about_x)}
        case = judge_case(self._plain, check, real, self.tolerance, **found)
        if not case.verdict.violated:  # the caller may drop a violation, which must not pass
            self._note([name], case.data, case.value is not None)
        if self._approximate:
            return case
        seen = judge(check, self._fast, self.tolerance, *case.data)
        if self._differ(seen.value, case.value) or seen.sizes != case.sizes:
            again = judge(check, self._plain, self.tolerance, *case.data)
            compressor = self.target.compressor
            shortcut = (
                again == case.verdict and compressor and (compressor.size or compressor.sizes)
            )
            problem = "has a fast size that disagrees" if shortcut else "changed its answer"
            raise TargetFault(
                f"{self.target.spec.label} {problem}: first {seen.working} with sizes "
                f"{seen.sizes and tuple(seen.sizes)}, then {case.verdict.working} with sizes "
                f"{case.sizes and tuple(case.sizes)}".replace(" with sizes None", ""),
                case.data,
            )
        return case

    def record(self, check: str, inputs: Inputs, depth: float | None = None) -> None:
        """Confirm a violation, which was seen at `depth`, and announce it if it sets a record."""
        case = self.confirm(check, tuple(map(_compact, inputs)))
        if case is None:
            return
        seen = None if self._approximate else depth
        if seen is not None and self._differ(seen, max(case.verdict.depth, -1.0)):
            problem = f"changed its answer, to {case.verdict.working}"
            raise TargetFault(f"{self.target.spec.label} {problem}", case.data)
        if case.verdict.violated and self.offer(case):
            self.on_record(case)

    def judge(self, name: str, inputs: Inputs) -> Verdict | None:
        """One evaluation that sets no record. None for inputs outside the domain."""
        check = self.checks.get(name) or find_check(name)
        data = self._admit(inputs, check.about_x)
        return None if data is None else judge(check, self._fast, self.tolerance, *data)

    def reroute(self, size: Callable[[bytes], int]) -> None:
        """Search with another copy of the compressor. The first still confirms records."""
        assert self.target.compressor is not None
        compressor = replace(self.target.compressor, size=size, sizes=None)
        self._fast = _CachingMeter(replace(self.target, compressor=compressor), self._policy)
        self.goals = [g._replace(score=self._scorer(self.checks[g.name])) for g in self.goals]

    def _differ(self, first: float | None, second: float | None) -> bool:
        if first is None or second is None:
            return first is not second
        return not math.isclose(first, second, abs_tol=self._plain.slack)

    def _scorer(self, check: Check) -> Scorer:
        if check.name not in BOUNDS:
            return partial(self._score_axiom, check)
        side = BOUNDS.index(check.name)
        general = partial(self._score_pair, side)
        compressor, join = self.target.compressor, self._fast.join
        if compressor is None or compressor.sizes or join.order != "xy":
            return general
        if check.name == "defined" or self._policy.longer_first or self._policy.equal_at_low:
            return general
        if self.allowed.restriction.keys() - {"alphabet"}:
            return general
        size, separator, formula = self._fast.short, join.separator, self._policy.formula
        least, most = self.domain.min_size, min(self.domain.max_size, _CACHED_LENGTH // 2)
        bars, depths, steers = self._bars, self._depths, formula is not raw_ratio
        name = check.name
        text, mapping = self.domain.text, self.domain.alphabet and self.allowed.mapping

        # `_score_pair` for short byte strings, with every avoidable call taken out.
        def score(inputs: Any, ceiling: float = math.inf) -> float:
            x, y = inputs
            if x.__class__ is not bytes or y.__class__ is not bytes:
                return general(inputs, ceiling)
            shorter, longer = len(x), len(y)
            if shorter > longer:
                shorter, longer = longer, shorter
            # Only the general path notes that a check has given a verdict.
            if shorter < least or longer > most or longer > self.longest or not self.judged[name]:
                return general(inputs, ceiling)
            if mapping:
                x, y = x.translate(mapping), y.translate(mapping)
            elif text and not (x.isascii() and y.isascii()):
                return general(inputs, ceiling)
            try:
                cx, cy = size(x), size(y)
                if cx > ceiling or cy > ceiling:
                    self.evaluations += 1
                    return REJECTED
                cxy = size(x + separator + y)
                top, bottom = formula(cx, cy, cxy)
                below, above = depths(top, bottom)
                self.grain = 1 / (cx if cx > cy else cy)
            except Exception:  # a zero size, or a fault that the general path will name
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
                    self.record(check, inputs)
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

    def _score_pair(self, side: int, inputs: Inputs, ceiling: float = math.inf) -> float:
        data = self._admit(inputs)
        if data is None:
            return REJECTED
        policy, equal = self._policy, data[0] == data[1]
        if compressor := self.target.compressor:
            if not compressor.sizes and max(map(self._fast.size, data)) > ceiling:
                return REJECTED
            self.sizes = sizes = self._fast.ordered_sizes(*data)
            self.grain = 1 / max(sizes.x, sizes.y, 1)
            raw = raw_ratio(*sizes)[0] * self.grain  # type: ignore[arg-type]
            top, bottom = policy.ratio(sizes, equal)
        elif not isinstance(result := self._fast.call_distance(*data), str):
            raw, (top, bottom) = result, policy.ratio(policy.sizes_for(result), equal or not result)
        elif equal and policy.equal_at_low:
            raw, (top, bottom) = 0, policy.low.as_integer_ratio()
        else:
            raw = top = bottom = 0
            self._consider_error(result, inputs, data)
        self._note(self._bounds, data, bool(bottom))
        if not bottom:
            self._consider("defined", 0.0, inputs, data)
            return (REJECTED, REJECTED, 1.0)[side]
        below, above = self._depths(top, bottom)
        if max(below, above) > self._plain.slack:
            self._consider("lower" if below > 0 else "upper", max(below, above), inputs, data)
        # On a bound, a policy such as `clamp` is flat. The raw value still shows the way.
        if below == 0 and raw < 0:
            below, above = -raw, above + raw
        elif above == 0 and raw > 1:
            below, above = below + 1 - raw, raw - 1
        return REJECTED if max(self.sizes[:2]) > ceiling else (below, above, self.grain - 1)[side]

    def _score_axiom(self, check: Check, inputs: Inputs, ceiling: float = math.inf) -> float:
        if (data := self._admit(inputs, check.about_x)) is None:
            return REJECTED
        verdict = judge(check, self._fast, self.tolerance, *data)
        self._note([check.name], data, verdict is not NOT_APPLICABLE)
        if verdict.sizes:
            self.sizes = verdict.sizes
            self.grain = 1 / max(verdict.sizes.x, verdict.sizes.y, 1)
        if verdict.violated:
            self._consider(check.name, verdict.depth, inputs, data)
        return REJECTED if max(self.sizes[:2]) > ceiling else verdict.depth

    def _note(self, checks: Sequence[str], data: Sequence[bytes], has_value: bool) -> None:
        stored = self.allowed.stored
        item = next(filter(stored.copies.__contains__, data), b"") if stored else b""
        for check in checks:
            if has_value or (check in BOUNDS and "defined" in self.checks):
                self.judged[check].add(item)
            else:
                self.unjudged[check] += 1

    def _consider_error(self, problem: str, inputs: Inputs, data: list[bytes]) -> None:
        if records := self.records.get("defined"):
            holder = records.by_origin.get(origin_of(problem))
            if holder is None or sum(map(len, data)) < sum(holder.lengths):
                self.record("defined", inputs, 0.0)

    def _consider(self, check: str, depth: float, inputs: Inputs, data: list[bytes]) -> None:
        length_bar, depth_bar, small_bar = self._bars[check]
        bar = small_bar if max(map(len, data)) <= SMALL_SIZE else depth_bar
        if depth > bar or sum(map(len, data)) < length_bar or self._breaks_anew(check, inputs):
            self.record(check, inputs, depth)

    def _breaks_anew(self, check: str, inputs: Inputs) -> bool:
        if not (stored := self.allowed.stored) or check not in self.checks:
            return False
        return stored.place(inputs, self.checks[check].about_x)[1] not in self.broken[check]


def _depths_under(policy: Policy) -> Callable[[float, float], tuple[float, float]]:
    """How far a ratio lies below and above the bounds. The signs are exact, so are verdicts."""
    low_top, low_bottom = policy.low.as_integer_ratio()
    high_top, high_bottom = policy.high.as_integer_ratio()
    return lambda top, bottom: (
        (low_top * bottom - top * low_bottom) / (bottom * low_bottom),
        (top * high_bottom - high_top * bottom) / (bottom * high_bottom),
    )


def _compact(source: Input) -> Input:
    """A short recipe reads better as its bytes."""
    return expand(source) if length_of(source) <= SMALL_SIZE else source
