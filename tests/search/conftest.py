import math

import pytest

from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.spaces import Spaces


@pytest.fixture(scope="session")
def spaces_of():
    """The spaces of a search whose target has proved quick at every length."""
    clues = Clues([b"word", b"\xff\x00"], [7, 0xD800, 2**40], [], [], True, True)

    def make(seed, domain, hints=()):
        spaces = Spaces(Dice(seed), domain, Budget.until(math.inf), hints, clues)
        spaces.pace.reach, spaces.pace.growing = domain.max_size, False
        return spaces

    return make
