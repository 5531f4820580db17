"""Run the targets for the page, to explain each case and to measure self-distances."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.explain import explain_case
from ncdfuzz.explain.kinds import kind_of_data
from ncdfuzz.measure.checks import find_check
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.policy import RAW
from ncdfuzz.model.recipe import expand
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.text import show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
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
    explanation: View | None
    error: NcdfuzzError | None
    """Why there is no explanation."""

    @property
    def kind(self) -> str:
        return kind_of_data(self.case, self.explanation.mechanism if self.explanation else "")

    @property
    def inputs(self) -> list[tuple[str, str]]:
        sources = zip("xyz", self.case.inputs, strict=False)
        return [(name, show(expand(source), _SHOWN_BYTES)) for name, source in sources]

    @property
    def commands(self) -> list[str]:
        # A case can open a plugin by name. Any other target must be named on the command line.
        spec, path = self.case.target, str(self.case.path)
        flags = [] if spec.kind == "plugin" else spec.arguments()
        flags += [word for file in catalog().files for word in ("--load", os.path.relpath(file))]
        path = f"./{path}" if path.startswith("-") else path
        return [shlex.join(["ncdfuzz", verb, *flags, path]) for verb in ("replay", "explain")]


def examine(
    cases: Sequence[Case], selection: Selection, limits: Limits, curve_seconds: float
) -> tuple[list[Exhibit], Curves]:
    """Run one target's cases. If it is missing, times out or crashes, the page is still written."""
    spec, confined = cases[0].target, any(case.restriction for case in cases)
    samples = samples_of(list(map(expand, cases[0].inputs)), whole=confined)
    # Otherwise the worker's own round-trip test would refuse the compressor of such a case.
    checks = [find_check("roundtrip")] * any(case.check == "roundtrip" for case in cases)
    opener = partial(target_for, spec, selection)
    job = Job(opener, RAW, limits, samples, checks=checks, confined=confined, name=spec.label)
    with LocalPool(job) as pool:
        exhibits = [
            Exhibit(case, result, None) if isinstance(result, View) else Exhibit(case, None, result)
            for case, result in zip(cases, pool.each(_view, cases), strict=True)
        ]
        if spec.kind != "distance" and not cases[0].restriction:
            with suppress(NcdfuzzError):
                return exhibits, pool.call(_self_distances, curve_seconds)
    return exhibits, {}


def _view(context: Context, case: Case) -> View:
    # Use a copy, because a case keeps its expanded inputs in memory for as long as it lives.
    return view(explain_case(replace(case), context.target, context.watched(policy_for(case))))


def _self_distances(context: Context, seconds: float) -> Curves:
    return self_distances(Meter(context.target, context.policy), seconds)
