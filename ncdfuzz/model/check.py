"""A property that a target must have."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.target import TargetSpec

BOUNDS = ("lower", "upper", "defined")
"""The default checks. Measuring a pair once decides all three."""


def signature_of(function: Callable[..., Any], **options: Any) -> inspect.Signature:
    """Like `inspect.signature`, but an annotation may use a name that is never imported."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF, **options)


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    statement: str
    excess: Callable[..., Any]
    """Called with the target and one to three inputs. A result above 0 is a violation."""
    needs: Literal["distance", "sizes", "decompress"] = "distance"
    bug: bool = True
    """False if nobody would change a compressor for it, so that its cases are known violations."""
    about_x: bool = False
    """The statement is about the first input, so that is where a stored item goes."""
    similarity_statement: str = ""
    """The statement for a similarity. `{scale}` stands for the function's highest value."""
    threshold: float | None = None
    """If set, the check is judged with this number in place of the search's tolerance."""

    def __post_init__(self) -> None:
        if not 1 <= self.arity <= 3:
            raise BadInput(
                f"The excess of check {self.name} takes {max(self.arity, 0)} inputs after the "
                "target. Give it one to three, as in excess(target, x, y)."
            )

    def statement_for(self, spec: TargetSpec) -> str:
        if spec.similarity and self.similarity_statement:
            return self.similarity_statement.replace("{scale}", f"{spec.scale:g}")
        return self.statement

    def tolerance_given(self, tolerance: float) -> float:
        """The tolerance that this check is judged with. It never widens the bounds."""
        if self.name in BOUNDS:
            return 0.0
        return tolerance if self.threshold is None else self.threshold

    @cached_property
    def arity(self) -> int:
        return len(self._annotations) - 1

    @cached_property
    def text(self) -> bool:
        """Its first input is annotated `str`, so it gets text."""
        return self._annotations[1] in (str, "str")

    @property
    def summary(self) -> str:
        return self.statement

    @cached_property
    def _annotations(self) -> list[object]:
        parameters = signature_of(self.excess).parameters.values()
        required = (each for each in parameters if each.default is each.empty)
        return [each.annotation for each in required if each.kind <= each.POSITIONAL_OR_KEYWORD]
