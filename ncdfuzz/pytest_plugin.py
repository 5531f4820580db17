"""Run saved cases as tests: `pytest corpus`.

pytest loads this plugin for every test suite, so it imports nothing more until it finds a case.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ncdfuzz").addoption(
        "--ncdfuzz-expect-fixed",
        action="store_true",
        help="also fail on a compressor's known violations, and not only on bugs in your code",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".json" or not (_named_as_case(file_path) or _opens_as_case(file_path)):
        return None
    from ncdfuzz.corpus.pytest_items import collect_case

    return collect_case(file_path, parent)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """List the cases that drifted or were skipped, since no failure draws attention to them."""
    outcomes = ["passed"] if terminalreporter.hasopt("s") else ["passed", "skipped"]
    notes = dict.fromkeys(
        f"{report.nodeid} {note}" if outcome == "passed" else note
        for outcome in outcomes
        for report in terminalreporter.stats.get(outcome, ())
        for name, note in getattr(report, "user_properties", ())
        if name == "ncdfuzz"
    )
    if notes:
        terminalreporter.section("ncdfuzz")
        terminalreporter.line("\n".join(notes))


def _named_as_case(path: Path) -> bool:
    """Recognize a case by its file name, so that a damaged one is reported and not ignored."""
    named = re.fullmatch(r"([a-z]+)-[0-9a-f]{12}", path.stem)
    if named is None:
        return False
    from ncdfuzz.corpus.format import ARITIES

    return named[1] in ARITIES


def _opens_as_case(path: Path) -> bool:
    if path.name.startswith("."):
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return re.match(r'\s*\{\s*"ncdfuzz_case"', file.read(64)) is not None
    except OSError:
        return False
