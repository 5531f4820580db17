"""Recipes: short descriptions of long inputs.

Saved cases hold recipes, so what `expand` returns must never change.
"""

from typing import NamedTuple

from ncdfuzz.model.units import Noise as Noise
from ncdfuzz.model.units import Unit, item_lengths, repeated, work_of

MAX_INPUT_SIZE = 16 * 1024 * 1024
MAX_START = 2 * MAX_INPUT_SIZE
MAX_WORK = 1 << 27
"""The most bytes that expanding one recipe may write, counting intermediate results."""
_ENDLESS = 1 << 62


class Segment(NamedTuple):
    """`length` bytes of `unit`, beginning `start` bytes into it."""

    unit: Unit
    length: int
    start: int = 0

    @property
    def period(self) -> int:
        if isinstance(self.unit, bytes):
            return len(self.unit)
        return self.unit.period if isinstance(self.unit, Noise) else _ENDLESS

    @property
    def generated(self) -> bool:
        return not isinstance(self.unit, (bytes, Noise))


type Recipe = tuple[Segment, ...]
type Input = bytes | Recipe
type Inputs = tuple[Input, ...]


def length_of(source: Input) -> int:
    return len(source) if isinstance(source, bytes) else sum([s.length for s in source])


def expand(source: Input) -> bytes:
    return source if isinstance(source, bytes) else b"".join([_segment(s) for s in source])


def as_recipe(source: Input) -> Recipe:
    if not isinstance(source, bytes):
        return source
    return (Segment(source, len(source)),) if source else ()


def split(recipe: Recipe, position: int) -> tuple[Recipe, Recipe]:
    """Two recipes for the bytes before and from `position`."""
    for index, segment in enumerate(recipe):
        if position <= 0:
            return recipe[:index], recipe[index:]
        if position < segment.length:
            unit, length, start = segment
            head = Segment(unit, position, start)
            tail = Segment(unit, length - position, (start + position) % segment.period)
            return (*recipe[:index], head), (tail, *recipe[index + 1 :])
        position -= segment.length
    return recipe, ()


def affordable(source: Input) -> bool:
    """Whether expanding it is cheap enough for a case file. This does not expand it."""
    work = 0
    for segment in () if isinstance(source, bytes) else source:
        if segment.generated:
            unit, length, start = segment
            if start > MAX_START:
                return False
            work += work_of(unit, -(-(start + length) // item_lengths(unit)[0]))
    return work <= MAX_WORK


def _segment(segment: Segment) -> bytes:
    unit, length, start = segment
    if isinstance(unit, (bytes, Noise)):
        return repeated(unit, start, length)
    from ncdfuzz.model.generating import generated

    return generated(unit, start, length)
