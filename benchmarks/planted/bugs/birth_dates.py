from datetime import date

from sound import ncd


def distance(x, y):
    try:
        gap = date.fromisoformat(x) - date.fromisoformat(y)
    except ValueError:
        return ncd(x, y)
    return abs(gap.days) / 36525
