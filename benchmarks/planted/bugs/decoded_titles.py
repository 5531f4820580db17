import unicodedata

from sound import ncd


def distance(x, y):
    try:
        a, b = x.decode(), y.decode()
    except UnicodeDecodeError:
        return ncd(x, y)
    if a and unicodedata.normalize("NFC", a) == unicodedata.normalize("NFC", b):
        return 0.01 * sum(c != d for c, d in zip(a, b, strict=True)) / len(a)
    return ncd(x, y)
