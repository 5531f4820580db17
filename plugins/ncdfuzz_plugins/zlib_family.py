"""The standard library's deflate, in its three wrappers."""

import zlib
from collections.abc import Callable
from functools import partial

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl

_STRATEGIES = {
    "default": zlib.Z_DEFAULT_STRATEGY,
    "filtered": zlib.Z_FILTERED,
    "huffman": zlib.Z_HUFFMAN_ONLY,
    "rle": zlib.Z_RLE,
    "fixed": zlib.Z_FIXED,
}
_WRAPPER_BYTES = {"zlib": 6, "deflate": 0, "gzip": 18}
_WORTH_PRIMING = 800  # bytes; compressing a shorter prefix is faster than copying zlib's state
_LOOKAHEAD = 262  # zlib's MIN_LOOKAHEAD
_ZLIB_NG = getattr(zlib, "ZLIBNG_VERSION", None)
_BUILD = f"zlib-ng {_ZLIB_NG}" if _ZLIB_NG else f"zlib {zlib.ZLIB_RUNTIME_VERSION}"


def _make(format: str, level: int, wbits: int, memlevel: int, strategy: str) -> Compressor:
    window = {"zlib": wbits, "deflate": -wbits, "gzip": 16 + wbits}[format]
    start = partial(zlib.compressobj, level, zlib.DEFLATED, window, memlevel, _STRATEGIES[strategy])
    # zlib.compress has no memLevel or strategy. With gzip's wbits it is gzip.compress(mtime=0).
    one_shot = (memlevel, strategy) == (zlib.DEF_MEM_LEVEL, "default")

    def compress(data: bytes) -> bytes:
        if one_shot:
            return zlib.compress(data, level, window)
        stream = start()
        return stream.compress(data) + stream.flush()

    def primed(prefix: bytes) -> Callable[[bytes], int]:
        if len(prefix) < _WORTH_PRIMING:
            return lambda rest: len(zlib.compress(prefix + rest, level, window))
        # The header and the checksum have a fixed length, so raw deflate is enough for a size.
        stream = zlib.compressobj(level, zlib.DEFLATED, -wbits)
        written = len(stream.compress(prefix)) + _WRAPPER_BYTES[format]

        # Past this length zlib slides its window. Where it does so depends on how the input was
        # split into calls, so the shortcut could give another size than the plain call.
        room = (2 << wbits) - _LOOKAHEAD - len(prefix)

        def size(rest: bytes) -> int:
            if len(rest) >= room:
                return len(zlib.compress(prefix + rest, level, window))
            copy = stream.copy()
            return written + len(copy.compress(rest)) + len(copy.flush())

        return size

    def size(data: bytes) -> int:
        return len(zlib.compress(data, level, window))

    # At level 0, and with zlib-ng, the size depends on how the input is split into calls.
    can_prime = level > 0 and one_shot and "ng" not in _BUILD
    settings = f"{level}, zlib.DEFLATED, {window}, {memlevel}, {_STRATEGIES[strategy]}"
    streamed = f"(stream := zlib.compressobj({settings})).compress(data) + stream.flush()"
    call = f"zlib.compress(data, {level}, {window})" if one_shot else streamed
    return Compressor(
        name=format,
        compress=compress,
        decompress=partial(zlib.decompress, wbits=window),
        size=size if one_shot else None,
        primed=primed if can_prime else None,
        exact=True,
        build=_BUILD,
        format=format,
        window=1 << wbits,
        source=Source("python", "import zlib", call),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(
            name=name,
            make=partial(_make, format),
            parameters={
                "level": Parameter(level, range(10)),
                "wbits": Parameter(15, range(9, 16)),
                "memlevel": Parameter(zlib.DEF_MEM_LEVEL, range(1, 10)),
                "strategy": Parameter("default", list(_STRATEGIES)),
            },
            summary=summary,
        )
        for name, format, level, summary in (
            ("deflate", "zlib", 6, "zlib.compress"),
            ("deflate-raw", "deflate", 6, "deflate with no wrapper"),
            # Python 3.15 lowers its default to 6, but a saved case's target must stay the same.
            ("gzip", "gzip", 9, "gzip.compress at level 9"),
        )
    ]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    if compressor.format not in ("zlib", "gzip", "deflate"):
        return None
    # RFC 1951: the longest match and the largest stored block.
    return Hints(window=compressor.window or 32768, edges=(258, 65535))
