"""The random choices that all inputs are made with.

Alternatives are equally likely unless one is marked as rare. The search learns for itself which
kinds of input and which changes pay on a target, so finer odds would add little.
"""

from collections.abc import Sequence
from functools import partial
from random import Random

_RARE = 0.2


class Dice(Random):
    """These run millions of times a search, and are several times faster than `randrange`."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.coin = partial(self.getrandbits, 1)

    def rarely(self) -> bool:
        return self.random() < _RARE

    def below(self, count: int) -> int:
        return int(self.random() * count)

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def scale(self, most: int) -> int:
        """A number from 1 to `most`, with each power of two about as likely as the next."""
        return int((most + 1) ** self.random()) or 1

    def place(self, count: int) -> int:
        """An index below `count`. The first and the last get extra weight."""
        if self.random() < _RARE:
            return max(count - 1, 0) * self.coin()
        return int(self.random() * count)
