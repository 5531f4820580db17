"""Zstandard."""

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl


def _make(level: int) -> Compressor:
    import zstandard

    reused = zstandard.ZstdCompressor(level=level).compress
    return Compressor(
        name="zstd",
        compress=lambda data: zstandard.compress(data, level),
        decompress=zstandard.decompress,
        size=lambda data: len(reused(data)),
        exact=True,
        build="zstd {}.{}.{}".format(*zstandard.ZSTD_VERSION),
        format="zstd",
        package="zstandard",
        source=Source("python", "import zstandard", f"zstandard.compress(data, {level})"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(
            name="zstd",
            make=_make,
            parameters={"level": Parameter(3, range(-100, 23))},
            summary="zstandard.compress",
            extra="zstd",
        )
    ]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    # The block size, and the input sizes at which the library picks other parameters.
    return Hints(edges=(1 << 14, 1 << 17, 1 << 18)) if compressor.format == "zstd" else None
