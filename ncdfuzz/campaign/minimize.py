"""Minimize cases in worker processes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Literal, NamedTuple, Protocol

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.order import total_length
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import Check
from ncdfuzz.model.recipe import MAX_INPUT_SIZE
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.shrink import shrink
from ncdfuzz.workers.job import Context
from ncdfuzz.workers.pool import Pool

Keep = Literal["violation", "depth", "needs"]
_GRACE_S = 0.1


class ShrinkTask(NamedTuple):
    case: Case
    keep: Keep
    """What must stay: any violation, one as bad, or one that needs the same characters."""
    longest: int = MAX_INPUT_SIZE


class Rules(Protocol):
    """What the `shared` value of a pool must offer for minimizing."""

    @property
    def checks(self) -> Sequence[Check]: ...

    @property
    def domain(self) -> Domain: ...


class _Improved(NamedTuple):
    task: int
    case: Case


def shrink_steps(
    pool: Pool,
    tasks: Sequence[ShrinkTask],
    deadline: float,
    evaluations: int | None = None,
    stopped: Callable[[], bool] = bool,
) -> Iterator[tuple[int, Case]]:
    """Each confirmed improvement with its task's index, so that stopping early loses nothing.

    A call that outlasts the deadline is dropped, since the violation stands whatever it gives.
    """
    # The short ones go first: they finish early and leave their time to the rest.
    numbered = sorted(enumerate(tasks), key=lambda each: total_length(each[1].case.inputs))
    parts = [numbered[n :: pool.workers] for n in range(min(pool.workers, len(tasks)))]
    with closing(pool.stream(partial(_shrink_all, deadline, evaluations), parts)) as messages:
        for message in messages:
            if isinstance(message, _Improved):
                yield message
            elif stopped() or monotonic() > deadline + _GRACE_S:
                break


def _shrink_all(
    deadline: float,
    evaluations: int | None,
    context: Context,
    tasks: Sequence[tuple[int, ShrinkTask]],
) -> None:
    rules: Rules = context.shared
    checks = {check.name: context.watched(check) for check in rules.checks}
    for position, (index, (case, keep, longest)) in enumerate(tasks):
        domain = replace(rules.domain.around(case), max_size=min(rules.domain.max_size, longest))
        probe = Probe(context.target, context.policy, [checks[case.check]], domain, case.tolerance)
        probe.found = dict(case.found)
        probe.required_needs = case.needs if keep == "needs" else ""
        share = monotonic() + (deadline - monotonic()) / (len(tasks) - position)
        if evaluations is None:
            budget = Budget.until(share)
        else:
            budget = Budget.working(probe, evaluations, share)
        depth = case.verdict.depth if keep == "depth" else -math.inf
        shrink(probe, case, depth, budget, partial(_send, context, index))


def _send(context: Context, index: int, case: Case) -> None:
    context.send(_Improved(index, case))
