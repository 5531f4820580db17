from itertools import groupby


def compress(data):
    out = bytearray(b"R")
    for value, run in groupby(data):
        count = len(list(run))
        while count > 256:
            out += bytes([255, value])
            count -= 255
        out += bytes([count, value])
    return bytes(out)
