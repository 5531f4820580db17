"""The search of one target: run the workers, and shrink their records."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from time import monotonic

from ncdfuzz.campaign.checkpoint import is_filed
from ncdfuzz.campaign.child import Child, wait_for_any
from ncdfuzz.campaign.isolate import isolated
from ncdfuzz.campaign.minimize import ShrinkTask, shrink_steps
from ncdfuzz.campaign.worker import SearchTask, Status
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.order import simplicity
from ncdfuzz.measure.records import Records
from ncdfuzz.measure.watch import Watch
from ncdfuzz.model.case import SMALL_SIZE, Case
from ncdfuzz.model.errors import NcdfuzzError, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import CheckResult, Event, Found, Progress, Result
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target
from ncdfuzz.search.engines.search import check_engines

_SHRINK_SHARE = 0.06
_SHRINK_S = (0.15, 20.0)
_SHRINK_EVALUATIONS = 5000
_LATE_S = 0.1
_ALWAYS_QUICK = 1024
"""Few targets have a reason to be slow on this many bytes, so such a call is never given up on."""


class Campaign:
    """Touches no file, so it can run on any machine. Trouble is reported in the result."""

    def __init__(
        self, target: Target, policy: Policy, settings: Settings, saved: Sequence[Case]
    ) -> None:
        self.target, self.policy, self.settings, self.saved = target, policy, settings, saved
        self._notes = check_engines(target, settings)
        self._records = {check: Records() for check in settings.checks}
        self._first_found: dict[str, float] = {}
        self._statuses: dict[Child, Status] = {}
        self._replayed: list[Case] = []
        self._error: NcdfuzzError | None = None
        self._began = 0.0

    def run(self, emit: Callable[[Event], object] = id, stops: Callable[[], int] = int) -> Result:
        """`stops` counts requests to stop: the first ends the search, the second the shrinking."""
        self._began = monotonic()
        seconds = self.settings.seconds or math.inf
        reserve = min(max(seconds * _SHRINK_SHARE, _SHRINK_S[0]), _SHRINK_S[1], seconds / 2)
        end = self._began + seconds
        with self._noting_errors():
            self._search(end - reserve, emit, stops)
        emit(self._progress(shrinking=True))
        if stops() or self._error:
            end = monotonic() + 2 * _SHRINK_S[0]
        else:
            end = max(end, monotonic() + min(reserve, _SHRINK_S[0]))
        stops_so_far = stops()
        self._shrink(end, lambda: stops() > stops_so_far)
        self._single_out_input(lambda: stops() > 0)
        if not (stops() or self._error or self._has_searched()):
            self._error = TargetFault(
                f"{self.target.spec.label} was not tested: the time ran out before its first "
                "evaluations were done. Raise --time, or lower --min-size."
            )
        return self._result(interrupted=stops() > 0)

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except NcdfuzzError as error:
            self._error = self._error or error

    def _search(
        self, deadline: float, emit: Callable[[Event], object], stops: Callable[[], int]
    ) -> None:
        settings, total = self.settings, self.settings.evaluations
        jobs = min(settings.jobs, total or settings.jobs)
        with ExitStack() as stack:
            children: list[Child] = []
            for index in range(jobs):
                share = total and len(range(index, total, jobs))
                saved = self.saved[index::jobs]
                task = SearchTask(self.target, self.policy, settings, index, deadline, share, saved)
                child = Child(task, self.target.spec.label, settings.limits)
                children.append(stack.enter_context(child))
            while running := [child for child in children if not child.done]:
                wait_for_any(running)
                for child in running:
                    with self._noting_errors():
                        for message in child.messages():
                            self._receive(message, child, running, emit)
                emit(self._progress())
                if stops() or self._error or self._out_of_time(running, deadline):
                    break

    def _receive(
        self, message: object, sender: Child, running: list[Child], emit: Callable[[Event], object]
    ) -> None:
        if isinstance(message, Status):
            self._statuses[sender] = message
        elif isinstance(message, Case):
            self._replayed.append(message)
        elif isinstance(message, Found):
            case = message.case
            first = self._first_found.get(case.check, math.inf)
            self._first_found[case.check] = min(first, message.seconds)
            if self._records[case.check].offer(case):
                emit(message)
                for child in running:
                    if child is not sender:
                        child.hint(case)

    def _out_of_time(self, running: list[Child], deadline: float) -> bool:
        """Past the deadline, only a call that may be a hang is waited for."""
        if monotonic() < deadline + _LATE_S:
            return False
        calls = [(c.call_age(), sum(c.watch.lengths())) for c in running if c.watch.lengths()]
        if any(length <= _ALWAYS_QUICK and age > 0 for age, length in calls):
            return False
        if monotonic() < deadline + 2 * _LATE_S:
            return False
        age, length = max(calls, default=(0, 0))
        if age > (deadline - self._began) / 4:
            if self.settings.limits.call_timeout:
                return False  # the user has said what counts as a hang
            self._notes.append(
                f"Time ran out {age:.1f} s into a call on {length:,} bytes. If that may be a hang, "
                "set --call-timeout."
            )
        return True

    def _shrink(self, deadline: float, stopped: Callable[[], bool]) -> None:
        settings, domain = self.settings, self.settings.domain
        tasks: list[ShrinkTask] = []
        for records in self._records.values():
            for case in (records.smallest, *records.other_errors):
                if case and not is_filed(case):
                    tasks.append(ShrinkTask(case, "violation", domain))
            if (case := records.worst_small) and not is_filed(case):
                small = replace(domain, max_size=min(domain.max_size, SMALL_SIZE))
                tasks.append(ShrinkTask(case, "depth", small))
            if (case := records.worst) and not is_filed(case) and case != records.worst_small:
                tasks.append(ShrinkTask(case, "depth", domain))
        shrunk: dict[int, Case] = {}
        with self._noting_errors():
            for index, case in shrink_steps(
                self.target,
                self.policy,
                tasks,
                deadline,
                limits=settings.limits,
                evaluations=settings.evaluations and _SHRINK_EVALUATIONS,
                jobs=settings.jobs,
                stopped=stopped,
            ):
                shrunk[index] = case
        for check, old in self._records.items():
            # A tie goes to whoever is offered first: a saved case, or else the simplest.
            others = (*shrunk.values(), *self._replayed)
            cases = [c for c in others if c.check == check and c.verdict.violated]
            cases += old.holders().values()
            self._records[check] = Records()
            for case in sorted(cases, key=lambda c: (not is_filed(c), simplicity(c.inputs))):
                self._records[check].offer(case)

    def _single_out_input(self, stopped: Callable[[], bool]) -> None:
        """After a hang or crash in a batch, try its inputs one by one to name the one at fault."""
        fault, compressor = self._error, self.target.compressor
        if not (isinstance(fault, TargetFault) and compressor and compressor.sizes):
            return

        def one_by_one(watch: Watch) -> None:
            meter = Meter(watch.over(self.target), self.policy, fast=True)
            for data in fault.inputs:
                meter.size_many([data])

        if len(fault.inputs) > 1:
            label, limits = self.target.spec.label, self.settings.limits
            try:
                isolated(one_by_one, label=label, limits=limits, stopped=stopped)
            except TargetFault as narrower:
                self._error = narrower
            except (NcdfuzzError, KeyboardInterrupt):
                pass  # the first fault stands, and the findings are still to be saved

    def _has_searched(self) -> bool:
        """A find may arrive before the first count of evaluations does."""
        holders = (case for each in self._records.values() for case in each.holders().values())
        return self._engines().total() > 0 or any(not case.path for case in holders)

    def _engines(self) -> Counter[str]:
        return sum((Counter(status.engines) for status in self._statuses.values()), Counter())

    def _progress(self, *, shrinking: bool = False) -> Progress:
        return Progress(monotonic() - self._began, self._engines().total(), shrinking)

    def _result(self, *, interrupted: bool) -> Result:
        checks = {
            check: CheckResult(
                smallest=records.smallest,
                worst=records.worst,
                worst_small=records.worst_small,
                other_errors=records.other_errors,
                first_found_s=self._first_found.get(check),
            )
            for check, records in self._records.items()
        }
        statuses = self._statuses.values()
        found = [case for check in checks.values() for case in check.cases.values()]
        return Result(
            target=self.target.spec,
            build=self.target.build,
            policy=self.policy.name,
            seed=self.settings.seed,
            domain=self.settings.domain,
            checks=checks,
            seconds=monotonic() - self._began,
            engines=dict(self._engines()),
            longest=max([0, *(s.longest for s in statuses), *(max(c.lengths) for c in found)]),
            edges=max((s.edges for s in statuses if s.edges is not None), default=None),
            replayed=tuple(self._replayed),
            notes=tuple(self._notes),
            error=self._error,
            interrupted=interrupted,
        )
