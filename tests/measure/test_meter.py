import re
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from ncdfuzz import BadInput, Compressor, Policy, TargetFault
from ncdfuzz.measure.meter import Meter, Reading
from ncdfuzz.model.policy import Sizes
from ncdfuzz.registry.targets import make_policy, make_target

RAW, CLAMP = make_policy("raw"), make_policy("clamp")
SHORTCUTS = {
    "size": lambda data: size(data),
    "sizes": lambda items: map(size, items),
    "primed": lambda prefix: lambda rest: size(prefix + rest),
}


def size(data):
    """Depends on the order of the bytes."""
    return len(data) + 3 * data.startswith(b"b")


def raising(error):
    def function(*_):
        raise error

    return function


def meter_with(*, fast=True, join=None, **fields):
    fields.setdefault("compress", lambda data: bytes(size(data)))
    return Meter(make_target(Compressor(name="toy", **fields), **join or {}), RAW, fast=fast)


def reading_of(function, x=b"x", policy=RAW, **options):
    return Meter(make_target(distance=function, **options), policy).read(x, b"y")


@pytest.mark.parametrize("shortcut", [None, *SHORTCUTS])
@pytest.mark.parametrize(
    ("join", "sizes", "after"),
    [
        ({}, (4, 2, 6), [6, 4]),
        ({"separator": "--"}, (4, 2, 8), [8, 6]),
        ({"strip": 3}, (1, 0, 3), [3, 1]),
        ({"strip": 5}, (0, 0, 1), [1, 0]),
        ({"order": "min", "separator": "-"}, (4, 2, 4), [7, 5]),
        ({"order": "mean"}, (4, 2, 4.5), [6, 4]),
        ({"order": "mean", "strip": 4}, (0, 0, 1), [2, 0]),
    ],
)
def test_every_path_applies_the_join(shortcut, join, sizes, after):
    meter = meter_with(join=join, **{shortcut: SHORTCUTS[shortcut]} if shortcut else {})
    assert repr(tuple(meter.sizes(b"b", b"aa"))) == repr(sizes)  # 1, never 1.0
    assert meter.size_many([b"b", b"aa"]) == list(sizes[:2])
    assert meter.sizes_after(b"b", [b"aa", b""]) == after


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_shortcuts_are_used_only_on_request(shortcut):
    unused = raising(AssertionError)
    fast = meter_with(compress=unused, **{shortcut: SHORTCUTS[shortcut]})
    assert fast.sizes_after(b"a", [b"a"]) == [2]
    lying = {"size": lambda _: 9, "sizes": lambda _: [9], "primed": lambda _: lambda _: 9}
    target = meter_with(**{shortcut: lying[shortcut]}).target
    assert Meter(target, RAW).sizes_after(b"a", [b"a"]) == [2]


@pytest.mark.parametrize(
    ("compress", "problem"),
    [
        (raising(KeyError(1)), r"toy raised KeyError: 1 \(test_meter.py, line \d+\)"),
        (raising(MemoryError), "toy ran out of memory"),
        (raising(TargetFault("hung")), "toy hung"),
        (lambda _: sys.exit(0), r"toy raised SystemExit: 0 \(test_meter.py, line \d+\)"),
        (lambda _: "text", "toy returned str, not bytes"),
    ],
)
def test_a_compressors_fault_names_it_and_its_input(compress, problem):
    with pytest.raises(TargetFault) as caught:
        meter_with(compress=compress).size(b"in")
    assert re.fullmatch(problem, caught.value.args[0])
    assert caught.value.inputs == (b"in",)


def test_a_fault_in_a_shortcut_is_traced_to_its_input():
    for meter in (
        meter_with(size=lambda data: 1 // len(data)),
        meter_with(primed=raising(OSError)),
    ):
        with pytest.raises(TargetFault) as caught:
            meter.sizes_after(b"", [b"a", b""])
        assert caught.value.inputs == (b"",)


def test_a_reading_is_exact_or_says_why_it_is_undefined():
    assert meter_with().read(b"aaa", b"a")[:3] == (1, (3, 1, 4), "")
    assert meter_with().read(b"", b"")[:3] == (None, (0, 0, 0), "division by zero")


@pytest.mark.parametrize("result", [0.25, Fraction(1, 4), Decimal("0.25"), np.float32(0.25)])
def test_a_distance_may_be_any_real_number(result):
    assert reading_of(lambda x, y: result)[:3] == (Fraction(1, 4), None, "")


@pytest.mark.parametrize("convert", [float, np.float32])
def test_single_precision_may_round_past_a_bound_whatever_its_type(convert):
    step = np.finfo(np.float32).eps
    assert reading_of(lambda x, y: convert(-step)).value == 0
    assert reading_of(lambda x, y: convert(1 + step)).value == 1
    assert reading_of(lambda x, y: convert(step)).value == float(step)
    assert reading_of(lambda x, y: convert(np.float32(-0.001))).breaks(RAW) == "lower"


def test_double_precision_may_not():
    assert reading_of(lambda x, y: -1e-7).breaks(RAW) == "lower"


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda x, y: float("nan"), "returned nan"),
        (lambda x, y: 10**400, "returned inf"),
        (
            raising(ValueError("v" * 999)),
            "raised ValueError: ".ljust(257, "v") + " (test_meter.py)",
        ),
    ],
)
def test_no_finite_result_is_undefined(function, problem):
    value, sizes, told, _ = reading_of(function)
    assert (value, sizes, re.sub(r", line \d+", "", told)) == (None, None, problem)


@pytest.mark.parametrize(
    "function",
    [
        *(lambda x, y, result=result: result for result in (None, True, "0", 1j)),
        *map(raising, (MemoryError, SystemExit, TargetFault("hung"))),
    ],
)
def test_a_distance_functions_fault_is_no_finding(function):
    with pytest.raises(TargetFault) as caught:
        reading_of(function)
    assert caught.value.inputs == (b"x", b"y")


def test_a_distance_function_gets_text_only_on_request():
    assert reading_of(lambda x, y: len(x), "é".encode()).value == 2
    assert reading_of(lambda x, y: len(x), "é".encode(), text=True).value == 1
    with pytest.raises(BadInput, match="not UTF-8"):
        reading_of(lambda x, y: 0, b"\xff", text=True)
    with pytest.raises(BadInput, match="gives no sizes"):
        Meter(make_target(distance=max), RAW).size(b"")


def test_a_policy_applies_to_a_ready_distance():
    assert reading_of(lambda x, y: 1.5, policy=CLAMP).value == 1
    assert Reading(Fraction(-1, 4)).under(CLAMP) == 0
    assert Reading(None).under(CLAMP) is None
    assert Reading(None, Sizes(0, 0, 1)).under(CLAMP) == 1


def test_a_formulas_fault_names_its_policy():
    assert Policy(name="p", formula=lambda x, y, xy: (1 // x, 1)).value(Sizes(0, 1, 1)) is None
    for formula in (lambda *_: 0.5, lambda *_: ("1", "2"), raising(KeyError)):
        with pytest.raises(TargetFault, match=r"Policy p failed on sizes \(1, 2, 3\)"):
            Policy(name="p", formula=formula).value(Sizes(1, 2, 3))


def test_a_pair_is_one_batch():
    batches = []
    meter = meter_with(sizes=lambda items: batches.append(list(items)) or map(size, items))
    meter.sizes(b"a", b"c")
    assert batches == [[b"a", b"c", b"ac"]]


def test_only_a_distance_function_is_allowed_rounding():
    assert meter_with().slack == 0


def test_a_distance_function_has_no_shortcuts():
    assert Meter(make_target(distance=lambda x, y: 1), RAW, fast=True).read(b"", b"").value == 1


def test_epsilon_may_be_zero_but_not_less():
    assert make_policy("epsilon:epsilon=0").high == 1
    with pytest.raises(BadInput, match="0 or more"):
        make_policy("epsilon:epsilon=-0.1")


def test_a_value_that_the_policy_supplies_has_no_problem():
    assert reading_of(raising(KeyError), b"y", make_policy("constrained"))[:3] == (0, None, "")
