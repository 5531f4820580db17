"""A Hypothesis run that can be paused between examples, so that it outlives an engine's turn.

`@given` calls its test and never yields, so it gets a thread. Only one of the two threads runs at
a time, and the target is never called on this one.
"""

import math
import os
import sys
import threading
import warnings
from collections.abc import Mapping
from itertools import count
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import hypothesis
from hypothesis.errors import HypothesisWarning
from hypothesis.strategies import SearchStrategy

from ncdfuzz.domains.strategy import ignore_local_constants

T = TypeVar("T")

FIRST_RUN, _LONGEST_RUN = 200, 3200
"""In examples. `target()` may not steer before a run is half over, so the first is short.

Runs stop growing because Hypothesis remembers every example.
"""


class _Closed(BaseException):
    """Not an Exception, so Hypothesis lets it through instead of shrinking toward it."""


class Examples(Generic[T]):
    def __init__(self, strategy: SearchStrategy[T], seed: int) -> None:
        _set_up()
        self._drawn: SimpleQueue[T | BaseException] = SimpleQueue()
        self._scores: SimpleQueue[Mapping[str, float] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=(strategy, seed), daemon=True)
        self._thread.start()

    def next(self, scores: Mapping[str, float]) -> T:
        """`scores` are those of the last example, by label, for `target()`."""
        self._scores.put(scores)
        if isinstance(drawn := self._drawn.get(), BaseException):
            raise drawn
        return drawn

    def close(self) -> None:
        self._scores.put(None)
        self._thread.join()

    def _run(self, strategy: SearchStrategy[T], seed: int) -> None:
        usual_depth = sys.getrecursionlimit()
        best: dict[str, float] = {}

        # Violations are recorded, not raised, since Hypothesis stops soon after a failure.
        def hand_over(example: T) -> None:
            # Hypothesis raises this limit for all threads, which would hide the target's overflow.
            raised_depth = sys.getrecursionlimit()
            sys.setrecursionlimit(usual_depth)
            self._drawn.put(example)
            scores = self._scores.get()
            sys.setrecursionlimit(raised_depth)
            if scores is None:
                raise _Closed
            for label, score in scores.items():
                # Told of a tie, it would spend most of its examples walking along level ground.
                if score > best.get(label, -math.inf):
                    best[label] = hypothesis.target(score, label=label)

        try:
            if self._scores.get() is not None:
                for run in count():
                    best.clear()
                    test = hypothesis.seed(seed + run)(hypothesis.given(strategy)(hand_over))
                    _settings(min(FIRST_RUN << run, _LONGEST_RUN))(test)()
        except BaseException as error:
            self._drawn.put(error)


def _settings(examples: int) -> Any:
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )


def _set_up() -> None:
    """For the whole worker."""
    warnings.simplefilter("ignore", HypothesisWarning)
    # Even without a database it keeps caches in the working folder. It does without them here.
    hypothesis.configuration.set_hypothesis_home_dir(os.devnull)
    # It would parse every loaded module of the user's for literals. The clues have the target's.
    ignore_local_constants()
