"""Brotli's meta-blocks and commands: RFC 7932, sections 4, 5, 8 and 9."""

from ncdfuzz import Dissection, Literals, Match, Word
from ncdfuzz_plugins.brotli_dictionary import look_up
from ncdfuzz_plugins.dissectors.bits import Reader, check_length, plain, spans
from ncdfuzz_plugins.dissectors.brotli_codes import (
    CONTEXTS,
    BlockTypes,
    read_code,
    read_context_map,
)
from ncdfuzz_plugins.dissectors.decoded import Decoded

_INSERTS = spans(0, [0] * 6 + [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 10, 12, 14, 24])
_COPIES = spans(2, [0] * 8 + [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 10, 24])
# Each 64 commands pair eight insert lengths with eight copy lengths.
_CELLS = (0, 0), (0, 1), (0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0), (1, 2), (2, 1), (2, 2)
_COMMANDS = [
    (_INSERTS[8 * row + insert], _COPIES[8 * column + copy])
    for row, column in _CELLS
    for insert in range(8)
    for copy in range(8)
]
_WITHOUT_DISTANCE = 128  # commands below this one copy from the last distance
# Each of the first 16 distance symbols picks a recent distance and adds a small number to it.
_NEARBY = [(back, 0) for back in range(4)]
_NEARBY += [(back, change) for back in (0, 1) for change in (-1, 1, -2, 2, -3, 3)]


def dissect(stream: bytes) -> Dissection | None:
    """Return None for the large-window variant, which is not part of the RFC."""
    reader, output = Reader(stream), Decoded()
    if (window_bits := _window_bits(reader)) is None:
        return None
    reach, recent = (1 << window_bits) - 16, [4, 11, 15, 16]
    framing, is_last = reader.position, 0
    while not is_last:
        start, is_last = reader.position, reader.take(1)
        if is_last and reader.take(1):
            framing += 2
        elif (digits := 4 + reader.take(2)) == 7:
            _skip_metadata(reader)
            framing += reader.position - start
        else:
            length = _length(reader, digits, 4, usual=4)
            check_length(len(output.data) + length)
            is_stored = not is_last and reader.take(1)
            header_bits = reader.position - start
            if is_stored:
                header_bits += _align(reader)  # only stored blocks have this padding
                output.write(plain(reader.take_bytes(length)))
                output.end_block("stored", header_bits)
            else:
                _MetaBlock(reader, output, reach, recent).read(length, header_bits)
    padding = _align(reader)
    reader.check_done()
    return Dissection(blocks=output.blocks, framing_bits=framing, padding_bits=padding, reach=reach)


def _window_bits(reader: Reader) -> int | None:
    if not reader.take(1):
        return 16
    if large := reader.take(3):
        return 17 + large
    small = reader.take(3)
    return None if small == 1 else 8 + small if small else 17


def _length(reader: Reader, digits: int, bits: int, usual: int) -> int:
    value = reader.take(digits * bits)
    if digits > usual and not value >> (digits - 1) * bits:
        raise reader.corrupt("a length has more digits than it needs")
    return value + 1


def _skip_metadata(reader: Reader) -> None:
    if reader.take(1):
        raise reader.corrupt("a block has an unknown flag")
    digits = reader.take(2)
    length = _length(reader, digits, 8, usual=1) if digits else 0
    _align(reader)
    reader.take_bytes(length)


def _align(reader: Reader) -> int:
    padding = -reader.position % 8
    if reader.take(padding):
        raise reader.corrupt("its padding is not zero")
    return padding


class _MetaBlock:
    def __init__(self, reader: Reader, output: Decoded, reach: int, recent: list[int]) -> None:
        self.reader, self.output, self.reach, self.recent = reader, output, reach, recent
        start = reader.position
        self.literal_types = BlockTypes(reader)
        self.command_types = BlockTypes(reader)
        self.distance_types = BlockTypes(reader)
        self.low_bits = reader.take(2)
        self.direct = reader.take(4) << self.low_bits
        self.contexts = [CONTEXTS[reader.take(2)] for _ in range(self.literal_types.count)]
        literals, literal_map = read_context_map(reader, 64 * self.literal_types.count)
        distances, distance_map = read_context_map(reader, 4 * self.distance_types.count)
        codes = [read_code(reader, 256) for _ in range(literals)]
        self.literal_codes = [codes[index] for index in literal_map]
        self.command_codes = [
            read_code(reader, len(_COMMANDS)) for _ in range(self.command_types.count)
        ]
        symbols = len(_NEARBY) + self.direct + (48 << self.low_bits)
        codes = [read_code(reader, symbols) for _ in range(distances)]
        self.distance_codes = [codes[index] for index in distance_map]
        self.table_bits = reader.position - start
        """The bits of the code tables, to which `_type` adds those that switch between them."""

    def read(self, length: int, header_bits: int) -> None:
        """Read the commands, each of which gives a run of literals and then a match.

        A command's bits count as part of its match, or as the end of the block if it has none.
        """
        reader, output = self.reader, self.output
        stop, end_bits = len(output.data) + length, 0
        while len(output.data) < stop:
            code = self.command_codes[self._type(self.command_types)]
            start = reader.position
            command = reader.take_symbol(code)
            insert_span, copy_span = _COMMANDS[command]
            inserted, copied = reader.take_in(insert_span), reader.take_in(copy_span)
            bits = reader.position - start
            if len(output.data) + inserted > stop:
                break
            if inserted:
                output.write(self._literals(inserted))
            if len(output.data) == stop:
                end_bits = bits
            else:
                self._copy(command, copied, bits, insert_span.extra_bits + copy_span.extra_bits)
        if len(output.data) != stop:
            raise reader.corrupt("a block holds more than the length that it states")
        output.end_block("dynamic", header_bits, self.table_bits, end_bits)

    def _type(self, types: BlockTypes) -> int:
        start = self.reader.position
        current = types.next()
        self.table_bits += self.reader.position - start
        return current

    def _literals(self, count: int) -> Literals:
        """Read a run of literals. For speed, this takes its bits without calling the reader."""
        reader, types, stream = self.reader, self.literal_types, self.reader.stream
        before, last = self.output.data[-2:].rjust(2, b"\0")
        data, widths = bytearray(), bytearray()
        while len(data) < count:
            current = self._type(types)
            codes, (of_last, of_before) = self.literal_codes, self.contexts[current]
            more = min(types.left, count - len(data) - 1)
            types.left -= more
            position = reader.position
            for _ in range(1 + more):
                table, mask, _ = codes[64 * current + (of_last[last] | of_before[before])]
                word = int.from_bytes(stream[position >> 3 : (position >> 3) + 3], "little")
                before, (last, width) = last, table[word >> (position & 7) & mask]
                position += width
                data.append(last)
                widths.append(width)
            reader.position = position
            reader.check_end()
        return Literals(bytes(data), bytes(widths))

    def _copy(self, command: int, length: int, bits: int, extra_bits: int) -> None:
        reader, symbol = self.reader, 0
        if command >= _WITHOUT_DISTANCE:
            code = self.distance_codes[4 * self._type(self.distance_types) + min(length - 2, 3)]
            start = reader.position
            symbol = reader.take_symbol(code)
            bits += reader.position - start
        distance, distance_bits = self._distance(symbol)
        bits += distance_bits
        # A distance past the start of the output, or past the window, refers to the dictionary.
        beyond = distance - min(self.reach, len(self.output.data))
        if beyond <= 0:
            self.output.copy(Match(length, distance, bits, extra_bits + distance_bits), reader)
            if symbol:
                self.recent[:] = distance, *self.recent[:3]
        elif found := look_up(length, beyond - 1):
            self.output.write(Word(found[0], bits, entry=found[1]))
        else:
            raise reader.corrupt("a match refers to a word that is not in the dictionary")

    def _distance(self, symbol: int) -> tuple[int, int]:
        """Return the distance that the symbol begins, and how many extra bits were read for it."""
        if symbol < len(_NEARBY):
            back, change = _NEARBY[symbol]
            return self.recent[back] + change, 0
        if (symbol := symbol - len(_NEARBY)) < self.direct:
            return symbol + 1, 0
        high, low = divmod(symbol - self.direct, 1 << self.low_bits)
        bits = 1 + high // 2
        offset = (2 + high % 2 << bits) - 4 + self.reader.take(bits)
        return (offset << self.low_bits) + low + self.direct + 1, bits
