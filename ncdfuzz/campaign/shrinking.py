"""Minimize cases that the user names, and save the results beside them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ncdfuzz.campaign.minimize import Keep, ShrinkTask, shrink_steps
from ncdfuzz.corpus.store import folder_aside, save_case
from ncdfuzz.corpus.writing import check_writable
from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.results import Shrunk
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Done, Job
from ncdfuzz.workers.pool import LocalPool
from ncdfuzz.workers.stops import counting_stops


class Subject(NamedTuple):
    """A saved case, or a pair."""

    target: Target
    policy: Policy
    checks: Sequence[Check]
    """The inputs are minimized for the first of these checks that they violate."""
    inputs: Inputs
    tolerance: float
    domain: Domain
    found: Mapping[str, str | int]
    path: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Shrinker:
    corpus: Path | None
    """If this is None, the results go to a temporary folder."""
    keep: Keep
    seconds: float
    """The time for each subject."""
    limits: Limits

    def run(self, subjects: Sequence[Subject]) -> Iterator[Shrunk]:
        """A failure ends one subject and an interrupt ends all. The best so far is always saved."""
        if self.corpus:
            check_writable(self.corpus)
        with counting_stops() as stops:
            for subject in subjects:
                outcome = self._shrink(subject, lambda: stops() > 0)
                yield outcome
                if outcome.interrupted:
                    return

    def _shrink(self, subject: Subject, stopped: Callable[[], bool]) -> Shrunk:
        target, before, best, error = subject.target, None, None, None
        confined = bool(subject.domain.restriction)
        samples = samples_of(list(map(expand, subject.inputs)), whole=confined)
        job = Job(target, subject.policy, self.limits, samples, subject)
        job = replace(job, checks=subject.checks, confined=confined)
        try:
            with LocalPool(job) as pool:
                for message in pool.stream(_measure, [None]):
                    before = message.value if isinstance(message, Done) else before
                    if stopped():
                        break
                if before and before.verdict.violated:
                    best = before
                    tasks, end = [ShrinkTask(before, self.keep)], monotonic() + self.seconds
                    for _, smaller in shrink_steps(pool, tasks, end, stopped=stopped):
                        best = smaller
        except NcdfuzzError as fault:
            error = fault
        if best and not best.path:
            try:
                best = save_case(best, self.corpus or folder_aside())
            except NcdfuzzError as unwritable:
                error = error or unwritable
        return Shrunk(target.spec, subject.path, before, best, error, stopped())


def _measure(context: Context, _: None) -> Case:
    """A saved case is measured again, since its sizes may come from another build."""
    subject: Subject = context.shared
    meter = Meter(context.target, context.policy)
    for check in map(context.watched, subject.checks):
        case = judge_case(meter, check, subject.inputs, subject.tolerance, **subject.found)
        if case.verdict.violated:
            break
    return replace(case, path=subject.path)
