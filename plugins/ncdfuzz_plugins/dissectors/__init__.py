"""Dissectors, which take a compressed stream apart and say what each part costs in bits.

They read deflate, brotli, zstd, lz4 and snappy, whichever library wrote the stream. Only deflate's
checksums are verified, because `explain` itself checks that the tokens decode to the input.
"""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ncdfuzz import BadInput, Compressor, hookimpl

if TYPE_CHECKING:
    from ncdfuzz import Dissection, Dissector


@hookimpl
def ncdfuzz_dissector(compressor: Compressor) -> Dissector | None:
    return recognize if compressor.format is None else by_format().get(compressor.format)


def by_format(*, check_trailer: bool = True) -> dict[str, Dissector]:
    """The strictest formats come first, since `recognize` takes the first one that fits."""
    from ncdfuzz_plugins.dissectors import brotli, deflate, lz4, snappy, zstd

    wrapped = partial(deflate.dissect, check_trailer=check_trailer)
    return {
        "gzip": partial(wrapped, format="gzip"),
        "zlib": partial(wrapped, format="zlib"),
        "zstd": zstd.dissect,
        "snappy": snappy.dissect,
        "brotli": brotli.dissect,
        "lz4": lz4.dissect,
        "deflate": partial(wrapped, format="deflate"),
    }


def recognize(stream: bytes) -> Dissection | None:
    """Guess the format of a user's compressor, which may also have cut off deflate's checksum."""
    for dissect in by_format(check_trailer=False).values():
        with suppress(BadInput):
            if dissection := dissect(stream):
                return dissection
    return None
