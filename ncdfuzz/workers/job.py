"""A job tells a pool what to load in each worker. A context hands that to the worker's tasks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ncdfuzz.model.check import Check
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target


@dataclass(frozen=True)
class Job:
    target: Target | Callable[[], Target] | None
    """If this is a function, the worker calls it to open the target, so the caller imports none."""
    policy: Policy
    limits: Limits = Limits()
    samples: Sequence[bytes] | Callable[[], Sequence[bytes]] | None = None
    """Inputs like those that the tasks will use, on which the target and the policy are checked
    first. A function makes them in the worker. None leaves the checking to the tasks."""
    shared: Any = None
    bulk: bool = False
    """The results are used without being confirmed, so every size must be exact and repeatable."""
    companion: bool = False
    """Each worker forks a second process for atheris, before the target can start a thread."""
    checks: Sequence[Check] = ()
    """The checks that the tasks will judge. Conformance tests leave those properties alone."""
    confined: bool = False
    """The target may get only inputs of the user's domain, so the build samples are skipped."""
    samples_build: bool = True
    """If False, the build samples are not run at the start. A task can run them if it needs to."""
    name: str = "A worker"
    """What an error message names while the target is not open yet."""

    @property
    def label(self) -> str:
        return self.target.spec.label if isinstance(self.target, Target) else self.name


class Watcher(Protocol):
    def __call__[Plugin: (Policy, Check, Target)](self, plugin: Plugin, /) -> Plugin: ...


@dataclass(frozen=True, eq=False)
class Context:
    """It lasts as long as its worker, so a task may key a cache on it."""

    target: Target
    policy: Policy
    shared: Any
    unwatched: Target
    """For reading the target's code, never for calling it."""
    send: Callable[[object], None]
    """Send a message to the caller while the task is still running."""
    hints: Callable[[], Iterable[Any]] = list
    """Gives the messages that the caller has sent since the last call, such as others' findings."""
    watched: Watcher = lambda plugin: plugin
    """Puts a further policy, check or target under the watchdog."""
    companion: Any = None
    """The process id of the worker's second process, and a connection to it.

    That process waits for a function, and calls it with a context and its end of the connection.
    The two processes share one watch, so only one of them may call the target at a time.
"""


class Done(NamedTuple):
    number: int
    value: Any


type Task[Item, Answer] = Callable[[Context, Item], Answer]
