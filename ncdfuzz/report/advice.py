"""What to do about a search's findings. Advice is given only where there is evidence for it."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from textwrap import indent, wrap

from ncdfuzz.campaign.typical import acts_like_ncd, copies_and_others
from ncdfuzz.measure.meter import ROUNDING
from ncdfuzz.model.case import Case
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.policy import GUARANTEES, REPAIRABLE, Policy
from ncdfuzz.model.results import Result
from ncdfuzz.model.text import show
from ncdfuzz.registry.targets import is_built_in_plugin
from ncdfuzz.report.cases import COLUMNS
from ncdfuzz.report.console import number

PYTHON = """\
def ncd(x: bytes, y: bytes, compress) -> float:
    if x == y:
        return 0.0
    joined = x + y if (len(x), x) > (len(y), y) else y + x
    cx, cy, cxy = (len(compress(data)) for data in (x, y, joined))
    return min(max(cxy - min(cx, cy), 1) / max(cx, cy, 1), 1.0)"""
JAVASCRIPT = Path(__file__).with_name("fix.mjs").read_text(encoding="utf-8").strip()

_IMPERFECTION = 0.1
"""How far past a bound a real compressor may take a typical pair."""
_PERCENT = 100


def advice_lines(results: Sequence[Result], policy: Policy, *, verbose: bool) -> Iterator[str]:
    """Advice that several targets share is given once. Its text may have code below it."""
    paragraphs = (each for r in results if not r.error for each in _advice(r, policy, verbose))
    for paragraph in dict.fromkeys([*paragraphs, *_not_found(results)]):
        text, _, code = paragraph.partition("\n")
        yield from wrap(text, COLUMNS, break_long_words=False, break_on_hyphens=False)
        yield from indent(code, "    ").splitlines()


def _advice(result: Result, policy: Policy, verbose: bool) -> Iterator[str]:
    broken = {name for name, check in result.checks.items() if check.violated}
    label, is_function = result.target.label, result.target.kind == "distance"
    if is_function and (flags := _missing_flags(result)):
        yield flags
        return
    if "triangle" in broken:
        yield "No policy repairs the triangle inequality, so use no search index that relies on it."
    if len(result.input_types) > 1 and broken:
        yield (
            f"{label} accepts both str and bytes, so both were searched; bytes are shown as b'…'. "
            "If it is meant for only one, annotate its first parameter or give --text or --no-text."
        )
    # Without typical pairs to compare with, nothing shows that a fix would not hide a bug.
    if not result.typical or broken.isdisjoint(REPAIRABLE):
        return
    if suspicion := _suspicion(result, policy, is_function):
        yield suspicion
    elif not is_function:
        if unkept := sorted(broken.intersection(policy.guarantees)):
            yield f"Policy {policy.name} guarantees {', '.join(unkept)}: see `ncdfuzz prove`."
        elif verbose or result.in_javascript:
            yield _fix(result, with_code=True)
        elif is_built_in_plugin(result.target):  # a compressor's own maintainer has no use for it
            yield _fix(result, with_code=False)
    elif all(case.value is None for case in result.typical):
        yield (
            f"{label} gives no number for the built-in sample sentences either. If it is meant for "
            "other inputs, describe them with --alphabet, --regex or --strategy."
        )
    elif broken & set(REPAIRABLE) == {"defined"}:
        yield (
            "If the function raises an exception on purpose to refuse such inputs, name that "
            "exception with --allow. Otherwise make it return a number for them."
        )
    elif acts_like_ncd(result.typical, policy) and not result.target.similarity:
        yield _fix(result, with_code=True)
    elif broken & {"lower", "upper"}:
        yield (
            f"To find the cause, look at how {label} treats the smallest case. Clamping its values "
            "would only hide the cause."
        )


def _missing_flags(result: Result) -> str | None:
    """Notice a similarity that was given as a distance or the reverse, and a percentage."""
    spec = result.target
    copies, others = copies_and_others(result.typical)
    is_reversed = bool(copies and others) and min(copies) > max(median(others), ROUNDING)
    found = (case for check in result.checks.values() for case in check.cases.values())
    values = [
        c.value for c in (*result.typical, *found) if c.check in BOUNDS and c.value is not None
    ]
    is_percentage = spec.scale == 1 and max(values, default=0) == _PERCENT
    if not (is_reversed or is_percentage):
        return None
    is_similarity = spec.similarity != is_reversed
    kind = "similarity" if is_similarity else "distance"
    evidence = [
        *[f"equal inputs get {'higher' if is_similarity else 'lower'} values than others"]
        * is_reversed,
        *["its highest value is 100"] * is_percentage,
    ]
    flags = [
        *[f"--{kind} in place of --{spec.flag}"] * is_reversed,
        *["--scale 100"] * is_percentage,
    ]
    return (
        f"{spec.label} looks like a {kind}{' in percent' * is_percentage}: "
        f"{', and '.join(evidence)}. If it is one, run again with {', and with '.join(flags)}."
    )


def _suspicion(result: Result, policy: Policy, is_function: bool) -> str | None:
    """Notice when most typical pairs are out of bounds, or several are far out."""

    def beyond(margin: float) -> list[Case]:
        return [c for c in result.typical if c.verdict.violated and c.verdict.depth > margin]

    outside, total = beyond(ROUNDING), len(result.typical)
    if 2 * len(outside) <= total and len(beyond(_IMPERFECTION)) < 2:
        return None
    own_formula = is_function or not policy.is_raw
    example = (beyond(_IMPERFECTION) or outside)[0]
    return (
        f"The {'formula' if own_formula else 'compressor or the concatenation'} is suspect: with "
        f"{result.target.label}, {len(outside)} of {total} sample pairs of prose are out of "
        f"bounds too. {show(example.x, 24)} and {show(example.y, 24)} give "
        f"{number(example.value)}. Check it against its definition, since clamping the values "
        "would hide the mistake."
    )


def _fix(result: Result, *, with_code: bool) -> str:
    if result.in_javascript:
        what = (
            "Fix: make your two-argument function return `ncd(x, y, compress)` from below. The "
            "JavaScript guide has a TypeScript version."
        )
    else:
        where = "Its code is below." if with_code else "--verbose shows its code."
        what = f"Fix: use the formula `constrained`, which ncdfuzz.ncd(x, y) computes. {where}"
    code = JAVASCRIPT if result.in_javascript else PYTHON
    return (
        f"{what} Its values lie in [0, 1], are symmetric, and are 0 only for equal inputs. It does "
        "not repair the triangle inequality, or stop a crafted text from changing a label."
    ) + f"\n{code}" * with_code


def _not_found(results: Sequence[Result]) -> Iterator[str]:
    if result := next((each for each in results if not (each.error or each.violated)), None):
        caution = "The search found nothing, which does not prove that there is no violation."
        yield f"{caution} {_surer_way(result)}"


def _surer_way(result: Result) -> str:
    checks = result.checks.keys()
    if checks <= set(BOUNDS) and result.domain.restriction.keys() <= {"alphabet"}:
        policy = ["--policy", result.policy] * (result.policy != "raw")
        words = ["ncdfuzz", "verify", *result.target.arguments(), *policy]
        return f"To try every short pair, run:\n{shlex.join(words)} --alphabet ab --max-total 8"
    if checks <= set(GUARANTEES) and result.target.kind != "distance":
        return "`ncdfuzz prove` decides a policy for all inputs."
    return "A longer --time may still find one."
