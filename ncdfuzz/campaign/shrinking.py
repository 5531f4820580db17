"""Minimize cases that the user names, and save the results beside them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from ncdfuzz.campaign.minimize import Keep, ShrinkTask, shrink_steps
from ncdfuzz.corpus.store import folder_aside, save_case
from ncdfuzz.corpus.writing import check_writable
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.domain import Domain
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Inputs, expand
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
    checks: Sequence[str]
    """The first of these that the inputs violate is kept violated."""
    inputs: Inputs
    tolerance: float
    path: Path | None = None
    by: str = "shrink"


@dataclass(frozen=True, kw_only=True)
class Shrinker:
    corpus: Path | None
    """None sets the results aside, in a temporary folder."""
    keep: Keep
    seconds: float
    """For each subject."""
    text: bool
    limits: Limits

    def run(self, subjects: Sequence[Subject]) -> Iterator[Shrunk]:
        """A fault ends its own subject, an interrupt ends all. Either way the best is saved."""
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
        samples = samples_of(list(map(expand, subject.inputs)))
        job = Job(target, subject.policy, self.limits, samples)
        try:
            with LocalPool(job) as pool:
                for message in pool.stream(_measure, [subject[2:]]):
                    before = message.value if isinstance(message, Done) else before
                    if stopped():
                        break
                if before and before.verdict.violated:
                    best, domain = before, Domain(0, MAX_INPUT_SIZE, self.text or target.spec.text)
                    tasks, end = [ShrinkTask(before, self.keep, domain)], monotonic() + self.seconds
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


def _measure(context: Context, about: tuple[Any, ...]) -> Case:
    """A saved case is measured again, since its sizes may come from another build."""
    checks, inputs, tolerance, path, by = about
    meter = Meter(context.target, context.policy)
    for check in checks:
        case = judge_case(meter, check, inputs, tolerance, by=by)
        if case.verdict.violated:
            break
    return replace(case, path=path)
