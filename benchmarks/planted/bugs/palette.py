import zlib


def compress(data):
    palette = bytes(sorted(set(data)))
    indices = data.translate(bytes.maketrans(palette, bytes(range(len(palette)))))
    return bytes([len(palette)]) + palette + zlib.compress(indices)
