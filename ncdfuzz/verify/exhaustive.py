"""Check every pair of a domain, from the estimate to the confirmed result."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ncdfuzz.corpus.store import atomic_write, check_writable, save_case
from ncdfuzz.executor import Context, Pool, Start, default_jobs, open_pool
from ncdfuzz.measure.checks import BOUNDS, judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import Target
from ncdfuzz.verify.domain import Domain
from ncdfuzz.verify.listing import Batch, Groups, MechanismOf, list_batch
from ncdfuzz.verify.plan import Plan, describe_job, inconsistent, time_one_call
from ncdfuzz.verify.readings import Judge
from ncdfuzz.verify.state import State, open_state
from ncdfuzz.verify.sweep import Sweep
from ncdfuzz.verify.tally import Holder

_LISTED_AT_ONCE = 256
_EXTREME_OF = {"lower": "lowest", "upper": "highest", "defined": "defined"}


@dataclass(frozen=True)
class Stage:
    """A stretch of work that is about to start."""

    title: str
    total: float
    seconds: float | None = None
    resumed_pairs: int = 0


Watcher: TypeAlias = Callable[[Stage], AbstractContextManager[Callable[[float], None]]]
"""Entered for each stage. It gives a function that is told how much of `total` is done."""


@dataclass(frozen=True)
class Finding:
    by_length: list[int]
    shortest: Case | None
    """No pair of the domain with a smaller total length breaks the check."""
    worst: Case | None

    @property
    def violations(self) -> int:
        return sum(self.by_length)


@dataclass(frozen=True, kw_only=True)
class Verification:
    target: Target
    policy: Policy
    domain: Domain
    checks: dict[str, Finding]
    lowest: Case | None
    highest: Case | None
    groups: Groups | None
    resumed_pairs: int
    seconds: float

    @property
    def violations(self) -> int:
        return sum(finding.violations for finding in self.checks.values())


def _unwatched(stage: Stage) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)


def verify(
    target: Target,
    policy: Policy,
    domain: Domain,
    *,
    out: Path | None = None,
    save_in: Path | None = None,
    mechanism_of: MechanismOf | None = None,
    start: Start = "fork",
    jobs: int | None = None,
    scheduler: str | None = None,
    root: Path = Path(),
    state_in: Path = Path(),
    restart: bool = False,
    max_hours: float = math.inf,
    watch: Watcher = _unwatched,
) -> Verification:
    """Progress is kept in a folder under `state_in` until the end, and resumed if it is there."""
    started, meter = time.monotonic(), Meter(target, policy)
    _check_request(meter, domain, out, mechanism_of, max_hours)
    if save_in:
        check_writable(save_in)
    listed = out is not None or mechanism_of is not None
    with open_pool(
        [target], policy, start=start, jobs=jobs, scheduler=scheduler, root=root, shared=domain
    ) as pool:
        workers = pool.workers if scheduler else min(pool.workers, default_jobs())
        plan = Plan(domain, target, next(pool.map(time_one_call, [None])), workers)
        plan.refuse_if_slow(max_hours)
        job = next(pool.map(describe_job, [None])) | {"listed": listed}
        with open_state(state_in, job, restart=restart) as state:
            plan.refuse_if_large(state.folder, state.stored)
            resumed = domain.pairs_before(state.compared)
            sweep = Sweep(plan, Judge(meter), state, keep_places=listed)
            left = plan.seconds(sweep.measured, domain.strings)
            stage = Stage(f"Checking {domain.pairs:,} pairs", domain.pairs, left, resumed)
            with watch(stage) as advance:
                for _ in sweep.run(pool):
                    advance(domain.pairs_before(sweep.measured))
            cases = dict(pool.map(_confirm, state.tally.holders.items()))
            if save_in:
                cases |= {t: save_case(c, save_in) for t, c in cases.items() if c.verdict.violated}
            groups = _list(pool, state, out, mechanism_of, watch) if listed else None
    checks = {
        check: Finding(
            state.tally.violations[check],
            shortest=cases.get(check),
            worst=cases[_EXTREME_OF[check]] if check in cases else None,
        )
        for check in BOUNDS
    }
    return Verification(
        target=target,
        policy=policy,
        domain=domain,
        checks=checks,
        lowest=cases.get("lowest"),
        highest=cases.get("highest"),
        groups=groups if mechanism_of else None,
        resumed_pairs=resumed,
        seconds=time.monotonic() - started,
    )


def _check_request(
    meter: Meter, domain: Domain, out: Path | None, mechanism_of: object, max_hours: float
) -> None:
    if math.isnan(max_hours) or max_hours <= 0:
        raise BadInput(f"The time limit is {max_hours} hours. Give a positive number.")
    if meter.target.spec.text and not domain.alphabet.isascii():
        raise BadInput("Bytes above 7f are not text on their own. Leave them, or --text, out.")
    if mechanism_of and meter.target.compressor is None:
        raise BadInput("A distance function has no stream to explain. Leave out --mechanisms.")
    if out is not None:
        check_writable(out.resolve().parent)
        if out.exists() and not out.is_file():
            raise BadInput(f"{out} is not a regular file. Give --out the name of a file.")


def _confirm(context: Context, record: tuple[str, Holder]) -> tuple[str, Case]:
    """Measure a record holder again, with the plain call."""
    title, (place, value) = record
    meter = Meter(context.targets[0], context.policy)
    check = {"lowest": "lower", "highest": "upper"}.get(title, title)
    case = judge_case(meter, check, context.shared.pair(place), by="verify")
    if case.value != (None if value is None else float(value)):
        raise inconsistent(meter.target, case.data)
    return title, case


def _list(
    pool: Pool,
    state: State,
    out: Path | None,
    mechanism_of: MechanismOf | None,
    watch: Watcher,
) -> Groups:
    state.save()
    total, groups = sum(map(sum, state.tally.violations.values())), Groups()
    batches = (Batch(p, out is not None, mechanism_of) for p in state.places(_LISTED_AT_ONCE))
    with (
        watch(Stage(f"Confirming {total:,} violations", total)) as advance,
        atomic_write(out.resolve()) if out else nullcontext() as file,
    ):
        for lines, found in pool.map(list_batch, batches):
            if file:
                file.write(lines)
            groups.extend(found)
            advance(groups.counts.total())
    return groups
