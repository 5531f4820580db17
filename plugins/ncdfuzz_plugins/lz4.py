"""LZ4, in its frame format."""

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl


def _make(level: int) -> Compressor:
    import lz4.frame

    compress = lz4.frame.compress
    return Compressor(
        name="lz4",
        compress=lambda data: compress(data, level),
        decompress=lz4.frame.decompress,
        size=lambda data: len(compress(data, level)),
        exact=True,
        build=f"lz4 {lz4.library_version_string()}",
        format="lz4",
        package="lz4",
        source=Source("python", "import lz4.frame", f"lz4.frame.compress(data, {level})"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(
            name="lz4",
            make=_make,
            parameters={"level": Parameter(0, range(17))},
            summary="lz4.frame.compress",
            extra="lz4",
        )
    ]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    return Hints(window=1 << 16) if compressor.format == "lz4" else None
