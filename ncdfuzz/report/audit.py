"""An audit as text for the terminal. The HTML page shares its tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from ncdfuzz.data.audit_result import Audit, Comparison, LengthClass, NamedPair, Rate, finite
from ncdfuzz.report.console import Part, grouped, number, table
from ncdfuzz.workers.admission import declared_part

Table = list[list[str]]
"""The headings, and then the rows."""
LEGEND = (
    "self, near and far are the typical raw distances from an item to its copy, to a copy with 5% "
    "changed, and to a shuffled copy. size is the compressed size, as a share of the original."
)
_ESTIMATES = "The figures below are estimates for all pairs. Brackets give 95% intervals."
_HEADINGS = ["self", "near", "far", "lowest", "highest", "size", "MB/s", "verdict"]
_MOST_ROWS, _BARS, _BAR_WIDTH = 18, 6, 40


def audit_lines(audit: Audit) -> Iterator[Part]:
    yield from (f"{_title(audit)}, {_target(audit)}", *audit.notes, "", *_overview(audit), "")
    yield from (*_drawn(rate_table([audit])), *_violations(audit), *_drawn(mechanism_table(audit)))
    if audit.lengths:
        yield from (*_drawn(length_table([audit])), LEGEND, "")
    yield from (*_drawn(_bars(audit)), *_properties(audit), *refusals(audit), *_saved([audit]))
    yield from (f"Warning: {warning}" for warning in audit.warnings)


def comparison_lines(comparison: Comparison) -> Iterator[Part]:
    audits = comparison.results
    yield from (_title(audits[0]), *audits[0].notes, "")
    yield from (f"{_target(audit)}: {_sample(audit)}" for audit in audits)
    yield from [_ESTIMATES, ""] if any(audit.sampled for audit in audits) else [""]
    yield from _drawn(rate_table(audits), *map(mechanism_table, audits), length_table(audits))
    yield from (LEGEND, *_saved(audits))
    if broken := ", ".join(str(audit.target) for audit in audits if audit.leaves_bounds):
        yield f"These targets gave values out of bounds: {broken}. Audit one alone to see where."
        yield "The rates leave out each item's distance to itself; lowest and highest include it."
        yield "The recommendation ignores the bounds, since `ncdfuzz matrix` keeps values in range."
    for reason, names in grouped((why, name) for name, why in comparison.left_out.items()).items():
        yield f"Left out {', '.join(names)}: {reason}"
    best = next((audit for audit in audits if audit.target == comparison.recommended), None)
    shared = [note for note in audits[0].warnings if all(note in a.warnings for a in audits)]
    yield from (f"Warning: {note}" for note in (best.warnings if best else shared))
    gives = "gives slightly changed copies a much lower distance than unrelated items."
    yield f"Recommended: {best.target}. It {gives}" if best else f"No target {gives}"


def _drawn(*tables: Table) -> Iterator[Part]:
    """Each table that has rows, with a blank line after it."""
    for each in tables:
        if len(each) > 1:
            yield from (table(each[0], each[1:]), "")


def _title(audit: Audit) -> str:
    return f"{audit.source}: {audit.items:,} items, policy {audit.policy}"


def _target(audit: Audit) -> str:
    version = f" ({declared_part(audit.build)})" if audit.build else ""
    return f"{audit.target}{version}" if audit.target else "a matrix of distances"


def _sample(audit: Audit) -> str:
    if not audit.sampled:
        return f"Measured all {audit.pairs:,} ordered pairs, so the figures below are exact."
    pairs, own = np.sum([(row.pairs, row.measured_items) for row in audit.lengths], 0)
    return f"Measured {pairs:,} random pairs, and {own:,} items against themselves."


def _saved(audits: Sequence[Audit]) -> list[str]:
    return [f"Saved {case['path']}" for audit in audits for case in audit.saved]


def _overview(audit: Audit) -> Iterator[str]:
    yield from (_sample(audit), *[_ESTIMATES] * audit.sampled)
    yield f"For two different items, the mean is {number(audit.mean)}."
    low, high = number(audit.lowest), number(audit.highest)
    own_too = " That includes the items against themselves." * bool(audit.self_distance)
    yield f"The values measured run from {low} to {high}.{own_too}"


def check_titles(audit: Audit) -> dict[str, str]:
    low, high = audit.bounds
    return {"lower": f"below {low:g}", "upper": f"above {high:g}", "defined": "undefined"}


def _violations(audit: Audit) -> Iterator[str]:
    for check, title in check_titles(audit).items():
        if (found := audit.checks[check]).violations:
            yield f"Found {found.violations:,} value(s) {title}, among {found.items:,} item(s):"
            yield from (f"  {number(pair.value):>9}  {describe(pair)}" for pair in found.examples)
        if found.violations > len(found.examples):
            yield "These are the worst. The output of --json names every item involved."
        explained = sum(each.violations for each in found.mechanisms.values())
        if 0 < explained < found.violations:
            yield f"There was time to explain {explained:,} of them, chosen at random."
        yield from [""] * bool(found.violations)
    if audit.sampled and not audit.leaves_bounds:
        yield "No pair in the sample is out of bounds. Use --all-pairs to check the others."
        yield ""


def describe(pair: NamedPair, *, texts: bool = True) -> str:
    x, y = (f"{i.name} {i.text}" if texts and i.text else i.name for i in (pair.x, pair.y))
    return f"{x} with {'itself' if x == y else y}"


def _properties(audit: Audit) -> Iterator[str]:
    about, seen = "about " * audit.sampled, " in the sample" * audit.sampled
    if (order := audit.asymmetry) and order.pairs:
        share, gap = percent(order.pairs / order.of), number(order.largest)
        yield f"Swapping the items changes {about}{share} of the values, by up to {gap}{seen}."
    if own := audit.self_distance:
        side, about = "below" if audit.similarity else "above", about * bool(audit.skipped_items)
        extreme = "lowest" if audit.similarity else "highest"
        yield f"The {extreme} value measured for an item against itself is {number(own.highest)}."
        if own.high:
            items = f"{about}{own.high:,} item(s)".capitalize()
            yield f"{items} have a value {side} {own.threshold:g} against themselves."


def refusals(audit: Audit) -> Iterator[str]:
    refusing = grouped((" and ".join(e.reasons), e.call) for e in audit.downstream if e.reasons)
    matrix = "the matrix of equivalent distances" if audit.similarity else "the matrix"
    for reason, calls in refusing.items():
        yield f"{', '.join(calls)} would refuse {matrix}, because it has {reason}."
    if not refusing:
        yield f"scikit-learn and SciPy would accept {'the sample' if audit.sampled else matrix}."
    elif audit.target:
        yield "`ncdfuzz matrix` writes distances that they accept."


def _rounded(value: float, digits: int) -> str:
    """Keep significant digits, so that a rare violation never looks like none."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def percent(share: float) -> str:
    return f"{_rounded(100 * share, 3)}%"


def rate_text(rate: Rate) -> str:
    interval = f" ({percent(rate.low)} to {percent(rate.high)})" * (rate.low < rate.high)
    return "-" if rate.estimate is None else percent(rate.estimate) + interval


def span(row: LengthClass) -> str:
    return f"{row.shortest:,}" + f" to {row.longest:,}" * (row.longest > row.shortest)


def rate_table(audits: Sequence[Audit]) -> Table:
    """One audit gets a row for each class of lengths. Several get one row each."""
    first, titles = audits[0], check_titles(audits[0])
    rows = [(str(a.target), {name: a.checks[name].rate for name in titles}) for a in audits]
    if len(audits) == 1:
        classes = [(f"longer item {span(row)} B", row.rates) for row in first.lengths if row.pairs]
        rows = [("all", rows[0][1]), *(classes if len(classes) > 1 else [])]
    headings = titles.values() if all(a.bounds == first.bounds for a in audits) else titles
    cells = ([label, *(rate_text(rates[name]) for name in titles)] for label, rates in rows)
    return [["pairs of different items", *headings], *cells]


def mechanism_table(audit: Audit) -> Table:
    pair = partial(describe, texts=False)
    rows = (
        [title, name, f"{each.violations:,}", percent(each.share), pair(each.shortest)]
        for check, title in check_titles(audit).items()
        for name, each in audit.checks[check].mechanisms.items()
    )
    return [[str(audit.target), "mechanism", "found", "estimated share", "shortest pair"], *rows]


def length_table(audits: Sequence[Audit]) -> Table:
    """A row for each length and target, or only for each target if that would fill the screen."""
    if len(audits) > 1 and not 1 < len(audits[0].lengths) <= _MOST_ROWS / len(audits):
        audits = [audit for audit in audits if audit.lengths]
        return [["target", *_HEADINGS], *([str(a.target), *_cells(_overall(a))] for a in audits)]
    rows = [["bytes (items)", "target", *_HEADINGS]]
    for classes in zip(*(audit.lengths for audit in audits), strict=False):
        for audit, row in zip(audits, classes, strict=True):
            label = f"{span(row)} ({row.items:,})" if row is classes[0] else ""
            rows.append([label, str(audit.target), *_cells(row)])
    return rows


def _overall(audit: Audit) -> LengthClass:
    """Average over the items, and say up to which length the target is usable."""
    rows = audit.lengths
    good = [row for row in rows if row.verdict == "usable"]
    if len(rows) in (1, len(good)):
        verdict = rows[0].verdict
    elif good:
        is_short = good == rows[: len(good)]
        verdict = f"usable to {good[-1].longest:,} B" if is_short else "usable in part"
    else:
        about = "about " * bool(audit.skipped_items)
        verdict = f"{about}{audit.unusable_items:,} unusable" if audit.unusable_items else "weak"
    names = "self_distance", "near_copy", "unrelated", "compressed_share", "bytes_per_second"
    means = {name: finite(audit.average(attrgetter(name))) for name in names}
    return replace(rows[0], **means, lowest=audit.lowest, highest=audit.highest, verdict=verdict)


def _cells(row: LengthClass) -> list[str]:
    def cell(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    return [
        *(cell(value, "z.2f") for value in (row.self_distance, row.near_copy, row.unrelated)),
        *(cell(value, "6.3f") for value in (row.lowest, row.highest)),
        cell(row.compressed_share, "4.0%"),
        _rounded((row.bytes_per_second or 0) / 1e6, 2),
        row.verdict,
    ]


def _bars(audit: Audit) -> Table:
    if not (histogram := audit.histograms["distances"]):
        return []
    edges, counts = histogram.edges, histogram.counts
    # A bound always starts a bar, so that no bar mixes values inside and outside the bounds.
    inner = (at for at, edge in enumerate(edges[:-1]) if at and edge in audit.bounds)
    cuts, step = [0, *inner, len(counts)], ceil(len(counts) / _BARS)
    starts = [at for a, b in pairwise(cuts) for at in range(a, b, step)]
    shares = np.add.reduceat(counts, starts) / sum(counts)
    rows = [["value", "pairs", ""]]
    for start, stop, share in zip(starts, [*starts[1:], len(counts)], shares, strict=True):
        bar = "#" * ceil(_BAR_WIDTH * share / shares.max())
        rows.append([f"{edges[start]:5.2f} to {edges[stop]:5.2f}", percent(share), bar])
    return rows
