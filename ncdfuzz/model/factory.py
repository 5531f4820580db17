"""Compressors and policies that take parameters, or load their library only when chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Parameter(NamedTuple):
    """A setting such as `level` in `deflate:level=9`. It has the type of its default."""

    default: bool | int | float | str
    choices: Sequence[object] | None = None


@dataclass(frozen=True, kw_only=True)
class Factory[Made]:
    name: str
    make: Callable[..., Made]
    """Called with every parameter by keyword. It may raise ImportError or `Unavailable`."""
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    summary: str = ""
    extra: str | None = None
    """The extra of ncdfuzz that installs what `make` imports."""
