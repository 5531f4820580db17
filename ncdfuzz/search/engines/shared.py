"""What the engines of one search have in common.

An engine is a module or package in this folder with a function `start(shared)`, which adds its
tasks to the scheduler. To add one, write that module and put its name in `EngineName`.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.model.settings import Settings
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.scheduler import Scheduler
from ncdfuzz.search.generate.spaces import Spaces
from ncdfuzz.workers.job import Context

MINOR_SHARE = 0.02
"""For a task that seldom finds anything on this kind of target. A whole engine has about 1."""
_MOST_WAITING = 256
_LATEST = 0.3
"""No task is held back for longer than this share of the budget."""


class Tip(NamedTuple):
    """Inputs that are worth searching on from."""

    inputs: Inputs
    check: str | None = None
    """The check that they violate, if any."""


@dataclass
class Shared:
    context: Context
    settings: Settings
    probe: Probe
    budget: Budget
    spaces: Spaces
    scheduler: Scheduler
    items: Sequence[bytes]
    """The stored items that this worker is to go through."""
    cleanup: ExitStack = field(default_factory=ExitStack)
    edges: int | None = None
    """The edges reached in the target's code, if an engine counts them."""
    _inboxes: list[deque[Tip]] = field(default_factory=list)

    def inbox(self) -> deque[Tip]:
        """A queue that gets every tip from now on."""
        self._inboxes.append(deque(maxlen=_MOST_WAITING))
        return self._inboxes[-1]

    def tell(self, tip: Tip) -> None:
        for inbox in self._inboxes:
            inbox.append(tip)

    def after(self, seconds: float, steps: Iterable[object]) -> Iterator[object]:
        """Hold back steps that are slow to load, so that cheap inputs are tried first."""
        if self.settings.engine == "auto":
            start = self.budget.now() + min(seconds, self.budget.length * _LATEST)
            while self.budget.now() < start:
                yield None
        yield from steps
