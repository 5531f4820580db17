"""Brotli's prefix codes, block types and contexts: RFC 7932, sections 3, 6 and 7."""

from bisect import bisect_right
from string import ascii_lowercase, ascii_uppercase, digits, punctuation

from ncdfuzz_plugins.dissectors.bits import Code, Reader, canonical_code, spans

_WIDTH_ORDER = (1, 2, 3, 4, 0, 5, 17, 6, 16, *range(7, 16))
_WIDTH_OF_WIDTHS = canonical_code([2, 4, 3, 2, 2, 4])
_REPEAT_LAST = 16
_FULL = 1 << 15
_BLOCK_COUNTS = spans(1, [2] * 4 + [3] * 4 + [4] * 4 + [5] * 4 + [6, 6, *range(7, 14), 24])


def _classes(*groups: tuple[str, int]) -> list[int]:
    """For each ASCII byte, give the value of the last group that holds it, or else 0."""
    values = {ord(character): value for group, value in groups for character in group}
    return [values.get(byte, 0) for byte in range(128)]


_TEXT_LAST = _classes(
    *(("\t\n\r", 4), (" ", 8), (punctuation, 12), ("\"'", 16), ("%", 20), ("(<[{", 24)),
    *((")>]}", 28), (",:;", 32), (".", 36), ("=", 40), (digits, 44)),
    *((ascii_uppercase, 52), ("AEIOU", 48), (ascii_lowercase, 60), ("aeiou", 56)),
)
_TEXT_BEFORE = _classes((punctuation, 1), (digits + ascii_uppercase, 2), (ascii_lowercase, 3))
_MAGNITUDES = [bisect_right((1, 16, 64, 128, 192, 240, 255), byte) for byte in range(256)]

CONTEXTS = (
    ([byte % 64 for byte in range(256)], [0] * 256),
    ([byte // 4 for byte in range(256)], [0] * 256),
    (_TEXT_LAST + [0, 1] * 32 + [2, 3] * 32, _TEXT_BEFORE + [0] * 96 + [2] * 32),
    ([8 * magnitude for magnitude in _MAGNITUDES], _MAGNITUDES),
)
"""A literal's context, which selects its code, depends on the two bytes before it.

For each of the four context modes, these tables give the share of the last byte and of the other.
"""


class BlockTypes:
    """Follows the switches between block types, which select the code for one kind of symbol."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.count = read_count(reader)
        self.current, self.previous, self.left = 0, 1, 1 << 30
        if self.count > 1:
            self.types = read_code(reader, self.count + 2)
            self.lengths = read_code(reader, len(_BLOCK_COUNTS))
            self._read_length()

    def next(self) -> int:
        """Return the block type of the next symbol."""
        if not self.left:
            symbol = self.reader.take_symbol(self.types)
            named = (self.previous, (self.current + 1) % self.count, symbol - 2)[min(symbol, 2)]
            self.previous, self.current = self.current, named
            self._read_length()
        self.left -= 1
        return self.current

    def _read_length(self) -> None:
        self.left = self.reader.take_in(_BLOCK_COUNTS[self.reader.take_symbol(self.lengths)])


def read_count(reader: Reader) -> int:
    if not reader.take(1):
        return 1
    bits = reader.take(3)
    return 1 + (1 << bits) + reader.take(bits)


def read_context_map(reader: Reader, size: int) -> tuple[int, list[int]]:
    """Return how many codes there are, and which one each context uses."""
    codes = read_count(reader)
    if codes == 1:
        return codes, [0] * size
    runs = 1 + reader.take(4) if reader.take(1) else 0
    code = read_code(reader, codes + runs)
    entries: list[int] = []
    while len(entries) < size:
        symbol = reader.take_symbol(code)
        entries += [symbol - runs] if symbol > runs else [0] * ((1 << symbol) + reader.take(symbol))
    if len(entries) > size:
        raise reader.corrupt("a repeat runs past the end of its context map")
    if reader.take(1):
        recent = list(range(codes))
        for place, index in enumerate(entries):
            recent.insert(0, recent.pop(index))
            entries[place] = recent[0]
    return codes, entries


def read_code(reader: Reader, symbols: int) -> Code:
    skipped = reader.take(2)
    if skipped == 1:
        return _code(_listed_widths(reader, symbols))
    given, room = {}, _FULL
    for symbol in _WIDTH_ORDER[skipped:]:
        if width := reader.take_symbol(_WIDTH_OF_WIDTHS):
            given[symbol] = width
            if (room := room - (_FULL >> width)) <= 0:
                break
    if room and len(given) != 1:
        raise reader.corrupt("a code table is not a complete prefix code")
    return _code(_coded_widths(reader, _code(given), symbols))


def _listed_widths(reader: Reader, symbols: int) -> dict[int, int]:
    listed = [reader.take((symbols - 1).bit_length()) for _ in range(1 + reader.take(2))]
    if max(listed) >= symbols or len(set(listed)) < len(listed):
        raise reader.corrupt("a code table lists a symbol twice, or one that does not exist")
    if len(listed) == 4 and not reader.take(1):
        return dict.fromkeys(listed, 2)
    return {symbol: min(place, len(listed) - 1) for place, symbol in enumerate(listed, 1)}


def _coded_widths(reader: Reader, code: Code, symbols: int) -> dict[int, int]:
    widths = {}
    room, last_width, done = _FULL, 8, 0
    previous = repeated = 0
    while room > 0 and done < symbols:
        symbol = reader.take_symbol(code)
        if symbol < _REPEAT_LAST:
            width, count, last_width = symbol, 1, symbol or last_width
        else:
            width, bits = (last_width, 2) if symbol == _REPEAT_LAST else (0, 3)
            # Repeats in a row are the digits of one count.
            before = repeated if symbol == previous else 0
            repeated = (max(0, before - 2) << bits) + 3 + reader.take(bits)
            count = repeated - before
        if width:
            widths.update(dict.fromkeys(range(done, done + count), width))
            room -= count * (_FULL >> width)
        previous, done = symbol, done + count
    if room or done > symbols:
        raise reader.corrupt("a code table is not a complete prefix code")
    return widths


def _code(widths: dict[int, int]) -> Code:
    """Build a code. If it has only one symbol, that symbol takes no bits."""
    if len(widths) == 1:
        return Code([(min(widths), 0)], 0, b"")
    return canonical_code([widths.get(symbol, 0) for symbol in range(max(widths) + 1)])
