"""What `shrink` made of a case or a pair."""

from collections.abc import Iterator
from typing import Any

from ncdfuzz.model.case import Case
from ncdfuzz.model.results import Shrunk
from ncdfuzz.report.documents import case_document
from ncdfuzz.report.run_documents import error_document
from ncdfuzz.report.run_text import case_lines, ending_lines


def shrunk_lines(result: Shrunk) -> Iterator[str]:
    name, before, after = result.source or result.target.label, result.before, result.after
    if before and after:
        change = f"from {_lengths(before)} to" if after.inputs != before.inputs else "stays at"
        yield f"{name}: {after.check}, {change} {_lengths(after)} bytes"
        yield from case_lines("smallest", after)
        if after.path and after.path != result.source:
            yield f"    saved as {after.path}"
    elif before:
        yield f"{name}: there is no violation to minimize: {before.verdict.working}"
    yield from ending_lines(result.error, result.interrupted)


def shrunk_document(result: Shrunk) -> dict[str, Any]:
    before = result.before
    return {
        "target": result.target.label,
        "source": result.source and str(result.source),
        "check": result.after and result.after.check,
        "before": before and {"value": before.value, "lengths": before.lengths},
        "after": case_document(result.after),
        "interrupted": result.interrupted,
        "error": result.error and error_document(result.error),
    }


def _lengths(case: Case) -> str:
    return " + ".join(f"{length:,}" for length in case.lengths)
