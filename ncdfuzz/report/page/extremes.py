"""What the saved cases say about each target. Nothing here runs a target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ncdfuzz.measure.checks import BOUNDS
from ncdfuzz.measure.meter import Reading
from ncdfuzz.model.case import Case
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.report.console import grouped

LITERATURE_CEILING = 1.1
"""Cilibrasi and Vitányi ("Clustering by Compression", 2005) call a higher NCD unlikely."""


@dataclass(frozen=True)
class Point:
    """A case that breaks a bound, with its value under the raw formula."""

    case: Case
    reading: Reading

    @property
    def value(self) -> float | None:
        return None if self.reading.value is None else float(self.reading.value)

    @property
    def length(self) -> int:
        return sum(self.case.lengths)

    @property
    def depth(self) -> float:
        return 0.0 if self.value is None else max(0.0, -self.value, self.value - 1)

    def breaks(self, policy: Policy) -> str | None:
        return self.reading._replace(value=self.reading.under(policy)).breaks(policy)


@dataclass(frozen=True)
class Extremes:
    spec: TargetSpec
    cases: list[Case]
    points: list[Point]

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def below(self) -> list[Point]:
        return [point for point in self.points if point.value is not None and point.value < 0]

    @property
    def above(self) -> list[Point]:
        return [point for point in self.points if point.value is not None and point.value > 1]

    @property
    def undefined(self) -> list[Point]:
        return [point for point in self.points if point.value is None]

    @property
    def worst(self) -> dict[str, Point]:
        found = {"lowest": deepest(self.below), "highest": deepest(self.above)}
        return {name: point for name, point in found.items() if point}


def surviving(policies: Iterable[Policy], targets: Sequence[Extremes]) -> list[str]:
    """Name the policies that keep every case within their bounds."""
    points = [point for each in targets for point in each.points]
    return [policy.name for policy in policies if not any(p.breaks(policy) for p in points)]


def deepest(points: Iterable[Point]) -> Point | None:
    return max(points, key=lambda point: (point.depth, -point.length), default=None)


def by_target(cases: Iterable[Case]) -> list[Extremes]:
    """Group the cases by target, and sort each group by check and then by length."""
    in_order = sorted(cases, key=lambda case: (case.target.label, case.check, sum(case.lengths)))
    groups = grouped((case.target, case) for case in in_order)
    return [
        Extremes(spec, members, list(filter(None, map(_point, members))))
        for spec, members in groups.items()
    ]


def _point(case: Case) -> Point | None:
    if case.check not in BOUNDS:
        return None
    if case.sizes:
        return Point(case, Reading(RAW.value(case.sizes), case.sizes))
    # A function's case holds only the policy's value, from which the raw one may be lost.
    if case.value is not None and case.policy.partition(":")[0] not in ("raw", "epsilon", "floor"):
        return None
    distance = None if case.value is None else Fraction(case.target.as_distance(case.value))
    return Point(case, Reading(distance))
