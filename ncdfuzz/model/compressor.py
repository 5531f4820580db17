"""How a plugin describes a compressor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

DEFAULT_COMPRESSOR = "zstd-fixed"
"""The plugin that `ncd`, `pairwise`, `matrix` and classification use unless another is named."""


class Source(NamedTuple):
    """The plain library call as source text, for exported tests that need no ncdfuzz."""

    language: Literal["python", "javascript"]
    imports: str
    call: str
    """An expression that compresses `data`."""


@dataclass(frozen=True, kw_only=True)
class Compressor:
    """Only `name` and `compress` are required. Findings are confirmed with `compress` alone."""

    name: str
    compress: Callable[[bytes], bytes]
    build: str = "unversioned"
    """Changes whenever sizes may change: usually the library's name and version."""
    decompress: Callable[[bytes], bytes] | None = None
    text_only: bool = False
    """`compress` takes only bytes that are valid UTF-8, and every command keeps to those."""
    size: Callable[[bytes], int] | None = None
    """A faster `len(compress(data))`."""
    sizes: Callable[[Sequence[bytes]], Sequence[int]] | None = None
    """The sizes of several inputs at once, where each call has a high fixed cost."""
    primed: Callable[[bytes], Callable[[bytes], int]] | None = None
    """`primed(prefix)(rest)` is the size of `prefix + rest`, with the prefix worked on once."""
    exact: bool | None = None
    """Whether `size`, `sizes` and `primed` always agree with `compress`.

    `verify` and matrices use these shortcuts only if this is True. A search uses them in any case,
    and treats a disagreement as an error unless this is False.
    """
    format: str | None = None
    """The stream format, which selects hints and dissectors: `zlib`, `gzip`, `deflate`, …"""
    varies_by_process: bool | str = False
    """The same build may give other sizes in another process.

    `replay` then reports drift instead of a failure, and `verify` and matrices refuse the
    compressor. A string is advice on what to use instead.
    """
    package: str | None = None
    """The distribution that holds its C code, which `ncdfuzz instrument` rebuilds."""
    window: int | None = None
    """How many bytes back the compressor looks for repeats, if a parameter chooses that."""
    source: Source | None = None
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """Properties of a format that may help the search. They must not hold a known violation."""

    window: int | None = None
    """How far back the format can refer: longer inputs cannot be compared with each other."""
    edges: Sequence[int] = ()
    """Lengths at which the format changes behaviour: block and match limits."""
    words: Sequence[bytes] = ()
    """Strings that the format treats specially. They are read by index, so this may be lazy."""
