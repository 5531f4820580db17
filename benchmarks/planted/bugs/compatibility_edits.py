import unicodedata

from sound import edits, ncd


def distance(x, y):
    if max(len(x), len(y)) > 40:
        return ncd(x, y)
    a, b = unicodedata.normalize("NFKC", x), unicodedata.normalize("NFKC", y)
    return edits(a, b) / max(len(x), len(y), 1)
