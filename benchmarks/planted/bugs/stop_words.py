from sound import ncd

STOP_WORDS = frozenset({"the", "and", "with", "from", "that", "this", "those", "about", "were"})


def distance(x, y):
    a, b = x.lower().split(), y.lower().split()
    if min(len(a), len(b)) < 3:
        return ncd(x, y)
    a, b = set(a) - STOP_WORDS, set(b) - STOP_WORDS
    return 1 - len(a & b) / len(a | b)
