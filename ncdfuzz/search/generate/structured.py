"""Hypothesis strategies that draw an input's structure as integers.

Free bytes almost never repeat, so they almost never show what a compressor does with repeats.
"""

from collections.abc import Sequence

from hypothesis import strategies as st

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import Noise, Recipe, Segment, split

_PRINTABLE_FIRST = ord("a")


def _lengths(low: int, high: int) -> st.SearchStrategy[int]:
    """Short, any, or the longest: `integers` alone spreads a wide range too evenly."""
    spans = [st.integers(low, min(high, low + span)) for span in (8, 40, 600, high)]
    return st.one_of(*spans, st.just(high))


@st.composite
def _units(draw: st.DrawFn, longest: int, words: Sequence[bytes], values: int) -> bytes | Noise:
    kind = draw(st.integers(0, 3 if words else 2))
    if kind == 3:
        places = draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=3))
        return b"".join(words[place] for place in places) or b"a"
    symbols = draw(_lengths(1, values))
    first = min(draw(st.integers(0, values - 1)), values - symbols)
    if kind == 0:
        letters = draw(st.lists(st.integers(0, symbols - 1), min_size=1, max_size=8))
        return bytes((_PRINTABLE_FIRST + first + letter) % values for letter in letters)
    period = draw(_lengths(1, longest)) if kind == 1 else longest
    return Noise(draw(st.integers(0, 255)), period, symbols, first)


@st.composite
def recipe_pairs(
    draw: st.DrawFn, domain: Domain, words: Sequence[bytes] = ()
) -> tuple[Recipe, Recipe]:
    """Two equal inputs, one repeat cut in two, or two unrelated inputs."""
    lengths = _lengths(domain.min_size, domain.max_size)
    kind, first = draw(st.integers(0, 2)), draw(lengths)
    second = draw(lengths) if kind and draw(st.booleans()) else first

    def recipe(length: int) -> Recipe:
        units = _units(max(length, 1), words, 128 if domain.text else 256)
        return (Segment(draw(units), length),) if length else ()

    if kind == 1:
        return split(recipe(first + second), first)
    x = recipe(first)
    return x, recipe(second) if kind else x
