"""What one search process does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from random import Random
from time import monotonic
from typing import NamedTuple

from ncdfuzz.corpus.store import shipped_inputs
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
    deadline: float
    evaluations: int | None
    saved: Sequence[Case]
    items: slice
    """This worker's part of the stored items."""


class Status(NamedTuple):
    """The evidence that one worker has gathered so far."""

    worker: int
    engines: Mapping[str, int]
    """The evaluations of each engine."""
    rejected: int
    refused: int
    longest: int
    edges: int | None
    judged: Collection[str]
    """The checks that gave a verdict."""
    unjudged: int
    tried: int
    """The number of stored items on which every check gave a verdict."""
    values: Collection[float]
    distinct: Collection[int]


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
        budget = Budget.counting(probe, share.evaluations, share.deadline)
    compressor = context.unwatched.compressor
    hints = catalog().hints(compressor) if compressor else []
    rng = Random(f"{settings.seed}:{share.number}")
    starts = () if settings.cold else shipped_inputs(context.target.spec)
    stored = settings.domain.stored
    items, copies = (stored.items[share.items], stored.copies) if stored else ([], {})
    own = {hash(item): copies[item] for item in items}

    def status() -> Status:
        return Status(
            worker=share.number,
            engines=dict(engines.evaluations),
            rejected=probe.rejected,
            refused=probe.refused,
            longest=probe.longest,
            edges=engines.edges,
            judged=[name for name, items in probe.judged.items() if items],
            unjudged=probe.unjudged,
            tried=sum(own[item] for item in set(own).intersection(*probe.judged.values())),
            values=probe.values,
            distinct=probe.distinct,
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
        if case.verdict.violated and probe.offer(case):
            probe.on_found(case)
        replayed.append(case)
    return replayed
