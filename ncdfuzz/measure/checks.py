"""Judge inputs by a check, whether it is built in or someone's own."""

import math
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from numbers import Real
from typing import Any

from ncdfuzz.measure.meter import (
    ROUNDING,
    SINGLE_ROUNDING,
    Meter,
    Reading,
    Refusal,
    is_single_precision,
)
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.check import BOUNDS as BOUNDS
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import BadInput, NcdfuzzError, Refused, TargetFault
from ncdfuzz.model.policy import Policy, Sizes, raw_ratio
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.target import Kind, Target
from ncdfuzz.model.text import as_bytes, show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import locate

_LARGEST = sys.float_info.max
_MOST_SHOWN, _LONGEST_SHOWN = 4, 12
NOT_APPLICABLE = Verdict(False, -math.inf, None, None, "undefined")


class _Undefined(BaseException):
    """Holds a pair without a distance, and why. A check's own `except Exception` lets it pass."""


class CheckedTarget:
    """What a check's `excess` is given. Text counts as its UTF-8."""

    def __init__(self, meter: Meter, tolerance: float) -> None:
        self.meter, self.tolerance = meter, tolerance
        self._spec = meter.target.spec
        self._sizes: Sizes | None = None
        self._asked: list[tuple[str, tuple[bytes, ...], Fraction | int]] = []

    @property
    def low(self) -> Fraction | int:
        return self.meter.policy.low

    def distance(self, a: str | bytes, b: str | bytes) -> Fraction:
        """The exact distance under the policy. For a similarity s, that is 1 - s / scale.

        Where the distance is undefined, the check does not apply.
        """
        pair = as_bytes(a), as_bytes(b)
        reading = self.meter.read(*pair)
        if reading.value is None:
            raise _Undefined(pair, reading.problem)
        self._sizes = self._sizes or reading.sizes
        self._asked.append((self._spec.symbol, pair, reading.value))
        return reading.value

    def written(self, arguments: str, distance: Fraction, digits: int = 4) -> str:
        """A value in the function's own terms, as in `s(x, y) = 0.8000`."""
        return f"{self._spec.symbol}({arguments}) = {self._spec.shown(distance):.{digits}f}"

    def size(self, a: str | bytes) -> int:
        size = self.meter.size(data := as_bytes(a))
        self._asked.append(("C", (data,), size))
        return size

    def sizes(self, a: str | bytes, b: str | bytes) -> Sizes:
        sizes = self.meter.sizes(as_bytes(a), as_bytes(b))
        self._sizes = self._sizes or sizes
        return sizes

    def verdict(self, excess: Fraction | float, working: str) -> Verdict:
        """An excess with the words that explain it."""
        violated = excess > _decimal(self.tolerance) / _decimal(self._spec.scale) + self.slack(
            excess
        )
        try:
            depth = float(excess)
        except OverflowError:  # finite distances can sum past any float
            depth = math.inf if excess > 0 else -math.inf
        depth = max(-_LARGEST, min(depth, _LARGEST))
        value = max(-_LARGEST, min(depth * self._spec.scale, _LARGEST))
        return Verdict(bool(violated), depth, value, self._sizes, working)

    def slack(self, excess: Fraction | float) -> Fraction:
        """How much of an excess may be nothing but rounding."""
        if self.meter.target.compressor:
            return _decimal(ROUNDING if isinstance(excess, float) else 0.0)
        if not excess > ROUNDING:
            return _decimal(ROUNDING)
        values = (self._spec.shown(value) for _, _, value in self._asked)
        return _decimal(SINGLE_ROUNDING if all(map(is_single_precision, values)) else ROUNDING)

    def worded(self, excess: Fraction | float, inputs: tuple[bytes, ...]) -> Verdict:
        """The verdict for a check that returned a plain number. It lists what was measured."""
        names = dict(reversed([*zip(inputs, "xyz", strict=False)]))

        def name(data: bytes) -> str:
            return names.get(data) or (show(data) if len(data) <= _LONGEST_SHOWN else "…")

        asked = [
            f"{what}({', '.join(map(name, arguments))}) = {self._spec.shown(value):.6g}"
            for what, arguments, value in self._asked[:_MOST_SHOWN]
        ]
        more = ["…"] * (len(self._asked) > _MOST_SHOWN)
        verdict = self.verdict(excess, "")
        return verdict._replace(working=", ".join([*asked, *more, f"excess {verdict.depth:.6g}"]))


@lru_cache
def _decimal(tolerance: float) -> Fraction:
    """Convert by way of the decimal digits, so that a tolerance of 0.3 allows exactly 3/10."""
    return Fraction(repr(tolerance))


def judge(
    check: Check,
    meter: Meter,
    tolerance: float,
    *inputs: bytes,
    on_undefined: Callable[[tuple[bytes, ...], str], object] = lambda pair, problem: None,
) -> Verdict:
    """`on_undefined` is told of a pair whose distance the check needed, and why it has none."""
    target = CheckedTarget(meter, check.tolerance_given(tolerance))
    try:
        result: Any = check.excess(target, *(map(bytes.decode, inputs) if check.text else inputs))
    except _Undefined as undefined:
        on_undefined(*undefined.args)
        return NOT_APPLICABLE
    except Refused as refusal:
        on_undefined(refusal.inputs, Refusal(refusal))
        return NOT_APPLICABLE
    except NcdfuzzError:
        raise
    except (Exception, SystemExit) as error:
        raise TargetFault(f"Check {check.name} raised {locate(error)}", inputs) from error
    if isinstance(result, Verdict):
        return result
    number = result.item() if getattr(result, "shape", None) == () else result  # from NumPy
    if not isinstance(number, Real) or number != number:
        raise TargetFault(f"Check {check.name} returned {result!r:.50}, not a number", inputs)
    return target.worded(number, inputs)  # type: ignore[arg-type]


def judge_bound(name: str, policy: Policy, reading: Reading) -> Verdict:
    """The verdict of `lower`, `upper` or `defined` on a reading."""
    value, sizes, problem, spec = reading
    violated = reading.breaks(policy) == name
    if value is None:
        working = arithmetic(policy, sizes) if sizes else problem
        return Verdict(violated, 0.0 if violated else -math.inf, None, sizes, working)
    depths = {"lower": policy.low - value, "upper": value - policy.high}
    depth = depths.get(spec.bound_name(name) if spec else name, -math.inf)
    symbol = spec.symbol if spec else "d"
    working = arithmetic(policy, sizes) if sizes else f"{symbol}(x, y) = {reading.shown!r}"
    if sizes and policy.equal_at_low and policy.value(sizes) != value:
        working = f"equal inputs are at {policy.low}"
    return Verdict(violated, float(depth), reading.shown, sizes, working)


def arithmetic(policy: Policy, sizes: Sizes) -> str:
    numerator, denominator = policy.ratio(sizes)
    result = f"= {numerator / denominator:.4f}" if denominator else "is undefined"
    if policy.formula is raw_ratio:
        return f"({sizes.xy} - {min(sizes.x, sizes.y)}) / {denominator} {result}"
    return f"{numerator} / {denominator} {result}"


def checks_to_hold(check: str, kind: Kind) -> tuple[str, ...]:
    """The checks that a case's inputs must pass before it counts as fixed.

    A function is not fixed if it now raises, or violates the other bound. A compressor's other
    checks are about its sizes, so the bounds do not matter for those.
    """
    bounds = ("defined", "lower", "upper") if check in BOUNDS or kind == "distance" else ()
    return tuple(dict.fromkeys((check, *bounds)))


def find_check(check: str | Check) -> Check:
    return check if isinstance(check, Check) else catalog().checks.get(check)


def find_checks(named: Iterable[str | Check]) -> tuple[Check, ...]:
    """A string may list several, with commas."""
    checks: dict[str, Check] = {}
    for each in named:
        for check in map(
            find_check, map(str.strip, each.split(",")) if type(each) is str else [each]
        ):
            taken = checks.get(check.name) or (check.name in BOUNDS and find_check(check.name))
            if taken and taken != check:
                raise BadInput(f"The name {check.name!r} is taken. Give your check another.")
            checks[check.name] = check
    if not checks:
        raise BadInput(f"No check was named. Choose from: {', '.join(catalog().checks.factories)}.")
    return tuple(checks.values())


def require_suited(check: Check, target: Target) -> None:
    if check.needs == "sizes" and target.compressor is None:
        problem = "is about sizes, which a distance function hides. Leave it out."
    elif check.needs == "decompress" and not (target.compressor and target.compressor.decompress):
        problem = (
            f"needs the inverse of {target.spec.label}. Name it with --decompressor, or give a "
            "plugin's Compressor a `decompress`."
        )
    else:
        return
    raise BadInput(f"{check.name} {problem}")


def judge_case(
    meter: Meter, check: str | Check, inputs: Inputs, tolerance: float = 0.0, /, **found: str | int
) -> Case:
    """Measure `inputs` and wrap them as a case, whether or not they violate the check."""
    check = find_check(check)
    require_suited(check, meter.target)
    if len(inputs) != check.arity:
        raise BadInput(
            f"{check.name} takes {check.arity} inputs, but this case has {len(inputs)}. If the "
            "check has changed, delete the case and search again."
        )
    return Case(
        target=meter.target.spec,
        build=meter.target.build,
        policy=meter.policy.name,
        check=check.name,
        inputs=inputs,
        verdict=judge(check, meter, tolerance, *map(expand, inputs)),
        tolerance=check.tolerance_given(tolerance),
        found=found,
    )
