import math

from sound import ncd


def distance(x, y):
    try:
        a, b = ([int(part) for part in each[:200].split(",")] for each in (x, y))
    except ValueError:
        return ncd(x, y)
    if len(a) != len(b) or len(a) < 3 or not any(a) or not any(b):
        return ncd(x, y)
    dot = sum(p * q for p, q in zip(a, b, strict=True))
    return 1 - dot / (math.hypot(*a) * math.hypot(*b))
