"""The built-in policies: NCD as published, versions that keep to its bounds, and related formulas.

Formulas use integers and plain comparisons only, so that `ncdfuzz prove` can run them.
"""

from fractions import Fraction
from math import isqrt

from ncdfuzz import Factory, Parameter, Policy, hookimpl
from ncdfuzz.model.policy import GUARANTEES, raw_ratio

_ROOT_SCALE = 10**8


def constrained(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    # Equal inputs get 0 before the formula is called, so the numerator is kept at 1 or more.
    numerator, denominator = raw_ratio(cx, cy, cxy)
    if numerator >= denominator:
        return (denominator, denominator) if denominator else (1, 1)
    return (numerator if numerator > 1 else 1), denominator or 1


def clamp(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    numerator, denominator = floor(cx, cy, cxy)
    return min(numerator, denominator), denominator


def floor(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    return cxy - min(cx, cy, cxy), max(cx, cy, 1)


def cdm(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    return cxy, cx + cy


def clm(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    return 2 * cxy - cx - cy, cxy


def coss(cx: int, cy: int, cxy: int) -> tuple[int, int]:
    # The root is only compared with an integer, so rounding it down never changes a verdict.
    root = isqrt(cx * cy * _ROOT_SCALE**2)
    return root - (cx + cy - cxy) * _ROOT_SCALE, root


def _epsilon(epsilon: float) -> Policy:
    if epsilon < 0:
        raise ValueError("epsilon must be 0 or more")
    return Policy(name="epsilon", formula=raw_ratio, high=1 + Fraction(repr(epsilon)))


@hookimpl
def ncdfuzz_policies() -> list[Policy | Factory[Policy]]:
    return [
        Policy(name="raw", formula=raw_ratio, summary="(C(xy) - min) / max, as published"),
        Factory(
            name="epsilon",
            make=_epsilon,
            parameters={"epsilon": Parameter(0.1)},
            summary="raw, with 1 + epsilon as the upper bound",
        ),
        Policy(
            name="floor",
            formula=floor,
            guarantees=("lower", "defined"),
            summary="raw, with C(xy) counted in the minimum",
        ),
        Policy(
            name="clamp",
            formula=clamp,
            guarantees=("lower", "upper", "defined"),
            summary="raw, cut off at 0 and 1",
        ),
        Policy(
            name="constrained",
            formula=constrained,
            longer_first=True,
            equal_at_low=True,
            guarantees=GUARANTEES,
            summary="raw within [0, 1], symmetric, and 0 only for equal inputs",
        ),
        Policy(name="cdm", formula=cdm, low=Fraction(1, 2), summary="C(xy) / (C(x) + C(y))"),
        Policy(name="clm", formula=clm, summary="1 - (C(x) + C(y) - C(xy)) / C(xy)"),
        Policy(name="coss", formula=coss, summary="1 - (C(x) + C(y) - C(xy)) / sqrt(C(x) C(y))"),
    ]
