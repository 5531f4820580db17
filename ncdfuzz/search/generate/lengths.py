"""Inputs stretched to the lengths that the target's code names, alone or together."""

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import Input, Inputs, Noise, Segment
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.pace import Pace
from ncdfuzz.search.generate.text import SEPARATORS, as_text, repeated

_COMMON_LIMITS = (2**8, 2**12, 2**16)
"""A length often has to fit into so many bits, though no constant in the code says so."""


class NamedLengths:
    def __init__(self, dice: Dice, numbers: list[int], domain: Domain, pace: Pace) -> None:
        self.dice, self._pace, self._values = dice, pace, 128 if domain.text else 256
        self._numbers = [number for number in numbers if number <= 2 * domain.max_size] or [0]
        self._lengths = [each for each in (*self._numbers, *_COMMON_LIMITS) if each > 3]

    def stretch(self, x: bytes, y: bytes) -> Inputs:
        """Give a named length to one of the two, to each, or to both together."""
        dice, length = self.dice, self._length()
        if dice.rarely():
            return (self._stretched(x, length),) * 2
        if dice.coin():
            first = dice.pick((length // 2, dice.randint(0, length), min(len(x), length)))
            lengths = [first, length - first]
        else:
            lengths = [length, dice.pick((len(y), length, self._length()))]
        inputs = [self._stretched(*each) for each in zip((x, y), lengths, strict=True)]
        return tuple(dice.sample(inputs, 2))

    def _length(self) -> int:
        """A named length or a multiple, perhaps with others added or taken away, or one beside."""
        dice = self.dice
        length = dice.pick(self._lengths) * (dice.scale(4) if dice.rarely() else 1)
        while dice.rarely():
            length += dice.pick(self._numbers) * dice.pick((1, -1))
        return max(length + dice.coin() * dice.scale(2) * dice.pick((1, -1)), 0)

    def _stretched(self, data: bytes, length: int) -> Input:
        """The length is in bytes, or at times in characters, words or lines."""
        dice, first = self.dice, as_text(data)[:1].encode(errors="surrogateescape")
        if length == len(data) or not data:
            return repeated(data, self._pace.limit(length))
        if dice.rarely():
            unit = first + dice.pick(SEPARATORS).encode() * dice.coin()
            return repeated(unit, self._pace.limit(length * len(unit)))
        length = self._pace.limit(length)
        if dice.rarely() and length:
            return (Segment(Noise(dice.below(256), length, self._values, 0), length),)
        if dice.coin() and len(data) < length:  # it still begins as it did
            return Segment(data, len(data)), Segment(b"a", length - len(data))
        return repeated(data, length)
