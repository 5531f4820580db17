"""What one search process does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from time import monotonic
from typing import NamedTuple

from ncdfuzz.corpus.store import shipped_inputs
from ncdfuzz.measure.collector import Tally
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.results import Found
from ncdfuzz.model.settings import Settings
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.search import Search
from ncdfuzz.workers.job import Context

_REPORT_EVERY_S = 0.1
_REPLAY_SHARE = 0.3


class Share(NamedTuple):
    """One worker's part of a search."""

    number: int
    workers: int
    deadline: float
    evaluations: int | None
    """Those of all the workers together."""
    saved: Sequence[Case]


@dataclass(eq=False, kw_only=True)
class Status(Tally):
    """The evidence that one worker has gathered so far."""

    worker: int
    engines: Mapping[str, int]
    """The evaluations of each engine."""
    edges: int | None
    tried: int
    """The number of stored items on which every check gave a verdict."""


def search(context: Context, share: Share) -> None:
    settings: Settings = context.shared
    probe = Probe(
        context.target,
        context.policy,
        list(map(context.watched, settings.checks)),
        settings.domain,
        settings.tolerance,
        on_found=lambda case: context.send(Found(case, monotonic() - began)),
    )
    probe.found = {"by": "corpus", "seed": settings.seed, **settings.domain.as_found()}
    if share.evaluations is None:
        budget = Budget.until(share.deadline)
    else:
        evaluations = len(range(share.number, share.evaluations, share.workers))
        budget = Budget.counting(probe, evaluations, share.deadline)
    compressor = context.unwatched.compressor
    hints = catalog().hints(compressor) if compressor else []
    rng = Random(f"{settings.seed}:{share.number}")
    starts = () if settings.cold else shipped_inputs(context.target.spec)
    stored = settings.domain.stored
    items = stored.items[share.number :: share.workers] if stored else []
    own = {hash(item): stored.copies[item] for item in items if stored}

    def status() -> Status:
        judged_by_all = set(own).intersection(*(probe.judged_items[name] for name in probe.checks))
        return Status(
            **vars(replace(probe.tally, judged_items={})),  # `tried` sums these up
            worker=share.number,
            engines=dict(engines.evaluations),
            edges=engines.edges,
            tried=sum(own[item] for item in judged_by_all),
        )

    with Search(probe, context, settings, hints, budget, rng, starts, items) as engines:
        began = monotonic()
        for case in _replay(context, share, probe):
            engines.adopt(case)
        while not budget.spent():
            engines.run(budget.after(_REPORT_EVERY_S))
            for case in context.hints():
                if probe.offer(case):
                    engines.adopt(case)
            context.send(status())


def _replay(context: Context, share: Share, probe: Probe) -> list[Case]:
    """Measure the saved cases again: their sizes may come from another build."""
    replayed, began = [], monotonic()
    for old in share.saved:
        if monotonic() - began > (share.deadline - began) * _REPLAY_SHARE:
            break
        if not probe.allowed.admits_case(old, probe.checks[old.check].about_x):
            continue
        if not (case := probe.confirm(old.check, probe.allowed.candidates_of(old))):
            continue
        if (old.policy, old.tolerance) == (case.policy, case.tolerance):
            case = replace(case, found=old.found, path=old.path)
            context.send(case)
        probe.announce(case)
        replayed.append(case)
    return replayed
