"""Any bytes are choices for a strategy, and what they draw is something that it can give."""

import ast
import inspect
import pickle
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.domains.choose import choose_domain
from ncdfuzz.domains.strategy import Strategy
from ncdfuzz.model.errors import NcdfuzzError

KINDS = {
    "small": (st.integers(-3, 300), lambda n: -3 <= n <= 300),
    "half": (st.integers(max_value=-7), lambda n: n <= -7),
    "float": (st.floats(0.25, 1), lambda n: 0.25 <= n <= 1),
    "text": (st.text("xé", min_size=2, max_size=5), lambda t: 2 <= len(t) <= 5 and {*t} <= {*"xé"}),
    "bytes": (st.binary(min_size=3, max_size=4), lambda data: len(data) in (3, 4)),
    "unique": (st.lists(st.booleans(), unique=True), lambda v: len(v) == len(set(v))),
}


@pytest.mark.parametrize("kind", KINDS)
@given(choices=st.binary(max_size=40))
def test_a_draw_keeps_to_the_strategy_and_repeats(kind, choices):
    strategy, holds = KINDS[kind]
    drawn = Strategy(strategy.map(repr)).draw(choices)
    assert holds(ast.literal_eval(drawn.decode()))
    assert Strategy(strategy.map(repr)).draw(choices) == drawn


def test_no_choices_give_the_simplest_value_and_a_repeat_gives_a_repeat():
    lists = Strategy(st.lists(st.integers(0, 99)).map(repr))
    assert lists.draw(b"") == b"[]"
    assert lists.draw(b"\xd0\x07" * 3) == b"[7, 7, 7]"


def test_choices_reach_both_ends_of_a_wide_range():
    numbers = Strategy(st.integers(0, 10**6).map(str))
    drawn = {int(numbers.draw(bytes([first]) + b"\xff" * 20)) for first in range(256)}
    assert {0, 10**6} <= drawn


def test_a_recursive_strategy_reaches_a_fresh_worker():
    nested = st.recursive(st.just("a"), lambda inner: inner.map("({})".format))
    strategy, choices = Strategy(nested), bytes(range(200, 256))
    assert pickle.loads(pickle.dumps(strategy)).draw(choices) == strategy.draw(choices)


def test_every_byte_is_a_choice_within_a_narrow_range_and_all_are_reached():
    numbers = Strategy(st.integers(5, 9).map(str))
    drawn = [int(numbers.draw(bytes([byte]))) for byte in range(256)]
    assert drawn == [5 + byte % 5 for byte in range(256)]


@pytest.mark.parametrize(
    "strategy",
    [st.floats(), st.complex_numbers(), st.decimals(), st.datetimes(), st.uuids(), st.emails()],
    ids=str,
)
def test_the_strategies_of_hypothesis_reach_a_fresh_worker(strategy):
    sent, choices = Strategy(strategy.map(str)), bytes(range(1, 60))
    assert pickle.loads(pickle.dumps(sent)).draw(choices) == sent.draw(choices) is not None


def test_a_strategy_that_exits_is_an_error_that_names_it():
    with pytest.raises(NcdfuzzError, match="mine:exits"):
        Strategy(st.text().map(sys.exit), "mine:exits").draw(b"")


def test_choosing_and_sending_a_domain_draws_nothing():
    domain = choose_domain(strategy=st.text().map(sys.exit), regex="a*")
    assert pickle.loads(pickle.dumps(domain)).restriction == domain.restriction


def test_the_internals_of_hypothesis_are_as_expected():
    """If this fails on a new Hypothesis, `ncdfuzz/domains/strategy.py` needs to follow."""
    from hypothesis.internal.conjecture import providers

    assert "is_local_module_file" in inspect.getsource(providers._get_local_constants)
    assert callable(providers.is_local_module_file)
    kinds = {name.removeprefix("draw_") for name in providers.PrimitiveProvider.__abstractmethods__}
    assert kinds == {"boolean", "integer", "float", "string", "bytes"}
    assert Strategy(st.text().filter(lambda text: "a" in text)).draw(b"") is None
