"""Hypothesis strategies for your own `@given` tests of a compression distance."""

from hypothesis import strategies as st

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import expand
from ncdfuzz.search.generate.structured import recipe_pairs


def pairs(*, min_size: int = 0, max_size: int = 256) -> st.SearchStrategy[tuple[bytes, bytes]]:
    """Pairs of byte strings made of runs, repeats and noise. Sizes are bytes, for each string."""
    return recipe_pairs(Domain(min_size, max_size)).map(lambda p: (expand(p[0]), expand(p[1])))


def strings(*, min_size: int = 0, max_size: int = 256) -> st.SearchStrategy[bytes]:
    """One side of `pairs`."""
    return pairs(min_size=min_size, max_size=max_size).map(lambda pair: pair[0])


@st.composite
def text_pairs(draw: st.DrawFn, *, min_size: int = 0, max_size: int = 256) -> tuple[str, str]:
    """`pairs` with each byte value spelt as a character, often not ASCII. Sizes are characters."""
    x, y = draw(pairs(min_size=min_size, max_size=max_size))
    symbols = bytes(dict.fromkeys(x + y))
    alphabet = draw(st.lists(st.characters(codec="utf-8"), max_size=min(len(symbols), 8)))
    table = dict(zip(symbols, alphabet, strict=False))
    return x.decode("latin-1").translate(table), y.decode("latin-1").translate(table)
