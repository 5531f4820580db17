"""The results of a search, for programs: JSON and JUnit."""

from collections.abc import Collection, Iterator
from typing import Any

from ncdfuzz.corpus.format import encode_input
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import NcdfuzzError, TargetFault
from ncdfuzz.model.results import Result, StoredCounts
from ncdfuzz.report.documents import case_document
from ncdfuzz.report.junit import JunitTest
from ncdfuzz.report.run_text import check_message, searched

_LONGEST_INLINE = 4096
_WITHHELD = "The details may hold your data, so they are only printed. For them here, add --save."


def result_document(result: Result) -> dict[str, Any]:
    return {
        "target": result.target.label,
        "build": result.build,
        "policy": result.policy,
        "evaluations": result.evaluations,
        "rejected": result.rejected,
        "refused": result.refused,
        "engines": result.engines,
        "seconds": result.seconds,
        "searched": {
            "min_size": result.domain.min_size,
            "longest": result.longest,
            "types": result.input_types,
        },
        "edges": result.edges,
        **({"stored": _stored_document(result.stored)} if result.stored else {}),
        "checks": {
            name: {
                "violated": check.violated,
                "tested": check.tested,
                "first_found_s": check.first_found_s,
                "had_case": check.had_case,
                "smallest": case_document(check.smallest),
                "worst": case_document(check.worst),
                "worst_small": case_document(check.worst_small),
                "other_errors": list(map(case_document, check.other_errors)),
                "other_findings": list(map(case_document, check.other_findings)),
            }
            for name, check in result.checks.items()
        },
        "replayed": [str(case.path) for case in result.replayed],
        "saved": list(map(str, result.saved)),
        "notes": result.notes,
        "interrupted": result.interrupted,
        "error": result.error and error_document(result.error),
    }


def _stored_document(stored: StoredCounts) -> dict[str, Any]:
    return {**stored._asdict(), "findings": list(map(_item_document, stored.findings))}


def _item_document(case: Case) -> dict[str, Any]:
    """A check on three inputs also has a `third`, and one on a single input has no `other`."""
    side = case.stored_side or 0
    others = [encode_input(data) for at, data in enumerate(case.data) if at != side]
    return {
        "item": encode_input(case.data[side]),
        "check": case.check,
        "other": others[0] if others else None,
        **({"third": others[1]} if others[1:] else {}),
        "value": case.value,
        "item_is": "xyz"[side],
    }


def junit_tests(result: Result, failing: Collection[str], *, private: bool) -> Iterator[JunitTest]:
    suite = f"{result.target.label} under {result.policy}"
    seconds = result.seconds / len(result.checks)
    for name, check in result.checks.items():
        if check.violated:
            message = f"{name} is violated\n{_WITHHELD if private else check_message(check)}"
            yield JunitTest(
                suite, name, "failed" if name in failing else "passed", message, seconds
            )
        elif result.error or result.interrupted or not check.tested:
            yield JunitTest(suite, name, "skipped", "the search was not conclusive", seconds)
        else:
            yield JunitTest(suite, name, "passed", f"Not found. {searched(result)}", seconds)
    if result.error:
        yield JunitTest(suite, "fault", "error", _WITHHELD if private else str(result.error))


def error_document(error: NcdfuzzError) -> dict[str, Any]:
    inputs = error.inputs if isinstance(error, TargetFault) else ()
    shown = [encode_input(d) if len(d) <= _LONGEST_INLINE else {"length": len(d)} for d in inputs]
    return {"message": str(error), "inputs": shown}
