import math
import re

from sound import ncd


def distance(x, y):
    if all(re.fullmatch("#[0-9a-fA-F]{6}", each) for each in (x, y)):
        return math.dist(bytes.fromhex(x[1:]), bytes.fromhex(y[1:])) / 255
    return ncd(x, y)
