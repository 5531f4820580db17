"""What one search process does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from time import monotonic

from ncdfuzz.campaign.child import Link
from ncdfuzz.campaign.preflight import preflight
from ncdfuzz.measure.checks import CHECKS
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import Found
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.conformance import assert_conforms
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.search import Search

_REPORT_EVERY_S = 0.1
_REPLAY_SHARE = 0.3


@dataclass(frozen=True)
class Status:
    engines: Mapping[str, int]
    longest: int
    edges: int | None


@dataclass(frozen=True)
class SearchTask:
    target: Target
    policy: Policy
    settings: Settings
    index: int
    deadline: float
    evaluations: int | None
    saved: Sequence[Case]

    def __call__(self, link: Link) -> None:
        settings = self.settings
        target = link.watch.over(self.target)
        probe = Probe(
            target,
            self.policy,
            [CHECKS[name] for name in settings.checks],
            settings.domain,
            settings.tolerance,
            on_record=lambda case: link.send(Found(case, monotonic() - began)),
        )
        probe.found = {"by": "corpus", "seed": settings.seed}
        if self.evaluations is None:
            budget = Budget.until(self.deadline)
        else:
            budget = Budget.counting(probe, self.evaluations, self.deadline)
        hints = catalog().hints(self.target.compressor) if self.target.compressor else []
        rng = Random(f"{settings.seed}:{self.index}")
        with Search(probe, self.target, settings, hints, budget, rng) as search:
            preflight(self.target, self.policy, settings.domain, link)
            if target.compressor:
                assert_conforms(target.compressor)
            assert_conforms(self.policy, link.watch)
            link.watch.rest()
            began = monotonic()
            for case in self._replay(probe, link, began):
                search.adopt(case.inputs, case.check)
            while not budget.spent():
                search.run(budget.after(_REPORT_EVERY_S))
                for case in link.received():
                    if probe.offer(case):
                        search.adopt(case.inputs, case.check)
                link.send(Status(dict(search.evaluations), probe.longest, search.edges))

    def _replay(self, probe: Probe, link: Link, began: float) -> list[Case]:
        """Measure the saved cases again: their sizes may come from another build."""
        replayed = []
        for old in self.saved:
            if monotonic() - began > (self.deadline - began) * _REPLAY_SHARE:
                break
            case = probe.confirm(old.check, old.inputs)
            if (old.policy, old.tolerance) == (case.policy, case.tolerance):
                case = replace(case, found=old.found, path=old.path)
                link.send(case)
            if case.verdict.violated and probe.offer(case):
                probe.on_record(case)
            replayed.append(case)
        return replayed
