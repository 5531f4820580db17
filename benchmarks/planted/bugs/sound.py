"""Helpers with no planted bug."""

import zlib


def ncd(x, y):
    x, y = (each.encode() if isinstance(each, str) else each for each in (x, y))
    cx, cy, cxy = (len(zlib.compress(each)) for each in (x, y, x + y))
    return min(1.0, max(0.0, (cxy - min(cx, cy)) / max(cx, cy)))


def edits(x, y):
    row = list(range(len(y) + 1))
    for i, a in enumerate(x, 1):
        corner, row[0] = row[0], i
        for j, b in enumerate(y, 1):
            corner, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, corner + (a != b))
    return row[-1]


def jaccard(a, b):
    return 1 - len(a & b) / len(a | b) if a or b else 0.0
