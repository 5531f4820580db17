"""A user's compressor and decompressor, adapted to the bytes that the rest of ncdfuzz passes."""

from collections.abc import Callable, Sized
from typing import Any, NamedTuple


class _Compressed(bytes):
    """Bytes that give the size of a compressor's output, and keep that output as it was."""

    original: object


class Codec(NamedTuple):
    """The compressor may return anything that its decompressor takes, such as a list of codes."""

    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    text: bool
    """The compressor takes `str`."""

    def compress(self, data: bytes) -> bytes:
        output = self.forward(data.decode() if self.text else data)
        if isinstance(output, bytes):
            return output
        if isinstance(output, str):
            compressed = _Compressed(output.encode(errors="surrogatepass"))
        else:  # each item counts as one byte
            compressed = _Compressed(len(output) if isinstance(output, Sized) else 1)
        compressed.original = output
        return compressed

    def decompress(self, stream: bytes) -> Any:
        restored = self.inverse(getattr(stream, "original", stream))
        return restored.encode(errors="surrogatepass") if isinstance(restored, str) else restored
