"""Measure a saved case again. `ncdfuzz replay` and pytest both judge through here."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.corpus.store import Unreadable
from ncdfuzz.measure.checks import BOUNDS, judge_case
from ncdfuzz.measure.meter import ROUNDING, Meter
from ncdfuzz.measure.watch import Watch
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.errors import BadInput, TargetFault, Unavailable
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.registry.conformance import unkept_by
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import all_policies, open_target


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
        """The exit status that it calls for."""
        return {"failed": 1, "error": BadInput.status, "fault": TargetFault.status}.get(self, 0)


class Replayed(NamedTuple):
    """Holds no inputs, so that the results of a large corpus stay small."""

    path: Path | None
    outcome: Outcome
    message: str
    target: str = ""
    check: str = ""
    saved: Verdict | None = None
    now: Verdict | None = None
    seconds: float = 0.0

    @classmethod
    def of(cls, case: Case, outcome: Outcome, message: str) -> "Replayed":
        return cls(case.path, outcome, message, case.target.label, case.check, case.verdict)

    @classmethod
    def unreadable(cls, file: Unreadable) -> "Replayed":
        return cls(file.path, Outcome.ERROR, file.reason)


@dataclass
class Replayer:
    selection: Selection
    """The functions and programs that may be run."""
    against: str | None = None
    """A plugin that stands in for each case's own target."""
    expect_fixed: bool = False
    watch: Watch | None = None
    _targets: dict[TargetSpec, Target] = field(default_factory=dict, init=False)

    def replay(self, case: Case) -> Replayed:
        started = perf_counter()
        try:
            meter = Meter(self._target(case), policy_for(case))
            now = judge_case(meter, case.check, case.inputs, case.tolerance)
            result = Replayed.of(case, *self._judge(case, now))._replace(now=now.verdict)
        except Unavailable as error:
            result = Replayed.of(case, Outcome.SKIPPED, str(error))
        except BadInput as error:
            result = Replayed.of(case, Outcome.ERROR, f"{case.path}: {error}")
        except TargetFault as error:
            result = Replayed.of(case, Outcome.FAULT, str(error))
        return result._replace(seconds=perf_counter() - started)

    def _judge(self, saved: Case, now: Case) -> tuple[Outcome, str]:
        unkept = [
            f"Policy {policy.name} guarantees `{name}`, but breaks it at sizes {tuple(now.sizes)}."
            for policy in self._policies
            if now.sizes
            for name in unkept_by(policy, now.sizes)
        ]
        if unkept:
            return Outcome.FAILED, " ".join(unkept)
        compressor = self._target(saved).compressor
        varies = compressor is not None and bool(compressor.varies_by_process)
        outcome, message = _carry_over(now) if self.against else _compare(saved, now, varies)
        if self.expect_fixed and now.verdict.violated and outcome is not Outcome.FAILED:
            return Outcome.FAILED, f"Expected to be fixed, but it {_state(now)}."
        return outcome, message

    def _target(self, case: Case) -> Target:
        spec = case.target
        if spec not in self._targets:
            target = (
                open_target(replace(spec, kind="plugin", name=self.against))
                if self.against
                else target_for(case, self.selection)
            )
            self._targets[spec] = self.watch.over(target) if self.watch else target
        return self._targets[spec]

    @cached_property
    def _policies(self) -> list[Policy]:
        return all_policies()


def _compare(saved: Case, now: Case, varies: bool) -> tuple[Outcome, str]:
    violated, same_sizes = now.verdict.violated, now.sizes == saved.sizes
    same_depth = math.isclose(now.verdict.depth, saved.verdict.depth, abs_tol=ROUNDING)
    if violated and same_sizes and same_depth:
        return Outcome.REPRODUCED, f"It {_state(now)}."
    black_box = saved.target.kind == "distance"
    if black_box and now.value is None and not violated:
        # Raising, or returning NaN, is no cure for a value out of bounds.
        return Outcome.FAILED, f"The distance is now undefined: {now.verdict.working}."
    same_build = now.build == saved.build
    # A fix may lie where no build sees it: in a policy, or in a file that a function imports.
    only_formula_changed = black_box or (same_sizes and saved.check in BOUNDS)
    own_code_changed = not same_build and saved.target.kind != "plugin"
    if not violated and (only_formula_changed or own_code_changed):
        return Outcome.FIXED, f"It {_state(now)}; it was {saved.verdict.working}."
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


def _carry_over(now: Case) -> tuple[Outcome, str]:
    outcome = Outcome.CARRIED if now.verdict.violated else Outcome.LOST
    return outcome, f"With {now.target.name} ({now.build}, {_sizes(now)}) it {_state(now)}."


def _state(case: Case) -> str:
    verb = "still breaks" if case.verdict.violated else "no longer breaks"
    return f"{verb} `{case.check}`: {case.verdict.working}"


def _sizes(case: Case) -> str:
    return "sizes {}, {}, {}".format(*case.sizes) if case.sizes else "no distance"
