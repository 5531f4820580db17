"""The violations that the workers of one campaign have reported."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from ncdfuzz.campaign.checkpoint import is_filed
from ncdfuzz.campaign.minimize import MinimizeTask
from ncdfuzz.domains.domain import Stored
from ncdfuzz.measure.best import BestSoFar, size
from ncdfuzz.measure.order import Simplicity, simplicity
from ncdfuzz.model.case import SMALL_SIZE, Case
from ncdfuzz.model.check import Check
from ncdfuzz.model.results import CheckResult, Found
from ncdfuzz.model.target import TargetSpec

_MOST_ITEMS_MINIMIZED = 8
"""Minimizing every stored item's finding would take longer than the search itself."""


class Findings:
    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks
        self.best = {check.name: BestSoFar() for check in checks}
        self.by_item: dict[str, dict[bytes, Case]] = {name: {} for name in self.best}
        """For each check, the simplest violation of each stored item."""
        self.replayed: list[Case] = []
        """The saved cases that the search started from, as they measure now."""
        self._first_found: dict[str, float] = {}

    @property
    def violated(self) -> set[str]:
        return {name for name, best in self.best.items() if best.worst}

    @property
    def has_new(self) -> bool:
        """Whether the search itself found a violation, besides those of the saved cases."""
        kept = (case for each in self.best.values() for case in each.kept_cases().values())
        return any(not case.path for case in kept)

    def add(self, found: Found) -> bool:
        """Returns whether the case is the best so far in some respect."""
        case = found.case
        first = self._first_found.get(case.check, math.inf)
        self._first_found[case.check] = min(first, found.seconds)
        self._note_item(case)
        return self.best[case.check].offer(case)

    def to_minimize(self, spec: TargetSpec) -> list[MinimizeTask]:
        """The tasks for the cases that were found with this target's type of input."""
        tasks: list[MinimizeTask] = []
        for check, best in self.best.items():
            edited = (c for c in self.by_item[check].values() if "edits" in c.found and size(c) > 1)
            simple = best.smallest, *best.other_errors, *islice(edited, _MOST_ITEMS_MINIMIZED)
            tasks += [MinimizeTask(case, "violation") for case in simple if case]
            tasks += [MinimizeTask(case, "needs") for case in best.other_findings]
            if best.worst_small:
                tasks.append(MinimizeTask(best.worst_small, "depth", SMALL_SIZE))
            if best.worst and best.worst != best.worst_small:
                tasks.append(MinimizeTask(best.worst, "depth"))
        due = (t for t in tasks if t.case.target.text == spec.text and not is_filed(t.case))
        return list(dict.fromkeys(due))

    def settle(self, minimized: Iterable[Case]) -> None:
        """Choose the best cases again, now that some have been minimized."""
        newcomers = [case for case in (*minimized, *self.replayed) if case.verdict.violated]
        for case in newcomers:
            self._note_item(case)
        for check, old in self.best.items():
            cases = [case for case in newcomers if case.check == check]
            cases += [*old.kept_cases().values(), *old.by_needs.values()]
            # A tie goes to the case that is offered first: a saved one, or else the simplest.
            cases.sort(key=lambda case: (not is_filed(case), _simplicity(case)))
            self.best[check] = BestSoFar.of(cases)

    def results(
        self, spec: TargetSpec, judged: Collection[str], *, different: bool
    ) -> dict[str, CheckResult]:
        """With `different`, they include the findings that need other kinds of characters."""
        return {
            check.name: CheckResult(
                statement=check.statement_for(spec),
                threshold=check.threshold,
                tested=check.name in judged or best.worst is not None,
                smallest=best.smallest,
                worst=best.worst,
                worst_small=best.worst_small,
                other_errors=best.other_errors,
                other_findings=best.other_findings if different else (),
                first_found_s=self._first_found.get(check.name),
            )
            for check, best in zip(self._checks, self.best.values(), strict=True)
        }

    def listed(self, stored: Stored) -> tuple[Case, ...]:
        """The finding of each check for each stored item, in the order of the user's data."""
        return tuple(
            cases[item] for cases in self.by_item.values() for item in stored.items if item in cases
        )

    def _note_item(self, case: Case) -> None:
        if (item := case.stored_item) is not None:
            cases = self.by_item[case.check]
            cases[item] = min(cases.get(item, case), case, key=_simplicity)


def _simplicity(case: Case) -> Simplicity:
    return simplicity(case.inputs, "edits" in case.found)
