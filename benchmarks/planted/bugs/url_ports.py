from urllib.parse import urlsplit

from sound import ncd


def distance(x, y):
    try:
        a, b = urlsplit(x), urlsplit(y)
    except ValueError:
        return 1.0
    if not (a.scheme and a.hostname) or a.hostname != b.hostname:
        return ncd(x, y)
    return 0.5 * (a.port != b.port) + 0.5 * ncd(a.path, b.path)
