import re

from sound import edits, ncd


def parts(address):
    found = re.fullmatch(r"([\w.+-]{1,30})@([a-z0-9-]+\.[a-z]{2,})", address)
    return found and (found[1].split("+")[0], found[2])


def distance(x, y):
    a, b = parts(x), parts(y)
    if not (a and b) or a[1] != b[1]:
        return ncd(x, y)
    return edits(a[0], b[0]) / max(len(a[0]), len(b[0]))
