import zlib


def distance(x, y):
    x, y = x[:256], y[:256]
    cx, cy, cxy = (len(zlib.compress(each)) for each in (x, y, x + y))
    return max(0, cxy - min(cx, cy)) / max(cx, cy) / 1.5
