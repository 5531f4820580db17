"""Zstandard's frames and blocks: RFC 8878, section 3."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ncdfuzz import Dissection, Literals, Match
from ncdfuzz_plugins.dissectors.bits import Code, Reader, Span, plain, skip_frame, spans
from ncdfuzz_plugins.dissectors.decoded import Decoded
from ncdfuzz_plugins.dissectors.zstd_entropy import (
    Backward,
    States,
    read_huffman,
    read_states,
    read_symbols,
    states_of,
)

_MAGIC = 0xFD2FB528
_LARGEST_BLOCK = 1 << 17
_BLOCK_HEADER = 24  # bits
_RAW, _RUN, _CODED, _REUSED = range(4)  # the last three are also the modes of a table


class _Alphabet(NamedTuple):
    """The symbols for one of a sequence's numbers: its literal length, offset or match length."""

    spans: list[Span]
    predefined: States
    max_accuracy: int


_INSERTS = _Alphabet(
    spans(0, [0] * 16 + [1, 1, 1, 1, 2, 2, 3, 3, 4, *range(6, 17)]),
    states_of([4, 3] + [2] * 11 + [1] * 3 + [2] * 9 + [3, 2] + [1] * 5 + [-1] * 4),
    max_accuracy=9,
)
_OFFSETS = _Alphabet(
    spans(1, range(32)), states_of([1] * 6 + [2] * 3 + [1] * 15 + [-1] * 5), max_accuracy=8
)
_COPIES = _Alphabet(
    spans(3, [0] * 32 + [1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, *range(7, 17)]),
    states_of([1, 4, 3] + [2] * 6 + [1] * 37 + [-1] * 7),
    max_accuracy=9,
)
_ALPHABETS = _INSERTS, _OFFSETS, _COPIES


@dataclass
class _Frame:
    """What the blocks of a frame pass on to each other."""

    output: Decoded
    largest_block: int
    offsets: list[int] = field(default_factory=lambda: [1, 4, 8])
    huffman: Code | None = None
    states: list[States] = field(default_factory=lambda: [[], [], []])
    padding: int = 0


def dissect(stream: bytes) -> Dissection | None:
    """Return None for a frame that names a dictionary."""
    reader, output = Reader(stream), Decoded()
    framing, padding, window = 8 * len(stream), 0, None
    while reader.left or not reader.position:
        if skip_frame(reader):
            continue
        if reader.take(32) != _MAGIC:
            raise reader.corrupt("this is not a valid zstd frame")
        name_size, has_checksum, reserved, _, is_whole, size_size = map(
            reader.take, (2, 1, 1, 1, 1, 2)
        )
        if reserved:
            raise reader.corrupt("the frame has an unknown flag")
        window = None if is_whole else (8 + reader.take(3)) << 7 + reader.take(5)
        if reader.take((0, 8, 16, 32)[name_size]):
            return None
        size_bits = 8 << size_size if size_size or is_whole else 0
        stated = reader.take(size_bits) + (256 if size_size == 1 else 0)
        frame = _Frame(output, min(_LARGEST_BLOCK, window or stated))
        start, output.earliest = reader.position, len(output.data)
        while not _block(reader, frame):
            pass
        framing -= reader.position - start
        padding += frame.padding
        if size_bits and stated != len(output.data) - output.earliest:
            raise reader.corrupt("the frame does not hold the length that it states")
        reader.take(32 * has_checksum)
    return Dissection(
        blocks=output.blocks, framing_bits=framing, padding_bits=padding, reach=window
    )


def _block(reader: Reader, frame: _Frame) -> int:
    """Read one block, and return whether it is the last of its frame."""
    is_last, kind, size = map(reader.take, (1, 2, 21))
    output = frame.output
    if kind == _RAW:
        output.write(plain(reader.take_bytes(size)))
        output.end_block("stored", _BLOCK_HEADER)
    elif kind == _RUN:
        byte = reader.take_bytes(1)
        output.write(plain(byte[:size]))
        if size > 1:
            output.copy(Match(size - 1, 1, bits=0), reader)
        output.end_block("run", _BLOCK_HEADER + (0 if size else 8))
    elif kind == _CODED:
        _coded_block(reader.take_part(size), frame)
    else:
        raise reader.corrupt("there is no block type 3")
    if output.blocks[-1].length > frame.largest_block:
        raise reader.corrupt("a block is larger than its frame allows")
    return is_last


def _coded_block(block: Reader, frame: _Frame) -> None:
    is_fixed = block.peek(2) == _RAW
    literals, header_bits, table_bits = _literals(block, frame)
    start = block.position
    count = block.take(8)
    if count >= 128:
        count = 0x7F00 + block.take(16) if count == 255 else (count - 128 << 8) + block.take(8)
    reserved, *modes = (block.take(2) for _ in range(4)) if count else (0,)
    if reserved:
        raise block.corrupt("a block has an unknown flag")
    header_bits += block.position - start
    start = block.position
    for index, mode in enumerate(reversed(modes)):
        frame.states[index] = _states(block, mode, _ALPHABETS[index], frame.states[index])
        is_fixed &= frame.states[index] is _ALPHABETS[index].predefined
    table_bits += block.position - start
    used = _sequences(block, frame, count, literals) if count else 0
    block.check_done()
    frame.output.write(Literals(literals.data[used:], literals.widths[used:]))
    kind = "fixed" if is_fixed else "dynamic"
    frame.output.end_block(kind, _BLOCK_HEADER + header_bits, table_bits)


def _literals(block: Reader, frame: _Frame) -> tuple[Literals, int, int]:
    """Return all of a block's literals, the bits of their header, and the bits of their table."""
    kind = block.take(2)
    if kind in (_RAW, _RUN):
        count = block.take((12, 20)[block.take(1)] if block.take(1) else 5)
    else:
        layout = block.take(2)
        count, size = map(block.take, [(10, 10, 14, 18)[layout]] * 2)
    if count > frame.largest_block:
        raise block.corrupt("a block has more literals than its frame allows")
    header_bits = block.position
    if kind == _RAW:
        return plain(block.take_bytes(count)), header_bits, 0
    if kind == _RUN:
        return Literals(block.take_bytes(1) * count, bytes(count)), header_bits, 8
    section = block.take_part(size)
    code = frame.huffman = read_huffman(section) if kind == _CODED else frame.huffman
    if code is None:
        raise section.corrupt("a block reuses a code table, but there was none")
    table_bits = section.position
    sizes = [section.take(16) for _ in range(3 if layout else 0)]
    each = -(-count // (len(sizes) + 1))
    data = b""
    for part in [*map(section.take_part, sizes), section.take_part(section.left)]:
        symbols, padding = read_symbols(part, code, min(each, count - len(data)))
        data += symbols
        frame.padding += padding
    return Literals(data, data.translate(code.widths)), header_bits + 16 * len(sizes), table_bits


def _states(block: Reader, mode: int, alphabet: _Alphabet, previous: States) -> States:
    if mode == _CODED:
        return read_states(block, len(alphabet.spans), alphabet.max_accuracy)
    if mode == _RUN:
        if (symbol := block.take(8)) >= len(alphabet.spans):
            raise block.corrupt("these bits are not a valid length or distance")
        return [(symbol, 0, 0)]
    if mode == _REUSED and not previous:
        raise block.corrupt("a block reuses a code table, but there was none")
    return previous if mode == _REUSED else alphabet.predefined


def _sequences(block: Reader, frame: _Frame, count: int, literals: Literals) -> int:
    """Read the sequences, each a run of literals and then a match. Return the literals used.

    The bits that give the length of a run count as part of the match after it.
    """
    bits, output, (inserts, offsets, copies) = Backward(block), frame.output, frame.states
    frame.padding += bits.padding
    before, used, take = bits.left, 0, bits.take
    insert_state, offset_state, copy_state = map(bits.take_state, frame.states)
    for remaining in reversed(range(count)):
        insert_code, insert_base, insert_bits = inserts[insert_state]
        offset_code, offset_base, offset_bits = offsets[offset_state]
        copy_code, copy_base, copy_bits = copies[copy_state]
        insert_span, copy_span = _INSERTS.spans[insert_code], _COPIES.spans[copy_code]
        offset = (1 << offset_code) + take(offset_code)
        length = copy_span.first + take(copy_span.extra_bits)
        inserted = insert_span.first + take(insert_span.extra_bits)
        if bits.left < 0 or used + inserted > len(literals.data):
            raise block.corrupt("a block has too few bits or literals for its matches")
        if inserted:
            run = slice(used, used := used + inserted)
            output.write(Literals(literals.data[run], literals.widths[run]))
        extra = offset_code + copy_span.extra_bits + insert_span.extra_bits
        distance = _distance(frame.offsets, offset, inserted)
        output.copy(Match(length, distance, before - bits.left, extra), block)
        before = bits.left
        if remaining:
            insert_state = insert_base + take(insert_bits)
            copy_state = copy_base + take(copy_bits)
            offset_state = offset_base + take(offset_bits)
    if bits.left:
        raise block.corrupt("the matches do not fill their stream")
    return used


def _distance(recent: list[int], offset: int, inserted: int) -> int:
    """Turn an offset into a distance, and update the `recent` distances.

    The offsets 1 to 3 repeat a recent distance. They choose the next older one if no literal
    comes before the match.
    """
    index = offset - bool(inserted)
    if offset > 3 or index == 3:
        distance = offset - 3 if offset > 3 else recent[0] - 1
        recent.pop()
    else:
        distance = recent.pop(index)
    recent.insert(0, distance)
    return distance
