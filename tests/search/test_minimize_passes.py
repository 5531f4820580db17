"""Each pass alone makes its own step, where no other simpler inputs are accepted."""

import math
from itertools import pairwise

import pytest

from ncdfuzz.measure.order import simplicity
from ncdfuzz.model.recipe import Noise, Segment
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.minimize import byte_passes as of_bytes
from ncdfuzz.search.minimize import recipe_passes as of_recipes
from ncdfuzz.search.minimize.problem import OutOfBudget, Problem

NOISE = Noise(seed=9, period=400, symbols=8, first=200)


def recipe(unit=NOISE, length=1000, start=0):
    return (Segment(unit, length, start),)


def both(*arguments, **changes):
    return (recipe(*arguments) if arguments else recipe(NOISE._replace(**changes)),) * 2


STEPS = [
    (of_bytes.readable_symbols, (b"zyz", b"q"), (b"aba", b"c")),
    (of_bytes.readable_symbols, (b"zyz", b"q"), (b"cbc", b"a")),
    (of_bytes.readable_symbols, (b"zwz", b"x"), (b"dad", b"b")),
    (of_bytes.delete_spans, (b"ab12", b"cd34"), (b"ab", b"cd")),
    (of_bytes.delete_spans, (b"a", b"bcd123e"), (b"a", b"bcde")),
    (of_bytes.delete_spans, (b"a", b"0123456789abcdef"), (b"a", b"01234567")),
    (of_bytes.drop_symbols, (b"a-b-", b"-c"), (b"ab", b"c")),
    (of_bytes.change_period, (b"abcabc", b"abc"), (b"aba", b"ba")),
    (of_bytes.change_period, (b"abcabc", b"abc"), (b"aba", b"ab")),
    (of_bytes.change_period, (b"abc" * 9, b"abc" * 9), (b"ab" * 9, b"ab" * 9)),
    (of_bytes.change_period, (b"xyzzy", b"xyzzy"), (b"a a", b"a a")),
    (of_bytes.shorten_units, (b"-abc+abc", b"abc"), (b"-ab+ab", b"ab")),
    (of_bytes.shorten_units, (b"abcd-abcd", b"abc"), (b"abc-abc", b"abc")),
    (of_bytes.move_cut, (b"abcde", b"fg"), (b"abc", b"defg")),
    (of_bytes.move_cut, (b"ab", b"cdefg"), (b"bcd", b"efg")),
    (of_bytes.move_cut, (b"z", b"ab", b"cdefg"), (b"z", b"abcde", b"f")),
    (of_bytes.rearrange, (b"abc", b"d"), (b"d", b"d")),
    (of_bytes.rearrange, (b"z", b"a"), (b"a", b"z")),
    (of_bytes.rename_symbols, (b"az", b"za"), (b"aa", b"aa")),
    (of_bytes.rename_symbols, (b"a\xff", b"\xff"), (b"aT", b"T")),
    (of_bytes.lower_bytes, (b"zz", b"zzz"), (b"zz", b"zcz")),
    (of_recipes.drop_segments, (recipe() + recipe(b"q"), b"y"), (recipe(), b"y")),
    (of_recipes.drop_segments, (recipe() + recipe(start=200),), (recipe(length=2000),)),
    (of_recipes.shorten, both(), both(NOISE, 500)),
    (of_recipes.shorten, (recipe() + recipe(b"q"),), (recipe(length=500) + recipe(b"q"),)),
    (of_recipes.simplify_units, both(), both(b"a")),
    (of_recipes.simplify_units, both(), both(period=201)),
    (of_recipes.simplify_units, both(), both(symbols=1)),
    (of_recipes.simplify_units, both(), both(first=ord("a"))),
    (of_recipes.simplify_units, both(), both(seed=0)),
    (of_recipes.simplify_units, both(b"xyzzy"), both(b"xyz")),
    (of_recipes.simplify_units, both(b"xyzzy"), both(b"abccb")),
    (of_recipes.simplify_units, both(symbols=1, period=2), both(b"\xc8\xc8")),
    (of_recipes.simplify_units, (recipe(start=7), b"y"), (recipe(), b"y")),
    (of_recipes.simplify_units, (recipe(b"vwxyz", 3, 1),), (recipe(b"wxy", 3),)),
    (of_recipes.simplify_units, (recipe(), recipe(b"q")), (recipe(b"a"), recipe(b"q"))),
    (of_recipes.spell_out, (recipe(b"ab", 256), recipe()), (b"ab" * 128, recipe())),
]


def problem_of(start, predicate, deadline=math.inf):
    return Problem(start, predicate, Budget.until(deadline), b" ")


@pytest.mark.parametrize(("run_pass", "start", "simpler"), STEPS)
def test_a_pass_makes_its_step(run_pass, start, simpler):
    problem = problem_of(start, simpler.__eq__)
    run_pass(problem)
    assert problem.best == simpler


def test_only_new_and_simpler_inputs_cost_an_evaluation():
    asked = []
    problem = problem_of((b"bb", b"b"), asked.append)
    for candidate in [(b"bb", b"b"), (b"bbb", b"b"), (b"b", b""), (b"b", ())]:
        assert not problem.attempt(*candidate)
    assert asked == [(b"b", b"")]


def test_long_spans_go_first():
    asked = []
    problem = problem_of((bytes(range(256)) * 16,), lambda inputs: not asked.append(inputs))
    assert problem.attempt(problem.best[0][1:])
    of_bytes.delete_spans(problem)
    assert (problem.best, len(asked)) == ((b"",), 2)


def test_three_inputs_stay_three():
    problem = problem_of((b"abab", b"abab", b"ab"), bool)
    of_bytes.change_period(problem)
    assert len(problem.best) == 3


def test_nothing_is_tried_past_the_budget():
    with pytest.raises(OutOfBudget):
        problem_of((b"b", b"b"), bool, deadline=0).attempt(b"", b"")


def test_the_order_is_length_then_segments_then_twins_then_readability():
    ordered = [(b"\xff", b""), (b"z", b"z"), (b"a", b"b"), (b"a", b"\0"), (recipe(b"a", 1), b"a")]
    assert all(simplicity(one) < simplicity(other) for one, other in pairwise(ordered))
