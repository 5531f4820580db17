"""What a pool is asked to hold, and what its tasks are given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from ncdfuzz.model.check import Check
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Plugin = TypeVar("Plugin", Policy, Check, Target)


@dataclass(frozen=True)
class Job:
    target: Target | Callable[[], Target] | None
    """A function opens the target in the worker, so that even its import cannot harm the caller."""
    policy: Policy
    limits: Limits = Limits()
    samples: Sequence[bytes] | Callable[[], Sequence[bytes]] | None = None
    """Inputs like those that the tasks will use, on which the target and the policy are checked
    first. A function makes them in the worker. None leaves the checking to the tasks."""
    shared: Any = None
    bulk: bool = False
    """Results are counted and not confirmed one by one, so sizes must be exact and steady."""
    companion: bool = False
    """Each worker keeps a second process ready, forked before the target can start a thread."""
    checks: Sequence[Check] = ()
    """Those that the tasks judge by, which conformance leaves to them."""
    confined: bool = False
    """The target gets nothing from outside the samples' domain, so its build is not sampled."""
    samples_build: bool = True
    """False leaves that to the tasks, which may never need the build's whole name."""
    name: str = "A worker"
    """What a fault blames while there is no open target."""

    @property
    def label(self) -> str:
        return self.target.spec.label if isinstance(self.target, Target) else self.name


class Watcher(Protocol):
    def __call__(self, plugin: Plugin, /) -> Plugin: ...


@dataclass(frozen=True, eq=False)
class Context:
    """It lasts as long as its worker, so a task may key a cache on it."""

    target: Target
    policy: Policy
    shared: Any
    unwatched: Target
    """For reading the target's code, never for calling it."""
    send: Callable[[object], None]
    """Tell the caller something before the task ends."""
    hints: Callable[[], Iterable[Any]] = list
    """What the caller has passed on since the last time."""
    watched: Watcher = lambda plugin: plugin
    """Puts a further policy, check or target under the watchdog."""
    companion: Any = None
    """The id of the second process, and a connection to it. Sent a function, it calls that with a
    context and its own end. Only one of the two processes may call the target at a time."""


class Done(NamedTuple):
    number: int
    value: Any


Task: TypeAlias = Callable[[Context, Item], Answer]
