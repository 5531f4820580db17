"""Cheap and varied inputs, drawn with no feedback. Most bugs in new code need no more."""

from collections.abc import Iterator
from itertools import cycle

from ncdfuzz.model.recipe import Segment, expand
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared
from ncdfuzz.search.generate.lengths import NamedLengths

_FIRST_SHARE, _LAST_SHARE, _FIRST_DRAWS = 3, 0.7, 200


def start(shared: Shared) -> None:
    kinds = {_draw: 1, _draw_long: 1 / 2, _draw_named_lengths: 1 / 4}
    for draw, weight in kinds.items():
        task = shared.scheduler.add(Task("random", draw(shared), MINOR_SHARE * weight))
        if shared.spaces.clues.reads_inputs:
            task.steps, task.share = _fading(task, task.steps, weight), _FIRST_SHARE * weight


def _fading(task: Task, draws: Iterator[object], weight: float) -> Iterator[object]:
    """The more draws have found nothing, the less the next one is worth."""
    for count, score in enumerate(draws):
        task.share = weight * (_LAST_SHARE + _FIRST_SHARE / (1 + count / _FIRST_DRAWS))
        yield score


def _draw(shared: Shared) -> Iterator[object]:
    spaces = {goal: shared.spaces.of_text(goal.arity) for goal in shared.probe.goals}
    for goal, space in cycle(spaces.items()):
        yield shared.spaces.pace.score(goal, space.start())


def _draw_long(shared: Shared) -> Iterator[object]:
    """Noise over any number of symbols. It is quick to make, so it can be as long as is allowed."""
    spaces, pace, dice = shared.spaces, shared.spaces.pace, shared.spaces.dice
    units = spaces.unit_mutations()
    for goal in cycle(shared.probe.goals):
        longest, symbols = pace.limit(spaces.domain.max_size), 1 + dice.scale(units.short.values)
        noise = units.noise(longest, symbols)
        lengths = [longest - dice.below(longest) // dice.scale(longest) for _ in range(goal.arity)]
        inputs = [(Segment(noise._replace(seed=dice.getrandbits(16)), n),) for n in lengths]
        yield pace.score(goal, spaces.cut(tuple(inputs), longest))


def _draw_named_lengths(shared: Shared) -> Iterator[object]:
    spaces, pace = shared.spaces, shared.spaces.pace
    lengths = NamedLengths(spaces.dice, spaces.clues.numbers, spaces.domain, pace)
    for goal in cycle(shared.probe.goals):
        x, y = map(expand, spaces.short_inputs(2))
        inputs = (*lengths.stretch(x, y), x)[: goal.arity]
        yield pace.score(goal, spaces.cut(inputs, pace.reach))
