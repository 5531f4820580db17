"""The bounds, the axioms of a metric and of a normal compressor, and the round trip."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from ncdfuzz import Check, CheckedTarget, TargetFault, hookimpl
from ncdfuzz.measure.checks import judge_bound
from ncdfuzz.model.case import Verdict
from ncdfuzz.model.errors import Refused
from ncdfuzz.model.text import show
from ncdfuzz.registry.importing import locate


def _bound(name: str, target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    return judge_bound(name, target.meter.policy, target.meter.read(x, y))


def identity(target: CheckedTarget, x: bytes) -> Verdict:
    own = target.distance(x, x)
    verdict = target.verdict(abs(own - target.low), target.written("x, x", own))
    return verdict._replace(value=target.meter.target.spec.shown(own))


def separation(target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    value = target.distance(x, y)
    # Landing exactly on the bound is a violation, so it scores 1. Equal inputs are never one.
    excess = Fraction(-1) if x == y else target.low - value + (value <= target.low)
    working = f"{target.written('x, y', value)}, and x {'=' if x == y else '!='} y"
    shown = target.meter.target.spec.shown(value)
    return target.verdict(excess, working)._replace(violated=excess > 0, value=shown)


def threshold(target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    spec, value = target.meter.target.spec, target.distance(x, y)
    limit = Fraction(repr(target.tolerance)) / Fraction(spec.scale)
    excess = value - (1 - limit if spec.similarity else limit)
    verdict = target.verdict(excess, target.written("x, y", value))
    return verdict._replace(violated=excess > target.slack(excess), value=spec.shown(value))


def nearest(target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    other, own = target.distance(x, y), target.distance(x, x)
    digits = 8 if 0 < abs(own - other) < 0.001 else 4
    working = f"{target.written('x, y', other, digits)}, {target.written('x, x', own, digits)}"
    return target.verdict(own - other, working)


def symmetry(target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    there, back = target.distance(x, y), target.distance(y, x)
    working = f"{target.written('x, y', there)}, {target.written('y, x', back)}"
    return target.verdict(abs(there - back), working)


def triangle(target: CheckedTarget, x: bytes, y: bytes, z: bytes) -> Verdict:
    direct, first, second = target.distance(x, y), target.distance(x, z), target.distance(z, y)
    sides = map(target.written, ("x, y", "x, z", "z, y"), (direct, first, second), strict=True)
    return target.verdict(direct - first - second, ", ".join(sides))


def _share(excess: float, whole: float) -> Fraction:
    """A compressor's axioms are judged by bytes in excess, as a share of the size expected."""
    return Fraction(excess) / Fraction(max(whole, 1))


def idempotency(target: CheckedTarget, x: bytes) -> Verdict:
    cx, _, cxx = target.sizes(x, x)
    return target.verdict(_share(abs(cxx - cx), cx), f"C(xx) = {cxx}, C(x) = {cx}")


def monotonicity(target: CheckedTarget, x: bytes, y: bytes) -> Verdict:
    cx, _, cxy = target.sizes(x, y)
    return target.verdict(_share(cx - cxy, cx), f"C(xy) = {cxy}, C(x) = {cx}")


def distributivity(target: CheckedTarget, x: bytes, y: bytes, z: bytes) -> Verdict:
    cxy, (_, cz, cxz), cyz = target.sizes(x, y).xy, target.sizes(x, z), target.sizes(y, z).xy
    working = f"C(xy) + C(z) = {cxy} + {cz}, C(xz) + C(yz) = {cxz} + {cyz}"
    return target.verdict(_share(cxy + cz - cxz - cyz, cxz + cyz), working)


def roundtrip(target: CheckedTarget, x: bytes) -> Verdict:
    compressor: Any = target.meter.target.compressor
    step = "compress"
    try:
        stream = compressor.compress(x)
        step = "decompress"
        restored = compressor.decompress(stream)
    except TargetFault:
        raise
    except Exception as error:
        # Only the compressor may refuse an input. Its own output must always be readable.
        if step == "compress" and target.meter.is_allowed(error):
            raise Refused(f"compress raised {locate(error)}", (x,)) from error
        broken, working = True, f"{step} raised {locate(error)}"
    else:
        try:
            restored = memoryview(restored).tobytes()
            broken, working = restored != x, f"decompress gave {show(restored)}"
        except TypeError:
            broken, working = True, f"decompress gave {restored!r:.50}"
    return Verdict(broken, 1.0 if broken else -1.0, float(broken), None, working)


def _known(name: str, statement: str, excess: Callable[..., Verdict], **more: Any) -> Check:
    """A check that nobody would change a compressor for, so its cases are known violations."""
    return Check(name=name, statement=statement, excess=excess, bug=False, **more)


@hookimpl
def ncdfuzz_checks() -> list[Check]:
    return [
        _known("lower", "d(x, y) is not below the lower bound", partial(_bound, "lower")),
        _known("upper", "d(x, y) is not above the upper bound", partial(_bound, "upper")),
        _known(
            "defined",
            "d(x, y) is a finite number",
            partial(_bound, "defined"),
            similarity_statement="s(x, y) is a finite number",
        ),
        _known("identity", "d(x, x) = 0", identity, similarity_statement="s(x, x) = {scale}"),
        _known(
            "separation",
            "d(x, y) is at the lower bound only if x = y",
            separation,
            similarity_statement="s(x, y) = {scale} only if x = y",
        ),
        _known(
            "threshold",
            "d(x, y) is at or below the threshold",
            threshold,
            about_x=True,
            similarity_statement="s(x, y) is at or above the threshold",
        ),
        _known(
            "nearest",
            "d(x, y) >= d(x, x)",
            nearest,
            about_x=True,
            similarity_statement="s(x, y) <= s(x, x)",
        ),
        _known("symmetry", "d(x, y) = d(y, x)", symmetry, similarity_statement="s(x, y) = s(y, x)"),
        _known(
            "triangle",
            "d(x, y) <= d(x, z) + d(z, y)",
            triangle,
            similarity_statement="s(x, y) >= s(x, z) + s(z, y) - {scale}",
        ),
        _known("idempotency", "C(xx) = C(x)", idempotency, needs="sizes"),
        _known("monotonicity", "C(xy) >= C(x)", monotonicity, needs="sizes"),
        _known("distributivity", "C(xy) + C(z) <= C(xz) + C(yz)", distributivity, needs="sizes"),
        Check(
            name="roundtrip",
            statement="decompress(compress(x)) = x",
            excess=roundtrip,
            needs="decompress",
        ),
    ]
