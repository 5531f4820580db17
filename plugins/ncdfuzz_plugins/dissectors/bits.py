"""What the dissectors share: a reader of bits, and the prefix codes of RFC 1951, section 3.2.2."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ncdfuzz import BadInput, Block, Literals
from ncdfuzz.model.dissection import MAX_DISSECTED


class Code(NamedTuple):
    """A prefix code. The width of a symbol is the number of bits in its code word."""

    table: list[tuple[int, int]]
    """Index this with the next bits of the stream and `mask`, to get a symbol and its width."""
    mask: int
    widths: bytes


class Span(NamedTuple):
    """The values that share a symbol. Extra bits after the symbol choose among them."""

    first: int
    extra_bits: int


NO_SYMBOL = 999


class Reader:
    """Reads the bits of each byte from the lowest to the highest.

    Past the end, `peek` gives zeros, so call `check_end` before trusting what it gave.
    """

    def __init__(self, stream: bytes, start: int | None = None) -> None:
        self.stream = stream
        self.position = 0
        """How many bits have been read."""
        self.start = start
        """If this reads only a part of a stream, the byte at which that part starts."""

    @property
    def left(self) -> int:
        """How many whole bytes are still unread."""
        return len(self.stream) + self.position // -8

    def peek(self, count: int) -> int:
        start, skip = divmod(self.position, 8)
        word = int.from_bytes(self.stream[start : start + count // 8 + 2], "little")
        return word >> skip & (1 << count) - 1

    def take(self, count: int) -> int:
        start, stop = self.position, self.position + count
        self.position = stop
        self.check_end()
        word = int.from_bytes(self.stream[start >> 3 : stop + 7 >> 3], "little")
        return word >> (start & 7) & (1 << count) - 1

    def take_in(self, span: Span) -> int:
        return span.first + self.take(span.extra_bits) if span.extra_bits else span.first

    def take_bytes(self, count: int) -> bytes:
        start = self.position // 8
        self.position += 8 * count
        self.check_end()
        return self.stream[start : start + count]

    def take_part(self, count: int) -> Reader:
        start = (self.start or 0) + self.position // 8
        return Reader(self.take_bytes(count), start)

    def take_symbol(self, code: Code) -> int:
        start = self.position >> 3
        word = int.from_bytes(self.stream[start : start + 3], "little") >> (self.position & 7)
        symbol, width = code.table[word & code.mask]
        self.position += width
        self.check_end()
        if symbol == NO_SYMBOL:
            raise self.corrupt("these bits are not a word of the code")
        return symbol

    def align(self) -> int:
        """Skip to the next whole byte, and return the bits skipped."""
        padding = -self.position % 8
        self.position += padding
        return padding

    def check_end(self) -> None:
        if self.position <= 8 * len(self.stream):
            return
        if self.start is None:
            raise BadInput(f"the stream is truncated: it ends after {len(self.stream):,} bytes")
        self.position = 8 * len(self.stream)
        raise self.corrupt("a part runs past the length that it states")

    def check_done(self) -> None:
        if self.left:
            raise self.corrupt("more bytes follow its end")

    def corrupt(self, problem: str) -> BadInput:
        self.check_end()
        place = (self.start or 0) + self.position // 8
        return BadInput(f"the stream is corrupt at byte {place:,}: {problem}")

    def before_start(self) -> BadInput:
        """Such a stream need not be damaged, since it can use a dictionary without saying so."""
        self.check_end()
        return BadInput("a match copies from before the start, perhaps from a preset dictionary")


def spans(first: int, extra_bits: Iterable[int]) -> list[Span]:
    """Make consecutive spans, from the value `first` on, with these numbers of extra bits."""
    widths = list(extra_bits)
    return list(
        map(Span, accumulate((1 << bits for bits in widths), initial=first), widths, strict=False)
    )


def plain(data: bytes, header_bits: int = 0) -> Literals:
    """Literals that take eight bits each."""
    return Literals(data, b"\x08" * len(data), header_bits)


def stored(data: bytes, header_bits: int) -> Block:
    return Block(kind="stored", header_bits=header_bits, tokens=[plain(data)] if data else [])


def skip_frame(reader: Reader) -> bool:
    """Skip a frame of user data if one comes next. zstd and lz4 mark those in the same way."""
    if reader.peek(32) >> 4 != 0x184D2A5:
        return False
    reader.take(32)
    reader.take_bytes(reader.take(32))
    return True


def check_length(length: int) -> None:
    """Stop before memory runs out, since a few bytes of a stream can stand for gigabytes."""
    if length > MAX_DISSECTED:
        raise BadInput(f"the stream stands for more than the limit of {MAX_DISSECTED:,} bytes")


def is_prefix_code(widths: Sequence[int]) -> bool:
    """Whether the code is complete. As in zlib, it may also be empty or a lone one-bit symbol."""
    used = [width for width in widths if width]
    return used in ([], [1]) or sum(1 << 15 - width for width in used) == 1 << 15


def canonical_code(widths: Sequence[int]) -> Code:
    """Build the code from the width of each symbol. A width of 0 means that it is not used."""
    longest = max(widths)
    table = [(NO_SYMBOL, 1)] * (1 << longest)
    word = previous = 0
    for width, symbol in sorted((width, symbol) for symbol, width in enumerate(widths) if width):
        word <<= width - previous
        first_bit_lowest = int(f"{word:0{width}b}"[::-1], 2)
        table[first_bit_lowest :: 1 << width] = [(symbol, width)] * (1 << longest - width)
        word, previous = word + 1, width
    return Code(table, (1 << longest) - 1, bytes(widths))
