"""Other implementations of deflate, each with the zlib wrapper."""

import zlib
from functools import partial

from ncdfuzz import Compressor, Factory, Parameter, Source, hookimpl

_zlib_stream = partial(Compressor, name="", decompress=zlib.decompress, format="zlib", exact=True)


def _libdeflate(level: int) -> Compressor:
    import deflate

    return _zlib_stream(
        compress=lambda data: bytes(deflate.zlib_compress(data, level)),
        size=lambda data: len(deflate.zlib_compress(data, level)),
        source=Source("python", "import deflate", f"deflate.zlib_compress(data, {level})"),
        package="deflate",
        build=f"deflate {deflate.__version__}",
    )


def _zlib_ng(level: int) -> Compressor:
    from zlib_ng import __version__, zlib_ng

    # Several releases of the binding report one version of the library.
    library = zlib_ng.ZLIBNG_RUNTIME_VERSION  # type: ignore[attr-defined,unused-ignore]
    return _zlib_stream(
        compress=lambda data: zlib_ng.compress(data, level),
        size=lambda data: len(zlib_ng.compress(data, level)),
        source=Source("python", "from zlib_ng import zlib_ng", f"zlib_ng.compress(data, {level})"),
        package="zlib-ng",
        build=f"zlib-ng {library}, binding {__version__}",
    )


def _isal(level: int) -> Compressor:
    import platform

    import isal
    from isal import isal_zlib

    return _zlib_stream(
        compress=lambda data: isal_zlib.compress(data, level),
        size=lambda data: len(isal_zlib.compress(data, level)),
        source=Source("python", "from isal import isal_zlib", f"isal_zlib.compress(data, {level})"),
        # At these levels isa-l's assembly code hashes a stack address, which differs by process.
        varies_by_process=level in (1, 2) and "Use isal:level=0 or isal:level=3 instead.",
        build=f"isa-l {isal.ISAL_VERSION} {platform.machine()}",
    )


def _zopfli(iterations: int) -> Compressor:
    import zopfli
    from zopfli.zlib import compress

    return _zlib_stream(
        compress=partial(compress, numiterations=iterations),
        package="zopfli",
        build=f"zopfli {zopfli.__version__}",
        source=Source(
            "python",
            "import zopfli.zlib",
            f"zopfli.zlib.compress(data, numiterations={iterations})",
        ),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    return [
        Factory(name=name, make=make, parameters=parameters, summary=summary, extra=name)
        for name, make, parameters, summary in (
            (
                "libdeflate",
                _libdeflate,
                {"level": Parameter(6, range(13))},
                "deflate.zlib_compress",
            ),
            ("zlib-ng", _zlib_ng, {"level": Parameter(6, range(10))}, "zlib_ng.compress"),
            ("isal", _isal, {"level": Parameter(2, range(4))}, "isal_zlib.compress"),
            ("zopfli", _zopfli, {"iterations": Parameter(15, range(1, 1001))}, "zopfli.zlib"),
        )
    ]
