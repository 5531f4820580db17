"""Search several targets, here or on a cluster."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ncdfuzz.campaign.campaign import Campaign
from ncdfuzz.campaign.keeping import Keeper
from ncdfuzz.campaign.options import suited_to
from ncdfuzz.model.case import Case
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import Event, Finished, Result, Started
from ncdfuzz.model.settings import LONGEST_SECONDS, Limits, Settings
from ncdfuzz.model.target import Target
from ncdfuzz.workers.choose import open_pool
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.stops import counting_stops


def run_targets(
    targets: Sequence[Target],
    policy: Policy,
    settings: Settings,
    emit: Callable[[Event], object] = lambda event: None,
    *,
    scheduler: str | None = None,
) -> list[Result]:
    """If one target fails, the others still run. An interrupt saves the findings and ends all."""
    # Mistakes in the settings of any target are reported before the first search starts.
    keepers = [Keeper(target, policy, suited_to(target, settings)) for target in targets]
    results: list[Result] = []
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if scheduler is None:
            stops = stack.enter_context(counting_stops())
            searches: Iterator[Result] = (_search_here(k, emit, stops) for k in keepers)
        else:
            # Each search has a pool of its own, which holds it to the limits.
            unlimited = Limits(call_timeout=LONGEST_SECONDS, memory=sys.maxsize)
            job = Job(None, policy, unlimited, shared=(targets, policy))
            pool = stack.enter_context(open_pool(job, scheduler=scheduler))
            items = ((i, k.settings, k.starting_points()) for i, k in enumerate(keepers))
            searches = pool.map(_search_on_cluster, items)
        for keeper in keepers:
            emit(Started(keeper.target.spec))
            results.append(keeper.keep(next(searches)))
            emit(Finished(results[-1]))
            if results[-1].interrupted:
                break
        return results
    # Interrupted while waiting for a cluster: the targets that it finished are saved.
    if not results:
        raise KeyboardInterrupt
    return [*results[:-1], replace(results[-1], interrupted=True)]


def _search_here(
    keeper: Keeper, emit: Callable[[Event], object], stops: Callable[[], int]
) -> Result:
    def tell(event: Event) -> None:
        keeper.follow(event)
        emit(event)

    saved = keeper.starting_points()
    return Campaign(keeper.target, keeper.policy, keeper.settings, saved, tell, stops).run()


def _search_on_cluster(context: Context, item: tuple[int, Settings, list[Case]]) -> Result:
    """One target on one core. The corpus stays on the caller's machine."""
    index, settings, saved = item
    targets, policy = context.shared
    return Campaign(targets[index], policy, replace(settings, jobs=1), saved).run()
