import re

from sound import ncd

VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})")


def distance(x, y):
    first, second = VERSION.fullmatch(x), VERSION.fullmatch(y)
    if not (first and second):
        return ncd(x, y)
    a, b = [int(n) for n in first.groups()], [int(n) for n in second.groups()]
    if a == b:
        return 0.0
    if a[0] != b[0]:
        return 1.0
    return 0.1 + 0.8 * abs(a[1] - b[1]) / max(a[1], b[1])
