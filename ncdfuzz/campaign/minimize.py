"""Shrink cases in watched processes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from time import monotonic
from typing import Literal, NamedTuple

from ncdfuzz.campaign.child import Child, Link, drop_output, wait_for_any
from ncdfuzz.measure.checks import CHECKS
from ncdfuzz.measure.order import total_length
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.domain import Domain
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import MAX_INPUT_SIZE
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.shrink import shrink

Keep = Literal["violation", "depth"]
_GRACE_S = 0.1


class ShrinkTask(NamedTuple):
    case: Case
    keep: Keep
    """Shrink while it still violates, or while it is at least as bad."""
    domain: Domain


def minimize_cases(
    target: Target,
    policy: Policy,
    cases: Sequence[Case],
    *,
    seconds: float = 5.0,
    keep: Keep = "violation",
    text: bool = False,
    limits: Limits | None = None,
) -> list[Case]:
    """Each case as small as it gets in the time. With `text`, inputs stay valid UTF-8."""
    domain = Domain(0, MAX_INPUT_SIZE, text or target.spec.text)
    tasks = [ShrinkTask(case, keep, domain) for case in cases]
    steps = shrink_steps(target, policy, tasks, monotonic() + seconds, limits=limits or Limits())
    return list({**dict(enumerate(cases)), **dict(steps)}.values())


def shrink_steps(
    target: Target,
    policy: Policy,
    tasks: Sequence[ShrinkTask],
    deadline: float,
    *,
    limits: Limits,
    evaluations: int | None = None,
    jobs: int = 1,
    stopped: Callable[[], bool] = bool,
) -> Iterator[tuple[int, Case]]:
    """Each confirmed improvement with its task's index, so that stopping early loses nothing."""
    # The short ones go first: they finish early and leave their time to the rest.
    numbered = sorted(enumerate(tasks), key=lambda each: total_length(each[1].case.inputs))
    work = partial(_shrink_all, target, policy, deadline, evaluations)
    with ExitStack() as stack:
        children = [
            stack.enter_context(Child(partial(work, numbered[i::jobs]), target.spec.label, limits))
            for i in range(min(jobs, len(tasks)))
        ]
        while not all(child.done for child in children):
            if stopped() or monotonic() > deadline + _GRACE_S:
                break
            wait_for_any(children)
            for child in children:
                yield from child.messages()


def _shrink_all(
    target: Target,
    policy: Policy,
    deadline: float,
    evaluations: int | None,
    tasks: Sequence[tuple[int, ShrinkTask]],
    link: Link,
) -> None:
    drop_output()
    watched = link.watch.over(target)
    for position, (index, (case, keep, domain)) in enumerate(tasks):
        probe = Probe(watched, policy, [CHECKS[case.check]], domain, case.tolerance)
        probe.found = dict(case.found)
        share = monotonic() + (deadline - monotonic()) / (len(tasks) - position)
        if evaluations is None:
            budget = Budget.until(share)
        else:
            budget = Budget.working(probe, evaluations, share)
        depth = case.verdict.depth if keep == "depth" else -math.inf
        shrink(probe, case, depth, budget, partial(_send, link, index))


def _send(link: Link, index: int, case: Case) -> None:
    link.send((index, case))
