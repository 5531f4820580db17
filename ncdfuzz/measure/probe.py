"""The one place where all engines evaluate inputs. It counts, scores, and keeps the best cases."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import BOUNDS, NOT_APPLICABLE, find_check, judge, judge_case
from ncdfuzz.measure.meter import CachingMeter, Meter, Refusal
from ncdfuzz.measure.order import size_of
from ncdfuzz.measure.records import Records, size
from ncdfuzz.measure.variety import LONGEST_EXAMINED, classes_in, classes_needed, is_covered
from ncdfuzz.model.case import SMALL_SIZE, Case, Verdict, origin_of
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import Refused, TargetFault
from ncdfuzz.model.policy import Policy, raw_ratio
from ncdfuzz.model.recipe import Input, Inputs, expand, length_of
from ncdfuzz.model.target import Target

REJECTED = -math.inf
"""The score of inputs outside the domain, or on which the distance is undefined."""
ENOUGH_INPUTS = 100
"""A search that has judged fewer inputs than this says little by finding nothing."""
_LONGEST_ON_FAST_PATH = 2048
_BYTES_PER_CHOICE = 250
"""A strategy takes as long over one choice as a compressor over this many bytes."""
_BLACK_BOX_GRAIN = 0.02
_EVALUATIONS_PER_EXAMINATION = 40
"""Examining a violation takes several calls, so this keeps it to about a tenth of a search."""


class Scorer(Protocol):
    def __call__(self, inputs: Inputs, ceiling: float = math.inf, /) -> float:
        """If C(x) or C(y) is above `ceiling`, the inputs are rejected before C(xy) is measured."""


class Goal(NamedTuple):
    """What an engine tries to maximize. A score above 0 says how far a check is violated."""

    name: str
    arity: int
    score: "Scorer"


class Tally(NamedTuple):
    """All that a probe has counted. An engine with a process of its own passes this to and fro."""

    evaluations: int
    rejected: int
    refused: int
    long_bytes: int
    longest: int
    judged: dict[str, set[int]]
    unjudged: int
    values: set[float]
    distinct: set[int]


class Probe:
    """Engines give it candidates, and the domain turns those into inputs for the target."""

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
        self.broken: dict[str, dict[bytes, int]] = {name: {} for name in self.checks}
        """The stored items with a confirmed violation of each check, and that case's size."""
        self.judged = {name: set[int]() for name in self.checks}
        """The hashes of the stored items on which each check gave a verdict, or 0 without any."""
        self.unjudged = 0
        """Evaluations in which a distance that the check needs had no value."""
        self.values: set[float] = set()
        """The first two different values of a user's function. A constant one was not tested."""
        self.distinct: set[int] = set()
        """The hashes of the first different inputs on which a check gave a verdict."""
        self.found: dict[str, str | int] = {}
        """What new cases say about how they were found."""
        self.required_needs = ""
        """If set, `judge` ignores violations that need other classes of characters than these."""
        self.evaluations = 0
        """Candidates that reached the target."""
        self.rejected = 0
        """Candidates that did not, since they stand for no input of the domain."""
        self.refused = 0
        """Evaluations in which the target raised an exception that the user has allowed."""
        self.long_bytes = 0
        """The bytes in the long inputs so far. A budget of evaluations estimates time from this."""
        self.longest = 0
        self.grain = _BLACK_BOX_GRAIN
        """Roughly how much the last score would change with one byte of compressed size."""
        self.sizes: tuple[int, int, float] = (0, 0, 0)
        """The compressed sizes behind the last score, if the target is a compressor."""
        self._policy = policy
        self._bounds = [name for name in BOUNDS if name in self.checks]
        self._plain = Meter(target, policy)
        self._fast = CachingMeter(target, policy)
        self._approximate = target.compressor is not None and target.compressor.exact is False
        self._depths = _depths_under(policy)
        self._classes_seen: Counter[tuple[str, str]] = Counter()
        self._examinations = 0
        # What a new violation of each check must beat to be kept: the size of the smallest case,
        # and the depths of the worst and the worst small one. A bound that was not asked for has
        # values that nothing beats.
        self._bars = dict.fromkeys(BOUNDS, (-math.inf, math.inf, math.inf))
        self._bars |= dict.fromkeys(self.records, (math.inf, -math.inf, -math.inf))
        # The search for other violations also meets the pairs on which the distance is undefined.
        meets_pairs = self.records.keys() & {"lower", "upper"} or (target.distance and checks[1:])
        covered = ["defined"] if meets_pairs else []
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
        """Take a confirmed violation, from here or from another worker.

        Returns True if it is the best so far in some respect, or the best for its stored item.
        """
        records, broken = self.records[case.check], self.broken[case.check]
        item = case.stored_item
        if is_best_for_item := item is not None and size(case) < broken.get(item, math.inf):
            broken[case.data[case.stored_side or 0]] = size(case)
        if not records.offer(case):
            return is_best_for_item
        assert records.smallest and records.worst
        small = records.worst_small.verdict.depth if records.worst_small else -math.inf
        self._bars[case.check] = size(records.smallest), records.worst.verdict.depth, small
        return True

    def real(self, name: str, inputs: Inputs) -> Inputs | None:
        """The inputs that these candidates become, as a case stores them. None if rejected."""
        data = self.allowed.realize(inputs, self.checks[name].about_x)
        return None if data is None else self.allowed.spell(inputs, data)

    def confirm(self, name: str, inputs: Inputs) -> Case | None:
        """Judge without shortcuts or caches, and raise if the search got another result."""
        check, real = self.checks[name], self.real(name, inputs)
        if real is None:
            return None
        found = {**self.found, **self.allowed.notes_on(inputs, check.about_x)}
        case = judge_case(self._plain, check, real, self.tolerance, **found)
        if not case.verdict.violated and case.value is not None:
            self._note([name], case.data)  # not for a violation, since the caller may drop it
        elif case.verdict.violated:
            notes = {key: value for key, value in found.items() if key != "needs"}
            needs = self._needs(name, case.data, case.verdict.origin)
            case = replace(case, found=notes | ({"needs": needs} if needs else {}))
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
        """Confirm a violation that was seen at `depth`, and announce it if it is worth keeping."""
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
        """Evaluate the inputs without keeping a case. None if they are outside the domain."""
        check = self.checks.get(name) or find_check(name)
        data = self._admit(inputs, check.about_x)
        if data is None:
            return None
        verdict = judge(check, self._fast, self.tolerance, *data)
        if verdict.violated and self.required_needs:
            return (
                verdict if self._needs(name, data, verdict.origin) == self.required_needs else None
            )
        return verdict

    def _needs(self, name: str, data: Sequence[bytes], origin: str | None) -> str:
        """The classes of characters that a bug needs. Empty where they are not looked into."""

        def violates(inputs: list[bytes]) -> bool:
            if not self.allowed.admits(tuple(inputs)):
                return False
            verdict = judge(self.checks[name], self._fast, self.tolerance, *inputs)
            return verdict.violated and verdict.origin == origin

        if not self._is_examined(name, data):
            return ""
        return classes_needed(data, violates, text=self.domain.text)

    def reroute(self, size: Callable[[bytes], int]) -> None:
        """Search with another copy of the compressor. The original still confirms each finding."""
        assert self.target.compressor is not None
        compressor = replace(self.target.compressor, size=size, sizes=None)
        self._fast = CachingMeter(replace(self.target, compressor=compressor), self._policy)
        self.goals = [g._replace(score=self._scorer(self.checks[g.name])) for g in self.goals]

    def _differ(self, first: float | None, second: float | None) -> bool:
        if first is None or second is None:
            return first is not second
        return not math.isclose(first, second, abs_tol=self._plain.slack)

    def _scorer(self, check: Check) -> Scorer:
        if check.name not in BOUNDS:
            return partial(self._score_axiom, check)
        side = BOUNDS.index(self.target.spec.bound_name(check.name))
        general = partial(self._score_pair, side)
        compressor, join = self.target.compressor, self._fast.join
        if compressor is None or compressor.sizes or join.order != "xy":
            return general
        if check.name == "defined" or self._policy.longer_first or self._policy.equal_at_low:
            return general
        if self.allowed.restriction.keys() - {"alphabet"}:
            return general
        size_of_short, separator, formula = self._fast.short, join.separator, self._policy.formula
        least, most = self.domain.min_size, min(self.domain.max_size, _LONGEST_ON_FAST_PATH)
        bars, depths, steers = self._bars, self._depths, formula is not raw_ratio
        name = check.name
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
            if len(self.distinct) < ENOUGH_INPUTS or not self.judged[name]:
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
        self._note(self._bounds, data)
        below, above = self._depths(top, bottom)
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
            self._note([check.name, *self.checks.keys() & {"defined"}], data)
            self._note_values(self._fast.values)
        if verdict.sizes:
            self.sizes = verdict.sizes
            self.grain = 1 / max(verdict.sizes.x, verdict.sizes.y, 1)
        if verdict.violated:
            if verdict.origin:
                self._consider_error(check.name, verdict.origin, inputs, data)
            else:
                self._consider(check.name, verdict.depth, inputs, data)
        return REJECTED if max(self.sizes[:2]) > ceiling else verdict.depth

    def _note(self, checks: Sequence[str], data: Sequence[bytes]) -> None:
        """Note that the checks gave a verdict on these inputs."""
        stored = self.allowed.stored
        item = hash(next(filter(stored.copies.__contains__, data), b"")) if stored else 0
        for check in checks:
            self.judged[check].add(item)
        if len(self.distinct) < ENOUGH_INPUTS:
            self.distinct.add(hash(tuple(data)))

    def _note_values(self, values: Iterable[float]) -> None:
        if len(self.values) < 2:
            self.values.update(values)

    def _consider_failure(
        self, inputs: Inputs, data: list[bytes], pair: Sequence[bytes], problem: str
    ) -> None:
        """Deal with a pair that has no distance, which was met while `inputs` were evaluated."""
        if isinstance(problem, Refusal):
            self.refused += 1
            return
        self.unjudged += 1
        if "defined" not in self.checks:
            return
        self._note(["defined"], data)
        origin, real = "" if self.target.compressor else origin_of(problem), list(pair)
        candidates = tuple(inputs[data.index(each)] for each in pair if each in data)
        if pair is data or self.allowed.realize(candidates or inputs) == real:
            self._consider_error("defined", origin, inputs if pair is data else candidates, real)
        elif origin and origin not in self.records["defined"].by_origin:
            # A check has made up this pair, so no candidate stands for it.
            case = judge_case(self._plain, self.checks["defined"], tuple(pair), **self.found)
            if case.verdict.violated and self.offer(case):
                self.on_record(case)

    def _consider_error(self, check: str, origin: str, inputs: Inputs, data: list[bytes]) -> None:
        records = self.records[check]
        best = records.by_origin.get(origin) if origin else records.smallest
        is_best = best is None or self._size(data) < size(best)
        if is_best or self._helps_item(check, inputs, data) or self._looks_different(check, data):
            self.record(check, inputs, 0.0 if check == "defined" else None)

    def _consider(self, check: str, depth: float, inputs: Inputs, data: list[bytes]) -> None:
        if check not in self.checks:
            return
        size_bar, depth_bar, small_bar = self._bars[check]
        bar = small_bar if max(map(len, data)) <= SMALL_SIZE else depth_bar
        is_best = depth > bar or self._size(data) < size_bar
        if is_best or self._helps_item(check, inputs, data) or self._looks_different(check, data):
            self.record(check, inputs, depth)

    def _size(self, data: Sequence[bytes]) -> int:
        return size_of(tuple(data), bool(self.allowed.edits))

    def _helps_item(self, check: str, inputs: Inputs, data: list[bytes]) -> bool:
        """Whether it is the first violation for its stored item, or one with fewer edits."""
        if not (stored := self.allowed.stored):
            return False
        best = self.broken[check].get(stored.place(inputs, self.checks[check].about_x)[1])
        return best is None or bool(self.allowed.edits and self._size(data) < best)

    def _is_examined(self, check: str, data: Sequence[bytes]) -> bool:
        """Only bugs are told apart, and only where any character may replace any other."""
        # A function's exceptions are told apart by their lines instead.
        is_bug = self.checks[check].bug or (self.target.distance is not None and check != "defined")
        return is_bug and not self.allowed.restriction and sum(map(len, data)) <= LONGEST_EXAMINED

    def _looks_different(self, check: str, data: list[bytes]) -> bool:
        """Whether a violation may have another cause than those that are known."""
        is_affordable = self._examinations * _EVALUATIONS_PER_EXAMINATION < self.evaluations
        if not (is_affordable and self._is_examined(check, data)):
            return False
        classes = classes_in(data, text=self.domain.text)
        if is_covered(classes, self.records[check].by_needs):
            return False
        # Each mix of classes is examined the first time, the second, the fourth, and so on.
        self._classes_seen[check, classes] += 1
        is_due = self._classes_seen[check, classes].bit_count() == 1
        self._examinations += is_due
        return is_due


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
