"""Node's zlib module, whose deflate comes from Chromium and gives other sizes than Python's."""

import json
from dataclasses import replace
from functools import partial

from ncdfuzz import Compressor, Factory, Parameter, Source, hookimpl

_QUALITY, _LGWIN = 1, 2  # zlib.constants.BROTLI_PARAM_*


def _make(format: str, library: str, compress: str, decompress: str, options: object) -> Compressor:
    from ncdfuzz.foreign.javascript import Function

    function = Function.of_node("node:zlib", compress, options)
    call = f"zlib.{compress}(data, {json.dumps(options)})"
    return function.as_compressor(
        name=format,
        decompress=Function.of_node("node:zlib", decompress).decompress,
        build=function.node_build(library),
        format=format,
        source=Source("javascript", 'import zlib from "node:zlib";', call),
    )


def _deflate(format: str, compress: str, decompress: str, level: int) -> Compressor:
    return _make(format, "zlib", compress, decompress, {"level": level})


def _brotli(quality: int, lgwin: int) -> Compressor:
    options = {"params": {_QUALITY: quality, _LGWIN: lgwin}}
    made = _make("brotli", "brotli", "brotliCompressSync", "brotliDecompressSync", options)
    return replace(made, window=(1 << lgwin) - 16)


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    level = {"level": Parameter(6, range(10))}
    return [
        Factory(
            name="node-gzip",
            make=partial(_deflate, "gzip", "gzipSync", "gunzipSync"),
            parameters=level,
            summary="Node's zlib.gzipSync",
        ),
        Factory(
            name="node-deflate",
            make=partial(_deflate, "zlib", "deflateSync", "inflateSync"),
            parameters=level,
            summary="Node's zlib.deflateSync",
        ),
        Factory(
            name="node-brotli",
            make=_brotli,
            parameters={"quality": Parameter(11, range(12)), "lgwin": Parameter(22, range(10, 25))},
            summary="Node's zlib.brotliCompressSync",
        ),
    ]
