"""The state that all passes share: the test to satisfy, and the simplest inputs so far."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from ncdfuzz.measure.order import Simplicity, simplicity
from ncdfuzz.model.recipe import Input, Inputs, affordable
from ncdfuzz.search.budget import Budget


class OutOfBudget(Exception):
    pass


class Problem:
    """Given `real`, the passes change candidates, which are ranked by their real inputs."""

    def __init__(
        self,
        start: Inputs,
        predicate: Callable[[Inputs], bool],
        budget: Budget,
        separator: bytes,
        real: Callable[[Inputs], Inputs | None] | None = None,
        edited: bool = False,
    ) -> None:
        self.best: tuple[Any, ...] = start
        self.separator, self._edited = separator, edited
        self._tried: set[int] = set()
        self._predicate, self._budget, self._real = predicate, budget, real
        self._key = self._key_of(start)

    @property
    def sides(self) -> range:
        return range(len(self.best))

    def attempt(self, *inputs: Input) -> bool:
        """Take the inputs if they are simpler and still satisfy the predicate."""
        if self._budget.spent():
            raise OutOfBudget
        inputs = tuple(source or b"" for source in inputs)  # b"" is clearer than an empty recipe
        if hash(inputs) in self._tried or not all(map(affordable, inputs)):
            return False
        if (key := self._key_of(inputs)) >= self._key:
            return False
        self._tried.add(hash(inputs))
        if not self._predicate(inputs):
            return False
        self.best, self._key = inputs, key
        return True

    def attempt_side(self, side: int, source: Input) -> bool:
        return self.attempt(*self.best[:side], source, *self.best[side + 1 :])

    def attempt_each(self, edit: Callable[..., Input], *arguments: object) -> bool:
        """Try the same edit on all inputs at once."""
        return self.attempt(*(edit(source, *arguments) for source in self.best))

    def _key_of(self, inputs: Inputs) -> Simplicity:
        if self._real is None:
            return simplicity(inputs)
        if (real := self._real(inputs)) is None:
            return (math.inf,)
        # Prefer a candidate that equals its real input, since the passes then edit it directly.
        return *simplicity(real, self._edited), inputs != real, simplicity(inputs)


def halvings(most: int) -> Iterator[int]:
    """`most`, its half, and so on down to 1."""
    return (most >> shift for shift in range(most.bit_length()))
