from sound import edits, ncd


def distance(x, y):
    if max(len(x), len(y)) > 40:
        return ncd(x, y)
    similarity = 1 - edits(x, y) / max(len(x), len(y), 1)
    prefix = next((i for i, a in enumerate(x) if a != y[i : i + 1]), len(x))
    return 1 - (similarity + prefix * 0.1 * (1 - similarity))
