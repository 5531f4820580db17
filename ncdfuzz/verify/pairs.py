"""Every ordered pair over an alphabet, up to a total length.

A pair is a string and a place to cut it in two. The rank of a string is its position when all are
sorted by length and then by byte value. Pairs are sorted by rank and then by cut. Ties and
listings follow that order, so that no result depends on how the work was divided.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ncdfuzz.measure.arrays import Array
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.target import unescape_separator
from ncdfuzz.model.text import show

MAX_TOTAL = 10_000  # only an alphabet of one byte can get near this
MAX_PAIRS = 10**15


class StringBlock(NamedTuple):
    """The strings from number `start` to `stop` among those of one length.

    They differ only in their last `free` bytes, which take every value, and in the byte before.
    So at any cut, the pairs are all combinations of a range of x and a range of y.
    """

    length: int
    start: int
    stop: int
    free: int
    rank: int  # of its first string

    @property
    def size(self) -> int:
        return self.stop - self.start


class AllPairs:
    def __init__(self, alphabet: bytes, max_total: int) -> None:
        if not alphabet:
            raise BadInput("The alphabet is empty. Give at least one byte, as in --alphabet ab.")
        if max_total < 0:
            raise BadInput(f"The total length is {max_total}. Give 0 or more.")
        self.alphabet, self.max_total = bytes(sorted(set(alphabet))), max_total
        self.strings = self.pairs = 0
        # For each length, and for one past the last: how many strings and pairs are shorter.
        self.first_rank, self._first_pair = [0], [0]
        for length in range(max_total + 1):
            self.strings += self.strings_of(length)
            self.pairs += self.pairs_of(length)
            self.first_rank.append(self.strings)
            self._first_pair.append(self.pairs)
            if self.pairs > MAX_PAIRS or length > MAX_TOTAL:
                raise BadInput(
                    f"The domain is too large: the limits are {MAX_PAIRS:.0e} pairs and a total "
                    f"length of {MAX_TOTAL:,}. Give --max-total {length - 1} or less, or a "
                    "smaller alphabet. `ncdfuzz run` searches longer inputs."
                )

    @property
    def label(self) -> str:
        symbols = len(self.alphabet)
        letters = "all 256 bytes" if symbols == 256 else f"the alphabet {show(self.alphabet, 256)}"
        return f"{letters} with len(x) + len(y) <= {self.max_total}"

    def strings_of(self, length: int) -> int:
        return int(len(self.alphabet) ** length)

    def pairs_of(self, length: int) -> int:
        return (length + 1) * self.strings_of(length)

    def length_at(self, rank: int) -> int:
        return bisect_right(self.first_rank, rank) - 1

    def pairs_before(self, rank: int) -> int:
        length = self.length_at(rank)
        return self._first_pair[length] + (rank - self.first_rank[length]) * (length + 1)

    def string(self, rank: int) -> bytes:
        length = self.length_at(rank)
        return self._spell(rank - self.first_rank[length], length)

    def pair(self, rank: int, cut: int) -> tuple[bytes, bytes]:
        whole = self.string(rank)
        return whole[:cut], whole[cut:]

    def blocks(
        self, rank: int, stop: int, max_strings: int, max_pairs: int = MAX_PAIRS
    ) -> Iterator[StringBlock]:
        """Divide the strings from `rank` to `stop` into blocks of at least one string."""
        symbols = len(self.alphabet)
        while rank < stop:
            length = self.length_at(rank)
            start = rank - self.first_rank[length]
            most = min(max_strings, max_pairs // (length + 1), stop - rank)
            most = max(1, min(most, self.strings_of(length) - start))
            free, unit = 0, 1
            while 1 < unit * symbols <= most and start % (unit * symbols) == 0:
                free, unit = free + 1, unit * symbols
            size = unit * min(most // unit, symbols - start // unit % symbols)
            yield StringBlock(length, start, start + size, free, rank)
            rank += size

    def strings_in(self, block: StringBlock) -> list[bytes]:
        tails = _all_strings(self.alphabet, block.free)
        numbers = range(block.start // len(tails), block.stop // len(tails))
        heads = [self._spell(number, block.length - block.free) for number in numbers]
        return [head + tail for head in heads for tail in tails]

    def halves(self, block: StringBlock, cut: int) -> tuple[slice, slice]:
        """The numbers of the block's x and y, each among the strings of its own length."""
        ys = self.strings_of(block.length - cut)
        (x, y), (last_x, last_y) = divmod(block.start, ys), divmod(block.stop - 1, ys)
        return slice(x, last_x + 1), slice(y, last_y + 1)

    def compare_halves(self, block: StringBlock) -> Array:
        """For each cut of each string: 1 if x is longer or else greater, 0 if x = y, or -1."""
        signs = np.sign(2 * np.arange(block.length + 1) - block.length).astype(np.int8)
        order = np.repeat(signs[:, None], block.size, axis=1)
        if block.length % 2 == 0:
            cut = block.length // 2
            x, y = np.divmod(np.arange(block.start, block.stop), self.strings_of(cut))
            order[cut] = np.sign(x - y)
        return order

    def _spell(self, number: int, length: int) -> bytes:
        spelt = bytearray(self.alphabet[:1] * length)
        while number:
            length -= 1
            number, digit = divmod(number, len(self.alphabet))
            spelt[length] = self.alphabet[digit]
        return bytes(spelt)


@lru_cache(maxsize=4)
def _all_strings(alphabet: bytes, length: int) -> list[bytes]:
    return list(map(bytes, product(alphabet, repeat=length)))


def alphabet_from_text(text: str) -> bytes:
    if not text.isascii():
        raise BadInput(
            f"The alphabet {text!r} has a character of several bytes, but each symbol is one byte. "
            "Give the bytes with --alphabet-hex."
        )
    return unescape_separator(text.encode())
