import unicodedata

from sound import edits, ncd


def plain(text):
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def distance(x, y):
    if x == y:
        return 0.0
    if not x or not y or max(len(x), len(y)) > 40:
        return ncd(x, y)
    a, b = plain(x), plain(y)
    return edits(a, b) / max(len(a), len(b))
