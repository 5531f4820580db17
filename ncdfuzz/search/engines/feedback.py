"""Keep each input that drives a Python target further than any before it, and change it again.

As in PerfFuzz and FuzzFactory, "further" is measured in many places at once: how often each line
runs, how deep the calls go, and how large or small each variable is when its function returns.
That leads to bugs which need a large count of something, with no need to know of what.
"""

import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from math import inf
from types import FrameType
from typing import Any

from ncdfuzz.measure.probe import REJECTED
from ncdfuzz.model.recipe import Inputs, length_of
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import Shared
from ncdfuzz.search.generate.python_code import functions_to_follow

_DELAY_S = 0.2
_MOST_EVENTS = 30_000
"""Tracing makes code many times slower, so the rest of a long call runs without it."""
_RECENT = 16
_SIZED = (str, bytes, bytearray, list, tuple, set, frozenset, dict, deque)


def start(shared: Shared) -> None:
    if shared.spaces.clues.has_branches or shared.settings.engine == "feedback":
        shared.scheduler.add(Task("feedback", shared.after(_DELAY_S, _search(shared)), 1 / 2))


def _search(shared: Shared) -> Iterator[object]:
    functions = functions_to_follow(shared.context.unwatched, shared.settings.checks)
    tracer = Tracer({function.__code__.co_filename for function in functions})
    dice, pace, goals = shared.spaces.dice, shared.spaces.pace, shared.probe.goals
    spaces = {goal: shared.spaces.of_text(goal.arity) for goal in goals}
    highest: dict[Hashable, float] = {}
    kept_cases: dict[Hashable, Inputs] = {}
    kept: list[Inputs] = []
    recent: deque[Inputs] = deque(maxlen=_RECENT)
    while True:
        goal = dice.pick(goals)
        space = spaces[goal]
        parent = dice.pick(kept if dice.coin() else recent) if kept else ()
        if parent and not dice.rarely():
            if not pace.allows(max(map(length_of, parent))):
                continue
            inputs = space.mutate((parent * goal.arity)[: goal.arity])
        else:
            inputs = space.start()
        score, readings = tracer.run(goal.score, inputs)
        yield score
        if score != REJECTED:
            readings[goal.name] = score
        # Long inputs would hold nearly every maximum, so each range of lengths has its own.
        lengths = max(map(length_of, inputs)).bit_length() // 2
        raised = [at for at, value in readings.items() if value > highest.get((lengths, at), -inf)]
        for at in raised:
            highest[lengths, at], kept_cases[lengths, at] = readings[at], inputs
        if raised:
            recent.append(inputs)
            kept = list(dict.fromkeys(kept_cases.values()))


class Tracer:
    """Watches the code in some files while it runs, and changes nothing in it."""

    def __init__(self, files: set[str]) -> None:
        self._files = files
        self._readings: dict[Hashable, float] = {}
        self._events_left = self._depth = 0

    def run(
        self, function: Callable[[Inputs], float], inputs: Inputs
    ) -> tuple[float, dict[Hashable, float]]:
        """The function's result, and the highest reading at each place in the code."""
        self._readings, self._events_left, self._depth = {}, _MOST_EVENTS, 0
        previous = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            return function(inputs), self._readings
        finally:
            sys.settrace(previous)

    def _on_call(self, frame: FrameType, event: str, value: object) -> Any:
        if frame.f_code.co_filename not in self._files:
            return None
        self._depth += 1
        self._note("depth", self._depth)
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, value: object) -> Any:
        # Hashing a code object is slow, and its id does as well.
        code, readings = id(frame.f_code), self._readings
        if event == "line":
            line = code, frame.f_lineno
            readings[line] = readings.get(line, 0) + 1
        elif event == "return":
            self._depth -= 1
            for name, each in (*frame.f_locals.items(), ("return", value)):
                number = len(each) if isinstance(each, _SIZED) else each
                if isinstance(number, int | float):
                    self._note((code, name, "most"), number)
                    self._note((code, name, "least"), -number)
                self._events_left -= 1
        self._events_left -= 1
        if self._events_left < 0:
            sys.settrace(None)
        return self._on_event

    def _note(self, place: Hashable, reading: float) -> None:
        if reading > self._readings.get(place, -inf):
            self._readings[place] = reading
