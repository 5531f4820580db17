"""Measure saved cases again. `ncdfuzz replay` and the pytest plugin both use this module."""

import math
import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from ncdfuzz.corpus.resolve import NotNamed, check_for, is_bug, policy_for, target_for
from ncdfuzz.corpus.store import Unreadable
from ncdfuzz.measure.checks import BOUNDS, checks_to_hold, judge_bound, judge_case
from ncdfuzz.measure.meter import ROUNDING, Meter
from ncdfuzz.measure.order import total_length
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.errors import BadInput, NcdfuzzError, TargetFault, Unavailable
from ncdfuzz.model.factory import base_name
from ncdfuzz.model.policy import Policy, Sizes
from ncdfuzz.model.recipe import expand
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.model.text import is_utf8, show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import all_policies, make_policy, open_target
from ncdfuzz.workers.admission import declared_part, sampled_build
from ncdfuzz.workers.conformance import samples_of, unkept_by
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import InlinePool, LocalPool, Pool

_BATCH_CASES = 4096
_BATCH_BYTES = 32 << 20
_ACCEPT = "Fix the function or, if it is not yours, list it under `accept` in [tool.ncdfuzz]."


class Outcome(StrEnum):
    REPRODUCED = "reproduced"
    FIXED = "fixed"
    DRIFT = "drift"
    CARRIED = "carried"
    LOST = "lost"
    SKIPPED = "skipped"
    FAILED = "failed"
    ERROR = "error"
    FAULT = "fault"

    @property
    def status(self) -> int:
        """The exit status of a replay with this outcome."""
        return {"failed": 1, "error": BadInput.status, "fault": TargetFault.status}.get(self, 0)


class Replayed(NamedTuple):
    """The result for one case. It leaves out the inputs, so a large corpus fits in memory."""

    outcome: Outcome
    message: str
    now: Verdict | None = None
    seconds: float = 0.0
    # A worker leaves the rest empty, since its caller has them already.
    path: Path | None = None
    target: str = ""
    check: str = ""
    saved: Verdict | None = None

    @classmethod
    def unreadable(cls, file: Unreadable) -> Replayed:
        return cls(Outcome.ERROR, file.reason, path=file.path)


@dataclass
class Replayer:
    """Replays cases in a worker process, which stays open for further cases until `close`."""

    selection: Selection
    """The functions and programs that may be run."""
    against: str | None = None
    """A plugin to run the cases on, in place of their own targets."""
    expect_fixed: bool = False
    limits: Limits = Limits()
    inline: bool = False
    _open: tuple[object, Pool] | None = field(default=None, init=False)

    def replay(self, cases: Iterable[Case]) -> Iterator[Replayed]:
        for batch in _batches(cases):
            results, label = self._pool(batch[0]).each(_replay, batch), batch[0].target.label
            for case, result in zip(batch, results, strict=True):
                if isinstance(result, NcdfuzzError):
                    result = _not_run(case, result, self.is_bug(case))
                yield result._replace(
                    path=case.path, target=label, check=case.check, saved=case.verdict
                )

    def is_bug(self, case: Case) -> bool:
        """Whether the case must fail until it is fixed. With an unknown check, assume so."""
        try:
            check = check_for(case)
        except NcdfuzzError:
            return True
        try:
            policy = policy_for(case)
        except NcdfuzzError:
            policy = make_policy("raw")
        return not self.against and is_bug(case.target, check, policy, self.selection)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _pool(self, case: Case) -> Pool:
        spec, confined, round_trip = kind = _kind_of(case)
        if self._open is None or self._open[0] != kind:
            self.close()
            opener = (
                partial(_open_instead, spec, self.against)
                if self.against
                else partial(target_for, spec, self.selection)
            )
            samples = samples_of(list(map(expand, case.inputs)), whole=confined)
            job = Job(
                opener,
                make_policy("raw"),
                self.limits,
                samples,
                shared=replace(self),  # the copy has no pool
                checks=[check_for(case)] if round_trip else [],
                confined=confined,
                samples_build=False,
                name=self.against or spec.label,
            )
            self._open = kind, InlinePool(job) if self.inline else LocalPool(job)
        return self._open[1]


def _open_instead(spec: TargetSpec, name: str) -> Target:
    """Open the plugin of `--against`. A case's tolerance stays in its own function's terms."""
    plugin = open_target(TargetSpec("plugin", name, spec.join))
    return replace(plugin, spec=replace(plugin.spec, similarity=spec.similarity, scale=spec.scale))


def _kind_of(case: Case) -> tuple[TargetSpec, bool, bool]:
    """What the cases that share a worker have in common."""
    return case.target, bool(case.restriction), case.check == "roundtrip"


def _batches(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Group the cases that can share a worker, without holding a whole corpus in memory."""
    waiting: dict[object, list[Case]] = {}
    count = size = 0
    for case in cases:
        waiting.setdefault(_kind_of(case), []).append(case)
        count, size = count + 1, size + total_length(case.inputs)
        if count >= _BATCH_CASES or size >= _BATCH_BYTES:
            yield from waiting.values()
            waiting, count, size = {}, 0, 0
    yield from waiting.values()


def _not_run(case: Case, error: NcdfuzzError, bug: bool) -> Replayed:
    """Only a known violation may be skipped, and only because something optional is missing."""
    if isinstance(error, Unavailable):
        if not (bug or isinstance(error, NotNamed)):
            return Replayed(Outcome.SKIPPED, str(error))
        return Replayed(Outcome.ERROR, str(error) + _how_to_drop(case, error))
    if isinstance(error, BadInput):
        return Replayed(Outcome.ERROR, f"{case.path}: {error}")
    return Replayed(Outcome.FAULT, str(error))


def _how_to_drop(case: Case, error: Unavailable) -> str:
    """The cases of a target that was renamed or removed would otherwise fail for ever."""
    spec, folder = case.target, os.path.relpath(case.path.parent if case.path else "corpus")
    command = ["ncdfuzz", "corpus", "prune", "--drop", "--corpus", folder]
    if isinstance(error, NotNamed):
        command += [f"--{spec.flag}", spec.name]
    elif spec.kind != "plugin" or base_name(spec.name) in catalog().compressors.factories:
        return ""
    return f" (If the target was renamed or dropped, remove its cases: `{shlex.join(command)}`)"


def _replay(context: Context, case: Case) -> Replayed:
    started, meter = perf_counter(), Meter(context.target, context.watched(policy_for(case)))
    if context.target.spec.text and not all(map(is_utf8, case.data)):
        return Replayed(Outcome.SKIPPED, f"{context.target.spec.label} takes only text.")
    now = judge_case(meter, context.watched(check_for(case)), case.inputs, case.tolerance)
    return Replayed(*_judge(context, meter, case, now), now.verdict, perf_counter() - started)


def _judge(context: Context, meter: Meter, saved: Case, now: Case) -> tuple[Outcome, str]:
    rules: Replayer = context.shared
    if now.sizes and (problem := _broken_guarantees(context, now.sizes)):
        return Outcome.FAILED, problem
    broken = _state(now) if now.verdict.violated else _other_violation(meter, now)
    is_function = saved.target.kind == "distance"
    if broken and rules.is_bug(saved):
        step = (
            _ACCEPT if is_function and not check_for(saved).bug else "This fails until it is fixed."
        )
        return Outcome.FAILED, f"On {', '.join(map(show, now.data))} it {broken}. {step}"
    if not (broken or is_function) and rules.is_bug(saved):  # the fix may be in the check itself
        return Outcome.FIXED, _fixed(saved, now)
    if is_function and now.value is None and not _is_ever_undefined(meter, now):
        return Outcome.FIXED, "It now refuses these inputs with an exception that you allow."
    compressor = context.target.compressor
    varies = compressor is not None and bool(compressor.varies_by_process)
    if not rules.against and _is_as_saved(saved, now):
        outcome, message = Outcome.REPRODUCED, f"It {_state(now)}."
    else:
        now = now if saved.restriction else replace(now, build=_whole_build(context))
        outcome, message = _on_other_plugin(now) if rules.against else _compare(saved, now, varies)
    if rules.expect_fixed and broken and outcome is not Outcome.FAILED:
        return Outcome.FAILED, f"Expected to be fixed, but it {broken}."
    if broken and outcome is Outcome.FIXED:
        return Outcome.DRIFT, f"It {broken}."
    return outcome, message


def _other_violation(meter: Meter, case: Case) -> str | None:
    """Describe a bound that the inputs break although their own check now holds, if any."""
    if others := checks_to_hold(case.check, case.target.kind)[1:]:
        reading = meter.read(case.x, case.y)
        for check in others:
            if (verdict := judge_bound(check, meter.policy, reading)).violated:
                return f"now breaks `{check}`: {verdict.working}"
    return None


def _is_ever_undefined(meter: Meter, case: Case) -> bool:
    readings = (meter.read(*pair) for pair in product(case.data, repeat=2))
    return any(reading.breaks(meter.policy) == "defined" for reading in readings)


def _broken_guarantees(context: Context, sizes: Sizes) -> str:
    return " ".join(
        f"Policy {policy.name} guarantees `{name}`, but breaks it at sizes {tuple(sizes)}."
        for policy in _guaranteeing(context)
        for name in unkept_by(policy, sizes)
    )


@lru_cache(maxsize=1)
def _guaranteeing(context: Context) -> list[Policy]:
    return [context.watched(policy) for policy in all_policies() if policy.guarantees]


@lru_cache(maxsize=1)
def _whole_build(context: Context) -> str:
    """Measuring the build's samples can be slow, so it is done only when a result differs."""
    return sampled_build(context.target, context.policy)


def _is_as_saved(saved: Case, now: Case) -> bool:
    same_depth = math.isclose(now.verdict.depth, saved.verdict.depth, abs_tol=ROUNDING)
    return now.verdict.violated and now.sizes == saved.sizes and same_depth


def _compare(saved: Case, now: Case, varies: bool) -> tuple[Outcome, str]:
    """Decide whether a result that differs from the saved one is a fix, drift or a failure."""
    violated, same_sizes = now.verdict.violated, now.sizes == saved.sizes
    black_box = saved.target.kind == "distance"
    if black_box and now.value is None and not violated:
        # Raising, or returning NaN, does not fix a value that was out of bounds.
        return Outcome.FAILED, f"The distance is now undefined: {now.verdict.working}."
    # The build of a case from a restricted domain has no hash of samples, so it proves less.
    same_build = now.build == saved.build and not saved.restriction
    same_code = declared_part(now.build) == declared_part(saved.build)
    # If only the hash of the samples differs, the same code now runs on another library.
    other_library = same_code and not same_build and saved.build != declared_part(saved.build)
    # A fix need not change the build: it may be in a policy, or in a file that is imported.
    formula_changed = not other_library if black_box else same_sizes and saved.check in BOUNDS
    if not violated and (formula_changed or (not same_code and saved.target.kind != "plugin")):
        return Outcome.FIXED, _fixed(saved, now)
    before, after = (case.verdict.working if same_sizes else _sizes(case) for case in (saved, now))
    if same_build and varies:
        return Outcome.DRIFT, f"It gave {before}, and in this process {after}. It {_state(now)}."
    if same_build:
        return Outcome.FAILED, (
            f"The same build ({now.build}) now gives {after}, not {before}. Either the file was "
            "edited, or the target changed without a new build name."
        )
    change = f"{saved.build} gave {before}; {now.build} gives {after}."
    return Outcome.DRIFT, f"{change} It {_state(now)}."


def _on_other_plugin(now: Case) -> tuple[Outcome, str]:
    outcome = Outcome.CARRIED if now.verdict.violated else Outcome.LOST
    return outcome, f"With {now.target.name} ({now.build}) it {_state(now)}."


def _fixed(saved: Case, now: Case) -> str:
    inputs = ", ".join(map(show, now.data))
    return f"On {inputs} it {_state(now)}. When it was saved: {saved.verdict.working}."


def _state(case: Case) -> str:
    verb = "still breaks" if case.verdict.violated else "no longer breaks"
    return f"{verb} `{case.check}`: {case.verdict.working}"


def _sizes(case: Case) -> str:
    return "sizes {}, {}, {}".format(*case.sizes) if case.sizes else "no distance"
