"""What a local search remembers: its best inputs, and which changes have paid."""

from collections import defaultdict
from collections.abc import Container, Hashable
from math import exp, inf, log
from typing import NamedTuple

from ncdfuzz.model.recipe import Input, Inputs
from ncdfuzz.search.generate.dice import Dice

_TOURNAMENT = 12
"""A choice takes the best of this many that are drawn at random."""
_SIZE_STEP = 0.1
"""Compressed sizes that differ by about this share count as equal."""
_EVEN_SHARE, _PRIOR_TRIES = 0.3, 12


class Entry(NamedTuple):
    inputs: Inputs
    fitness: float
    sizes: tuple[int, int]
    """C(x) and C(y), or zeros where the target shows no sizes."""
    style: int


class Archive:
    """Entries that wait for their next round of local search: the best one in each cell."""

    def __init__(self, dice: Dice) -> None:
        self._dice, self.cells = dice, dict[Hashable, Entry]()

    def offer(self, cell: Hashable, entry: Entry) -> None:
        if cell not in self.cells or entry.fitness >= self.cells[cell].fitness:
            self.cells[cell] = entry

    def take(self, done: Container[object]) -> Entry:
        """Remove one of the best. Cells that are in `done` get few turns."""
        drawn = self._dice.choices(list(self.cells), k=self._dice.scale(_TOURNAMENT**2))
        if done and not self._dice.rarely():
            drawn = [cell for cell in drawn if cell not in done] or drawn
        return self.cells.pop(max(drawn, key=lambda cell: self.cells[cell].fitness))


class Partners:
    """Single inputs, filed by their compressed size so that they can be paired anew.

    The deepest pairs have equal sizes, which independent draws seldom give. A new pair of old
    inputs also costs one compression instead of three.
    """

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._by_size: dict[int, dict[Input, float]] = defaultdict(dict)
        self._floors: dict[int, float] = {}

    def add(self, entry: Entry) -> None:
        """An input is as fit as the best pair that it has been part of."""
        for source, size in zip(entry.inputs, entry.sizes, strict=False):
            if entry.fitness > self._floors.get(step := _step_of(size), -inf):
                members = self._by_size[step]
                members[source] = max(entry.fitness, members.get(source, -inf))
                if len(members) > _TOURNAMENT:
                    del members[min(members, key=members.__getitem__)]
                    self._floors[step] = min(members.values())

    def of_size(self, size: int) -> Input | None:
        members = self._by_size.get(_step_of(size) - self._dice.rarely())
        return self._dice.pick(list(members)) if members else None

    def of_any_size(self, size: int) -> tuple[Input, float] | None:
        """One of the fittest within a few times this size, and the factor that it is too small."""
        wanted = _step_of(size)
        nearby = [
            (fitness, source, exp((wanted - step) * _SIZE_STEP))
            for step, members in self._by_size.items()
            if abs(wanted - step) * _SIZE_STEP < 2
            for source, fitness in members.items()
        ]
        drawn = self._dice.choices(nearby, k=_TOURNAMENT) if nearby else []
        return max(drawn, key=lambda each: each[0])[1:] if drawn else None


class Payoffs:
    """Draws moves, or styles of input, in proportion to what each has gained for each try."""

    def __init__(self, count: int, dice: Dice) -> None:
        self.tries, self.gains, self._dice = [0] * count, [0.0] * count, dice

    def draw(self, count: int) -> list[int]:
        # Each starts as if it had made a few tries at the usual rate, and none drops out.
        usual = sum(self.gains) / (sum(self.tries) + 1) or 1
        rates = [
            (gain + usual * _PRIOR_TRIES) / (tries + _PRIOR_TRIES)
            for gain, tries in zip(self.gains, self.tries, strict=True)
        ]
        least = _EVEN_SHARE * sum(rates) / len(rates)
        return self._dice.choices(range(len(rates)), [rate + least for rate in rates], k=count)


def _step_of(size: int) -> int:
    return int(log(size + 1) / _SIZE_STEP)
