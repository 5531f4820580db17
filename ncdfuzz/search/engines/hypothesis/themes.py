"""What Hypothesis is asked to draw: two inputs on one theme."""

from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.formats import formats_for
from ncdfuzz.search.generate.structured import recipe_pairs


class Example(NamedTuple):
    theme: int
    """0 for runs, repeats and noise. The others are text."""
    inputs: Inputs
    goal: int


def examples(clues: Clues, domain: Domain, goals: int) -> st.SearchStrategy[Example]:
    themes = [recipe_pairs(domain, clues.words), *map(_pairs, formats_for(clues))]
    indices = st.integers(0, goals - 1)
    themed = [st.builds(Example, st.just(n), each, indices) for n, each in enumerate(themes)]
    # Hypothesis leans toward the first choice, and `|` would weigh each by its own alternatives.
    return st.sampled_from(themed[::-1]).flatmap(lambda chosen: chosen)


@st.composite
def _pairs(draw: st.DrawFn, strings: st.SearchStrategy[str | bytes]) -> Inputs:
    try:
        return as_bytes(draw(strings)), as_bytes(draw(strings))
    except UnsatisfiedAssumption:
        raise
    except Exception:  # Hypothesis may fail on a pattern or a time format of the target's
        return b"", b""
