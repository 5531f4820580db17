"""Find the items whose distances mean nothing, because a target cannot detect a copy of them.

This is measured on the items, since a compressor may miss a copy well within its stated window.
"""

import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.model.errors import BlindWarning
from ncdfuzz.model.target import Target
from ncdfuzz.registry.catalog import catalog

CLEARLY_ALIKE = 0.7  # a lower distance shows that the compressor detects similarity in the pair
SHORTEST_TESTED = 256  # bytes; the distances of shorter items are dominated by headers
_UNRELATED = 0.8  # the distance from which two items look unrelated
_LEAST_COPY_COST = 32  # bytes; a copy that adds fewer was detected, however small the item gets
_OWN_FILES = f"{Path(__file__).parents[1]}/"
_SIGNATURES = re.compile(
    rb"\x1f\x8b\x08|\x78[\x01\x9c\xda]|BZh[1-9]1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18"
    rb"|PK\x03\x04|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|LZIP\x01|\x1f\x9d\x90|\xff\x06\0\0sNaPpY|%PDF-"
    rb"|\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftyp|OggS\0|fLaC|ID3[\x02-\x04]",
    re.DOTALL,
)


def why_meaningless(meter: Meter, item: bytes) -> str | None:
    """Explain why the target's distances say nothing about this item, or return None if they do."""
    if meter.target.compressor and is_compressed(item):
        return "Already compressed data hides what it has in common. Unpack it first."
    if len(item) >= SHORTEST_TESTED and _misses_copy(meter, item):
        return (
            f"Under {meter.target.spec.label}, even an exact copy is about as far as an unrelated "
            f"item. Try the compressor {DEFAULT_COMPRESSOR}, or see `ncdfuzz audit --all`."
        )
    return None


def is_compressed(item: bytes) -> bool:
    """Random bytes do not compress either, but their distances are right, so check a signature."""
    sample = item[-65_536:] if _SIGNATURES.match(item) else b""
    return bool(sample) and len(zlib.compress(sample, 1)) > 0.8 * len(sample)


def stated_window(target: Target) -> int | None:
    """How many bytes back the compressor can find a repeat at best, if its hints say so."""
    hints = catalog().hints(target.compressor) if target.compressor else []
    return min((each.window for each in hints if each.window), default=None)


def _misses_copy(meter: Meter, item: bytes) -> bool:
    if meter.target.compressor is None:
        result = meter.call_distance(item, item)
        return not isinstance(result, str) and result >= _UNRELATED
    size, twice = meter.size_many([item, item + meter.join.separator + item])
    return twice - size >= max(_UNRELATED * size, _LEAST_COPY_COST + len(meter.join.separator))


def describe(found: Iterable[tuple[str, str | None]]) -> Iterator[str]:
    """From items' names and their results of `why_meaningless`, make a note for each reason."""
    found = [(name, reason) for name, reason in found if reason]
    for reason in dict.fromkeys(reason for _, reason in found):
        names = [name for name, own in found if own == reason]
        listed = ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
        items = "1 item" if len(names) == 1 else f"{len(names):,} items"
        yield f"Distances mean nothing for {items} ({listed}). {reason}"


def warn(found: Iterable[tuple[str, str | None]]) -> None:
    """Give the notes of `describe` as warnings that point at the user's line of code."""
    for note in describe(found):
        warnings.warn(note, BlindWarning, skip_file_prefixes=(_OWN_FILES,))
