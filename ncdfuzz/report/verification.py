"""The progress and result of `verify`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

from ncdfuzz.measure.mechanisms import MechanismCounts
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.text import printable, show
from ncdfuzz.report.console import number, progress_bar, table
from ncdfuzz.report.documents import case_document
from ncdfuzz.verify.estimate import duration
from ncdfuzz.verify.exhaustive import CheckCount, Stage, Verification

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_LOG_EVERY_S = 30
_SHOWN_LENGTHS = 32


@contextmanager
def watch_stage(stage: Stage) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and now and then a line in a log."""
    if stage.restarted:
        _say(printable(f"Starting over, since {stage.restarted}."))
    if stage.seconds is not None:
        resumed = f", resuming after {stage.resumed_pairs:,}" if stage.resumed_pairs else ""
        _say(f"{stage.title}{resumed}: about {duration(stage.seconds)}.")
    logged = monotonic()
    with progress_bar(stage.title, stage.total) as update:

        def advance(done: float) -> None:
            nonlocal logged
            update(done)
            if not sys.stderr.isatty() and monotonic() - logged > _LOG_EVERY_S:
                logged = monotonic()
                _say(f"{stage.title}: {done / stage.total:.0%}")

        yield advance


def verification_document(result: Verification) -> dict[str, Any]:
    domain = result.domain
    return {
        "target": result.target.spec.label,
        "build": result.target.build,
        "policy": result.policy.name,
        "domain": {"alphabet_hex": domain.alphabet.hex(), "max_total": domain.max_total},
        "pairs": domain.pairs,
        "pairs_by_length": [domain.pairs_of(length) for length in range(domain.max_total + 1)],
        "lowest": case_document(result.lowest),
        "highest": case_document(result.highest),
        "checks": {check: _check_document(result, check) for check in result.checks},
        "resumed_pairs": result.resumed_pairs,
        "seconds": round(result.seconds, 3),
    }


def mechanism_document(counts: MechanismCounts, check: str) -> dict[str, Any]:
    return {
        mechanism: {"violations": count, "shortest": case_document(case)}
        for mechanism, count, case in counts.of_check(check)
    }


def mechanism_table(counts: MechanismCounts) -> "Table":
    rows = [
        [check, mechanism, f"{count:,}", show(case.x), show(case.y), number(case.value)]
        for check in BOUNDS
        for mechanism, count, case in counts.of_check(check)
    ]
    return table(["check", "mechanism", "pairs", "shortest x", "y", "value"], rows)


def print_verification(result: Verification, console: "Console") -> None:
    target, domain = result.target, result.domain
    console.print(printable(f"{target.spec.label} ({target.build}), policy {result.policy.name}"))
    console.print(f"All {domain.pairs:,} ordered pairs over {domain.label}\n")
    verdicts = [[check, _verdict(counted)] for check, counted in result.checks.items()]
    console.print(table(["", ""], verdicts))
    cases = {f"shortest {check}": count.shortest for check, count in result.checks.items()}
    titles: dict[tuple[str, ...], list[str]] = {}
    for title, case in (cases | {"lowest": result.lowest, "highest": result.highest}).items():
        if case:
            titles.setdefault((show(case.x), show(case.y), case.verdict.working), []).append(title)
    rows = [[", ".join(held), *cells] for cells, held in titles.items()]
    console.print("", table(["", "x", "y", "value"], rows))
    if result.violations:
        _print_lengths(result, console)
    if result.groups and result.violations:
        rows = [
            [check, mechanism, f"{count:,}", show(case.x), show(case.y), number(case.value)]
            for check in result.checks
            for mechanism, count, case in _mechanisms(result, check)
        ]
        headings = ["check", "mechanism", "pairs", "shortest x", "y", "value"]
        console.print("", table(headings, rows))
    console.print("\nThis says nothing of longer pairs, other bytes or other builds.")


def _check_document(result: Verification, check: str) -> dict[str, Any]:
    counted = result.checks[check]
    mechanisms = {
        mechanism: {"violations": count, "shortest": case_document(case)}
        for mechanism, count, case in _mechanisms(result, check)
    }
    return {
        "violations": counted.violations,
        "by_length": counted.by_length,
        "shortest": case_document(counted.shortest),
        "worst": case_document(counted.worst),
        **({"mechanisms": mechanisms} if result.groups else {}),
    }


def _mechanisms(result: Verification, check: str) -> list[tuple[str, int, Case]]:
    if (groups := result.groups) is None:
        return []
    return [
        (str(mechanism), count, groups.shortest[broken, mechanism])
        for (broken, mechanism), count in groups.counts.most_common()
        if broken == check
    ]


def _verdict(counted: CheckCount) -> str:
    if counted.shortest is None:
        return "none in this domain"
    noun = "violation" if counted.violations == 1 else "violations"
    return f"{counted.violations:,} {noun}, none below total length {sum(counted.shortest.lengths)}"


def _print_lengths(result: Verification, console: "Console") -> None:
    broken = {check: count.by_length for check, count in result.checks.items() if count.violations}
    rows = [
        [f"{count:,}" for count in (length, result.domain.pairs_of(length), *counts)]
        for length, counts in enumerate(zip(*broken.values(), strict=True))
        if any(counts)
    ]
    console.print("", table(["total length", "pairs", *broken], rows[:_SHOWN_LENGTHS]))
    if len(rows) > _SHOWN_LENGTHS:
        console.print(f"{len(rows) - _SHOWN_LENGTHS:,} more lengths have violations: see --json.")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
