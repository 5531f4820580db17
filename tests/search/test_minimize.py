import itertools
import math
import time
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import find_check
from ncdfuzz.measure.order import simplicity
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.recipe import Noise, Segment
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.minimize import minimize_case


def steps(target, check, *inputs, keep_depth=False, domain=Domain(), evaluations=5000):
    """The start, and each case that the shrinker reports."""
    probe = Probe(target, make_policy("raw"), [find_check(check)], domain)
    cases = [probe.confirm(check, inputs)]
    assert cases[0].verdict.violated
    depth = cases[0].verdict.depth if keep_depth else -math.inf
    minimize_case(probe, cases[0], depth, Budget.counting(probe, evaluations), cases.append)
    return cases


def failing_when(condition, **options):
    return make_target(distance=lambda x, y: 2.0 if condition(x, y) else 0.5, **options)


@pytest.mark.parametrize("word", [b"pewpew", b"\x10\x01\x7f" * 2])
def test_the_period_changes(stock_zlib, word):
    assert steps(make_target("deflate"), "lower", word, word)[-1].data == (b"aaaa", b"aaaa")


def test_the_separator_joins_the_repeat(stock_zlib):
    target = make_target("gzip", separator=" ")
    assert steps(target, "lower", b":-) :-)", b":-) :-)")[-1].lengths == (4, 4)


def test_inputs_that_must_stay_equal_shrink_together():
    target = failing_when(lambda x, y: x == y and len(set(x)) > 2)
    assert steps(target, "upper", b"\x00zq\xffzq", b"\x00zq\xffzq")[-1].data == (b"abc", b"abc")


def test_a_long_recipe_shrinks_to_the_edge():
    noise = (Segment(Noise(7, 50_000, 256, 0), 90_000), Segment(b"xyz", 3000))
    last = steps(failing_when(lambda x, y: len(x) > 40_000), "upper", noise, noise)[-1]
    assert last.inputs == ((Segment(b"a", 40_001),), b"")


def test_equally_bad_is_bad_enough():
    last = steps(failing_when(lambda x, y: True), "upper", b"xyz", b"zy", keep_depth=True)[-1]
    assert last.data == (b"", b"")


def test_progress_is_reported_before_the_end():
    target = failing_when(lambda x, y: time.sleep(0.01) or len(x) > 20)
    assert len(steps(target, "upper", bytes(range(200)), b"y" * 50, evaluations=40)) > 2


def test_text_stays_text():
    target = failing_when(lambda x, y: not x.isascii(), text=True)
    last = steps(target, "upper", "naïve café".encode(), "€".encode(), domain=Domain(text=True))[-1]
    assert (len(last.x.decode()), last.y) == (1, b"")


def test_the_least_size_holds():
    target = failing_when(lambda x, y: True)
    last = steps(target, "upper", b"0123456789", b"9876543210", domain=Domain(min_size=3))[-1]
    assert last.data == (b"aaa", b"aaa")


@settings(max_examples=25)
@given(st.binary(min_size=1, max_size=40), st.binary(max_size=40), st.integers(1, 300))
def test_each_step_is_simpler_and_at_least_as_bad(x, y, evaluations):
    def erratic(x, y):
        return 2.0 + zlib.crc32(x + b"|" + y) % 4 if x else 0.5

    target = make_target(distance=erratic)
    cases = steps(target, "upper", x, y, keep_depth=True, evaluations=evaluations)
    keys = [simplicity(case.inputs) for case in cases]
    assert all(later < earlier for earlier, later in itertools.pairwise(keys))
    assert all(erratic(*case.data) >= erratic(x, y) for case in cases)
