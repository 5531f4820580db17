"""The brotli compressor, and hints about its format."""

from functools import partial

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl
from ncdfuzz_plugins.brotli_dictionary import Dictionary


def _make(quality: int, lgwin: int) -> Compressor:
    import brotli

    settings = f"quality={quality}, lgwin={lgwin}"
    return Compressor(
        name="brotli",
        compress=partial(brotli.compress, quality=quality, lgwin=lgwin),
        decompress=brotli.decompress,
        build=f"brotli {brotli.__version__}",
        format="brotli",
        window=(1 << lgwin) - 16,
        package="brotli",
        source=Source("python", "import brotli", f"brotli.compress(data, {settings})"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    parameters = {"quality": Parameter(11, range(12)), "lgwin": Parameter(22, range(10, 25))}
    return [Factory(name="brotli", make=_make, parameters=parameters, summary="brotli.compress")]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    if compressor.format != "brotli":
        return None
    window = compressor.window or (1 << 22) - 16
    # The encoder reads its input in blocks of one of these sizes, depending on the quality.
    return Hints(window=window, edges=(1 << 16, 1 << 18), words=Dictionary())
