import uuid

from sound import ncd


def distance(x, y):
    try:
        a, b = uuid.UUID(x), uuid.UUID(y)
    except ValueError:
        return ncd(x, y)
    if a.version > 1 or b.version > 1:
        return float(a != b)
    return abs(a.time - b.time) / 2**60
