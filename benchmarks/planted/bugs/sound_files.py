import struct

from sound import ncd


def seconds(data):
    if len(data) < 28:
        return None
    magic, _, form, rate = struct.unpack_from("<III12xI", data)
    if magic != 0x46464952 or form != 0x45564157:
        return None
    return len(data) / rate


def distance(x, y):
    a, b = seconds(x), seconds(y)
    return abs(a - b) / max(a, b) if a and b else ncd(x, y)
