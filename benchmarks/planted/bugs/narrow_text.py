import zlib


def compress(data):
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return b"B" + zlib.compress(data)
    if text and max(map(ord, text)) <= 256:
        return b"L" + zlib.compress(text.encode("latin-1"))
    return b"U" + zlib.compress(data)
