"""Pairs of everyday text. They tell a wrong formula from one that only special inputs break."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from random import Random
from time import monotonic

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import Refused
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Settings
from ncdfuzz.workers.job import Context

_WORDS = """the a we they will meet send read write call after before morning evening train letter
report garden kitchen window river market because quickly never always about under seven hundred
yellow quiet bring forget people weather holiday question answer journey"""
_LENGTHS = ((60, 60), (200, 40), (50, 240), (240, 220))
_LONGEST = max(map(max, _LENGTHS))
_ALLOWED_S = 0.25
_LEAST_COPY_COST = 0.001
"""One byte is more than this share of a typical input, and rounding is far less."""


def measure_typical(context: Context, longest: int) -> tuple[Case, ...]:
    """Each pair is judged by the bound that it violates, or else by `lower`.

    No input is longer than `longest`, since a slow target may not be able to afford more.
    """
    settings: Settings = context.shared
    meter, cases, started = Meter(context.target, context.policy), [], monotonic()
    for pair in _pairs(settings.domain, longest):
        with suppress(Refused):
            check = meter.read(*pair).breaks(context.policy) or "lower"
            cases.append(judge_case(meter, check, pair, by="typical", **settings.domain.as_found()))
        if settings.seconds and monotonic() - started > _ALLOWED_S:
            break
    return tuple(cases)


def copies_and_others(typical: Sequence[Case]) -> tuple[list[float], ...]:
    """The distances between equal inputs, and those between different ones."""
    known = [(c.x == c.y, c.target.as_distance(c.value)) for c in typical if c.value is not None]
    return tuple([value for equal, value in known if equal is kind] for kind in (True, False))


def acts_like_ncd(typical: Sequence[Case], policy: Policy) -> bool:
    """A copy costs a compressor a few bytes, whereas other distances put it at exactly 0."""
    copies, others = copies_and_others(typical)
    costs = any(abs(value - policy.low) > _LEAST_COPY_COST for value in copies)
    return costs and max(copies) < max(others, default=0)


def _pairs(domain: Domain, longest: int) -> Iterator[tuple[bytes, ...]]:
    """Unrelated texts, texts that start alike, and copies, as like prose as the domain allows."""
    rng, space = Random(0), domain.candidates
    gap = "" if domain.strategy else " "  # a strategy would read a space as "stop here"

    def prose(length: int) -> bytes:
        # All lengths shrink in proportion, so that unequal ones stay unequal.
        length = max(length * min(longest, _LONGEST) // _LONGEST, 1)
        length = min(max(length, space.min_size), space.max_size)
        return gap.join(rng.choices(_WORDS.split(), k=length // 2 + 1)).encode()[:length]

    for lengths, kind in product(_LENGTHS, ("unrelated", "copy", "alike")):
        x, y = map(prose, lengths)
        x = rng.choice(domain.stored.items) if domain.stored else x
        shared = min(len(x), len(y)) // 2
        y = {"unrelated": y, "copy": x, "alike": x[:shared] + y[shared:]}[kind]
        # A strategy may make too long an input from these bytes, so shorter ones are tried too.
        parts = ((x[: len(x) // n], y[: len(y) // n]) for n in (1, 2, 4))
        reals = filter(None, map(domain.realize, parts))
        if real := next((each for each in reals if max(map(len, each)) <= longest), None):
            yield tuple(real)
