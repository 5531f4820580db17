"""Hypothesis draws the examples. One costs as much as dozens of calls, so each brings variants."""

from collections import defaultdict, deque
from collections.abc import Iterator

from ncdfuzz.measure.probe import REJECTED, Goal
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared, Tip
from ncdfuzz.search.generate.text import TextMutations, TextPair, as_text

_DELAY_S = 0.5
_VARIANTS = 32
_DRAW_BYTES = 75_000
"""One draw takes as long as compressing this much. A budget in evaluations has no other clock."""


def start(shared: Shared) -> None:
    clues = shared.spaces.clues
    has_formats = clues.reads_inputs and (clues.formats or clues.patterns)
    steps = shared.after(_DELAY_S if has_formats else shared.budget.length, _search(shared))
    shared.scheduler.add(Task("hypothesis", steps, 1 if has_formats else MINOR_SHARE))


def _search(shared: Shared) -> Iterator[object]:
    # Hypothesis is slow to load, so a search that ends early never does.
    from ncdfuzz.search.engines.hypothesis.examples import Examples
    from ncdfuzz.search.engines.hypothesis.themes import examples

    probe, spaces, dice = shared.probe, shared.spaces, shared.spaces.dice
    text = spaces.text
    drawn = Examples(examples(spaces.clues, probe.domain, len(probe.goals)), dice.getrandbits(64))
    shared.cleanup.callback(drawn.close)

    def score(goal: Goal, inputs: Inputs) -> float:
        if goal.arity == 3:
            inputs = (*inputs, as_bytes(text.relate(*_as_pair(inputs))[0]))
        limit = spaces.pace.limit(probe.domain.max_size)
        return spaces.pace.score(goal, spaces.cut(inputs[: goal.arity], limit))

    earlier: dict[int, deque[str]] = defaultdict(lambda: deque(maxlen=2 * _VARIANTS))
    scores: dict[str, float] = {}
    while True:
        theme, inputs, index = drawn.next(scores)
        goal = probe.goals[index]
        result = score(goal, inputs)
        scores = {} if result == REJECTED else {goal.name: result}
        probe.long_bytes += 0 if theme else _DRAW_BYTES
        yield result
        if theme:
            shared.tell(Tip(inputs))
            for x, y in _variants(text, _as_pair(inputs), earlier[theme]):
                yield score(goal, (as_bytes(x), as_bytes(y)))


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


def _as_pair(inputs: Inputs) -> TextPair:
    x, y = (as_text(expand(source)[:SMALL_SIZE]) for source in inputs)
    return x, y
