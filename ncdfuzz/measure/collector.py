"""What a search gathers: the counts that are its evidence, and its confirmed violations."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.best import BestSoFar, size
from ncdfuzz.measure.checks import BOUNDS, judge, judge_case
from ncdfuzz.measure.meter import CachingMeter, Meter, Refusal
from ncdfuzz.measure.order import size_of
from ncdfuzz.measure.variety import LONGEST_EXAMINED, classes_in, classes_needed, is_covered
from ncdfuzz.model.case import SMALL_SIZE, Case, origin_of
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import Input, Inputs, expand, length_of
from ncdfuzz.model.target import Target

ENOUGH_INPUTS = 100
"""A search that has judged fewer inputs than this says little by finding nothing."""
_EVALUATIONS_PER_EXAMINATION = 40
"""Examining a violation takes several calls, so this keeps it to about a tenth of a search."""


@dataclass(eq=False, kw_only=True)
class Tally:
    """The evidence that a search has tested its target. It can be sent to another process."""

    evaluations: int = 0
    """Candidates that reached the target."""
    rejected: int = 0
    """Candidates that did not, since they stand for no input of the domain."""
    refused: int = 0
    """Evaluations in which the target raised an exception that the user has allowed."""
    unjudged: int = 0
    """Evaluations in which a distance that the check needs had no value."""
    long_bytes: int = 0
    """The bytes in the long inputs so far. A budget of evaluations estimates time from this."""
    longest: int = 0
    judged: set[str] = field(default_factory=set)
    """The checks that gave a verdict."""
    judged_items: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each check, the hashes of the stored items on which it gave a verdict."""
    values: set[float] = field(default_factory=set)
    """The first two different values of a user's function. A constant one was not tested."""
    distinct: set[int] = field(default_factory=set)
    """The hashes of the first different inputs on which a check gave a verdict."""


class Collector(Tally):
    """Decides which violations are worth keeping, and confirms each of them with a plain call."""

    def __init__(
        self,
        target: Target,
        policy: Policy,
        checks: Sequence[Check],
        domain: Domain,
        tolerance: float = 0.0,
        on_found: Callable[[Case], object] = lambda case: None,
    ) -> None:
        super().__init__()
        self.target, self.policy = target, policy
        self.tolerance, self.on_found = tolerance, on_found
        self.allowed, self.domain = domain, domain.candidates
        self.checks = {check.name: check for check in checks}
        self.best = {name: BestSoFar() for name in self.checks}
        self.broken: dict[str, dict[bytes, int]] = {name: {} for name in self.checks}
        """The stored items with a confirmed violation of each check, and that case's size."""
        self.found: dict[str, str | int] = {}
        """What new cases say about how they were found."""
        self._plain = Meter(target, policy)
        self._fast = CachingMeter(target, policy)
        self._approximate = target.compressor is not None and target.compressor.exact is False
        self._classes_seen: Counter[tuple[str, str]] = Counter()
        self._examinations = 0
        # What a new violation of each check must beat to be kept: the size of the smallest case,
        # and the depths of the worst and the worst small one. A bound that was not asked for has
        # values that nothing beats.
        self._bars = dict.fromkeys(BOUNDS, (-math.inf, math.inf, math.inf))
        self._bars |= dict.fromkeys(self.best, (math.inf, -math.inf, -math.inf))

    @property
    def attempts(self) -> int:
        return self.evaluations + self.rejected

    @property
    def tally(self) -> Tally:
        return Tally(**{each.name: getattr(self, each.name) for each in fields(Tally)})

    @tally.setter
    def tally(self, tally: Tally) -> None:
        vars(self).update(vars(tally))

    def offer(self, case: Case) -> bool:
        """Take a confirmed violation, from here or from another worker.

        Returns True if it is the best so far in some respect, or the best for its stored item.
        """
        best, broken = self.best[case.check], self.broken[case.check]
        item = case.stored_item
        if is_best_for_item := item is not None and size(case) < broken.get(item, math.inf):
            broken[case.data[case.stored_side or 0]] = size(case)
        if not best.offer(case):
            return is_best_for_item
        assert best.smallest and best.worst
        small = best.worst_small.verdict.depth if best.worst_small else -math.inf
        self._bars[case.check] = size(best.smallest), best.worst.verdict.depth, small
        return True

    def announce(self, case: Case) -> None:
        """Pass a confirmed case to `on_found`, if it is a violation that is worth keeping."""
        if case.verdict.violated and self.offer(case):
            self.on_found(case)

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

    def keep(self, check: str, inputs: Inputs, depth: float | None = None) -> None:
        """Confirm a violation that was seen at `depth`, and announce it if it is worth keeping."""
        case = self.confirm(check, tuple(map(_compact, inputs)))
        if case is None:
            return
        seen = None if self._approximate else depth
        if seen is not None and self._differ(seen, max(case.verdict.depth, -1.0)):
            problem = f"changed its answer, to {case.verdict.working}"
            raise TargetFault(f"{self.target.spec.label} {problem}", case.data)
        self.announce(case)

    def _needs(self, name: str, data: Sequence[bytes], origin: str | None) -> str:
        """The classes of characters that a bug needs. Empty where they are not looked into."""

        def violates(inputs: list[bytes]) -> bool | None:
            if not self.allowed.admits(tuple(inputs)):
                return None
            verdict = judge(self.checks[name], self._fast, self.tolerance, *inputs)
            return verdict.violated and verdict.origin == origin

        if not self._is_examined(name, data):
            return ""
        return classes_needed(data, violates, text=self.domain.text)

    def _differ(self, first: float | None, second: float | None) -> bool:
        if first is None or second is None:
            return first is not second
        return not math.isclose(first, second, abs_tol=self._plain.slack)

    def _note(self, checks: Sequence[str], data: Sequence[bytes]) -> None:
        """Note that the checks gave a verdict on these inputs."""
        self.judged.update(checks)
        if stored := self.allowed.stored:
            item = hash(next(filter(stored.copies.__contains__, data), b""))
            for check in self.checks.keys() & checks:
                self.judged_items[check].add(item)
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
            self._consider("defined", 0.0, inputs if pair is data else candidates, real, origin)
        elif origin and origin not in self.best["defined"].by_origin:
            # A check has made up this pair, so no candidate stands for it.
            self.announce(judge_case(self._plain, self.checks["defined"], (*pair,), **self.found))

    def _consider(
        self, check: str, depth: float, inputs: Inputs, data: list[bytes], origin: str | None = None
    ) -> None:
        """Keep a violation that looks worth it. One with an `origin` is an error, not a value."""
        if check not in self.checks:
            return
        if origin:
            rival = self.best[check].by_origin.get(origin)
            is_best = rival is None or self._size(data) < size(rival)
        else:
            size_bar, depth_bar, small_bar = self._bars[check]
            bar = small_bar if max(map(len, data)) <= SMALL_SIZE else depth_bar
            is_best = depth > bar or self._size(data) < size_bar
        if is_best or self._helps_item(check, inputs, data) or self._looks_different(check, data):
            self.keep(check, inputs, None if origin and check != "defined" else depth)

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
        if is_covered(classes, self.best[check].by_needs):
            return False
        # Each mix of classes is examined the first time, the second, the fourth, and so on.
        self._classes_seen[check, classes] += 1
        is_due = self._classes_seen[check, classes].bit_count() == 1
        self._examinations += is_due
        return is_due


def _compact(source: Input) -> Input:
    """A short recipe reads better as its bytes."""
    return expand(source) if length_of(source) <= SMALL_SIZE else source
