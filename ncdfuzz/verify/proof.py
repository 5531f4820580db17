"""Prove or refute that a policy passes its checks for all non-negative integer sizes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Literal

from ncdfuzz.measure.checks import BOUNDS, arithmetic
from ncdfuzz.measure.order import total_length
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, TargetFault, describe, unknown_name
from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.policy import GUARANTEES, Policy, Sizes
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.importing import running
from ncdfuzz.verify.purity import impurity
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool, Pool


@dataclass(frozen=True)
class Decision:
    verdict: Literal["proved", "refuted", "unknown"]
    reason: str
    sizes: Sizes | None = None
    """The sizes that refute the check, confirmed by a plain call of the formula."""


def prove(
    policy: Policy, seconds: float = 10.0, limits: Limits = Limits(), checks: Sequence[str] = ()
) -> dict[str, Decision]:
    """Give the solver `seconds` for each check: by default, the bounds and the guarantees."""
    checks = checks or [*dict.fromkeys((*BOUNDS, *policy.guarantees))]
    for check in checks:
        if check not in GUARANTEES:
            raise unknown_name("guarantee", check, GUARANTEES)
    if not 0 < seconds <= 86_400:
        raise BadInput(f"The timeout is {seconds} seconds. Give more than 0, and at most a day.")
    limits = replace(limits, call_timeout=limits.call_timeout or max(seconds, 1))
    job = Job(None, policy, limits, shared=(policy, seconds), name=f"Policy {policy.name}")
    with LocalPool(job) as pool:
        return {check: _decide_in(pool, check) for check in checks}


def _decide_in(pool: Pool, check: str) -> Decision:
    try:
        return pool.call(_decide, check)
    except TargetFault as error:
        return Decision("unknown", str(error))


def real_example(
    policy: Policy, check: str, cases: Sequence[Case], limits: Limits = Limits()
) -> Case | None:
    """Find the shortest saved case whose sizes violate the check under this policy."""
    with LocalPool(Job(None, policy, limits, shared=cases)) as pool, suppress(TargetFault):
        return pool.call(_shortest_breaking, check)
    return None  # the refutation is valid without an example


def _shortest_breaking(context: Context, check: str) -> Case | None:
    policy, cases = context.policy, context.shared
    breaking = (
        case
        for case in cases
        if case.sizes and case.check in BOUNDS and _refute(policy, check, case.sizes)
        if _sizes_apply(policy, check, *case.data)
    )
    return min(breaking, key=lambda case: total_length(case.inputs), default=None)


def _sizes_apply(policy: Policy, check: str, x: bytes, y: bytes) -> bool:
    """Whether a case's saved sizes, which are those of xy, decide the check for its pair."""
    if check == "symmetry" or policy.swaps(x, y):
        return False
    if x == y:
        return check != "separation" and not policy.equal_at_low
    return check != "identity"


def _decide(context: Context, check: str) -> Decision:
    policy, (unwatched, seconds) = context.policy, context.shared
    with needs_extra("prove", "`ncdfuzz prove`"):
        from ncdfuzz.verify.symbolic import End, Paths

    if check == "identity" and policy.equal_at_low:
        return Decision("proved", "the policy puts equal inputs at the lower bound")
    # Small sizes are easier to read than the solver's, and can refute a formula that it cannot
    # follow. Those with a zero come last, since few compressors give one.
    small = sorted(product(range(12), repeat=3), key=lambda sizes: (0 in sizes, sum(sizes)))
    for sizes in starmap(Sizes, small):
        if refutation := _refute(policy, check, sizes):
            return refutation
    paths, count, doubt = Paths(unwatched, check, seconds), 0, None
    # The solver looks at the clock only between branches, so the watchdog times each path too.
    following = iter(paths)
    while path := running("A path through the formula", next, following, None):
        count, (end, sizes) = count + 1, path
        if refutation := _refute(policy, check, sizes):
            return refutation
        if end is End.NOT_INTEGERS:
            doubt = "the formula must return two integers, and returns something else"
        elif failure := _failure(policy, sizes):
            doubt = f"the formula fails on sizes {tuple(sizes)} with {failure}"
        elif end is not End.HOLDS:
            doubt = "the formula acts differently on symbolic sizes; keep to integer arithmetic"
    if doubt := doubt or impurity(unwatched.formula):
        return Decision("unknown", doubt)
    if count and paths.exhausted:
        return Decision("proved", f"holds on every path through the formula ({count} in all)")
    return Decision(
        "unknown",
        f"no counterexample, but not every path could be followed ({count:,} were). "
        "Raise --timeout, or keep to integer arithmetic and comparisons",
    )


def _refute(policy: Policy, check: str, sizes: Sizes) -> Decision | None:
    """Test the check on these sizes, with plain calls of the formula."""
    if failure := _failure(policy, sizes):
        return Decision("refuted", f"raises {failure}", sizes) if check == "defined" else None
    with suppress(TargetFault):  # it fails on the swapped sizes, which `defined` will report
        if policy.breaks(check, sizes):
            return Decision("refuted", _working(policy, check, sizes), sizes)
    return None


def _working(policy: Policy, check: str, sizes: Sizes) -> str:
    working = arithmetic(policy, sizes)
    if check == "symmetry":
        others = (Sizes(sizes.y, sizes.x, sizes.xy + step) for step in (0, 1))
        other = next(each for each in others if policy.value(each) != policy.value(sizes))
        return f"{working}, but y and x may give {tuple(other)}: {arithmetic(policy, other)}"
    inputs = {"identity": ", for equal inputs", "separation": ", for unequal inputs"}
    return working + inputs.get(check, "")


def _failure(policy: Policy, sizes: Sizes) -> str | None:
    try:
        policy.value(sizes)
    except (TargetFault, ValueError, OverflowError) as error:  # NaN or infinity gives these two
        return describe(error.__cause__ or error)
    return None
