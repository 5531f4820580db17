"""The result of `prove`."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ncdfuzz.model.case import Case
from ncdfuzz.model.policy import GUARANTEES, Policy
from ncdfuzz.model.text import show
from ncdfuzz.report.cases import case_document
from ncdfuzz.verify.proof import Decision


def proof_document(
    policy: Policy, decisions: Mapping[str, Decision], examples: Mapping[str, Case | None]
) -> dict[str, Any]:
    checks = {
        check: {
            "verdict": decision.verdict,
            "sizes": decision.sizes,
            "reason": decision.reason,
            "guaranteed": check in policy.guarantees,
            "case": _example_document(examples.get(check)),
        }
        for check, decision in decisions.items()
    }
    bounds = [float(policy.low), float(policy.high)]
    return {"policy": policy.name, "bounds": bounds, "checks": checks}


def proof_lines(
    policy: Policy, decisions: Mapping[str, Decision], examples: Mapping[str, Case | None]
) -> Iterator[str]:
    bounds = f"[{float(policy.low):g}, {float(policy.high):g}]"
    yield f"Policy {policy.name}, with bounds {bounds}, for all integers C(x), C(y), C(xy) >= 0:"
    indent = " " * 21
    for check, decision in decisions.items():
        sizes = f"for the sizes {tuple(decision.sizes)}: " if decision.sizes else ""
        yield f"{check:<12}{decision.verdict:<9}{sizes}{decision.reason}"
        if decision.verdict != "refuted":
            continue
        if check in policy.guarantees:
            yield f"{indent}Fix the formula, or take {check} out of the policy's guarantees."
        if (case := examples.get(check)) and case.sizes:
            pair = f"{show(case.x, 24)} and {show(case.y, 24)}"
            yield f"{indent}For example, with {case.target.label}, {pair} give {tuple(case.sizes)}."
            yield f"{indent}It is saved in {case.path}"
        else:
            flags = f"--policy {shlex.quote(policy.name)} --check {check}"
            yield f"{indent}To look for real inputs that do this, use `ncdfuzz run {flags}`."
    if others := [check for check in GUARANTEES if check not in decisions]:
        yield f"To try the other checks too, add --check {','.join(others)}."


def _example_document(case: Case | None) -> dict[str, Any] | None:
    """The case keeps the value and the policy that it was saved with."""
    if case is None:
        return None
    about = {"target": case.target.label, "build": case.build, "policy": case.policy}
    return about | (case_document(case) or {})
