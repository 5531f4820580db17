"""Zstandard: by level as `zstd`, and with fixed parameters as `zstd-fixed`."""

import threading

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl

# A zstd level chooses other parameters for longer inputs, which would make distances jump at those
# lengths. People cite the name `zstd-fixed`, so other values here would need another name.
_FIXED = {
    "strategy": 2,  # zstandard.STRATEGY_DFAST
    "window_log": 26,
    "hash_log": 22,
    "chain_log": 20,
    "search_log": 1,
    "min_match": 4,
    "write_content_size": 0,  # this field of the header grows with the input's length
    # Long-distance matching finds a copy that lies megabytes back. The size of its table is left
    # to follow the input's length, because the library clears the whole table for every call.
    "enable_ldm": 1,
    "ldm_min_match": 32,
    "ldm_hash_rate_log": 5,
    "ldm_bucket_size_log": 4,
}


def _make(level: int) -> Compressor:
    import zstandard

    reused = zstandard.ZstdCompressor(level=level).compress
    return Compressor(
        name="zstd",
        compress=lambda data: zstandard.compress(data, level),
        decompress=zstandard.decompress,
        size=lambda data: len(reused(data)),
        exact=True,
        build=_build(),
        format="zstd",
        package="zstandard",
        source=Source("python", "import zstandard", f"zstandard.compress(data, {level})"),
    )


def _make_fixed() -> Compressor:
    import zstandard

    class Context(threading.local):
        """Making a context takes longer than compressing a short text, so each thread keeps one."""

        def __init__(self) -> None:
            self.compress = zstandard.ZstdCompressor(compression_params=parameters).compress

    parameters = zstandard.ZstdCompressionParameters(**_FIXED)
    context, reused = Context(), Context().compress
    arguments = ", ".join(f"{name}={value}" for name, value in _FIXED.items())
    written = f"zstandard.ZstdCompressionParameters({arguments})"
    return Compressor(
        name="zstd-fixed",
        compress=lambda data: context.compress(data),
        # `zstandard.decompress` refuses a frame that does not state its length.
        decompress=lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
        size=lambda data: len(reused(data)),
        exact=True,
        build=_build(),
        format="zstd",
        package="zstandard",
        window=1 << _FIXED["window_log"],
        source=Source(
            "python",
            "import zstandard",
            f"zstandard.ZstdCompressor(compression_params={written}).compress(data)",
        ),
    )


def _build() -> str:
    import zstandard

    return "zstd {}.{}.{}".format(*zstandard.ZSTD_VERSION)


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(
            name="zstd",
            make=_make,
            parameters={"level": Parameter(3, range(-100, 23))},
            summary="zstandard.compress",
        ),
        Factory(
            name="zstd-fixed",
            make=_make_fixed,
            summary="zstd with fixed parameters, the default for distances",
        ),
    ]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    if compressor.format != "zstd":
        return None
    # The edges are the block size, and the lengths at which a level changes its parameters.
    return Hints(window=compressor.window, edges=(1 << 14, 1 << 17, 1 << 18))
