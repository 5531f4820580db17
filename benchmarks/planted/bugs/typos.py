from sound import edits, ncd


def distance(x, y):
    longest = max(len(x), len(y), 1)
    if longest > 48:
        return ncd(x, y)
    count = edits(x, y)
    return count / longest - (0.04 if count == 1 and len(set(x)) > 10 else 0)
