import gzip

from sound import ncd


def content(data):
    try:
        return gzip.decompress(data)
    except OSError:
        return data


def distance(x, y):
    return ncd(content(x), content(y))
