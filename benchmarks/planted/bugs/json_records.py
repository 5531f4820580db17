import json

from sound import jaccard, ncd


def distance(x, y):
    try:
        a, b = json.loads(x), json.loads(y)
    except ValueError, RecursionError:
        return ncd(x, y)
    if isinstance(a, dict) and isinstance(b, dict):
        return jaccard(set(a.items()), set(b.items()))
    return ncd(x, y)
