import re

from sound import ncd

LINE = re.compile(r"\[\d\d:\d\d:\d\d\] (DEBUG|INFO|WARN|ERROR|FATAL) (.*)")
SEVERITY = {"DEBUG": 0, "INFO": 1, "WARN": 2, "ERROR": 3}


def distance(x, y):
    a, b = LINE.match(x), LINE.match(y)
    if not (a and b):
        return ncd(x, y)
    return (abs(SEVERITY[a[1]] - SEVERITY[b[1]]) / 3 + ncd(a[2], b[2])) / 2
