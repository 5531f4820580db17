"""What a search reports: events while it runs, and a result at its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ncdfuzz.model.case import BestCases, Case
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.target import TargetSpec

if TYPE_CHECKING:
    from ncdfuzz.domains.domain import Domain


@dataclass(kw_only=True)
class CheckResult(BestCases):
    """If `violated` is False, no violation was found, but one may still exist."""

    statement: str = ""
    threshold: float | None = None
    tested: bool = True
    """False if no evaluation gave the check a number to judge."""
    other_errors: tuple[Case, ...] = ()
    """The smallest case of each further exception, told apart by its type and its line."""
    other_findings: tuple[Case, ...] = ()
    """A few further violations, each of which needs other classes of characters."""
    first_found_s: float | None = None
    had_case: bool = False
    """The corpus held a case for this check before the run."""

    @property
    def violated(self) -> bool:
        return self.worst is not None


class StoredCounts(NamedTuple):
    items: int
    tried: int
    broken: Mapping[str, int]
    """By check, the number of items for which a violation was found and confirmed."""
    findings: tuple[Case, ...] = ()
    """The smallest case for each item and check that broke. It is filled in at the end."""


@dataclass(frozen=True, kw_only=True)
class Result:
    target: TargetSpec
    build: str
    policy: str
    seed: int
    domain: Domain
    checks: Mapping[str, CheckResult]
    seconds: float
    engines: Mapping[str, int] = field(default_factory=dict)
    """The number of evaluations that each engine made."""
    rejected: int = 0
    """Candidates that never reached the target, because they were outside the domain."""
    refused: int = 0
    """Evaluations in which the target raised an exception that the user has allowed."""
    input_types: tuple[str, ...] = ()
    """What a user's function was called with: `text`, `bytes`, or both."""
    in_javascript: bool = False
    longest: int = 0
    """The longest input that was measured."""
    edges: int | None = None
    """Edges of the target's own code that atheris reached."""
    replayed: tuple[Case, ...] = ()
    """The saved cases that the search started from, as they measure now."""
    saved: tuple[Path, ...] = ()
    """Files that this run added to the corpus."""
    stored: StoredCounts | None = None
    typical: tuple[Case, ...] = ()
    """What a few pairs of everyday text give, on which the advice is based."""
    notes: tuple[str, ...] = ()
    error: NcdfuzzError | None = None
    interrupted: bool = False

    @property
    def evaluations(self) -> int:
        return sum(self.engines.values())

    @property
    def violated(self) -> bool:
        return any(check.violated for check in self.checks.values())


@dataclass(frozen=True)
class Minimized:
    """What `shrink` made of one saved case or pair."""

    target: TargetSpec
    source: Path | None
    before: Case | None
    """The original inputs as they measure now. None if they could not be measured."""
    after: Case | None
    """None if there is no violation to keep."""
    error: NcdfuzzError | None
    interrupted: bool


@dataclass(frozen=True)
class Started:
    target: TargetSpec


@dataclass(frozen=True)
class Found:
    """A confirmed violation that is the smallest or worst so far."""

    case: Case
    seconds: float


@dataclass(frozen=True)
class Progress:
    seconds: float
    evaluations: int
    shrinking: bool = False
    stored: StoredCounts | None = None


@dataclass(frozen=True)
class Finished:
    result: Result


type Event = Started | Found | Progress | Finished
