"""Brotli's built-in dictionary (RFC 7932, section 8).

The brotli package does not expose the dictionary. To read a word, this module builds a tiny stream
that refers to that word, and has the package decompress it.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

# For each word length from 4 to 24, how many bits the index of a word takes.
_INDEX_BITS = (10, 10, 11, 11, 10, 10, 10, 10, 10, 9, 9, 8, 7, 7, 8, 7, 7, 6, 6, 5, 5)
_LENGTHS = range(4, 25)
_PER_LENGTH = 1 << max(_INDEX_BITS)
_TRANSFORMS = 121
_LONGEST_AFFIXES = 13
# For each of the copy length codes 2 to 12: its shortest length, and its number of extra bits.
_COPY_CODES = (*((n, 0) for n in range(4, 10)), (10, 1), (12, 1), (14, 2), (18, 2), (22, 3))


class Dictionary(Sequence[bytes]):
    """Every word, decoded on demand.

    The words of rare lengths are repeated, so that a random index gives each length equally often.
    """

    def __len__(self) -> int:
        return len(_LENGTHS) * _PER_LENGTH

    def __getitem__(self, position: Any) -> Any:
        row, index = divmod(position, _PER_LENGTH)
        return _decode(_LENGTHS[row], index % (1 << _INDEX_BITS[row]), _LENGTHS[row])


def look_up(length: int, reference: int) -> tuple[bytes, bytes] | None:
    """Return the bytes that a reference stands for, and the word before its transformation."""
    if length not in _LENGTHS:
        return None
    index = reference % (1 << _INDEX_BITS[length - 4])
    transform = reference >> _INDEX_BITS[length - 4]
    if transform >= _TRANSFORMS or not (result := _transformed_length(length, transform)):
        return None
    return _decode(length, reference, result), _decode(length, index, length)


@cache
def _transformed_length(length: int, transform: int) -> int:
    """Find a word's length after a transformation by trying each length. Return 0 if none works."""
    import brotli

    for result in range(1, length + _LONGEST_AFFIXES + 1):
        with suppress(brotli.error):
            return len(_decode(length, transform << _INDEX_BITS[length - 4], result))
    return 0


@lru_cache(maxsize=1 << 16)
def _decode(length: int, reference: int, result: int) -> bytes:
    """Build and decode a stream that holds one dictionary reference, which gives `result` bytes.

    At the start of a stream there is nothing to copy, so the distance d means the reference d - 1.
    """
    import brotli

    row = max(i for i, (first, _) in enumerate(_COPY_CODES) if first <= length)
    copy_code, (first_length, length_bits) = row + 2, _COPY_CODES[row]
    command = 128 + copy_code if copy_code < 8 else 192 + copy_code - 8
    biased = reference + 4
    distance_bits = biased.bit_length() - 2
    distance_code = 16 + 2 * (distance_bits - 1) + (biased >> distance_bits & 1)
    stream = position = 0
    for value, width in (
        (0, 1),  # a 64 KiB window
        (1, 2),  # the last meta-block, not empty
        (0, 2),  # its length takes four nibbles
        (result - 1, 16),
        (0, 13),  # one block type and one prefix code of each kind, no direct distances
        *((1, 4), (0, 8)),  # three prefix codes of one symbol each: literals,
        *((1, 4), (command, 10)),  # commands
        *((1, 4), (distance_code, 6)),  # and distances
        (length - first_length, length_bits),
        (biased % (1 << distance_bits), distance_bits),
    ):
        stream |= value << position
        position += width
    word: bytes = brotli.decompress(stream.to_bytes(-(-position // 8), "little"))
    return word
