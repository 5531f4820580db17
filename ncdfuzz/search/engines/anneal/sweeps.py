"""Systematic passes over the small corners and sharp edges that random search reaches slowly."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, pairwise, product

from ncdfuzz.measure.order import READABLE
from ncdfuzz.measure.probe import Goal, Probe
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Segment
from ncdfuzz.search.generate.mutations import tile
from ncdfuzz.search.generate.spaces import Spaces

_LONGEST_TWIN, _MOST_WORDS = 32, 8
_LONGEST_OVER_TWO = 7
_CLIFF = 0.4
"""A rise in the distance of noise to itself, which shows that it no longer fits the window."""


def twins(goal: Goal, spaces: Spaces) -> Iterator[object]:
    """Equal inputs that repeat a few letters or a very short word, such as the separator."""
    words = [word for word in spaces.clues.words if len(word) <= 2][:_MOST_WORDS]
    units = [READABLE[:1], READABLE[:2], READABLE[:3], *words]
    units += [READABLE[:1] + word for word in words]
    for length in range(_LONGEST_TWIN):
        yield from spaces.pace.wait_for(length)
        for twin in dict.fromkeys(tile(unit, length) for unit in units):
            inputs = spaces.cut((twin,) * goal.arity, spaces.pace.reach)
            yield spaces.pace.score(goal, inputs)


def over_two_letters(goal: Goal) -> Iterator[object]:
    """All inputs over two letters, the shortest first."""
    for total in range(_LONGEST_OVER_TWO + 1):
        for whole in map(bytes, product(READABLE[:2], repeat=total)):
            for cuts in combinations_with_replacement(range(total + 1), goal.arity - 1):
                yield goal.score(tuple(whole[a:b] for a, b in pairwise((0, *cuts, total))))


def byte_pairs(probe: Probe, goal: Goal) -> Iterator[object]:
    """Every pair of single bytes, beginning with those that cost most alone."""
    costs = {}
    for single in (bytes([value]) for value in probe.domain.symbols):
        score = goal.score((single, single))
        costs[single] = probe.sizes[0]
        yield score
    singles = sorted(costs, key=costs.__getitem__, reverse=True)
    for rank, single in enumerate(singles):
        for other in singles[:rank]:
            yield goal.score((single, other))
            yield goal.score((other, single))


def find_window(probe: Probe, spaces: Spaces) -> Iterator[object]:
    """Bisect for the length at which noise stops matching itself, and aim long inputs at it."""
    units = spaces.unit_mutations()

    def self_distance(length: int) -> float:
        noise = units.noise(length, units.short.values)
        verdict = probe.judge("identity", ((Segment(noise, length),),))
        return (verdict and verdict.value) or 0

    low, near = max(probe.domain.min_size, SMALL_SIZE // 4), None
    high = low
    while probe.domain.max_size > SMALL_SIZE:
        yield from spaces.pace.wait_for(high)
        if high > spaces.pace.reach:
            return
        yield (far := self_distance(high))
        if near is not None and far - near > _CLIFF:
            while high - low > 1:
                middle = (low + high) // 2
                yield (distance := self_distance(middle))
                low, high = (low, middle) if distance - near > _CLIFF else (middle, high)
            spaces.edges.append(low)
            return
        if high == probe.domain.max_size:
            return
        low, near, high = high, far, min(2 * high, probe.domain.max_size)
