"""The output of `corpus list`."""

from collections.abc import Iterator, Sequence
from typing import Any

from ncdfuzz.model.case import Case
from ncdfuzz.model.recipe import expand
from ncdfuzz.model.text import show
from ncdfuzz.report.console import number

_SHOWN_BYTES = 16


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
        "preview": [show(expand(source), _SHOWN_BYTES) for source in case.inputs],
        "found": dict(case.found),
    }


def listing_lines(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yield one line for each case. Lines are never wrapped, so that paths can be copied."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        groups.setdefault("{target} ({build}), policy {policy}".format(**entry), []).append(entry)
    for heading, members in groups.items():
        yield heading
        for entry in members:
            inputs = ", ".join(entry["preview"])
            mark = "  (published)" if entry["found"].get("by") == "published" else ""
            yield f"  {entry['path']}  {number(entry['value']):>9}  {inputs}{mark}"
