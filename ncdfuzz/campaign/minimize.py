"""Minimize cases in worker processes: those of a search, or those that the user names."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Literal, NamedTuple

from ncdfuzz.corpus.store import folder_aside, save_case
from ncdfuzz.corpus.writing import check_writable
from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.order import total_length
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Inputs, expand
from ncdfuzz.model.results import Minimized
from ncdfuzz.model.settings import Limits, Settings
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.minimize import minimize_case
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Done, Job
from ncdfuzz.workers.pool import LocalPool, Pool
from ncdfuzz.workers.stops import counting_stops

Keep = Literal["violation", "depth", "needs"]
_GRACE_S = 0.1


class MinimizeTask(NamedTuple):
    case: Case
    keep: Keep
    """What must stay: any violation, one as bad, or one that needs the same characters."""
    longest: int = MAX_INPUT_SIZE


class Subject(NamedTuple):
    """A saved case or a pair that the user has named."""

    target: Target
    policy: Policy
    checks: Sequence[Check]
    """The inputs are minimized for the first of these checks that they violate."""
    inputs: Inputs
    tolerance: float
    domain: Domain
    found: Mapping[str, str | int]
    path: Path | None = None


def minimize_subjects(
    subjects: Iterable[Subject],
    keep: Keep,
    seconds: float,
    limits: Limits,
    corpus: Path | None,
) -> Iterator[Minimized]:
    """Give each subject `seconds`. A failure ends one subject, and an interrupt ends all.

    The best so far is always saved, in a temporary folder if there is no corpus.
    """
    if corpus:
        check_writable(corpus)
    with counting_stops() as stops:
        for subject in subjects:
            before = best = error = None
            try:
                with LocalPool(_job(subject, limits)) as pool:
                    for message in pool.until(stops, _measure, [None]):
                        before = message.value if isinstance(message, Done) else before
                    if before and before.verdict.violated:
                        best = before
                        tasks, end = [MinimizeTask(before, keep)], monotonic() + seconds
                        for _, smaller in minimize(pool, tasks, end, stops):
                            best = smaller
            except NcdfuzzError as fault:
                error = fault
            if best and not best.path:
                try:
                    best = save_case(best, corpus or folder_aside())
                except NcdfuzzError as unwritable:
                    error = error or unwritable
            interrupted = stops() > 0
            yield Minimized(subject.target.spec, subject.path, before, best, error, interrupted)
            if interrupted:
                return


def minimize(
    pool: Pool,
    tasks: Sequence[MinimizeTask],
    deadline: float,
    stopped: Callable[[], object],
    evaluations: int | None = None,
) -> Iterator[tuple[int, Case]]:
    """Each confirmed improvement with its task's index, so that stopping early loses nothing.

    A call that outlasts the deadline is dropped, since the violation stands whatever it gives.
    """
    # The short ones go first: they finish early and leave their time to the rest.
    numbered = sorted(enumerate(tasks), key=lambda each: total_length(each[1].case.inputs))
    parts = [numbered[n :: pool.workers] for n in range(min(pool.workers, len(tasks)))]
    work = partial(_minimize_each, deadline, evaluations)
    for message in pool.until(lambda: stopped() or monotonic() > deadline + _GRACE_S, work, parts):
        if message and not isinstance(message, Done):
            yield message


def _job(subject: Subject, limits: Limits) -> Job:
    confined = bool(subject.domain.restriction)
    samples = samples_of(list(map(expand, subject.inputs)), whole=confined)
    job = Job(subject.target, subject.policy, limits, samples, shared=subject)
    return replace(job, checks=subject.checks, confined=confined)


def _measure(context: Context, _: None) -> Case:
    """A saved case is measured again, since its sizes may come from another build."""
    subject: Subject = context.shared
    meter = Meter(context.target, context.policy)
    for check in map(context.watched, subject.checks):
        case = judge_case(meter, check, subject.inputs, subject.tolerance, **subject.found)
        if case.verdict.violated:
            break
    return replace(case, path=subject.path)


def _minimize_each(
    deadline: float,
    evaluations: int | None,
    context: Context,
    tasks: Sequence[tuple[int, MinimizeTask]],
) -> None:
    rules: Settings | Subject = context.shared
    checks = {check.name: context.watched(check) for check in rules.checks}
    for position, (index, (case, keep, longest)) in enumerate(tasks):
        domain = replace(rules.domain.around(case), max_size=min(rules.domain.max_size, longest))
        probe = Probe(context.target, context.policy, [checks[case.check]], domain, case.tolerance)
        probe.found = dict(case.found)
        probe.required_needs = case.needs if keep == "needs" else ""
        end = monotonic() + (deadline - monotonic()) / (len(tasks) - position)
        budget = Budget.working(probe, evaluations, end) if evaluations else Budget.until(end)
        depth = case.verdict.depth if keep == "depth" else -math.inf
        minimize_case(probe, case, depth, budget, partial(_send, context, index))


def _send(context: Context, index: int, case: Case) -> None:
    context.send((index, case))
