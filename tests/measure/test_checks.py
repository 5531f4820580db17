"""Verdicts at their exact edges, on targets whose sizes and distances are given as tables."""

import math
import re
import sys

import pytest

from ncdfuzz import BadInput, Check, TargetFault
from ncdfuzz.corpus.format import ARITIES
from ncdfuzz.measure.checks import BOUNDS, checks_to_hold, find_check, find_checks, judge_case
from ncdfuzz.measure.meter import ROUNDING, Meter
from ncdfuzz.model.recipe import Segment
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import make_policy, make_target


def judge(target, check, policy="raw", tolerance=0.0):
    inputs = (b"x", b"y", b"z")[: find_check(check).arity]
    return judge_case(Meter(target, make_policy(policy)), check, inputs, tolerance).verdict


def sized(**sizes):
    return make_target(lambda data: bytes(sizes[data.decode()]))


def spaced(**distances):
    return make_target(distance=lambda x, y: distances[x + y], text=True)


def broken(target, policy="raw"):
    return [check for check in BOUNDS if judge(target, check, policy).violated]


@pytest.mark.parametrize(
    ("xy", "checks"), [(7, ["lower"]), (8, []), (18, []), (19, ["upper"])], ids=str
)
def test_sizes_are_held_to_the_bounds_exactly(xy, checks):
    assert broken(sized(x=8, y=10, xy=xy)) == checks


@pytest.mark.parametrize(
    ("value", "checks"),
    [
        (-ROUNDING, []),
        (-2e-9, ["lower"]),
        (1.0000000000000002, []),
        (1 + 2e-9, ["upper"]),
        (math.nan, ["defined"]),
        (-math.inf, ["defined"]),
    ],
)
def test_a_distance_function_is_not_blamed_for_rounding(value, checks):
    assert broken(spaced(xy=value)) == checks


def test_depth_counts_from_the_policys_own_bound():
    target = sized(x=8, y=10, xy=23)
    assert judge(target, "upper") == (True, 0.5, 1.5, (8, 10, 23), "(23 - 8) / 10 = 1.5000")
    assert judge(target, "upper", "epsilon").depth == 0.4
    assert judge(target, "lower").depth == -1.5
    assert judge(target, "defined").depth == -math.inf
    low = judge(sized(x=8, y=8, xy=4), "lower", "cdm")
    assert low == (True, 0.25, 0.25, (8, 8, 4), "4 / 16 = 0.2500")
    assert judge(spaced(xy=-0.5), "lower") == (True, 0.5, -0.5, None, "d(x, y) = -0.5")


def test_an_undefined_distance_breaks_only_defined():
    empty = sized(x=0, y=0, xy=3)
    assert judge(empty, "defined") == (True, 0, None, (0, 0, 3), "(3 - 0) / 0 is undefined")
    assert judge(empty, "upper")[:2] == (False, -math.inf)
    assert broken(empty, "clamp") == []
    assert judge(spaced(), "defined").working.startswith("raised KeyError: 'xy' (test_checks.py, l")


@pytest.mark.parametrize(
    ("check", "target", "working"),
    [
        ("identity", sized(x=10, xx=13), "d(x, x) = 0.3000"),
        ("identity", sized(x=10, xx=7), "d(x, x) = -0.3000"),
        ("symmetry", sized(x=10, y=10, xy=11, yx=14), "d(x, y) = 0.1000, d(y, x) = 0.4000"),
        (
            "triangle",
            sized(x=10, y=10, z=10, xy=16, xz=11, zy=12),
            "d(x, y) = 0.6000, d(x, z) = 0.1000, d(z, y) = 0.2000",
        ),
        ("idempotency", sized(x=10, xx=13), "C(xx) = 13, C(x) = 10"),
        ("idempotency", sized(x=10, xx=7), "C(xx) = 7, C(x) = 10"),
        ("monotonicity", sized(x=10, y=4, xy=7), "C(xy) = 7, C(x) = 10"),
        (
            "distributivity",
            sized(x=1, y=2, z=5, xy=21, xz=9, yz=11),
            "C(xy) + C(z) = 21 + 5, C(xz) + C(yz) = 9 + 11",
        ),
    ],
)
def test_an_axiom_allows_exactly_its_tolerance(check, target, working):
    assert not judge(target, check, tolerance=0.3).violated
    verdict = judge(target, check, tolerance=0.2999)
    assert (verdict.violated, verdict.depth, verdict.working) == (True, 0.3, working)
    assert verdict.value == (-0.3 if "-0.3" in working else 0.3)
    assert verdict.sizes.x == len(target.compressor.compress(b"x"))


def test_one_sided_axioms_hold_on_their_good_side():
    assert not judge(sized(x=10, y=4, xy=13), "monotonicity").violated
    assert not judge(spaced(xy=0.1, xz=0.5, zy=0.5), "triangle").violated
    assert not judge(sized(x=1, y=1, z=1, xy=2, xz=9, yz=9), "distributivity").violated


def test_identity_expects_the_policys_lower_bound():
    assert not judge(sized(x=10, xx=10), "identity", "cdm").violated


def test_an_axiom_on_sizes_of_zero_counts_bytes():
    assert judge(sized(x=0, xx=3), "idempotency").depth == 3


def test_axioms_allow_for_rounding():
    assert not judge(spaced(xy=0.1 + 0.2, yx=0.3), "symmetry").violated
    assert judge(spaced(xy=0.3 + 2e-9, yx=0.3), "symmetry").violated


@pytest.mark.parametrize(
    ("check", "pair"),
    [("identity", "xx"), ("symmetry", "xy"), ("symmetry", "yx")]
    + [("triangle", pair) for pair in ("xy", "xz", "zy")],
)
def test_an_undefined_distance_breaks_no_axiom(check, pair):
    target = spaced(**{"xx": 1, "xy": 1, "yx": 0, "xz": 0, "zy": 0, pair: math.nan})
    assert judge(target, check)[:3] == (False, -math.inf, None)


def test_a_case_keeps_its_recipe_and_a_bound_takes_no_tolerance():
    meter, x = Meter(sized(aa=4, aaaa=2), make_policy("raw")), (Segment(b"a", 2),)
    case = judge_case(meter, "lower", (x, x), 0.9, by="test")
    assert (case.verdict.violated, case.tolerance, case.inputs) == (True, 0, (x, x))
    assert case.found == {"by": "test"}
    assert judge_case(meter, "identity", (x,), 0.9).tolerance == 0.9
    assert judge_case(meter, "identity", (x,)).tolerance == 0


def test_checks_are_found_by_name():
    found = find_checks(["upper, lower", "upper", "monotonicity"])
    assert [check.name for check in found] == ["upper", "lower", "monotonicity"]
    with pytest.raises(BadInput, match="Did you mean 'lower'"):
        find_checks(["lowr"])
    with pytest.raises(BadInput, match="No check"):
        find_checks([])


def test_a_check_is_refused_for_a_target_that_lacks_what_it_needs():
    for name in ("idempotency", "monotonicity", "distributivity"):
        with pytest.raises(BadInput, match="hides"):
            judge(spaced(), name)
    for target in (spaced(), sized()):
        with pytest.raises(BadInput, match="--decompressor"):
            judge(target, "roundtrip")


def test_arity_counts_the_inputs_of_each_statement():
    assert ARITIES.keys() == catalog().checks.factories.keys()
    for name, arity in ARITIES.items():
        check = find_check(name)
        named = "".join(re.findall(r"\b[xyz]+\b", check.statement))
        assert check.arity == arity == len(set(named))


@pytest.mark.parametrize(("xy", "violated"), [(12, True), (13, False)])
def test_nearest_allows_a_tie_with_the_copy(xy, violated):
    assert judge(sized(x=10, y=10, xx=13, xy=xy), "nearest").violated == violated


@pytest.mark.parametrize(("xy", "violated"), [(9, True), (10, True), (11, False)])
@pytest.mark.parametrize("policy", ["raw", "clamp"])
def test_separation_breaks_on_the_bound_itself(xy, violated, policy):
    verdict = judge(sized(x=10, y=10, xy=xy), "separation", policy, tolerance=2)
    assert (verdict.violated, verdict.depth > 0) == (violated, violated)
    twins = judge_case(Meter(sized(x=10, xx=xy), make_policy(policy)), "separation", (b"x", b"x"))
    assert not twins.verdict.violated


@pytest.mark.parametrize(("xy", "sides"), [(1.5e308, -1.5e308), (-1.5e308, 1.5e308)])
def test_an_excess_past_any_float_keeps_its_sign(xy, sides):
    verdict = judge(spaced(xy=xy, xz=sides, zy=sides), "triangle")
    assert verdict.violated == (xy > 0)
    assert verdict.depth == math.copysign(sys.float_info.max, xy)


def test_only_a_compressors_axiom_is_fixed_whatever_the_bounds():
    assert checks_to_hold("symmetry", "plugin") == ("symmetry",)
    assert set(checks_to_hold("symmetry", "distance")) == {"symmetry", *BOUNDS}
    assert checks_to_hold("upper", "plugin") == ("upper", "defined", "lower")


def test_equal_inputs_are_not_explained_by_a_formula_that_was_not_asked():
    meter = Meter(sized(x=10, y=10, xx=13, yx=13), make_policy("constrained"))
    workings = [judge_case(meter, "lower", (b"x", y)).verdict.working for y in (b"x", b"y")]
    assert workings == ["equal inputs are at 0", "3 / 10 = 0.3000"]


@pytest.mark.parametrize("result", [None, "1", math.nan])
def test_a_check_that_gives_no_number_is_a_fault(result):
    with pytest.raises(TargetFault, match="not a number"):
        judge(sized(), Check(name="mine", statement="", excess=lambda target, x: result))
