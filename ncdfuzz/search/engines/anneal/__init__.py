"""Local search by simulated annealing, which is what takes a violation far past its bound."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import count, islice

from ncdfuzz.measure.order import total_length
from ncdfuzz.measure.probe import Goal
from ncdfuzz.search.engines.anneal import sweeps
from ncdfuzz.search.engines.anneal.local import LocalSearch
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared
from ncdfuzz.search.generate.edits import Edits
from ncdfuzz.search.generate.spaces import Space
from ncdfuzz.search.generate.stored import StoredSpace

_SWEEP_SHARE, _TWO_LETTERS_SHARE, _STORED_SHARE = 0.25, 2, 12
_LONGEST_LAP = 128


def start(shared: Shared) -> None:
    if shared.items:
        _start_on_stored(shared)
        return
    spaces, goals, add = shared.spaces, shared.probe.goals, shared.scheduler.add
    searches: list[LocalSearch] = []
    reweigh = partial(_reweigh, searches, spaces.clues.reads_inputs)
    for goal in goals:
        searches += [LocalSearch(shared, goal, make, reweigh) for make in spaces.makers(goal.arity)]
        if spaces.has_short:
            LocalSearch(shared, goal, partial(_shorter, shared, goal)).set_share(MINOR_SHARE)
    reweigh()
    # Both bounds are judged on every pair, so one sweep serves the two.
    for goal in {goal.name.replace("upper", "lower"): goal for goal in goals}.values():
        if spaces.has_short:
            add(Task("anneal", sweeps.twins(goal, spaces), _SWEEP_SHARE, "sweep"))
        if spaces.domain.min_size <= 1 <= spaces.domain.max_size:
            add(Task("anneal", sweeps.over_two_letters(goal), _TWO_LETTERS_SHARE, "sweep"))
            if goal.arity == 2:
                add(Task("anneal", sweeps.byte_pairs(shared.probe, goal), MINOR_SHARE, "sweep"))
    if shared.probe.target.compressor:
        add(Task("anneal", sweeps.find_window(shared.probe, spaces), MINOR_SHARE, "sweep"))


def _reweigh(searches: list[LocalSearch], is_own_code: bool) -> None:
    """Give more time to a space by as much as it has gone deeper than the first, the byte strings.

    Those get no more for being ahead, which they are early on only because they are quick to try.
    """
    weights = []
    for each in searches:
        depths = [other.best for other in searches if other.goal is each.goal]
        ahead = max(each.best - depths[0], 0) / (max(depths) or 1)
        # An NCD never goes below -1, so there is less to gain on that side.
        room = max(1 - max(depths), 0) / 2 if each.goal.name == "lower" else 1
        # In code that someone will fix, a first violation is worth more than a worse one.
        is_wanted = is_own_code and not max(depths)
        weights.append((each.least_weight + room * ahead) * (4 if is_wanted else 1))
    for search, weight in zip(searches, weights, strict=True):
        search.set_share((2 if is_own_code else 1) * weight / sum(weights))


def _shorter(shared: Shared, goal: Goal) -> Space:
    """Inputs shorter than the smallest violation, because minimizing stays near where it starts."""
    best, domain = shared.probe.best[goal.name], shared.spaces.domain

    def most() -> int:
        found = total_length(best.smallest.inputs) if best.smallest else 0
        return max(found - 1, goal.arity * domain.min_size) if found else domain.min_size + 24

    return shared.spaces.of_bytes(goal.arity, most)


def _start_on_stored(shared: Shared) -> None:
    probe, edits = shared.probe, Edits(shared.probe.allowed)
    shared.scheduler.add(Task("anneal", _edit_items(shared, edits), _STORED_SHARE**2))
    for goal in () if probe.allowed.edits else probe.goals:
        check = probe.checks[goal.name]
        make = partial(StoredSpace, shared.spaces, probe.allowed, check, shared.items, edits)
        LocalSearch(shared, goal, make).set_share(_STORED_SHARE / len(probe.goals))


def _edit_items(shared: Shared, edits: Edits) -> Iterator[object]:
    """Try each item against itself and against small edits of it. With `--edits`, never stop."""
    probe, pace, dice = shared.probe, shared.spaces.pace, shared.spaces.dice

    edits_up_to = cache(lambda most: Edits(replace(probe.allowed, edits=most)))

    def explore(goal: Goal, item: bytes, side: int, edits: Edits) -> Iterator[object]:
        candidates = edits.explore(item, dice)
        other = third = next(candidates)
        for _ in count() if probe.allowed.edits else range(1 + len(edits.readable(item))):
            inputs = shared.spaces.cut((other, third), pace.reach)[: goal.arity - 1]
            inputs = (other, third)[: goal.arity - 1] if probe.allowed.edits else inputs
            yield (score := pace.score(goal, (*inputs[:side], item, *inputs[side:])))
            other, third = candidates.send(score), other

    def with_fewer_edits(goal: Goal, item: bytes, side: int) -> Iterator[object]:
        """Try to break the item with one edit fewer than the fewest that have worked so far."""
        fewest = probe.broken[goal.name]
        while probe.allowed.edits and (known := fewest[item]) > 1:
            steps = explore(goal, item, side, edits_up_to(known - 1))
            while fewest[item] == known:
                yield next(steps)

    def sides(goal: Goal) -> range:
        return range(1 if probe.checks[goal.name].about_x or goal.arity == 1 else 2)

    searches = [
        (goal, item, side, explore(goal, item, side, edits), with_fewer_edits(goal, item, side))
        for item in sorted(shared.items, key=len)
        for goal in probe.goals
        for side in sides(goal)
    ]
    # Every item gets its first steps soon. Later, those with no violation get the most.
    for lap in count():
        for goal, item, side, steps, fewer in searches:
            yield from pace.wait_for(len(item))
            share = 1 / 4 if side or item in probe.broken[goal.name] else 1
            if (worst := probe.best[goal.name].worst) and worst.data[side] == item:
                share = min(probe.allowed.edits or 1, 8)  # more edits leave more room to get worse
            yield from islice(steps, int(min(2**lap, _LONGEST_LAP) * share))
            if item in probe.broken[goal.name]:
                yield from islice(fewer, min(2**lap, _LONGEST_LAP) // 4)
        if not probe.allowed.edits and 2**lap >= _LONGEST_LAP:
            return
