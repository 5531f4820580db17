from datetime import datetime

from sound import ncd


def distance(x, y):
    try:
        a, b = datetime.fromisoformat(x), datetime.fromisoformat(y)
    except ValueError:
        return ncd(x, y)
    return min(1.0, abs((a - b).total_seconds()) / 86400)
