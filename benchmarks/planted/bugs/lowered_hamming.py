from itertools import zip_longest


def distance(x, y):
    longest = max(len(x), len(y), 1)
    return sum(a != b for a, b in zip_longest(x.lower(), y.lower())) / longest
