"""Count and limit the edits (insertions, deletions and replacements) between two inputs.

An edit changes one character if both inputs are UTF-8, and one byte otherwise. rapidfuzz is
imported late, since it may be the very library that a user tests, in a version of their choice.
"""

from collections.abc import Iterator
from zlib import crc32

from ncdfuzz.model.text import is_utf8


def encoding_of(*inputs: bytes) -> str:
    return "utf-8" if all(map(is_utf8, inputs)) else "latin-1"


def count_edits(a: bytes, b: bytes, most: int | None = None) -> int:
    """The Levenshtein distance. Counting stops at `most` + 1."""
    from rapidfuzz.distance import Levenshtein

    codec = encoding_of(a, b)
    return Levenshtein.distance(a.decode(codec), b.decode(codec), score_cutoff=most, score_hint=1)


def list_edits(item: bytes, other: bytes) -> Iterator[tuple[int, str, str]]:
    """For each edit: its position in `other`, the old character and the new one, or ""."""
    from rapidfuzz.distance import Levenshtein

    codec = encoding_of(item, other)
    old, new = item.decode(codec), other.decode(codec)
    for edit in Levenshtein.editops(old, new, score_hint=1):
        removed = "" if edit.tag == "insert" else old[edit.src_pos]
        yield edit.dest_pos, removed, "" if edit.tag == "delete" else new[edit.dest_pos]


def bring_near(item: bytes, other: bytes, most: int) -> bytes:
    """Return `other` if it is within `most` edits, or else paste a piece of it into the item."""
    if count_edits(item, other, most) <= most:
        return other
    codec = encoding_of(item, other)
    old, new = item.decode(codec), other.decode(codec)
    at = crc32(other) % (len(old) + 1)
    piece = new[at % (len(new) or 1) :][:most]
    return (old[:at] + piece + old[at + most :]).encode(codec)
