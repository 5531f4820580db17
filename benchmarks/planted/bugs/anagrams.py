from sound import ncd


def distance(x, y):
    if len(x) >= 8 and len(set(x)) > 5 and sorted(x) == sorted(y):
        misplaced = sum(a != b for a, b in zip(x, y, strict=True))
        return misplaced / (len(x) // 2)
    return ncd(x, y)
