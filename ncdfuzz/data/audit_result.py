"""The result of an audit, as `audit --json` prints it and `report` reads it.

docs/reference/audit.md explains each field. Those with a default may be missing from a stored file.
"""

import json
from collections.abc import Callable
from math import isfinite, nan
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.errors import BadInput, describe

FORMAT, VERSION = "ncdfuzz-audit", 2
MAX_FILE_SIZE = 64 * 1024 * 1024
LEAST_MARGIN = 0.1
"""A compressor is usable if a slightly changed copy is this much nearer than an unrelated item."""
Plottable = Annotated[float, Meta(ge=-1e300, le=1e300)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=1 << 62)]


def finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None


class NamedItem(Struct):
    index: int
    name: str
    text: str | None


class NamedPair(Struct):
    value: float | None
    x: NamedItem
    y: NamedItem


class Rate(Struct, frozen=True):
    """The share of pairs that break a check, with its 95% interval. By default it is unknown."""

    estimate: Share | None = None
    low: Share = 0
    high: Share = 1


class Mechanism(Struct):
    violations: int
    share: Share
    shortest: NamedPair


class CheckResult(Struct):
    violations: int
    items: int
    names: list[str]
    examples: list[NamedPair]
    rate: Rate = Rate()
    mechanisms: dict[str, Mechanism] = {}


class Asymmetry(Struct):
    pairs: int
    of: int
    largest: float | None


class SelfDistance(Struct):
    threshold: float
    high: int
    nonzero: int
    highest: float | None


class Downstream(Struct):
    call: str
    accepts: bool | None
    reasons: list[str]


class Histogram(Struct):
    edges: list[Plottable]
    counts: list[Plottable]

    def __post_init__(self) -> None:
        if not 0 < len(self.counts) == len(self.edges) - 1:
            raise ValueError("a histogram has one edge more than it has bars")


class LengthClass(Struct):
    """The items of about one length, and the pairs whose longer item is one of them."""

    shortest: int
    longest: int
    items: Count
    measured_items: int
    unusable_items: int
    self_distance: float | None
    near_copy: float | None
    unrelated: float | None
    compressed_share: float | None
    bytes_per_second: float | None
    lowest: float | None
    highest: float | None
    verdict: str = "unknown"
    pairs: int = 0
    rates: dict[str, Rate] = {}

    @property
    def margin(self) -> float:
        if self.unrelated is None or self.near_copy is None:
            return 0
        return self.unrelated - self.near_copy

    def decide_verdict(self) -> None:
        if count := self.unusable_items:
            self.verdict = "about " * (self.measured_items < self.items) + f"{count:,} unusable"
        elif None not in (self.near_copy, self.unrelated):
            self.verdict = "usable" if self.margin >= LEAST_MARGIN else "weak"


class Audit(Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    source: str = ""
    target: str | None = None
    """None if the data was a matrix of distances."""
    build: str | None = None
    policy: str
    similarity: bool = False
    bounds: tuple[float, float]
    items: Count
    pairs: int
    total_pairs: int
    sampled: bool
    seed: int = 0
    lowest: float | None
    highest: float | None
    mean: float | None
    unusable_items: int = 0
    lengths: list[LengthClass] = []
    checks: dict[str, CheckResult]
    asymmetry: Asymmetry | None
    self_distance: SelfDistance | None
    notes: list[str]
    warnings: list[str] = []
    downstream: list[Downstream]
    saved: list[dict[str, Any]] = []
    histograms: dict[str, Histogram | None]

    def __post_init__(self) -> None:
        names = [set(self.checks), *(set(row.rates) for row in self.lengths if self.version > 1)]
        if any(each != set(BOUNDS) for each in names):
            raise ValueError(f"an audit has the checks {', '.join(BOUNDS)}")

    @property
    def leaves_bounds(self) -> bool:
        return any(each.violations for each in self.checks.values())

    @property
    def is_estimate(self) -> bool:
        """In version 1, a sampled audit only describes the pairs that it happened to measure."""
        return self.sampled and self.version > 1

    @property
    def skipped_items(self) -> int:
        return sum(row.items - row.measured_items for row in self.lengths)

    def average(self, figure: Callable[[LengthClass], float | None]) -> float:
        """Average a figure over the items. The result is NaN if a class lacks the figure."""
        figures = ((figure(each), each.items) for each in self.lengths)
        return sum(nan if value is None else value * n for value, n in figures) / self.items


class Comparison(Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    recommended: str | None
    results: Annotated[list[Audit], Meta(min_length=1)]
    left_out: dict[str, str]


def load_audit(path: Path) -> Comparison:
    """Read a stored audit. An audit of one target is returned as a comparison of one."""
    advice = "Write it with `ncdfuzz audit DATA --json > FILE.json`."
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
        if len(content) > MAX_FILE_SIZE:
            raise BadInput(f"{path} is over the limit of {MAX_FILE_SIZE:,} bytes. {advice}")
        document = json.loads(content)  # unlike msgspec, this reads the UTF-16 of PowerShell
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise BadInput(f"{path} is not the result of an audit. {advice}")
        if convert(document.get("version"), int) > VERSION:
            raise BadInput(f"{path} is in a newer audit format than this one. Upgrade ncdfuzz.")
        if "results" in document:
            return convert(document, Comparison)
        return Comparison(recommended=None, results=[convert(document, Audit)], left_out={})
    except BadInput:
        raise
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. {advice}") from None
    except (ValueError, ValidationError, RecursionError) as error:
        raise BadInput(f"{path} is damaged or is no audit ({describe(error)}). {advice}") from None
