from itertools import zip_longest


def distance(x, y):
    x, y = (each.replace("\r\n", "\n").replace("\r", "\n") for each in (x, y))
    changed = sum(a != b for a, b in zip_longest(x.splitlines(), y.splitlines()))
    return changed / (max(x.count("\n"), y.count("\n")) + 1)
