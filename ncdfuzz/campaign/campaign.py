"""The search of one target, from starting its workers to minimizing what they found.

A campaign has one round, unless the function takes both text and bytes, or a call times out and
the search starts again with shorter inputs. All rounds share the budget and the findings.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from time import monotonic

from ncdfuzz.campaign.evidence import Gap, evaluations_of, find_gap
from ncdfuzz.campaign.findings import Findings
from ncdfuzz.campaign.minimize import minimize
from ncdfuzz.campaign.options import for_text
from ncdfuzz.campaign.slowness import diagnose
from ncdfuzz.campaign.typical import acts_like_ncd, measure_typical
from ncdfuzz.campaign.worker import Share, Status, search
from ncdfuzz.domains.domain import Stored
from ncdfuzz.measure.collector import ENOUGH_INPUTS
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, Inconclusive, NcdfuzzError, Timeout
from ncdfuzz.model.policy import REPAIRABLE, Policy
from ncdfuzz.model.reference import is_javascript
from ncdfuzz.model.results import Event, Found, Progress, Result, StoredCounts
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target
from ncdfuzz.search.engines.search import check_engines
from ncdfuzz.workers.conformance import samples_in
from ncdfuzz.workers.job import Job
from ncdfuzz.workers.pool import LocalPool

_MINIMIZE_SHARE = 0.06
_LEAST_MINIMIZE_S, _MOST_MINIMIZE_S = 0.15, 20.0
_MINIMIZE_EVALUATIONS = 5000
_TEXT_SHARE = 0.7
"""Most functions that accept both text and bytes are meant for text."""
_MOST_RESTARTS = 2
"""Each timeout costs the user seconds of waiting that the budget does not cover."""


class Campaign:
    """It touches no file, so it can run on any machine. Errors are reported in the result."""

    def __init__(
        self,
        target: Target,
        policy: Policy,
        settings: Settings,
        saved: Sequence[Case],
        emit: Callable[[Event], object] = lambda event: None,
        stops: Callable[[], int] = lambda: 0,
    ) -> None:
        """`stops` counts requests to stop: the first ends the search, the second the minimizing."""
        self.target, self.policy, self.settings, self.saved = target, policy, settings, saved
        self._emit, self._stops = emit, stops
        self._notes = check_engines(target, settings)
        self._findings = Findings(settings.checks)
        self._rounds: list[dict[int, Status]] = []
        """The last status of each worker in each round."""
        self._gaps: dict[bool, Gap | None] = {}
        """For text (True) and for bytes (False), if searched: why that was inconclusive."""
        self._typical: tuple[Case, ...] = ()
        self._error: NcdfuzzError | None = None
        self._build = ""
        self._spent = self._waited = 0.0
        """Seconds of the budget that are used up, and seconds spent on calls that timed out."""
        self._round_began = monotonic()

    def run(self) -> Result:
        choices = [(self.target, self.settings)]
        if self.target.other_type:
            with suppress(BadInput):  # the inputs cannot be text
                choices.insert(0, (self.target.taking(text=True), for_text(self.settings)))
        try:
            while choices and not (self._stops() or self._evaluations_left() == 0):
                target, settings = choices.pop(0)
                if not self._search_type(target, settings, may_share=bool(choices)):
                    break
        except NcdfuzzError as error:
            self._error = self._error or error
        if not (self._stops() or self._error):
            self._require_evidence()
        return self._result()

    def _search_type(self, target: Target, settings: Settings, *, may_share: bool) -> bool:
        """Search with text or with bytes. Returns whether the other type is still to be tried."""
        samples_build, other_is_due = True, may_share
        for restarts_left in range(_MOST_RESTARTS, -1, -1):
            job = self._job(target, settings, samples_build)
            jobs = min(settings.jobs, self._evaluations_left() or settings.jobs)
            with LocalPool(job, jobs) as pool:
                try:
                    pool.start(self._stops)
                    if pool.takes_text and target.spec.text not in pool.takes_text:
                        return may_share
                    other_is_due = may_share and len(pool.takes_text) > 1
                    self._round(pool, target, _TEXT_SHARE if other_is_due else 1.0)
                    return other_is_due
                except Timeout as timeout:
                    samples_build = bool(pool.build)  # without a build, a sample has timed out
                    if samples_build:  # the wait does not count against the budget
                        waited = settings.limits.timeout_for(sum(map(len, timeout.inputs)))
                        self._spent = max(self._spent - waited, 0)
                        self._waited += waited
                    shorter = self._after_timeout(job, timeout, may_restart=restarts_left > 0)
                    if shorter is None:
                        return False
                    settings = shorter
        return False

    def _job(self, target: Target, settings: Settings, samples_build: bool) -> Job:
        domain = settings.domain
        return Job(
            target,
            self.policy,
            settings.limits,
            samples=partial(samples_in, domain, plain=bool(target.distance or target.other_type)),
            shared=settings,
            companion=settings.engine in ("auto", "atheris"),
            checks=settings.checks,
            confined=bool(domain.restriction),
            samples_build=samples_build,
        )

    def _round(self, pool: LocalPool, target: Target, share: float) -> None:
        """Use this share of the budget that is left. Findings are minimized even after an error."""
        self._build = self._build or pool.build
        self._rounds.append(statuses := dict[int, Status]())
        self._round_began = began = monotonic()  # a slow import must not use up the search's time
        budget = self.settings.seconds or math.inf
        seconds = max(budget - self._spent, min(budget / 10, 1)) * share
        reserve = min(max(seconds * _MINIMIZE_SHARE, _LEAST_MINIMIZE_S), _MOST_MINIMIZE_S)
        reserve = min(reserve, seconds / 2)
        left = self._evaluations_left()
        if left == 0:  # a timeout came at the very end, and the new limit still needs a test
            left = ENOUGH_INPUTS
        try:
            deadline = began + seconds - reserve
            self._search(pool, target, deadline, left and math.ceil(left * share))
            typical = self._compare_typical(pool, target)
        except NcdfuzzError:
            with suppress(NcdfuzzError):  # the first error is the one to report
                self._minimize(pool, target)
            raise
        else:
            end = max(began + seconds, monotonic() + min(reserve, _LEAST_MINIMIZE_S))
            self._minimize(pool, target, None if self._stops() else end)
        finally:
            self._spent += monotonic() - began
        violated = self._findings.violated
        gap = find_gap(target, self.settings, statuses.values(), violated, typical)
        self._gaps[target.spec.text] = gap
        if not self._typical or self._gaps.get(not target.spec.text):
            self._typical = typical

    def _search(self, pool: LocalPool, target: Target, deadline: float, total: int | None) -> None:
        """It lasts until every call has returned, so a timeout at the deadline is still found."""
        jobs = min(pool.workers, total or pool.workers)
        saved = [case for case in self.saved if case.target.text == target.spec.text]
        shares = [Share(n, jobs, deadline, total, saved[n::jobs]) for n in range(jobs)]
        with closing(pool.until(self._stops, search, [] if self._stops() else shares)) as messages:
            for message in messages:
                if isinstance(message, Status):
                    self._rounds[-1][message.worker] = message
                elif isinstance(message, Case):
                    self._findings.replayed.append(message)
                elif isinstance(message, Found):
                    if self._announce(message.case, message.seconds) and jobs > 1:
                        pool.hint(message.case)
                elif message is None:  # this follows all the messages that had arrived
                    self._emit(self._progress())

    def _announce(self, case: Case, seconds_in_round: float) -> bool:
        found = Found(case, self._spent + seconds_in_round)
        if is_best := self._findings.add(found):
            self._emit(found)
        return is_best

    def _compare_typical(self, pool: LocalPool, target: Target) -> tuple[Case, ...]:
        is_needed = target.distance or not self._findings.violated.isdisjoint(REPAIRABLE)
        longest = max((status.longest for status in self._rounds[-1].values()), default=0)
        if self._stops() or not (is_needed and longest):
            return ()
        typical: tuple[Case, ...] = pool.call(measure_typical, longest)
        for case in typical:  # these are calls too, so what goes wrong in them must be reported
            is_news = case.check in self._findings.best.keys() - self._findings.violated
            if case.verdict.violated and is_news:
                self._announce(case, monotonic() - self._round_began)
        return typical

    def _minimize(self, pool: LocalPool, target: Target, end: float | None = None) -> None:
        """Without an `end`, the search was cut short, so this is brief."""
        end = end or monotonic() + 2 * _LEAST_MINIMIZE_S
        self._emit(self._progress(shrinking=True))
        tasks = self._findings.to_minimize(target.spec)
        evals, stops = self.settings.evaluations and _MINIMIZE_EVALUATIONS, self._stops()
        smaller: dict[int, Case] = {}
        try:
            smaller.update(minimize(pool, tasks, end, lambda: self._stops() > stops, evals))
        finally:
            self._findings.settle(smaller.values())

    def _after_timeout(self, job: Job, timeout: Timeout, *, may_restart: bool) -> Settings | None:
        """Report the timeout as slowness or as an error. Gives the settings to go on with."""
        settings: Settings = job.shared
        domain = settings.domain
        if domain.strategy or not may_restart or self._stops():
            self._error = self._error or timeout
            return None
        affordable, is_smooth = diagnose(job, timeout, self._stops)
        limit = affordable or 0
        if isinstance(job.target, Target) and job.target.compressor:
            limit //= 2  # what it was given may have been two inputs, concatenated
        items = (
            [each for each in domain.stored.items if len(each) <= limit] if domain.stored else ()
        )
        can_go_on = limit >= max(domain.min_size, 1) and (items or not domain.stored)
        if not (is_smooth and can_go_on):
            self._error = self._error or timeout
        if not can_go_on:
            return None
        cause = "Its time grows steadily with the length. " if is_smooth else ""
        self._notes.append(
            f"{job.label} timed out on an input of {max(map(len, timeout.inputs)):,} bytes. {cause}"
            f"The search went on with inputs of up to {limit:,} bytes."
        )
        if domain.stored and len(items) < len(domain.stored.items):
            domain = replace(domain, stored=Stored(items))
        domain = replace(domain, max_size=min(limit, domain.max_size))
        seeds = tuple(filter(domain.candidates.fits, settings.seeds))
        return replace(settings, domain=domain, seeds=seeds)

    def _require_evidence(self) -> None:
        """A type of input that the function is not meant for is excused if the other was tested."""
        gaps = [gap for gap in self._gaps.values() if gap]
        other_was_tested = len(gaps) < len(self._gaps)
        unexcused = [gap for gap in gaps if not (gap.is_about_type and other_was_tested)]
        if unexcused and not self._findings.has_new:
            label = self.target.spec.label
            self._error = Inconclusive(f"{label} was not tested. {unexcused[0].reason}")
            return
        self._notes += dict.fromkeys(gap.reason for gap in gaps)
        unjudged = sum(status.unjudged for status in self._statuses())
        if unjudged and "defined" not in self._findings.best:
            self._notes.append(
                f"{unjudged:,} evaluations gave no number, and were not judged. "
                "Add the check `defined` to see why."
            )

    def _statuses(self) -> list[Status]:
        return [status for statuses in self._rounds for status in statuses.values()]

    def _evaluations_left(self) -> int | None:
        total = self.settings.evaluations
        return total and max(total - evaluations_of(self._statuses()).total(), 0)

    def _stored(self) -> StoredCounts | None:
        """An item counts as often as the data has it."""
        if not (stored := self.settings.domain.stored):
            return None
        tried = (sum(status.tried for status in each.values()) for each in self._rounds)
        broken = {
            check: sum(stored.copies[item] for item in cases)
            for check, cases in self._findings.by_item.items()
        }
        return StoredCounts(stored.copies.total(), max(tried, default=0), broken)

    def _progress(self, *, shrinking: bool = False) -> Progress:
        seconds = self._spent + monotonic() - self._round_began
        return Progress(
            seconds, evaluations_of(self._statuses()).total(), shrinking, self._stored()
        )

    def _result(self) -> Result:
        statuses, spec, compressor = self._statuses(), self.target.spec, self.target.compressor
        # Every kind of character changes a compressed size a little, which is no separate bug.
        different = not acts_like_ncd(self._typical, self.policy)
        judged = {name for status in statuses for name in status.judged}
        checks = self._findings.results(spec, judged, different=different)
        found = [case for check in checks.values() for case in check.cases.values()]
        if stored := self._stored():
            assert self.settings.domain.stored is not None
            stored = stored._replace(findings=self._findings.listed(self.settings.domain.stored))
        types = ["text" if text else "bytes" for text in self._gaps]
        if types == ["text"]:
            spec = self.target.taking(text=True).spec
        is_named_script = spec.kind != "plugin" and not spec.is_command and self.target.opened_from
        source = compressor and compressor.source
        return Result(
            target=spec,
            build=self._build or self.target.build,
            policy=self.policy.name,
            seed=self.settings.seed,
            domain=replace(self.settings.domain, text=self.settings.domain.text or spec.text),
            checks=checks,
            seconds=self._spent + self._waited,
            engines=dict(evaluations_of(statuses)),
            rejected=sum(status.rejected for status in statuses),
            refused=sum(status.refused for status in statuses),
            input_types=tuple(types),
            in_javascript=bool(
                source.language == "javascript"
                if source
                else is_named_script and is_javascript(spec.name)
            ),
            longest=max([0, *(s.longest for s in statuses), *(max(c.lengths) for c in found)]),
            edges=max((s.edges for s in statuses if s.edges is not None), default=None),
            replayed=tuple(self._findings.replayed),
            stored=stored,
            typical=self._typical,
            notes=tuple(self._notes),
            error=self._error,
            interrupted=self._stops() > 0,
        )
