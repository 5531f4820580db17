"""Draw the charts as SVG, each with a table of its numbers."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from ncdfuzz.data.audit_result import Audit, Histogram
from ncdfuzz.model.text import printable
from ncdfuzz.report.audit import check_titles, span
from ncdfuzz.report.page.curves import LENGTHS, PADDED, Curves
from ncdfuzz.report.page.extremes import LITERATURE_CEILING, Extremes

BELOW, ABOVE, NEUTRAL, BAND = "#0b62a4", "#c2410c", "#4b5563", "#e5e7eb"
KINDS = {"text": (BELOW, "o"), "DNA": (ABOVE, "^"), "noise": (NEUTRAL, "s"), PADDED: (NEUTRAL, "")}
_STYLE = {
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.titlesize": 9,
    "text.parse_math": False,  # a $ in a target's name is not TeX
    "svg.fonttype": "none",
    "svg.hashsalt": "ncdfuzz",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SIZE_TICKS = {32: "32 B", 1 << 10: "1 KiB", 1 << 15: "32 KiB", 1 << 20: "1 MiB"}
_LONGEST_LABEL, _LONGEST_TITLE = 22, 40
_COLUMN = 3.4, 2.4  # inches, which fits one column of a paper
_HISTOGRAMS = {
    "distances": ("Pairs of different items", "{value}", "pairs"),
    "self_distances": ("Items against themselves", "{value}", "items"),
    "raw_lengths": ("Lengths", "length (bytes)", "items"),
    "compressed_lengths": ("Compressed lengths", "compressed length (bytes)", "items"),
}


class Chart(NamedTuple):
    name: str
    """Its files are named after this."""
    title: str
    svg: str
    table: Sequence[Sequence[Any]]
    """The headings, and then the rows."""


@contextmanager
def _drawing(svg: io.StringIO, width: float, height: float, *, tight: bool) -> Iterator[Axes]:
    # Start from the defaults, because a user's matplotlibrc may ask for LaTeX or white text.
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser draws the text
        figure = Figure(figsize=(width, height))
        # Fitting the margins doubles the time, so charts that come in large numbers skip it.
        yield figure.add_subplot() if tight else figure.add_axes((0.19, 0.19, 0.76, 0.7))
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=metadata, bbox_inches="tight" if tight else None)


def ranges(targets: Sequence[Extremes], width: float = 8) -> Chart:
    """Draw each target's lowest and highest value, against [0, 1] and the published ceiling."""
    svg = io.StringIO()
    found = [(t.label, end, p.value or 0) for t in targets for end, p in t.worst.items()]
    values = [value for *_, value in found]
    top, bottom = max([2, *values]), min([-1, *values])
    with _drawing(svg, width, 0.6 + 0.33 * len(targets), tight=True) as axes:
        axes.set_xscale("symlog", linthresh=2, linscale=1.6)
        axes.axvspan(0, 1, color=BAND, linewidth=0)
        axes.axvline(LITERATURE_CEILING, color=NEUTRAL, linestyle=":", linewidth=1)
        for row, each in enumerate(targets):
            for value in (point.value or 0 for point in each.worst.values()):
                bound, color = (1, ABOVE) if value > 1 else (0, BELOW)
                axes.plot([bound, value], [row, row], color=color, marker="o", markevery=[1])
                axes.annotate(
                    f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}",
                    (max(value, LITERATURE_CEILING) if bound else value, row),
                    (7 if bound else -7, 0),
                    textcoords="offset points",
                    ha="left" if bound else "right",
                    va="center",
                    color=color,
                )
            if not (each.below or each.above) and each.points:
                axes.text(0.5, row, "undefined", ha="center", va="center", color=NEUTRAL)
        ticks = [-1, 0, 1, 2, *(10**power for power in range(1, 7) if 10**power < 3 * top)]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(bottom * (1 + 100 / width**2), top * (1 + 16 / width))
        axes.set_yticks(range(len(targets)), [_shortened(each.label) for each in targets])
        axes.set_ylim(len(targets) - 0.4, -0.6)
        axes.set_xlabel(
            "raw NCD (logarithmic above 2)\nThe grey band is [0, 1], and the dotted line is 1.1."
        )
    table = [("target", "extreme", "value"), *found]
    return Chart("range", "Lowest and highest value", svg.getvalue(), table)


def self_distance(label: str, curves: Curves) -> Chart:
    svg = io.StringIO()
    values = [value for curve in curves.values() for value in curve.values()]
    with _drawing(svg, *_COLUMN, tight=False) as axes:
        for name, curve in curves.items():
            color, marker = KINDS[name]
            line = list(curve), list(curve.values()), ":" if name == PADDED else "-"
            axes.plot(*line, color=color, marker=marker, ms=3, label=name)
        axes.legend(loc=(-0.1, 1.02), ncols=4, frameon=False, handlelength=1, columnspacing=1)
        axes.set(xlabel="length of x", ylabel="NCD(x, x)")
        axes.set_yticks([0, 0.5, 1])
        axes.set_ylim(min(0, *values) - 0.05, max(1, *values) + 0.05)
        axes.set_xscale("log")
        axes.set_xticks(list(_SIZE_TICKS), list(_SIZE_TICKS.values()))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(32, LENGTHS[-1] * 1.5)
        axes.grid(color=BAND)
        axes.set_axisbelow(True)
    rows = [(label, name, *point) for name, curve in curves.items() for point in curve.items()]
    table = [("target", "data", "bytes", "self_distance"), *rows]
    return Chart(f"self-distance {label}", label, svg.getvalue(), table)


def rates(audits: Sequence[Audit]) -> list[Chart]:
    """Undefined values get a chart only if there are any. Audits in format 1 have no rates."""
    if not all(audit.checks["upper"].rate.estimate is not None for audit in audits):
        return []
    undefined = ["defined"] * any(audit.checks["defined"].violations for audit in audits)
    return [_rates(audits, check) for check in ("lower", "upper", *undefined)]


def _rates(audits: Sequence[Audit], check: str) -> Chart:
    """Draw how often a check is broken, overall and in each class of lengths, for each target."""
    svg, title = io.StringIO(), check_titles(audits[0])[check]
    headings = "target", "check", "longer_item_bytes", "pairs", "rate", "low", "high", "data"
    table: list[Sequence[Any]] = [headings]
    with _drawing(svg, 6.5, 2.6, tight=True) as axes:
        for at, (audit, marker) in enumerate(zip(audits, cycle("os^Dv<>"))):
            measured = audit.pairs - (audit.items - audit.skipped_items) * bool(audit.self_distance)
            classes = [("all", measured, audit.checks[check].rate)]
            classes += [(span(row), row.pairs, row.rates[check]) for row in audit.lengths]
            rows = [(name, pairs, r.estimate, r.low, r.high) for name, pairs, r in classes]
            rows = [row for row in rows if row[2] is not None]
            table += [(audit.target, check, *row, audit.source) for row in rows]
            middle, low, high = 100 * np.array([row[2:] for row in rows], float).T
            places = np.arange(len(rows)) + 0.6 * ((at + 0.5) / len(audits) - 0.5)
            errors = np.abs([middle - low, high - middle])
            label = _shortened(audit.target or "matrix")
            axes.errorbar(places, middle, errors, fmt=marker, ms=4, capsize=2, label=label)
        for place, value in enumerate(middle if len(audits) == 1 else ()):
            axes.text(place + 0.08, value, f"{value:.3g}", va="bottom")
        axes.set_xlim(-0.5, len(rows) - 0.4)
        axes.set_xticks(range(len(rows)), [row[0].replace(" to ", " to\n") for row in rows])
        axes.set(title=_data_name(audits[0]), xlabel="length of the longer item (bytes)")
        axes.set_ylabel(f"pairs {title} (%),\nwith 95% intervals")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return Chart(f"rate {check}", f"Share of pairs {title}", svg.getvalue(), table)


def histogram(audit: Audit, name: str, bars: Histogram) -> Chart:
    svg, (title, quantity, unit) = io.StringIO(), _HISTOGRAMS[name]
    if audit.sampled if name == "distances" else audit.skipped_items and name != "raw_lengths":
        unit += " (estimated)" if audit.is_estimate else " measured"
    with _drawing(svg, *_COLUMN, tight=False) as axes:
        axes.stairs(bars.counts, bars.edges, fill=True, color=BELOW)
        value = "similarity" if audit.similarity else "distance"
        axes.set(title=_data_name(audit), xlabel=quantity.format(value=value), ylabel=unit)
        if max(bars.counts) > 30:  # the few values out of bounds must stay visible
            axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter(EngFormatter())  # the default one writes TeX
        if name.endswith("distances"):
            axes.axvspan(*audit.bounds, color=BAND, linewidth=0, zorder=0)
        elif bars.edges[-1] > 100 * max(1, bars.edges[0]):  # a shorter range would have no ticks
            axes.set_xscale("symlog", linthresh=1)
            axes.xaxis.set_major_formatter(EngFormatter())
    table = [("from", "to", unit), *zip(bars.edges, bars.edges[1:], bars.counts, strict=False)]
    return Chart(f"{name} {audit.target or ''}", title, svg.getvalue(), table)


def histograms(audit: Audit) -> list[Chart]:
    stored = ((name, audit.histograms.get(name)) for name in _HISTOGRAMS)
    return [histogram(audit, name, bars) for name, bars in stored if bars]


def _data_name(audit: Audit) -> str:
    """A figure is used apart from the page, so it must say which data it shows."""
    return _shortened(Path(audit.source).name or audit.source, _LONGEST_TITLE)


def _shortened(label: str, most: int = _LONGEST_LABEL) -> str:
    label = printable(label)
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"
