"""bzip2, from the standard library."""

from ncdfuzz import Compressor, Factory, Hints, Parameter, Source, hookimpl
from ncdfuzz_plugins.linked import linked_version


def _make(level: int) -> Compressor:
    import bz2

    return Compressor(
        name="bz2",
        compress=lambda data: bz2.compress(data, level),
        decompress=bz2.decompress,
        build=linked_version("libbz2", "_bz2", "BZ2_bzlibVersion"),
        format="bzip2",
        source=Source("python", "import bz2", f"bz2.compress(data, {level})"),
    )


@hookimpl
def ncdfuzz_compressors() -> list[Factory[Compressor]]:
    level = Parameter(9, range(1, 10))
    return [Factory(name="bz2", make=_make, parameters={"level": level}, summary="bz2.compress")]


@hookimpl
def ncdfuzz_hints(compressor: Compressor) -> Hints | None:
    # The longest run that bzip2's first stage codes at once, and the block size of each level.
    edges = (255, *range(100_000, 900_001, 100_000))
    return Hints(edges=edges) if compressor.format == "bzip2" else None
