def distance(x, y):
    if not x or not y:
        return float(x != y)
    a, b = set(x.split()), set(y.split())
    return 1 - len(a & b) / len(a | b)
