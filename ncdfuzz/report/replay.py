"""The output of `replay`, as lines of text or as a JSON document."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ncdfuzz.corpus.replay import Outcome, Replayed
from ncdfuzz.model.case import Verdict
from ncdfuzz.report.console import grouped

_TALLIES = {
    Outcome.DRIFT: "with drift",
    Outcome.CARRIED: "also violated",
    Outcome.LOST: "not violated",
    Outcome.ERROR: "could not be run",
    Outcome.FAULT: "where the target failed",
}


def replay_lines(results: Sequence[Replayed]) -> Iterator[str]:
    """Yield the counts for each target, and a note on each case that did not just reproduce."""
    targets = grouped((result.target or "Unreadable files", result) for result in results)
    for target, members in targets.items():
        yield f"{target}: {_tally(members)}"
        notes = (_note(result) for result in members if result.outcome is not Outcome.REPRODUCED)
        yield from dict.fromkeys(notes)
    if len(targets) > 1:
        yield f"In all: {_tally(results)}"


def replay_document(results: Sequence[Replayed], against: str | None) -> dict[str, Any]:
    counts = Counter(result.outcome for result in results)
    return {
        "against": against,
        "counts": {outcome: counts[outcome] for outcome in Outcome},
        "cases": [
            {
                "path": str(result.path),
                "target": result.target or None,
                "check": result.check or None,
                "outcome": result.outcome,
                "message": result.message,
                "saved": _verdict(result.saved),
                "now": _verdict(result.now),
            }
            for result in results
        ],
    }


def _tally(results: Sequence[Replayed]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[o]:,} {_TALLIES.get(o, o)}" for o in Outcome if counts[o])


def _note(result: Replayed) -> str:
    # An error names its file itself; a skip or a failure of the target is said only once.
    unplaced = result.outcome in (Outcome.ERROR, Outcome.SKIPPED, Outcome.FAULT)
    place = "" if unplaced else f"{result.path}: "
    return f"  {result.outcome:<8}{place}{result.message}"


def _verdict(verdict: Verdict | None) -> dict[str, Any] | None:
    if verdict is None:
        return None
    return {"violated": verdict.violated, "value": verdict.value, "sizes": verdict.sizes}
