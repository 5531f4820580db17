"""xz, from the standard library."""

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl
from ncdfuzz_plugins.linked import linked_version

_SHORT = 4000


def _make(preset: int) -> Compressor:
    import lzma

    small_dictionary = [{"id": lzma.FILTER_LZMA2, "preset": preset, "dict_size": 65536}]

    def compress(data: bytes) -> bytes:
        return lzma.compress(data, preset=preset)

    def size(data: bytes) -> int:
        # On a short input, most of the time goes into clearing the hash tables, so a smaller
        # dictionary is much faster. Its extra hash collisions seldom change the size from
        # preset 4 up, but they often do at lower presets.
        if preset < 4 or len(data) > _SHORT:
            return len(compress(data))
        return len(lzma.compress(data, filters=small_dictionary))

    return Compressor(
        name="lzma",
        compress=compress,
        decompress=lzma.decompress,
        size=size,
        exact=False,
        build=linked_version("liblzma", "_lzma", "lzma_version_string"),
        format="xz",
        source=Source("python", "import lzma", f"lzma.compress(data, preset={preset})"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    parameters = {"preset": Parameter(6, range(10))}
    return [Factory(name="lzma", make=_make, parameters=parameters, summary="lzma.compress (xz)")]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    # The longest match, LZMA2's largest stored chunk, and the most input in a compressed chunk.
    return Hints(edges=(273, 1 << 16, 1 << 21)) if compressor.format == "xz" else None
