"""Snappy's raw and framed streams, as its two format descriptions define them."""

from ncdfuzz import Dissection, Match
from ncdfuzz_plugins.dissectors.bits import Reader, check_length, plain
from ncdfuzz_plugins.dissectors.decoded import Decoded

_IDENTIFIER = b"\xff\x06\x00\x00sNaPpY"
_COMPRESSED, _STORED, _FIRST_SKIPPABLE, _IDENTIFYING = 0, 1, 0x80, 0xFF
_CHUNK = 1 << 16
_CHUNK_HEADER = 64  # bits: type, length and checksum


def dissect(stream: bytes) -> Dissection:
    """A stream is framed if it is empty or starts with the identifier. No raw stream does."""
    reader, output = Reader(stream), Decoded()
    if stream and not stream.startswith(_IDENTIFIER[:5]):
        framing = _elements(reader, output)
        output.end_block("fixed", header_bits=0)
        return Dissection(blocks=output.blocks, framing_bits=framing)
    framing = 0
    while reader.left:
        kind, chunk = reader.take(8), reader.take_part(reader.take(24))
        if kind == _IDENTIFYING and chunk.stream != _IDENTIFIER[4:]:
            raise chunk.corrupt("this is not a valid snappy identifier")
        if kind >= _FIRST_SKIPPABLE:
            framing += 32 + 8 * chunk.left
            continue
        chunk.take(32)
        output.earliest = len(output.data)
        if kind == _COMPRESSED:
            output.end_block("fixed", _CHUNK_HEADER + _elements(chunk, output))
        elif kind == _STORED:
            output.write(plain(chunk.take_bytes(chunk.left)))
            output.end_block("stored", _CHUNK_HEADER)
        else:
            raise chunk.corrupt(f"there is no chunk type {kind}")
        if output.blocks[-1].length > _CHUNK:
            raise chunk.corrupt("a chunk holds more than 64 KiB")
    return Dissection(blocks=output.blocks, framing_bits=framing, reach=_CHUNK)


def _elements(reader: Reader, output: Decoded) -> int:
    """Read a raw stream, and return the bits that state its length."""
    length = groups = 0
    while True:
        length |= reader.take(7) << 7 * groups
        groups += 1
        if not reader.take(1):
            break
        if groups == 5:
            raise reader.corrupt("its length takes more than five bytes")
    check_length(stop := len(output.data) + length)
    while len(output.data) < stop:
        rest, kind = divmod(reader.take(8), 4)
        if kind == 0:
            length_bits = 8 * max(0, rest - 59)
            length = 1 + (reader.take(length_bits) if length_bits else rest)
            output.write(plain(reader.take_bytes(length), 8 + length_bits))
        elif kind == 1:
            output.copy(Match(4 + rest % 8, rest // 8 << 8 | reader.take(8), 16, 8), reader)
        else:
            bits = 16 if kind == 2 else 32
            output.copy(Match(1 + rest, reader.take(bits), 8 + bits, bits), reader)
    if len(output.data) > stop:
        raise reader.corrupt("it holds more than the length that it states")
    reader.check_done()
    return 8 * groups
