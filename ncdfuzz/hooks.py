"""The hooks that plugins implement. They register things once and stay out of the hot loop."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

from ncdfuzz.model.check import Check
from ncdfuzz.model.compressor import Compressor, Hints
from ncdfuzz.model.factory import Factory
from ncdfuzz.model.policy import Policy

if TYPE_CHECKING:
    from ncdfuzz.model.dissection import Dissector

hookspec = pluggy.HookspecMarker("ncdfuzz")
hookimpl = pluggy.HookimplMarker("ncdfuzz")


@hookspec
def ncdfuzz_compressors() -> Iterable[Compressor | Factory[Compressor]] | None:
    """Return the plugin's compressors."""


@hookspec
def ncdfuzz_policies() -> Iterable[Policy | Factory[Policy]] | None:
    """Return the plugin's policies."""


@hookspec
def ncdfuzz_checks() -> Iterable[Check] | None:
    """Return the plugin's checks."""


@hookspec
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    """Return facts about the compressor's format, or None for a format the plugin does not know."""


@hookspec
def ncdfuzz_dissector(compressor: Compressor) -> Dissector | None:
    """Return a function that takes the compressor's streams apart for `explain`, or None."""
