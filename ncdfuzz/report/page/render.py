"""Fill in the page's template, and write the charts as files."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.data.audit_result import Comparison
from ncdfuzz.data.matrix_writer import spreadsheet_text
from ncdfuzz.model.text import printable
from ncdfuzz.model.version import __version__
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.report import audit as audit_text
from ncdfuzz.report.console import number
from ncdfuzz.report.page import plots
from ncdfuzz.report.page.curves import Curves
from ncdfuzz.report.page.exhibits import Exhibit
from ncdfuzz.report.page.extremes import Extremes, deepest, surviving
from ncdfuzz.report.page.plots import Chart

_NARROW_INCHES = 3.6
_STAMP = re.compile(rb"<!-- ncdfuzz (\w+) (\w+) -->\n\Z")


def render_page(
    sections: Sequence[tuple[Extremes, list[Exhibit], Curves]],
    source: str,
    audits: Sequence[Comparison],
) -> tuple[str, list[Chart]]:
    """Return the page and its charts. There is a section for each target."""
    targets = [each for each, _, _ in sections]
    curves = [plots.self_distance(each.label, values) for each, _, values in sections if values]
    ranges = [plots.ranges(targets), plots.ranges(targets, _NARROW_INCHES)] if targets else []
    audit_charts = [
        (plots.rates(a.results), list(map(plots.histograms, a.results))) for a in audits
    ]
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": number, "image": _data_address, "deepest": deepest}
    page = environment.get_template("page.html").render(
        version=__version__,
        source=source,
        targets=targets,
        sections=sections,
        surviving=surviving(all_policies(), targets),
        ranges=ranges,
        curves=curves,
        audits=audits,
        audit_charts=audit_charts,
        text=audit_text,
    )
    groups = [ranges[:1], curves, *(group for r, rest in audit_charts for group in (r, *rest))]
    return page, [chart for group in groups for chart in group]


def _data_address(svg: str) -> str:
    """Inside an <img>, a chart can run no script and shares no ids with the other charts."""
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def write_figures(charts: Sequence[Chart], folder: Path, *, force: bool) -> list[Path]:
    """Write NAME.svg and NAME.csv for each chart, or write nothing if a user's file is in the way.

    An SVG ends with the checksums of both files. So a later run can replace its own files, and
    can tell when the user has edited one.
    """
    files: dict[Path, bytes] = {}
    for chart in charts:
        name = "-".join(re.findall("[a-z0-9]+", chart.name.lower()))[:80]
        svg, copies = folder / f"{name}.svg", 1
        while svg in files:
            svg = folder / f"{name}-{(copies := copies + 1)}.svg"
        text = io.StringIO()
        rows = ([spreadsheet_text(c) if isinstance(c, str) else c for c in r] for r in chart.table)
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
        # Excel reads a file as UTF-8 only if it starts with a byte order mark.
        table = text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")
        stamp = b"<!-- ncdfuzz %b %b -->\n" % (_checksum(chart.svg.encode()), _checksum(table))
        new = {svg: chart.svg.encode() + stamp, svg.with_suffix(".csv"): table}
        old = {path: path.read_bytes() if path.is_file() else b"" for path in new}
        stamped = [checksum for pair in _STAMP.findall(old[svg]) for checksum in pair]
        for path, content in old.items():
            is_ours = content == new[path] or _checksum(content) in stamped
            check_output(path, b"(?!)", force=force or is_ours)
        files |= new
    for path, content in files.items():
        with atomic_write(path, "wb") as file:
            file.write(content)
    return list(files)


def _checksum(content: bytes) -> bytes:
    return sha256(_STAMP.sub(b"", content)).hexdigest()[:16].encode()
