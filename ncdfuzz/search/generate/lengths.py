"""Inputs stretched to the lengths that the target's code names, alone or together."""

from random import Random

from ncdfuzz.model.recipe import Input, Inputs, Noise, Segment
from ncdfuzz.search.generate.text import as_text, repeated

_WIDTHS = (8, 16)
"""A length often has to fit one byte or two, though no constant says so."""
_SHORTEST_NAMED = 4


class NamedLengths:
    def __init__(self, rng: Random, numbers: list[int], values: int) -> None:
        """Noise is drawn from this many byte `values`."""
        self.rng, self._values = rng, values
        named = [*numbers, *(2**width for width in _WIDTHS)]
        self._lengths = [each for each in dict.fromkeys(named) if each >= _SHORTEST_NAMED]

    def stretch(self, x: bytes, y: bytes, reach: int) -> Inputs:
        """One of the two, each, or both together get a named length. None is above `reach`."""
        rng, kind = self.rng, self.rng.random()
        length = self._length()
        if kind < 0.3:
            first = rng.choice((length // 2, rng.randint(0, length), min(len(x), length)))
            lengths = [first, length - first]
        else:
            lengths = [length, len(y) if kind < 0.6 else length if kind < 0.9 else self._length()]
        if kind > 0.8:
            y = x
        inputs = [self._stretched(*each, reach) for each in zip((x, y), lengths, strict=True)]
        return tuple(rng.sample(inputs, 2))

    def _length(self) -> int:
        """A named one, a multiple of it or a sum of two, give or take a little."""
        choice, kind = self.rng.choice, self.rng.random()
        length = choice(self._lengths)
        if kind < 0.3:
            length += choice(self._lengths) if kind < 0.1 else length * choice((1, 1, 2, 3))
        return length + choice((0, 0, 0, 1, 1, -1, -1, 2, -2))

    def _stretched(self, data: bytes, length: int, reach: int) -> Input:
        kind = self.rng.random()
        if length == len(data):
            return data[:reach]
        if kind < 0.2 and data:  # so many characters, or so many copies, rather than bytes
            length = length * len(data) // (len(as_text(data)) if kind < 0.1 else 1)
        length = min(length, reach)
        if kind > 0.85 and length:
            return (Segment(Noise(self.rng.randrange(256), length, self._values, 0), length),)
        if kind > 0.6 and 0 < len(data) < length:  # it still begins as it did
            return Segment(data, len(data)), Segment(b"a", length - len(data))
        return repeated(data, length)
