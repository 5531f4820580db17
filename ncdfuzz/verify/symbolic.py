"""Run a policy's formula on symbolic sizes, path by path.

This uses private parts of CrossHair. No other module may import it, and its version is pinned.
"""

import inspect
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from crosshair import core_and_libs  # noqa: F401 (importing it registers the symbolic types)
from crosshair.core import deep_realize, explore_paths
from crosshair.options import DEFAULT_OPTIONS
from crosshair.statespace import RootNode, StateSpace, VerificationStatus

from ncdfuzz.model.policy import Policy, Sizes


class End(Enum):
    """How a path through the formula ends, for one check."""

    HOLDS = auto()
    BREAKS = auto()
    RAISES = auto()
    NOT_INTEGERS = auto()


class _NotIntegers(Exception):
    pass


class Paths:
    """Yields how each path ends, and sizes that take it, until `seconds` of CPU time are used."""

    def __init__(self, policy: Policy, check: str, seconds: float) -> None:
        self._policy, self._check = policy, check
        self._root = RootNode()
        self._repeatable = True
        options = DEFAULT_OPTIONS.overlay(per_condition_timeout=seconds, per_path_timeout=seconds)
        self._exploration = explore_paths(
            lambda sizes: self._follow(*sizes.args),
            inspect.signature(self._follow),
            options,
            self._root,
            _end_of_path,
            self._note_unrepeatable,
        )

    def __iter__(self) -> Iterator[tuple[End, Sizes]]:
        return iter(self._exploration)

    @property
    def exhausted(self) -> bool:
        """Whether every path was followed, and none was given up on or modelled inexactly."""
        return (
            self._exploration.exhausted
            and self._repeatable
            and self._root.child.get_status() is VerificationStatus.CONFIRMED
            and not self._root.stats()[None]
        )

    def _note_unrepeatable(self) -> None:
        self._repeatable = False

    def _follow(self, cx: int, cy: int, cxy: int) -> End | None:
        if cx < 0 or cy < 0 or cxy < 0:
            return None
        try:
            broken = self._policy.breaks(self._check, Sizes(cx, cy, cxy), self._ratio)
        except _NotIntegers:
            return End.NOT_INTEGERS
        return End.BREAKS if broken else End.HOLDS

    def _ratio(self, sizes: Sizes) -> tuple[int, int]:
        try:
            numerator, denominator = self._policy.formula(*sizes)  # type: ignore[arg-type]
        except ZeroDivisionError:
            return 0, 0
        if not (isinstance(numerator, int) and isinstance(denominator, int)):
            raise _NotIntegers
        return numerator, denominator


def _end_of_path(
    space: StateSpace,
    sizes: inspect.BoundArguments,
    _changed: object,
    end: Any,
    error: BaseException | None,
    _stack: object,
) -> tuple[End, Sizes] | None:
    if end is None and error is None:
        return None
    space.detach_path()  # otherwise, choosing concrete sizes would count as further branches
    return End.RAISES if error is not None else end, Sizes(*deep_realize(sizes.args))
