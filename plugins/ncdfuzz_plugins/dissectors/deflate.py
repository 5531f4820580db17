"""The header and trailer around deflate's blocks: zlib (RFC 1950), gzip (RFC 1952) or none."""

import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

from ncdfuzz import BadInput, Block, Dissection
from ncdfuzz_plugins.dissectors.bits import Reader, check_length
from ncdfuzz_plugins.dissectors.deflate_blocks import read_blocks

_WINDOW = 32768
_GZIP_MAGIC = b"\x1f\x8b\x08"
_HAS_CRC, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT, _RESERVED = 2, 4, 8, 16, 0xE0


def _zlib_header(reader: Reader) -> int:
    method, flags = reader.take_bytes(2)
    if method & 15 != 8 or method >> 4 > 7 or (method << 8 | flags) % 31:
        raise reader.corrupt("this is not a valid zlib header")
    if flags & 32:
        raise BadInput("the stream needs a preset dictionary, which it does not hold")
    return 256 << (method >> 4)


def _gzip_header(reader: Reader) -> int:
    start = reader.position // 8
    header = reader.take_bytes(10)
    flags = header[3]
    if not header.startswith(_GZIP_MAGIC) or flags & _RESERVED:
        raise reader.corrupt("this is not a valid gzip header")
    if flags & _HAS_EXTRA:
        reader.take_bytes(reader.take(16))
    for text in (_HAS_NAME, _HAS_COMMENT):
        while flags & text and reader.take(8):
            pass
    checksum = zlib.crc32(reader.stream[start : reader.position // 8])
    if flags & _HAS_CRC and reader.take(16) != checksum & 0xFFFF:
        raise reader.corrupt("the header does not match its checksum")
    return _WINDOW


class Wrapper(NamedTuple):
    read_header: Callable[[Reader], int]
    """Reads past the header, and returns the window size."""
    trailer: Callable[[bytes], bytes]
    """Gives the bytes that must follow the blocks, from the uncompressed data."""


WRAPPERS = {
    "gzip": Wrapper(_gzip_header, lambda data: struct.pack("<II", zlib.crc32(data), len(data))),
    "zlib": Wrapper(_zlib_header, lambda data: struct.pack(">I", zlib.adler32(data))),
    "deflate": Wrapper(lambda reader: _WINDOW, lambda data: b""),
}


def dissect(stream: bytes, format: str, *, check_trailer: bool = True) -> Dissection:
    """Without `check_trailer`, whatever follows the last block counts as framing."""
    wrapper, reader = WRAPPERS[format], Reader(stream)
    blocks: list[Block] = []
    padding, framing, length = 0, 8 * len(stream), 0
    while True:
        window = wrapper.read_header(reader)
        start = reader.position
        member, member_padding = read_blocks(reader)
        blocks += member
        check_length(length := length + sum(block.length for block in member))
        padding += member_padding
        framing -= reader.position - start
        trailer = wrapper.trailer(Dissection(blocks=member).data)
        if not check_trailer:
            reader.position += 8 * len(trailer)
        elif reader.take_bytes(len(trailer)) != trailer:
            raise reader.corrupt("the data does not match its checksum")
        if format != "gzip" or not stream.startswith(_GZIP_MAGIC, reader.position // 8):
            break
    if check_trailer:
        reader.check_done()
    return Dissection(blocks=blocks, framing_bits=framing, padding_bits=padding, reach=window)
