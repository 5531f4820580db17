"""Cases as text and as JSON: as a search found them, as listed in a corpus, and as minimized."""

from collections.abc import Iterator, Sequence
from typing import Any

from ncdfuzz.corpus.format import encode_input
from ncdfuzz.domains.edits import list_edits
from ncdfuzz.measure.best import size
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.errors import BadInput, Inconclusive, NcdfuzzError, TargetFault
from ncdfuzz.model.recipe import expand
from ncdfuzz.model.results import Minimized
from ncdfuzz.model.text import show, show_difference
from ncdfuzz.report.console import grouped, number

COLUMNS = 100
_PASTED_BYTES = 256
_PREVIEW_BYTES = 16
_LONGEST_INLINE = 4096
_MOST_EDITS_NAMED = 5


def case_document(case: Case | None) -> dict[str, Any] | None:
    if case is None:
        return None
    return {
        "value": case.value,
        "sizes": list(case.sizes) if case.sizes else None,
        "path": str(case.path) if case.path else None,
        "depth": case.verdict.depth,
        "lengths": list(case.lengths),
        "working": case.verdict.working,
        **{name: encode_input(source) for name, source in zip("xyz", case.inputs, strict=False)},
        "found": dict(case.found),
    }


def case_lines(title: str, case: Case) -> Iterator[str]:
    """Long inputs are cut short, and get a line each where the reader must compare them."""
    heading = f"  {title}: "
    room = COLUMNS - len(heading)
    apart = inputs_of(case, room)
    if len(together := ", ".join(apart)) <= room:
        yield heading + together
    elif title.startswith("smallest") or case.stored_side is not None:
        indent = max(each.index("=") for each in apart)
        aligned = [" " * (indent - each.index("=")) + each for each in apart]
        yield heading + aligned[0]
        yield from (" " * len(heading) + each for each in aligned[1:])
    else:
        yield heading + ", ".join(inputs_of(case, room // len(apart) - 1))
    yield " " * (len(title) - len(title.lstrip()) + 4) + working_of(case)


def inputs_of(case: Case, width: int | None = None) -> list[str]:
    """Each input within `width` columns, or else long enough to paste."""
    # A function that takes bytes gets a literal that can be pasted into a call to it.
    takes_bytes = case.target.kind == "distance" and not case.target.text
    names = [name + " (stored)" * (at == case.stored_side) for at, name in enumerate("xyz")]
    for limit in range(width or _PASTED_BYTES, 0, -1):
        if takes_bytes and max(case.lengths) <= limit:
            literals = list(map(repr, case.data))
        else:
            literals = [*show_difference(case.x, case.y, limit), show(case.z or b"", limit)]
        lines = [f"{name} = {text}" for name, text in zip(names, literals, strict=False)]
        lines = lines[: len(case.inputs)]
        if width is None or max(map(len, lines)) <= width:
            break
    return lines


def working_of(case: Case) -> str:
    working = case.verdict.working
    if case.sizes and case.check in BOUNDS:
        working = "C(x) = {}, C(y) = {}, C(xy) = {}: ".format(*case.sizes) + working
    if "edits" in case.found:
        working += f", after {size(case)} edit{'s' * (size(case) != 1)}{_edits(case)}"
    return working


def _edits(case: Case) -> str:
    """Name each edit, since a line may be too short to show them all."""
    if len(case.data) != 2 or not 0 < size(case) <= _MOST_EDITS_NAMED:
        return ""
    side = case.stored_side or 0
    named = (
        (f"{old!r} to {new!r}" if old and new else f"added {new!r}" if new else f"removed {old!r}")
        + f" at {position + 1}"
        for position, old, new in list_edits(case.data[side], case.data[1 - side])
    )
    return f": {', '.join(named)}"


def ending_lines(error: NcdfuzzError | None, interrupted: bool) -> Iterator[str]:
    if interrupted:
        yield "Interrupted; what was found is kept."
    if error:
        heading = "INCONCLUSIVE" if isinstance(error, Inconclusive) else "FAILED"
        yield from f"{'Error' if isinstance(error, BadInput) else heading}: {error}".split("\n")


def error_document(error: NcdfuzzError) -> dict[str, Any]:
    inputs = error.inputs if isinstance(error, TargetFault) else ()
    shown = [encode_input(d) if len(d) <= _LONGEST_INLINE else {"length": len(d)} for d in inputs]
    return {"message": str(error), "inputs": shown}


def listing_entry(case: Case) -> dict[str, Any]:
    """Describe a case. It has only a preview of the inputs, so that a listing stays small."""
    return {
        "path": str(case.path),
        "target": case.target.label,
        "build": case.build,
        "policy": case.policy,
        "check": case.check,
        "tolerance": case.tolerance,
        "value": case.value,
        "sizes": case.sizes,
        "lengths": case.lengths,
        "preview": [show(expand(source), _PREVIEW_BYTES) for source in case.inputs],
        "found": dict(case.found),
    }


def listing_lines(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yield one line for each case. Lines are never wrapped, so that paths can be copied."""
    groups = grouped(("{target} ({build}), policy {policy}".format(**e), e) for e in entries)
    for heading, members in groups.items():
        yield heading
        for entry in members:
            inputs = ", ".join(entry["preview"])
            mark = "  (published)" if entry["found"].get("by") == "published" else ""
            yield f"  {entry['path']}  {number(entry['value']):>9}  {inputs}{mark}"


def minimized_lines(result: Minimized) -> Iterator[str]:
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


def minimized_document(result: Minimized) -> dict[str, Any]:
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
