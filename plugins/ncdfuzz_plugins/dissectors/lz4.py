"""LZ4's frames and blocks, as its two format descriptions define them."""

from contextlib import suppress

from ncdfuzz import BadInput, Dissection, Match
from ncdfuzz_plugins.dissectors.bits import Reader, plain, skip_frame
from ncdfuzz_plugins.dissectors.decoded import Decoded

_MAGIC = 0x184D2204
_REACH = 65535
_HAS_DICTIONARY, _RESERVED, _HAS_CHECKSUM, _HAS_SIZE, _BLOCK_CHECKSUMS, _INDEPENDENT = (
    1 << bit for bit in range(6)
)


def dissect(stream: bytes) -> Dissection | None:
    """Return None for a frame that needs a dictionary."""
    reader, output = Reader(stream), Decoded()
    if reader.peek(32) != _MAGIC and (bare := _bare_block(stream)):
        return bare
    while True:
        if not (skip_frame(reader) or _frame(reader, output)):
            return None
        if not reader.left:
            inside = sum(Dissection(blocks=output.blocks).bits.values())
            framing = 8 * len(stream) - inside
            return Dissection(blocks=output.blocks, framing_bits=framing, reach=_REACH)


def _bare_block(stream: bytes) -> Dissection | None:
    """Read a block that has no frame. Bindings often put the input's length first, in 4 bytes."""
    for framing in (32, 0):
        reader, output = Reader(stream), Decoded()
        with suppress(BadInput):
            length = reader.take(framing)
            _block(reader, output, header_bits=0)
            if not framing or length == len(output.data):
                return Dissection(blocks=output.blocks, framing_bits=framing, reach=_REACH)
    return None


def _frame(reader: Reader, output: Decoded) -> bool:
    """Read one frame. Return False if it needs a dictionary."""
    if reader.take(32) != _MAGIC:
        raise reader.corrupt("this is not a valid lz4 frame")
    flags, limits = reader.take_bytes(2)
    if flags >> 6 != 1 or flags & _RESERVED or limits not in (0x40, 0x50, 0x60, 0x70):
        raise reader.corrupt("the frame has an unknown version, flag or block size")
    if flags & _HAS_DICTIONARY:
        return False
    stated = reader.take(64) if flags & _HAS_SIZE else 0
    reader.take(8)  # the header's checksum
    checksum_bits = 32 if flags & _BLOCK_CHECKSUMS else 0
    start = len(output.data)
    while header := reader.take(32):
        is_stored, size = divmod(header, 1 << 31)
        block = reader.take_part(size)
        reader.take(checksum_bits)
        output.earliest = len(output.data) if flags & _INDEPENDENT else start
        if is_stored:
            output.write(plain(block.stream))
            output.end_block("stored", 32 + checksum_bits)
        else:
            _block(block, output, 32 + checksum_bits)
        if max(size, output.blocks[-1].length) > 256 << limits // 8:
            raise block.corrupt("a block is larger than its frame allows")
    reader.take(32 if flags & _HAS_CHECKSUM else 0)
    if stated and stated != len(output.data) - start:
        raise reader.corrupt("the frame does not hold the length that it states")
    return True


def _block(reader: Reader, output: Decoded, header_bits: int) -> None:
    """Read a block's sequences, each of which is a run of literals and then a match.

    The first byte of a sequence holds both lengths, and counts as part of the match. The last
    sequence has no match, so its first byte counts as the end of the block.
    """
    while True:
        literals, matched = divmod(reader.take(8), 16)
        literals, bits = _length(reader, literals)
        output.write(plain(reader.take_bytes(literals), bits))
        if not reader.left:
            break
        distance = reader.take(16)
        matched, bits = _length(reader, matched)
        output.copy(Match(4 + matched, distance, 24 + bits, 16 + bits), reader)
    if matched:
        raise reader.corrupt("a block ends before its last match")
    output.end_block("fixed", header_bits, end_bits=8)


def _length(reader: Reader, length: int) -> tuple[int, int]:
    """A length of 15 goes on in further bytes. Return the whole length and those bytes' bits."""
    bits, more = 0, length == 15
    while more:
        byte = reader.take(8)
        length, bits, more = length + byte, bits + 8, byte == 255
    return length, bits
