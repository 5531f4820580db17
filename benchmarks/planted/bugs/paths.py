import posixpath

from sound import ncd


def distance(x, y):
    name = posixpath.basename(x)
    if not posixpath.splitext(name)[1] or name != posixpath.basename(y):
        return ncd(x, y)
    return 1 - len(posixpath.commonpath([x, y])) / max(len(x), len(y))
