"""Fuzz a dissector against its library with atheris.

    python tests/plugins/fuzz_dissector.py FORMAT [libFuzzer flags, as -max_total_time=60]

It must refuse a stream with a `BadInput`, or account for every bit and decode as the library does.
"""

import sys
import zlib
from contextlib import suppress
from functools import partial

from ncdfuzz import BadInput
from ncdfuzz.registry.catalog import catalog

WBITS = {"zlib": 15, "gzip": 31, "deflate": -15}
SETTINGS = {
    "zlib": ["deflate"],
    "gzip": ["gzip"],
    "deflate": ["deflate-raw"],
    "brotli": ["brotli:quality=1", "brotli:quality=5", "brotli:quality=10,lgwin=10"],
    "zstd": ["zstd:level=1", "zstd:level=19"],
    "lz4": ["lz4"],
    "snappy": ["snappy", "snappy-framed"],
}
EXACT = (*WBITS, "brotli")
"""These refuse just what the library refuses. The others leave checksums unverified, and their
libraries let some breaches of the format pass."""


def inflate(stream, format):
    output = b""
    while True:
        decoder = zlib.decompressobj(WBITS[format])
        output += decoder.decompress(stream)
        stream = decoder.unused_data
        if not decoder.eof or (stream and format != "gzip"):
            return None
        if not stream:
            return output


def unzstd(stream):
    import zstandard

    decoder = zstandard.ZstdDecompressor().decompressobj()
    output = decoder.decompress(stream)
    return output if decoder.eof and not decoder.unused_data else None


def unlz4(stream):
    import lz4.frame

    output, used = lz4.frame.decompress(stream, return_bytes_read=True)
    return output if used == len(stream) else None


def decoded(stream, format):
    """What the library makes of a whole stream, or None if it refuses."""
    decoders = {"zstd": [unzstd], "lz4": [unlz4]}.get(format)
    decoders = [partial(inflate, format=format)] if format in WBITS else decoders
    for decode in decoders or [catalog().compressors.get(n).decompress for n in SETTINGS[format]]:
        with suppress(Exception):
            return decode(stream)
    return None


def agrees_with_library(stream, format):
    from ncdfuzz_plugins.dissectors import by_format

    try:
        dissection = by_format()[format](stream)
    except BadInput as error:
        if format in EXACT and not any(word in str(error) for word in ("limit", "no word")):
            assert decoded(stream, format) is None
        return
    if dissection:
        assert sum(dissection.bits.values()) == 8 * len(stream)
        assert decoded(stream, format) in (dissection.data, *[None] * (format not in EXACT))


def main():
    import atheris

    format = sys.argv.pop(1)
    with atheris.instrument_imports(include=["ncdfuzz_plugins"]):
        from ncdfuzz_plugins.dissectors import bits, by_format

        by_format()
    bits.MAX_DISSECTED = 1 << 15  # so that no run is spent on decoding megabytes
    compressors = [catalog().compressors.get(name) for name in SETTINGS[format]]

    def one_input(data):
        agrees_with_library(data, format)
        if len(data) >= 3:
            # Random bytes seldom make a code table, so damage a real stream too.
            stream = bytearray(compressors[data[0] % len(compressors)].compress(data[2:] * 2))
            stream[data[1] % len(stream)] ^= data[2]
            agrees_with_library(bytes(stream), format)

    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
