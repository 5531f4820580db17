"""Hypothesis, for inputs that a pattern or a parser must accept.

One example takes as long to draw as dozens of calls of the target, so each brings variants.
"""

from collections import deque
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared, Tip
from ncdfuzz.search.generate.text import TextMutations, TextPair, as_text

_DELAY_S = 0.5
_EXAMPLES, _VARIANTS = 30, 32
_DRAW_BYTES = 75_000
"""One draw takes as long as compressing this much. A budget in evaluations has no other clock."""


def start(shared: Shared) -> None:
    clues = shared.spaces.clues
    has_formats = clues.reads_inputs and (clues.formats or clues.patterns)
    steps = shared.after(_DELAY_S if has_formats else shared.budget.length, _search(shared))
    shared.scheduler.add(Task("hypothesis", steps, 1 / 10 if has_formats else MINOR_SHARE))


def _search(shared: Shared) -> Iterator[object]:
    # Hypothesis is slow to load, so a search that ends early never loads it.
    from ncdfuzz.search.generate.formats import draw_examples, formats_for
    from ncdfuzz.search.generate.structured import recipe_pairs

    probe, spaces, text = shared.probe, shared.spaces, shared.spaces.text
    goals, repeats = cycle(probe.goals), recipe_pairs(probe.domain, spaces.clues.words)

    def score(inputs: Inputs) -> float:
        if (goal := next(goals)).arity == 3:
            inputs = (*inputs, as_bytes(text.relate(*_as_text(inputs))[0]))
        limit = spaces.pace.limit(probe.domain.max_size)
        return spaces.pace.score(goal, spaces.cut(inputs[: goal.arity], limit))

    def of_format(strategy: Any) -> Iterator[object]:
        earlier = deque[str](maxlen=_EXAMPLES)
        while examples := draw_examples(strategy, _EXAMPLES, spaces.dice.getrandbits(64)):
            for inputs in examples:
                yield score(inputs)
                shared.tell(Tip(inputs))
                for x, y in _variants(text, _as_text(inputs), earlier):
                    yield score((as_bytes(x), as_bytes(y)))

    formats = formats_for(spaces.clues) if spaces.clues.reads_inputs else []
    for strategy in formats:
        shared.scheduler.add(Task("hypothesis", of_format(strategy), 1 / len(formats)))
    while True:
        for inputs in draw_examples(repeats, _EXAMPLES, spaces.dice.getrandbits(64)):
            probe.long_bytes += _DRAW_BYTES
            yield score(inputs)
        yield None


def _variants(text: TextMutations, drawn: TextPair, earlier: deque[str]) -> Iterator[TextPair]:
    """A walk from the example that often begins anew, at times with earlier strings of its kind."""
    earlier += drawn
    pair, dice = drawn, text.dice
    for _ in range(_VARIANTS):
        if dice.rarely():
            pair = dice.pick(drawn if dice.coin() else earlier), dice.pick(earlier)
        else:
            pair = text.vary(*(drawn if dice.coin() else pair))
        yield pair


def _as_text(inputs: Inputs) -> TextPair:
    x, y = (as_text(expand(source)[:SMALL_SIZE]) for source in inputs)
    return x, y
