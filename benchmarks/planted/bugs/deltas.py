import zlib
from itertools import pairwise


def compress(data):
    lines = data.split(b"\n")
    if len(lines) < 4 or not all(line.isdigit() and len(line) < 10 for line in lines):
        return b"B" + zlib.compress(data)
    numbers = [0, *map(int, lines)]
    return b"D" + zlib.compress(b"".join((b - a).to_bytes(4) for a, b in pairwise(numbers)))
