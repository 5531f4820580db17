"""Check every pair of a domain: estimate the work, do it, and confirm what was found."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from random import Random

from ncdfuzz.corpus.format import encode_case, encode_target
from ncdfuzz.corpus.store import save_case
from ncdfuzz.corpus.writing import atomic_write, check_output, check_writable
from ncdfuzz.measure.checks import BOUNDS, judge_case
from ncdfuzz.measure.mechanisms import MechanismCounts, MechanismOf
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.speed import measure_speed
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, Refused, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.model.version import __version__
from ncdfuzz.verify.census import Census
from ncdfuzz.verify.pairs import AllPairs
from ncdfuzz.verify.state import checksum, open_state
from ncdfuzz.verify.sweep import Sweep, duration
from ncdfuzz.workers.choose import default_jobs
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool, Pool, policy_in_worker

_LISTED_AT_ONCE = 256
_SAMPLE_PAIRS = 32
_OWN_LISTING = rb'\{"ncdfuzz_case": .*"found": \{"by": "verify"\}.*\n'

type Progress = Callable[[str, int, str], AbstractContextManager[Callable[[float], None]]]
"""Takes the title of a stage, its amount of work and a message. Yields a function to report to."""


@dataclass(frozen=True, kw_only=True)
class Verification:
    spec: TargetSpec
    build: str
    policy: Policy
    domain: AllPairs
    census: Census
    cases: dict[str, Case]
    """The shortest violation of each check, and the pairs with the "lowest" and "highest" value."""
    mechanisms: MechanismCounts | None
    resumed_pairs: int
    seconds: float

    def count(self, *names: str) -> int:
        """How many pairs violate the named checks, or were "refused"."""
        return sum(sum(self.census.by_length[name]) for name in names)

    def worst(self, check: str) -> Case | None:
        title = {"lower": "lowest", "upper": "highest"}.get(check, check)
        return self.cases[title] if check in self.cases else None

    def why_inconclusive(self) -> str | None:
        """Finding no violation counts only if the target did some real work."""
        if self.count("refused") == self.domain.pairs:
            return "the target refused every pair. Choose an alphabet and a length that it accepts"
        if len(self.census.own_values) == 1 and not self.count(*BOUNDS):
            return (
                f"the function gave {self.spec.shown(self.census.own_values[0]):g} for every pair, "
                "so it was not really tested. Try another alphabet, or --text or --no-text"
            )
        return None


def verify(
    target: Target,
    policy: Policy,
    domain: AllPairs,
    *,
    out: Path | None = None,
    save_in: Path | None = None,
    mechanism_of: MechanismOf | None = None,
    force: bool = False,
    limits: Limits = Limits(),
    pool_for: Callable[[Job], Pool] = LocalPool,
    state_in: Path = Path(),
    restart: bool = False,
    max_hours: float = math.inf,
    progress: Progress = lambda *stage: nullcontext(lambda done: None),
) -> Verification:
    """Progress is kept in a folder under `state_in` until the end, and resumed if it is there."""
    started, listed = time.monotonic(), bool(out or mechanism_of)
    # If a function may take either type, text is what it is most likely meant for.
    is_text = domain.alphabet.isascii()
    target = target.taking(text=True) if is_text else replace(target, other_type=None)
    if math.isnan(max_hours) or max_hours <= 0:
        raise BadInput(f"The time limit is {max_hours} hours. Give a positive number.")
    if target.spec.text and not is_text:
        raise BadInput("A single byte above 7f is not text. Leave such bytes out, or --text.")
    if mechanism_of and target.compressor is None:
        raise BadInput("A function has no compressed streams to explain. Leave out --mechanisms.")
    if save_in:
        check_writable(save_in)
    if out:
        check_output(out, _OWN_LISTING, force=force)
    rules = [str(policy.low), str(policy.high), policy.longer_first, policy.equal_at_low]
    request = {
        "alphabet": domain.alphabet.hex(),
        "max_total": domain.max_total,
        "target": [encode_target(target.spec), target.spec.allow],
        "policy": [policy.name, *rules],
        "listed": listed,
    }
    samples = samples_of([domain.string(n * domain.strings // 7) for n in (0, 2, 3, 5)])
    with (
        pool_for(Job(target, policy, limits, samples, domain, bulk=True)) as pool,
        policy_in_worker(policy, limits) as watched_policy,
        open_state(state_in, request, restart=restart) as state,
    ):
        spec, state.code, call_s = pool.call(_try_target)
        workers = min(pool.workers, default_jobs()) if isinstance(pool, LocalPool) else pool.workers
        restarted = state.restore(target.files and partial(pool.call, _checksums))
        sweep = Sweep(Meter(target, watched_policy), domain, state, call_s, workers, listed)
        sweep.refuse_if_too_large(max_hours)
        resumed = domain.pairs_before(state.census.compared)
        title = f"Checking {domain.pairs:,} pairs"
        message = f"Starting over, since {restarted}. " * bool(restarted)
        message += f"Resuming after {resumed:,} pairs. " * bool(resumed)
        left = duration(sweep.seconds(sweep.measured, domain.strings))
        with progress(title, domain.pairs, f"{message}{title} will take about {left}.") as advance:
            sweep.run(pool, advance)
        cases = dict(pool.map(_confirm, state.census.kept.items()))
        for name, case in cases.items():
            if save_in and case.verdict.violated:
                found = {"by": "verify", "domain": domain.label}
                cases[name] = save_case(replace(case, found=found), save_in)
        counts, total = MechanismCounts(), len(state.places)
        if listed:
            state.save()
            starts = range(0, total, _LISTED_AT_ONCE)
            batches = (state.places.mapped()[at : at + _LISTED_AT_ONCE].tolist() for at in starts)
            task = partial(_list_violations, wants_lines=bool(out), mechanism_of=mechanism_of)
            with (
                progress(f"Confirming {total:,} violations", total, "") as advance,
                atomic_write(out) if out else nullcontext() as file,
            ):
                for lines, more in pool.map(task, batches):
                    if file:
                        file.write(lines)
                    counts.extend(more)
                    advance(counts.counts.total())
    return Verification(
        spec=spec,
        build=pool.build,
        policy=policy,
        domain=domain,
        census=state.census,
        cases=cases,
        mechanisms=counts if mechanism_of else None,
        resumed_pairs=resumed,
        seconds=time.monotonic() - started,
    )


def _try_target(context: Context, _: None) -> tuple[TargetSpec, dict[str, str], float]:
    """Return the target as the worker calls it, what its results depend on, and a call's time.

    Its results on sample pairs reveal changes that are in no file, such as environment variables.
    """
    domain, target, random, results = context.shared, context.target, Random(0), sha256()
    plain, fast = Meter(target, context.policy), Meter(target, context.policy, fast=True)
    sampled = 1 + domain.strings // 100  # the trial must stay a small part of the whole
    for _pair in range(min(_SAMPLE_PAIRS, sampled)):
        rank = random.randrange(domain.strings)
        pair = domain.pair(rank, random.randint(0, domain.length_at(rank)))
        with suppress(Refused):
            reading = plain.read(*pair)[:2]
            if fast.read(*pair)[:2] != reading:
                raise _inconsistent(target, pair)
            results.update(repr(reading).encode())
    versions = {
        "ncdfuzz's release": __version__,
        "the version of Python": sys.version,
        "the target's build": target.build,
        "what the target gives": results.hexdigest(),
    }
    strings = (domain.string(random.randrange(domain.strings)) for _ in range(sampled))
    halves = (half for s in strings for half in (s[: len(s) // 2], s[len(s) // 2 :]))
    items = strings if target.compressor else halves
    accepted = (item for item in items if not target.spec.allow or _accepts(fast, item))
    return target.spec, versions, measure_speed(fast, accepted).per_call


def _accepts(meter: Meter, item: bytes) -> bool:
    with suppress(Refused):
        return meter.target.compressor is None or meter.size(item) >= 0
    return False


def _checksums(context: Context, files: Iterable[str]) -> dict[str, str]:
    return {file: checksum(file) for file in files}


def _confirm(context: Context, kept: tuple[str, tuple[int, int, str]]) -> tuple[str, Case]:
    """Measure one of the census's pairs again, with the plain call and no shortcut."""
    title, (rank, cut, value) = kept
    meter, pair = Meter(context.target, context.policy), context.shared.pair(rank, cut)
    if str(meter.read(*pair).value) != value:
        raise _inconsistent(meter.target, pair)
    if title in BOUNDS:
        return title, judge_case(meter, title, pair, by="verify")
    check = meter.target.spec.bound_name("lower" if title == "nearest" else "upper")
    return "lowest" if check == "lower" else "highest", judge_case(meter, check, pair, by="verify")


def _list_violations(
    context: Context, places: list[list[int]], wants_lines: bool, mechanism_of: MechanismOf | None
) -> tuple[str, MechanismCounts]:
    """Confirm violating pairs with the plain call. Return them as JSON Lines, and their counts."""
    meter, lines, counts = Meter(context.target, context.policy), [], MechanismCounts()
    for rank, cut, check in places:
        pair = context.shared.pair(rank, cut)
        case = judge_case(meter, BOUNDS[check], pair, by="verify")
        if not case.verdict.violated:
            raise _inconsistent(meter.target, pair)
        cause = {"mechanism": mechanism_of(meter.target, *pair)} if mechanism_of else {}
        counts.add(case, cause.get("mechanism", ""))
        if wants_lines:
            lines.append(json.dumps(encode_case(case) | cause) + "\n")
    return "".join(lines), counts


def _inconsistent(target: Target, pair: tuple[bytes, ...]) -> TargetFault:
    return TargetFault(
        f"{target.spec.label} gave two results for one input, so no count can be trusted. It must "
        "be deterministic, and a plugin's shortcuts must agree with its `compress`. "
        "Fix that, then run this again with --restart.",
        pair,
    )
