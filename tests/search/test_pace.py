"""The pace and the scheduler, on a clock that only the pretended target moves."""

from collections import Counter
from itertools import takewhile
from types import SimpleNamespace

import pytest

from ncdfuzz.measure.probe import Goal
from ncdfuzz.model.recipe import length_of
from ncdfuzz.model.settings import Limits
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.scheduler import Scheduler, Task
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.pace import Pace


def paced(cost, seed, seconds=10):
    """The time spent at each length by a search that always asks for the longest."""
    spent = Counter()

    def score(inputs):
        spent[length_of(inputs[0])] += cost(length_of(inputs[0]))
        return 0.0

    budget, goal = Budget.until(seconds, spent.total), Goal("upper", 1, score)
    pace = Pace(Dice(seed), budget, 0, 2**18)
    list(takewhile(lambda _: pace.growing, pace.grow(goal, Limits())))
    while not budget.spent():
        pace.score(goal, (bytes(pace.limit(2**18)),))
    return spent


@pytest.mark.parametrize("seed", range(3))
def test_a_quadratic_target_gets_the_lengths_that_it_can_afford_and_ends_on_time(seed):
    spent = paced(lambda length: 1e-4 + 3e-7 * length**2, seed)
    assert max(spent) == 1024  # it takes 0.3 s, and twice the length would take 13% of the budget
    assert spent[1024] < spent.total() / 2
    assert spent.total() < 10.01


def test_a_target_that_is_slow_at_every_length_gets_long_inputs_too():
    assert max(paced(lambda length: 0.5, 0, seconds=10)) >= 4096


def test_tasks_get_time_by_their_shares_whatever_their_steps_cost():
    spent = Counter()

    def steps(name, cost):
        while True:
            spent[name] += cost
            yield True

    budget = Budget.until(10, spent.total)
    scheduler = Scheduler(SimpleNamespace(found={}, evaluations=0), budget)
    scheduler.add(Task("slow", steps("slow", 0.05), 1))
    scheduler.add(Task("quick", steps("quick", 0.001), 3))
    scheduler.add(Task("idle", iter(lambda: None, 0), 5))
    scheduler.add(Task("brief", iter([True]), 5))
    scheduler.run(budget.end)
    assert spent["quick"] / spent["slow"] == pytest.approx(3, rel=0.05)
