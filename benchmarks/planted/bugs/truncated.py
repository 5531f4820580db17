from sound import ncd

MOST_BYTES = 500


def head(text):
    return text.encode()[:MOST_BYTES].decode().strip()


def distance(x, y):
    return ncd(head(x), head(y))
