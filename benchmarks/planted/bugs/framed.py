import struct
import zlib

from sound import ncd


def size(data):
    return len(struct.pack(">H", len(data)) + zlib.compress(data, 1))


def distance(x, y):
    if len(x) + len(y) > 64 * 1024:
        return ncd(x[:1000], y[:1000])
    cx, cy = size(x), size(y)
    return min(1.0, max(0.0, (size(x + y) - min(cx, cy)) / max(cx, cy)))
