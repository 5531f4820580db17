"""The best violations so far of one target, policy and check."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ncdfuzz.measure.order import size_of, total_length
from ncdfuzz.measure.variety import is_covered
from ncdfuzz.model.case import SMALL_SIZE, BestCases, Case

_MOST_DIFFERENT_FINDINGS = 5


@dataclass
class BestSoFar(BestCases):
    """A tie never replaces a case, so that equally good findings do not fill a corpus."""

    by_origin: dict[str, Case] = field(default_factory=dict)
    """The smallest case of each exception, and of each other way of giving no number."""
    by_needs: dict[str, Case] = field(default_factory=dict)
    """The smallest case for each set of character classes that a violation needs."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> BestSoFar:
        best = cls()
        for case in cases:
            best.offer(case)
        return best

    def offer(self, case: Case) -> bool:
        """Keep a violating case wherever it is the best so far, and say whether it was kept."""
        before = self.kept_cases()
        if _is_smaller(case, self.smallest):
            self.smallest = case
        if (origin := case.verdict.origin) and _is_smaller(case, self.by_origin.get(origin)):
            self.by_origin[origin] = case
        if case.needs and _is_smaller(case, self.by_needs.get(case.needs)):
            self.by_needs[case.needs] = case
        if _is_worse(case, self.worst):
            self.worst = case
        if max(case.lengths) <= SMALL_SIZE and _is_worse(case, self.worst_small):
            self.worst_small = case
        return self.kept_cases() != before

    def kept_cases(self) -> dict[str, Case]:
        """Every case that is kept, by the reason for keeping it."""
        return self.cases | self.by_origin | {case.needs: case for case in self.other_findings}

    @property
    def other_errors(self) -> tuple[Case, ...]:
        """The exceptions other than that of the smallest case."""
        shown = self.smallest and self.smallest.verdict.origin
        return tuple(case for origin, case in sorted(self.by_origin.items()) if origin != shown)

    @property
    def other_findings(self) -> tuple[Case, ...]:
        """A few violations that need other characters than the smallest case does."""
        shown = self.smallest and self.smallest.needs
        different = [
            case
            for needs, case in self.by_needs.items()
            if case not in self.by_origin.values()
            if needs != shown and not is_covered(needs, self.by_needs.keys() - {needs})
        ]
        different.sort(key=lambda case: (case.needs.count(","), size(case), case.needs))
        return tuple(different[:_MOST_DIFFERENT_FINDINGS])


def size(case: Case) -> int:
    """The number of edits if the search had `--edits`, and otherwise the number of bytes."""
    return size_of(case.inputs, "edits" in case.found)


def _is_smaller(case: Case, best: Case | None) -> bool:
    return best is None or size(case) < size(best)


def _is_worse(case: Case, best: Case | None) -> bool:
    return best is None or _badness(case) > _badness(best)


def _badness(case: Case) -> tuple[float, int]:
    return case.verdict.depth, -total_length(case.inputs)
