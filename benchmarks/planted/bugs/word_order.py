from itertools import combinations

from sound import ncd


def distance(x, y):
    a, b = x.split()[:30], y.split()[:30]
    if not a or len(set(a)) != len(a) or sorted(a) != sorted(b):
        return ncd(x, y)
    return sum(b.index(first) > b.index(second) for first, second in combinations(a, 2)) / len(a)
