"""What a plugin says about a compressor."""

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
    """Whether those three always agree with `compress`. Only with True do counts and matrices use
    them. With False a search expects a stray size, and otherwise that is a fault."""
    format: str | None = None
    """The stream format, which selects hints and dissectors: `zlib`, `gzip`, `deflate`, …"""
    varies_by_process: bool | str = False
    """One build may give other sizes in another process. Replay reports those as drift, and counts
    and matrices refuse the compressor. A string says what to use instead."""
    package: str | None = None
    """The distribution that holds its C code, which `ncdfuzz instrument` rebuilds."""
    window: int | None = None
    """The window in bytes, where a setting chooses it. The format's hints pass it on."""
    source: Source | None = None
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """Facts about a format that may help the search. Never a known counterexample."""

    window: int | None = None
    """How far back the format can refer: longer inputs cannot be compared with each other."""
    edges: Sequence[int] = ()
    """Lengths at which the format changes behaviour: block and match limits."""
    words: Sequence[bytes] = ()
    """Strings that the format treats specially. Read by index, so it may be lazy."""
