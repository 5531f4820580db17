"""The properties that can be checked. Each is defined here and nowhere else."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from ncdfuzz.measure.meter import Meter, Reading
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.errors import BadInput, unknown_name
from ncdfuzz.model.policy import Policy, Sizes, raw_ratio
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.target import Kind, Target

BOUNDS = ("lower", "upper", "defined")
"""The default checks. One reading of a pair decides all three."""

_LARGEST = Fraction(sys.float_info.max)
_NOT_APPLICABLE = Verdict(False, -math.inf, None, None, "undefined")


@dataclass(frozen=True)
class Check:
    name: str
    statement: str
    arity: int
    judge: Callable[..., Verdict]
    """Called with a meter, a tolerance and `arity` byte strings."""
    needs_sizes: bool = False


def judge_bound(name: str, meter: Meter, reading: Reading) -> Verdict:
    """The verdict of `lower`, `upper` or `defined` on a reading."""
    policy, (value, sizes, problem) = meter.policy, reading
    violated = policy.broken_by(value, meter.slack) == name
    if value is None:
        working = arithmetic(policy, sizes) if sizes else problem
        return Verdict(violated, 0.0 if violated else -math.inf, None, sizes, working)
    depth = {"lower": policy.low - value, "upper": value - policy.high}.get(name, -math.inf)
    working = arithmetic(policy, sizes) if sizes else f"d(x, y) = {float(value)!r}"
    return Verdict(violated, float(depth), float(value), sizes, working)


def arithmetic(policy: Policy, sizes: Sizes) -> str:
    numerator, denominator = policy.ratio(sizes)
    result = f"= {numerator / denominator:.4f}" if denominator else "is undefined"
    if policy.formula is raw_ratio:
        return f"({sizes.xy} - {min(sizes.x, sizes.y)}) / {denominator} {result}"
    return f"{numerator} / {denominator} {result}"


def _bound(name: str, meter: Meter, tolerance: float, x: bytes, y: bytes) -> Verdict:
    return judge_bound(name, meter, meter.read(x, y))


def _axiom(
    meter: Meter, tolerance: float, excess: Fraction, sizes: Sizes | None, working: str
) -> Verdict:
    # Through its decimal spelling, so that a tolerance of 0.3 allows exactly 3/10.
    violated = excess > (Fraction(repr(tolerance)) if tolerance > meter.slack else meter.slack)
    depth = float(max(-_LARGEST, min(excess, _LARGEST)))  # finite distances can sum past any float
    return Verdict(violated, depth, depth, sizes, working)


def _identity(meter: Meter, tolerance: float, x: bytes) -> Verdict:
    value, sizes, _ = meter.read(x, x)
    if value is None:
        return _NOT_APPLICABLE
    working = f"d(x, x) = {float(value):.4f}"
    verdict = _axiom(meter, tolerance, abs(value - meter.policy.low), sizes, working)
    return verdict._replace(value=float(value))


def _symmetry(meter: Meter, tolerance: float, x: bytes, y: bytes) -> Verdict:
    (there, sizes, _), back = meter.read(x, y), meter.read(y, x).value
    if there is None or back is None:
        return _NOT_APPLICABLE
    working = f"d(x, y) = {float(there):.4f}, d(y, x) = {float(back):.4f}"
    return _axiom(meter, tolerance, abs(there - back), sizes, working)


def _triangle(meter: Meter, tolerance: float, x: bytes, y: bytes, z: bytes) -> Verdict:
    direct, sizes, _ = meter.read(x, y)
    first, second = meter.read(x, z).value, meter.read(z, y).value
    if direct is None or first is None or second is None:
        return _NOT_APPLICABLE
    working = (
        f"d(x, y) = {float(direct):.4f}, "
        f"d(x, z) + d(z, y) = {float(first):.4f} + {float(second):.4f}"
    )
    return _axiom(meter, tolerance, direct - first - second, sizes, working)


def _share(excess: float, whole: float) -> Fraction:
    """A compressor's axioms are judged by bytes in excess, as a share of the size expected."""
    return Fraction(excess) / Fraction(max(whole, 1))


def _idempotency(meter: Meter, tolerance: float, x: bytes) -> Verdict:
    sizes = meter.sizes(x, x)
    working = f"C(xx) = {sizes.xy}, C(x) = {sizes.x}"
    return _axiom(meter, tolerance, _share(abs(sizes.xy - sizes.x), sizes.x), sizes, working)


def _monotonicity(meter: Meter, tolerance: float, x: bytes, y: bytes) -> Verdict:
    sizes = meter.sizes(x, y)
    working = f"C(xy) = {sizes.xy}, C(x) = {sizes.x}"
    return _axiom(meter, tolerance, _share(sizes.x - sizes.xy, sizes.x), sizes, working)


def _distributivity(meter: Meter, tolerance: float, x: bytes, y: bytes, z: bytes) -> Verdict:
    sizes, cz = meter.sizes(x, y), meter.size(z)
    xz, yz = meter.joined_size(x, z), meter.joined_size(y, z)
    working = f"C(xy) + C(z) = {sizes.xy} + {cz}, C(xz) + C(yz) = {xz} + {yz}"
    return _axiom(meter, tolerance, _share(sizes.xy + cz - xz - yz, xz + yz), sizes, working)


CHECKS = {
    check.name: check
    for check in (
        Check("lower", "d(x, y) is not below the lower bound", 2, partial(_bound, "lower")),
        Check("upper", "d(x, y) is not above the upper bound", 2, partial(_bound, "upper")),
        Check("defined", "d(x, y) is a finite number", 2, partial(_bound, "defined")),
        Check("identity", "d(x, x) = 0", 1, _identity),
        Check("symmetry", "d(x, y) = d(y, x)", 2, _symmetry),
        Check("triangle", "d(x, y) <= d(x, z) + d(z, y)", 3, _triangle),
        Check("idempotency", "C(xx) = C(x)", 1, _idempotency, needs_sizes=True),
        Check("monotonicity", "C(xy) >= C(x)", 2, _monotonicity, needs_sizes=True),
        Check(
            "distributivity", "C(xy) + C(z) <= C(xz) + C(yz)", 3, _distributivity, needs_sizes=True
        ),
    )
}


def checks_to_hold(check: str, kind: Kind) -> tuple[str, ...]:
    """What a case's inputs must pass before it counts as fixed.

    Moving a value past the other bound, or raising, is no cure. A compressor's axioms are
    about its sizes, and hold or not whatever the bounds.
    """
    bounds = ("defined", "lower", "upper") if check in BOUNDS or kind == "distance" else ()
    return tuple(dict.fromkeys((check, *bounds)))


def find_checks(names: Iterable[str], target: Target) -> Sequence[Check]:
    """Each name may be a list with commas."""
    checks: dict[str, Check] = {}
    for name in (part.strip() for listed in names for part in listed.split(",")):
        if name not in CHECKS:
            raise unknown_name("check", name, CHECKS)
        if CHECKS[name].needs_sizes and target.compressor is None:
            raise BadInput(f"{name} is about sizes, which a distance function hides. Leave it out.")
        checks[name] = CHECKS[name]
    if not checks:
        raise BadInput(f"No check was named. Choose from: {', '.join(CHECKS)}.")
    return list(checks.values())


def judge_case(
    meter: Meter, check: str, inputs: Inputs, tolerance: float = 0.0, **found: str | int
) -> Case:
    """Measure `inputs` and wrap them as a case, whether or not they violate the check."""
    return Case(
        target=meter.target.spec,
        build=meter.target.build,
        policy=meter.policy.name,
        check=check,
        inputs=inputs,
        verdict=CHECKS[check].judge(meter, tolerance, *map(expand, inputs)),
        tolerance=0.0 if check in BOUNDS else tolerance,
        found=found,
    )
