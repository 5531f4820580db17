from sound import ncd


def distance(x, y):
    if max(len(x), len(y)) > 20:
        return ncd(x, y)
    try:
        a, b = float(x), float(y)
    except ValueError:
        return ncd(x, y)
    return 0.0 if a == b else abs(a - b) / (abs(a) + abs(b))
