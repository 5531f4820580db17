"""Users' bytes and names as text that is safe to print."""

from bisect import bisect

SHOWN_BYTES = 48


def printable(text: str) -> str:
    """Escape control characters, so that no text can drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(data: bytes, limit: int = SHOWN_BYTES, full_length: int | None = None) -> str:
    """A Python literal: a string where the bytes are UTF-8, cut short past `limit` bytes."""
    try:
        whole: str | bytes = data.decode()
    except UnicodeDecodeError:
        whole = data
    cut = f"… ({full_length or len(data):,} bytes)" if len(whole) > limit else ""
    return repr(whole[:limit]) + cut


def show_difference(first: bytes, second: bytes, limit: int = SHOWN_BYTES) -> tuple[str, str]:
    """Like `show` for two inputs, but long ones start shortly before their first difference."""
    shared = bisect(range(1, len(first) + 1), False, key=lambda n: first[:n] != second[:n])
    if first == second or shared <= limit * 2 // 3 or max(len(first), len(second)) <= limit:
        return show(first, limit), show(second, limit)
    start = shared - limit // 3
    while start and first[start] & 0xC0 == 0x80:  # this byte is in the middle of a character
        start -= 1
    return "…" + show(first[start:], limit, len(first)), "…" + show(
        second[start:], limit, len(second)
    )


def as_bytes(value: str | bytes | bytearray | memoryview) -> bytes:
    """Text counts as its UTF-8. Surrogate escapes, as in a command line, give their own bytes."""
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    return value if isinstance(value, bytes) else memoryview(value).tobytes()


def is_utf8(data: bytes) -> bool:
    return data.isascii() or len(data.decode("utf-8", "ignore").encode()) == len(data)


def prefix(data: bytes, length: int) -> bytes:
    """A beginning of the data. If the data is UTF-8, it is not cut inside a character."""
    start = data[:length]
    return start.decode(errors="ignore").encode() if start != data and is_utf8(data) else start
