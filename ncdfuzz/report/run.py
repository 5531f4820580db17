"""The result of a search, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from ncdfuzz.corpus.format import encode_input
from ncdfuzz.measure.best import size
from ncdfuzz.measure.checks import BOUNDS
from ncdfuzz.measure.collector import ENOUGH_INPUTS
from ncdfuzz.measure.meter import Reading
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import Inconclusive, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import CheckResult, Result
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.report.cases import (
    COLUMNS,
    case_document,
    case_lines,
    ending_lines,
    error_document,
    inputs_of,
    working_of,
)
from ncdfuzz.report.console import Part, grouped, number, table
from ncdfuzz.workers.admission import declared_part
from ncdfuzz.workers.pool import policy_in_worker

_TITLES = {"smallest": "smallest", "worst": "worst", "worst_small": "worst among short inputs"}
_MOST_ITEMS_LISTED = 5


def result_lines(result: Result, policy: Policy) -> Iterator[str]:
    yield _heading(result, policy)
    if result.error and not (result.evaluations or result.violated):
        yield from (*result.notes, *ending_lines(result.error, result.interrupted))
        return
    for name, check in result.checks.items():
        yield f"{name}: {_verdict(name, check, result)}  [{_statement(name, result, policy)}]"
        for title, case in titled_cases(check):
            if title == _TITLES["worst_small"]:
                yield f"  {title}: {case.verdict.working}"
                yield f"    {_origin(case, result)}"
            elif case in check.other_findings and case not in check.cases.values():
                inputs = ", ".join(inputs_of(case, COLUMNS // 3))
                yield f"  {title}: {inputs}"
                yield f"    {case.verdict.working}{'; saved too' * (case.path in result.saved)}"
            else:
                yield from case_lines(title, case)
                if case.path or not result.stored:
                    yield f"    {_origin(case, result)}"
        yield from _item_lines(name, result)
        if result.stored and 0 < result.stored.broken[name] < result.stored.items:
            yield "  The other items are not proved safe. A longer search may break them too."
    yield searched(result)
    domain = result.domain
    if result.longest < domain.max_size / 2 and not (result.violated or domain.restriction):
        yield "Longer inputs were allowed too, but they did not fit into the search's budget."
    yield from (*result.notes, *cautions(result))
    yield from ending_lines(result.error, result.interrupted)


def _heading(result: Result, policy: Policy) -> str:
    spec = result.target
    version = f" ({declared_part(result.build)})" if spec.kind == "plugin" else ""
    has_policy = spec.kind != "distance" or not policy.is_raw
    return f"{spec.label}{version}" + (f", policy {result.policy}" if has_policy else "")


def _item_lines(check: str, result: Result) -> Iterator[str]:
    """What was found for each stored item, up to about a screen."""
    findings = result.stored.findings if result.stored else ()
    cases = [case for case in findings if case.check == check]
    if len(cases) > 1:
        if result.domain.edits:
            counts = sorted(Counter(map(size, cases)).items())
            tally = (f"{items:,} with {edits} edit{'s' * (edits != 1)}" for edits, items in counts)
            yield f"  items by the fewest edits found: {', '.join(tally)}"
        yield "  for each stored item:"
        for case in cases[:_MOST_ITEMS_LISTED]:
            yield from case_lines("  item", case)
    if (hidden := len(cases) - _MOST_ITEMS_LISTED) > 0:
        yield f"    and {hidden:,} more. --json lists them all."


def summary_lines(results: Sequence[Result]) -> Iterator[Part]:
    """A row for each target: the worst value of each check, and the bytes of that case."""
    names = list(dict.fromkeys(name for result in results for name in result.checks))

    def cell(check: CheckResult | None) -> str:
        if check is None or check.worst is None:
            return "not found" if check else ""
        return f"{number(check.worst.value)} ({sum(check.worst.lengths):,})"

    def row(result: Result) -> list[str]:
        cells = [*map(cell, map(result.checks.get, names)), f"{result.evaluations:,}"]
        ending = "FAILED" if result.error else "interrupted" if result.interrupted else ""
        return [result.target.label, *cells, str(len(result.saved)), ending]

    yield "The worst value of each check, and the bytes in its inputs:"
    yield table(["target", *names, "evaluations", "new cases", ""], map(row, results))
    yield ""


def titled_cases(check: CheckResult) -> list[tuple[str, Case]]:
    """Each case once, under all the titles that it holds."""
    best = check.cases
    if check.worst_small == check.worst:
        best.pop("worst_small", None)
    titles = grouped((case, _TITLES[title]) for title, case in best.items())
    titled = [(" and ".join(names), case) for case, names in titles.items()]
    titled += [("another error", case) for case in check.other_errors if case not in titles]
    different = (case for case in check.other_findings if case not in titles)
    return titled + [(f"also with {case.needs}", case) for case in different]


def searched(result: Result) -> str:
    domain = result.domain
    reach = f"{domain.min_size:,} to {max(result.longest, domain.min_size):,} bytes"
    effort = f"{result.seconds:.1f} s: {result.evaluations:,} evaluations"
    if result.refused:
        effort += f", of which the target refused {result.refused:,}"
    if result.rejected * 10 > result.evaluations:
        effort += f". Another {result.rejected:,} candidates were rejected as outside the domain"
    both = ", as str and as bytes," if len(result.input_types) > 1 else ""
    if domain.edits:
        return f"Searched {domain.label}{both} for {effort}."
    return f"Searched {domain.label} of {reach}{both} for {effort}."


def effort_lines(result: Result) -> Iterator[str]:
    engines = ", ".join(f"{name} {count:,}" for name, count in result.engines.items())
    edges = f" Edges reached: {result.edges:,}." if (result.edges or 0) > 2 else ""
    yield f"Build: {result.build}."
    yield f"Evaluations by engine: {engines or 'none'}.{edges}"
    yield f"Cases: {len(result.replayed)} replayed, {len(result.saved)} new."


def check_message(check: CheckResult) -> str:
    """With inputs long enough to paste into a test."""
    return "\n".join(
        f"  {title}: {', '.join(inputs_of(case))}\n    {working_of(case)}"
        + (f"\n    {case.path}" if case.path else "")
        for title, case in titled_cases(check)
    )


def failure_message(result: Result) -> str:
    broken = {name: check for name, check in result.checks.items() if check.violated}
    details = "".join(f"\n{name}:\n{check_message(check)}" for name, check in broken.items())
    return f"{result.target.label} breaks {', '.join(broken)} (seed={result.seed}){details}"


def cautions(result: Result) -> Iterator[str]:
    found_all = all(check.violated for check in result.checks.values())
    ended_early = result.error or result.interrupted
    if result.evaluations < ENOUGH_INPUTS and not (found_all or ended_early):
        yield (
            f"{result.target.label} had too few evaluations ({result.evaluations}) for "
            '"not found" to mean much. Search for longer.'
        )


def _verdict(name: str, check: CheckResult, result: Result) -> str:
    if check.violated:
        counts = result.stored
        items = f" for {counts.broken[name]:,} of {counts.items:,} stored items" if counts else ""
        return f"VIOLATED{items}, first after {check.first_found_s or 0:.3f} s"
    if isinstance(result.error, Inconclusive) or not (check.tested or result.error):
        return "not tested"
    ended_early = result.error or result.interrupted or not result.evaluations
    return "not found, but the search was cut short" if ended_early else "no violation found"


def _statement(name: str, result: Result, policy: Policy) -> str:
    spec, check = result.target, result.checks[name]
    bounds = {"lower": policy.low, "upper": policy.high}
    if name in bounds:
        sign = ">=" if name == "lower" else "<="
        return f"{spec.symbol}(x, y) {sign} {spec.shown(bounds[spec.bound_name(name)]):g}"
    if check.threshold is not None:
        return f"{spec.symbol}(x, y) {'>=' if spec.similarity else '<='} {check.threshold:g}"
    return check.statement


def _origin(case: Case, result: Result) -> str:
    if case.path is None:
        return "not saved"
    if case.path in result.saved:
        return f"new, saved as {case.path}"
    if case in result.replayed:
        return f"replayed from {case.path}"
    return f"not added to the corpus; written to {case.path}"


def policy_table(result: Result, policy: Policy, limits: Limits) -> Iterator[Part]:
    """How the repairs of the raw formula fare on the worst case of each bound."""
    worst = {
        name: case
        for name in BOUNDS
        if name in result.checks and (case := result.checks[name].worst)
        # Under another policy, a function's value is no longer its own.
        if case.sizes or (policy.is_raw and case.value is not None)
    }
    if not worst:
        return
    repairs = [each for each in all_policies() if each.guarantees or each.name == "raw"]
    rows = []
    for name, each in {each.name: each for each in [*repairs, policy]}.items():
        with policy_in_worker(each, limits) as watched:
            rows.append([name, *(_cell(case, policy, watched) for case in worst.values())])
    yield table(["under policy", *(f"worst {name}" for name in worst)], rows)


def _cell(case: Case, measured_under: Policy, policy: Policy) -> str:
    if policy.swaps(*case.data) != measured_under.swaps(*case.data):  # its order was not measured
        return "holds" if case.check in policy.guarantees else "unknown"
    raw = None if case.value is None else Fraction(case.target.as_distance(case.value))
    try:
        value = Reading(raw, case.sizes).under(policy, case.x == case.y)
    except TargetFault:
        return "fault"
    fails = Reading(value, case.sizes).breaks(policy)
    shown = None if value is None else case.target.shown(value)
    return f"{number(shown)} {'fails' if fails else 'holds'}"


def result_document(result: Result) -> dict[str, Any]:
    document: dict[str, Any] = {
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
    if stored := result.stored:
        findings = list(map(_item_document, stored.findings))
        document["stored"] = stored._asdict() | {"findings": findings}
    return document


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
        **({"edits": size(case)} if "edits" in case.found else {}),
    }
