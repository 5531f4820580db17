"""A case: inputs that violate a check, with the verdict on them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.model.policy import Sizes
from ncdfuzz.model.recipe import Inputs, expand, length_of
from ncdfuzz.model.target import TargetSpec

SMALL_SIZE = 256
"""The worst case among inputs of up to this many bytes each is kept beside the overall worst."""
_RESTRICTIONS = ("alphabet", "regex", "strategy", "stored", "edits")
_RAISED = re.compile(
    r"(?:(?:de)?compress )?raised (?:JavaScriptError: )?(\w*).*?( \([^()]*, line \d+\))?", re.DOTALL
)


class Verdict(NamedTuple):
    """What one check says about one set of inputs."""

    violated: bool
    depth: float
    """How far past the bound the value lies, as a share of the scale. Negative inside it."""
    value: float | None
    """In the function's own terms. None where the distance is undefined."""
    sizes: Sizes | None
    """The compressed sizes of the first pair that the check measured, for a compressor."""
    working: str
    """The arithmetic, for people."""

    @property
    def origin(self) -> str | None:
        """Which exception or other lack of a number this is. None if nothing of the kind."""
        failed = (self.value is None and not self.sizes) or _RAISED.fullmatch(self.working)
        return origin_of(self.working) if failed else None


def origin_of(problem: str) -> str:
    """An exception's type and place without its message, which may hold the input."""
    raised = _RAISED.fullmatch(problem)
    return "".join(raised.groups("")) if raised else problem


@dataclass(frozen=True, kw_only=True)
class Case:
    target: TargetSpec
    build: str
    policy: str
    check: str
    inputs: Inputs
    """One to three, as the check needs, each bytes or a recipe. `x`, `y` and `z` are bytes."""
    verdict: Verdict
    tolerance: float = 0.0
    """The search's tolerance, or for the check `threshold` its threshold."""
    found: Mapping[str, str | int] = field(default_factory=dict, compare=False)
    """How it was found: `by` names an engine or a command, or is `published` with a `source`."""
    path: Path | None = field(default=None, compare=False)

    @cached_property
    def data(self) -> tuple[bytes, ...]:
        return tuple(expand(source) for source in self.inputs)

    @property
    def x(self) -> bytes:
        return self.data[0]

    @property
    def y(self) -> bytes:
        """A check on one input pairs it with itself."""
        return self.data[min(1, len(self.data) - 1)]

    @property
    def z(self) -> bytes | None:
        return self.data[2] if len(self.data) > 2 else None

    @property
    def value(self) -> float | None:
        return self.verdict.value

    @property
    def sizes(self) -> Sizes | None:
        return self.verdict.sizes

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(length_of(source) for source in self.inputs)

    @property
    def restriction(self) -> dict[str, str]:
        """Its domain, apart from sizes and text. Only cases that agree in this are compared."""
        return {key: str(self.found[key]) for key in _RESTRICTIONS if key in self.found}

    @property
    def stored_side(self) -> int | None:
        """Which input is the user's stored item, if one is."""
        sides = dict(zip("xyz", range(len(self.inputs)), strict=False))
        return sides.get(str(self.found.get("item")))

    @property
    def stored_item(self) -> bytes | None:
        return None if self.stored_side is None else self.data[self.stored_side]

    @property
    def needs(self) -> str:
        """The classes of characters without which the violation goes away, if they are known."""
        return str(self.found.get("needs", ""))

    @property
    def published(self) -> bool:
        return self.found.get("by") == "published"


@dataclass(kw_only=True)
class BestCases:
    """The smallest and the worst violations of one check."""

    smallest: Case | None = None
    worst: Case | None = None
    worst_small: Case | None = None
    """The worst among inputs of at most `SMALL_SIZE` bytes each."""

    @property
    def cases(self) -> dict[str, Case]:
        """By title. One case may have several titles."""
        named = {"smallest": self.smallest, "worst": self.worst, "worst_small": self.worst_small}
        return {title: case for title, case in named.items() if case}
