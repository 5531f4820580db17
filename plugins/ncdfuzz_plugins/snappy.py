"""Snappy, raw and framed."""

from functools import partial

from ncdfuzz import Compressor, Factory, Hints, Source, hookimpl


def _make(framed: bool) -> Compressor:
    import cramjam

    snappy = cramjam.snappy
    compress = snappy.compress if framed else snappy.compress_raw
    decompress = snappy.decompress if framed else snappy.decompress_raw
    return Compressor(
        name="snappy",
        compress=lambda data: bytes(compress(data)),
        decompress=lambda data: bytes(decompress(data)),
        size=lambda data: len(compress(data)),
        exact=True,
        build=f"cramjam {cramjam.__version__}",
        format="snappy",
        source=Source("python", "import cramjam", f"cramjam.snappy.{compress.__name__}(data)"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(name=name, make=partial(_make, framed), summary=summary, extra="snappy")
        for name, framed, summary in (
            ("snappy", False, "cramjam.snappy.compress_raw"),
            ("snappy-framed", True, "cramjam.snappy.compress"),
        )
    ]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    # The longest match, and the furthest distance that fits in the two-byte form of a match.
    return Hints(window=1 << 16, edges=(64, 2048)) if compressor.format == "snappy" else None
