import unicodedata

from sound import ncd


def scripts(text):
    return {unicodedata.name(c).split()[0] for c in text[:200] if c.isalpha()}


def distance(x, y):
    return ncd(x, y) if scripts(x) & scripts(y) else 1.0
