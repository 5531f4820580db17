"""The result of a search, for people."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from ncdfuzz.domains.edits import list_edits
from ncdfuzz.measure.best import size
from ncdfuzz.measure.checks import BOUNDS
from ncdfuzz.measure.collector import ENOUGH_INPUTS
from ncdfuzz.measure.meter import Reading
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, Inconclusive, NcdfuzzError, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import CheckResult, Result
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.text import show, show_difference
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.report.console import number, table
from ncdfuzz.workers.admission import declared_part
from ncdfuzz.workers.pool import policy_in_worker

if TYPE_CHECKING:
    from rich.table import Table

_TITLES = {"smallest": "smallest", "worst": "worst", "worst_small": "worst among short inputs"}
_COLUMNS = 100
_PASTED_BYTES = 256
_MOST_ITEMS_LISTED = 5
_MOST_EDITS_NAMED = 5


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
                inputs = ", ".join(_inputs(case, _COLUMNS // 3))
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
    cases = (
        [case for case in result.stored.findings if case.check == check] if result.stored else []
    )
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


def ending_lines(error: NcdfuzzError | None, interrupted: bool) -> Iterator[str]:
    if interrupted:
        yield "Interrupted; what was found is kept."
    if error:
        heading = "INCONCLUSIVE" if isinstance(error, Inconclusive) else "FAILED"
        yield from f"{'Error' if isinstance(error, BadInput) else heading}: {error}".split("\n")


def case_lines(title: str, case: Case) -> Iterator[str]:
    """Long inputs are cut short, and get a line each where the reader must compare them."""
    heading = f"  {title}: "
    room = _COLUMNS - len(heading)
    apart = _inputs(case, room)
    if len(together := ", ".join(apart)) <= room:
        yield heading + together
    elif title.startswith("smallest") or case.stored_side is not None:
        indent = max(each.index("=") for each in apart)
        aligned = [" " * (indent - each.index("=")) + each for each in apart]
        yield heading + aligned[0]
        yield from (" " * len(heading) + each for each in aligned[1:])
    else:
        yield heading + ", ".join(_inputs(case, room // len(apart) - 1))
    yield " " * (len(title) - len(title.lstrip()) + 4) + _working(case)


def summary_table(results: Sequence[Result]) -> Table:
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

    return table(["target", *names, "evaluations", "new cases", ""], map(row, results))


def titled_cases(check: CheckResult) -> list[tuple[str, Case]]:
    """Each case once, under all the titles that it holds."""
    titles: dict[Case, list[str]] = {}
    for title, case in check.cases.items():
        if title != "worst_small" or case != check.worst:
            titles.setdefault(case, []).append(_TITLES[title])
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
        f"  {title}: {', '.join(_inputs(case))}\n    {_working(case)}"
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


def _inputs(case: Case, width: int | None = None) -> list[str]:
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


def _working(case: Case) -> str:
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


def _origin(case: Case, result: Result) -> str:
    if case.path is None:
        return "not saved"
    if case.path in result.saved:
        return f"new, saved as {case.path}"
    if case in result.replayed:
        return f"replayed from {case.path}"
    return f"not added to the corpus; written to {case.path}"


def policy_table(result: Result, policy: Policy, limits: Limits) -> Table | None:
    """How the repairs of the raw formula fare on the worst case of each bound."""
    worst = {
        name: case
        for name in BOUNDS
        if name in result.checks and (case := result.checks[name].worst)
        # Under another policy, a function's value is no longer its own.
        if case.sizes or (policy.is_raw and case.value is not None)
    }
    if not worst:
        return None
    repairs = [each for each in all_policies() if each.guarantees or each.name == "raw"]
    rows = []
    for name, each in {each.name: each for each in [*repairs, policy]}.items():
        with policy_in_worker(each, limits) as watched:
            rows.append([name, *(_cell(case, policy, watched) for case in worst.values())])
    return table(["under policy", *(f"worst {name}" for name in worst)], rows)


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
