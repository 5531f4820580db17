"""The progress and the result of `verify`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ncdfuzz.measure.mechanisms import MechanismCounts
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.text import show
from ncdfuzz.report.cases import case_document
from ncdfuzz.report.console import Part, number, progress_bar, table, warn
from ncdfuzz.verify.exhaustive import Verification

_SHOWN_LENGTHS = 32


@contextmanager
def show_progress(title: str, total: int, message: str) -> Iterator[Callable[[float], None]]:
    if message:
        warn(message)
    with progress_bar(title, total) as update:
        yield lambda done: update(done, log=f"{title}: {done / total:.0%}")


def verification_document(result: Verification) -> dict[str, Any]:
    domain, mechanisms = result.domain, result.mechanisms
    checks = {
        check: {
            "violations": result.count(check),
            "by_length": result.census.by_length[check],
            "shortest": case_document(result.cases.get(check)),
            "worst": case_document(result.worst(check)),
            **({"mechanisms": _mechanism_document(mechanisms, check)} if mechanisms else {}),
        }
        for check in BOUNDS
    }
    return {
        "target": result.spec.label,
        "build": result.build,
        "text": result.spec.text,
        "policy": result.policy.name,
        "domain": {"alphabet_hex": domain.alphabet.hex(), "max_total": domain.max_total},
        "pairs": domain.pairs,
        "pairs_by_length": [domain.pairs_of(length) for length in range(domain.max_total + 1)],
        "refused": result.count("refused"),
        "inconclusive": result.why_inconclusive(),
        "lowest": case_document(result.cases.get("lowest")),
        "highest": case_document(result.cases.get("highest")),
        "checks": checks,
        "resumed_pairs": result.resumed_pairs,
        "seconds": round(result.seconds, 3),
    }


def _mechanism_document(counts: MechanismCounts, check: str) -> dict[str, Any]:
    return {
        mechanism: {"violations": count, "shortest": case_document(case)}
        for mechanism, count, case in counts.of_check(check)
    }


def _mechanism_table(counts: MechanismCounts) -> Part:
    rows = [
        [check, mechanism, f"{count:,}", show(case.x), show(case.y), number(case.value)]
        for check in BOUNDS
        for mechanism, count, case in counts.of_check(check)
    ]
    return table(["check", "mechanism", "pairs", "shortest x", "y", "value"], rows)


def verification_lines(result: Verification) -> Iterator[Part]:
    spec, domain = result.spec, result.domain
    given = f", given as {'str' if spec.text else 'bytes'}" if spec.kind == "distance" else ""
    yield f"{spec.label} ({result.build}), policy {result.policy.name}"
    yield f"Checked all {domain.pairs:,} ordered pairs over {domain.label}{given}."
    if refused := result.count("refused"):
        yield f"The target refused {refused:,} of them, and those are not judged."
    if reason := result.why_inconclusive():
        yield from ("", f"Inconclusive: {reason}.")
        return
    yield from ("", table(["", ""], [[check, _verdict(result, check)] for check in BOUNDS]))
    titles: dict[tuple[str, ...], list[str]] = {}
    for name in (*BOUNDS, "lowest", "highest"):
        if case := result.cases.get(name):
            cells = show(case.x), show(case.y), case.verdict.working
            titles.setdefault(cells, []).append(f"shortest {name}" if name in BOUNDS else name)
    rows = [[", ".join(names), *cells] for cells, names in titles.items()]
    yield from ("", table(["", "x", "y", "value"], rows))
    if broken := [check for check in BOUNDS if result.count(check)]:
        by_length = zip(*(result.census.by_length[check] for check in broken), strict=True)
        rows = [
            [f"{count:,}" for count in (length, domain.pairs_of(length), *counts)]
            for length, counts in enumerate(by_length)
            if any(counts)
        ]
        yield from ("", table(["total length", "pairs", *broken], rows[:_SHOWN_LENGTHS]))
        if len(rows) > _SHOWN_LENGTHS:
            yield f"Use --json to see the other {len(rows) - _SHOWN_LENGTHS:,} lengths."
        if result.mechanisms:
            yield from ("", _mechanism_table(result.mechanisms))
        yield from ("", "To see why a pair is a violation, give it to `ncdfuzz explain`.")
    yield from ("", "Longer pairs, other bytes and other builds were not checked.")


def _verdict(result: Verification, check: str) -> str:
    if not (count := result.count(check)):
        return "none in this domain"
    length = sum(result.cases[check].lengths)
    return f"{count:,} violation{'s' * (count > 1)}; the shortest has a total length of {length}"
