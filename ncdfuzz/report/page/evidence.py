"""What the page measures afresh: each case's explanation, and each target's self-distance."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeVar

from ncdfuzz.campaign.isolate import isolated
from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.explain import explain_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.model.text import show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_policy
from ncdfuzz.report.explanation import View, view

SELF_LENGTHS = (16, 64, 256, *(1024 * n for n in (1, 4, 8, 16, 24, 31, 33, 63, 65)))
_SLOW_POINT_SECONDS = 2
_SHOWN_BYTES = 256
_BATCH = 32  # starting a process costs more than explaining most cases

T = TypeVar("T")


@dataclass(frozen=True)
class Exhibit:
    case: Case
    inputs: list[tuple[str, str]]
    commands: list[str]
    explanation: View | None
    problem: str = ""
    """Why there is no explanation."""


@dataclass(frozen=True)
class Prober:
    """A target that is missing, hangs or crashes costs the page only its own part."""

    selection: Selection
    limits: Limits

    def exhibits(self, cases: Sequence[Case]) -> Iterator[Exhibit]:
        """Of cases that share a target."""
        for start in range(0, len(cases), _BATCH):
            yield from self._batch(cases[start : start + _BATCH])

    def self_distances(self, case: Case) -> dict[int, float]:
        """The raw NCD of random bytes against themselves, by length, on the case's compressor."""
        try:
            return {} if case.target.kind == "distance" else self._run(case, _self_distances)
        except NcdfuzzError:
            return {}

    def _batch(self, cases: Sequence[Case]) -> list[Exhibit]:
        try:
            views = self._run(cases[0], lambda target: [_view(case, target) for case in cases])
        except NcdfuzzError as error:
            if len(cases) == 1:
                return [_exhibit(cases[0], None, str(error))]
            return [exhibit for case in cases for exhibit in self._batch([case])]
        return list(map(_exhibit, cases, views))

    def _run(self, case: Case, work: Callable[[Target], T]) -> T:
        target = target_for(case, self.selection)
        return isolated(
            lambda watch: work(watch.over(target)), label=case.target.label, limits=self.limits
        )


def _view(case: Case, target: Target) -> View:
    # A copy, since a case keeps its expanded inputs for as long as it lives.
    return view(explain_case(replace(case), target, policy_for(case)))


def _exhibit(case: Case, explanation: View | None, problem: str = "") -> Exhibit:
    shown = [show(expand(source), _SHOWN_BYTES) for source in case.inputs]
    inputs = list(zip("xyz", shown, strict=False))
    return Exhibit(case, inputs, _commands(case), explanation, problem)


def _self_distances(target: Target) -> dict[int, float]:
    meter = Meter(target, make_policy("raw"))
    values = {}
    for length in SELF_LENGTHS:
        started = monotonic()
        data = expand((Segment(Noise(seed=0, period=length, symbols=256, first=0), length),))
        if size := meter.size(data):
            values[length] = (meter.size(data + meter.join.separator + data) - size) / size
        if monotonic() - started > _SLOW_POINT_SECONDS:
            break
    return values


def _commands(case: Case) -> list[str]:
    # A plugin opens by name; anything else runs only if the command line names it.
    spec = case.target
    flags = [] if spec.kind == "plugin" else TargetSpec(spec.kind, spec.name).arguments()
    flags += [word for file in catalog().files for word in ("--load", os.path.relpath(file))]
    path = f"./{case.path}" if str(case.path).startswith("-") else str(case.path)
    return [shlex.join(["ncdfuzz", verb, *flags, path]) for verb in ("replay", "explain")]
