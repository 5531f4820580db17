"""Run the targets for the page, to explain each case and to measure self-distances."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.explain import explain_case
from ncdfuzz.explain.kinds import kind_of_data
from ncdfuzz.measure.checks import find_check
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError, TargetFault
from ncdfuzz.model.recipe import expand
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.text import show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_policy
from ncdfuzz.report.explanation import View, view
from ncdfuzz.report.page.curves import Curves, self_distances
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool

_SHOWN_BYTES = 256


@dataclass(frozen=True)
class Exhibit:
    """A saved case as the page shows it."""

    case: Case
    inputs: list[tuple[str, str]]
    commands: list[str]
    explanation: View | None
    problem: str = ""
    """Why there is no explanation."""
    fault: bool = False

    @property
    def kind(self) -> str:
        return kind_of_data(self.case, self.explanation.mechanism if self.explanation else "")


@dataclass(frozen=True)
class Examiner:
    """If a target is missing, times out or crashes, the rest of the page is still written."""

    selection: Selection
    limits: Limits
    curve_seconds: float

    def exhibits(self, cases: Sequence[Case]) -> Iterator[Exhibit]:
        """All the cases must have the same target."""
        with self._pool(cases) as pool:
            yield from map(_exhibit, cases, pool.each(_view, cases), strict=True)

    def self_distances(self, case: Case) -> Curves:
        if case.target.kind == "distance" or case.restriction:
            return {}
        try:
            with self._pool([case]) as pool:
                return pool.call(_self_distances, self.curve_seconds)
        except NcdfuzzError:
            return {}

    def _pool(self, cases: Sequence[Case]) -> LocalPool:
        spec, confined = cases[0].target, any(case.restriction for case in cases)
        samples = samples_of(list(map(expand, cases[0].inputs)), whole=confined)
        # Otherwise the worker's own round-trip test would refuse the compressor of such a case.
        checks = [find_check("roundtrip")] * any(case.check == "roundtrip" for case in cases)
        job = Job(
            partial(target_for, spec, self.selection), make_policy("raw"), self.limits, samples
        )
        return LocalPool(replace(job, name=spec.label, checks=checks, confined=confined))


def _view(context: Context, case: Case) -> View:
    # Use a copy, because a case keeps its expanded inputs in memory for as long as it lives.
    return view(explain_case(replace(case), context.target, context.watched(policy_for(case))))


def _exhibit(case: Case, result: View | NcdfuzzError) -> Exhibit:
    shown = [show(expand(source), _SHOWN_BYTES) for source in case.inputs]
    about = case, list(zip("xyz", shown, strict=False)), _commands(case)
    if isinstance(result, NcdfuzzError):
        return Exhibit(*about, None, str(result), isinstance(result, TargetFault))
    return Exhibit(*about, result)


def _self_distances(context: Context, seconds: float) -> Curves:
    return self_distances(Meter(context.target, context.policy), seconds)


def _commands(case: Case) -> list[str]:
    # A case can open a plugin by name. Any other target must be named on the command line.
    spec = case.target
    flags = [] if spec.kind == "plugin" else [f"--{spec.flag}", spec.name]
    flags += [word for file in catalog().files for word in ("--load", os.path.relpath(file))]
    path = f"./{case.path}" if str(case.path).startswith("-") else str(case.path)
    return [shlex.join(["ncdfuzz", verb, *flags, path]) for verb in ("replay", "explain")]
