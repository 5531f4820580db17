"""What the search asks of an engine."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ncdfuzz.model.recipe import Inputs


class Lead(NamedTuple):
    """Inputs that are worth going on from."""

    inputs: Inputs
    check: str | None = None
    """The check whose record they hold, if any."""


class Engine(Protocol):
    """Measures through the probe that it was made with, and tells the time by its budget."""

    name: str
    weight: float
    """Its share of the time beside other engines. It is read before each turn."""
    wait: float
    """The share of the budget that others get before its first turn."""
    edges: int | None = None
    """Of the target's code, where it follows them."""

    def start(self) -> None:
        """Do any slow setting up. Called once, before the first turn."""
        return

    def adopt(self, lead: Lead) -> None:
        """Take a lead from elsewhere. Called in the engine's own turn, so it may evaluate."""

    def run(self, until: float) -> Sequence[Lead]:
        """Search, and return any leads for the others. They get new records anyway."""

    def close(self) -> None:
        return
