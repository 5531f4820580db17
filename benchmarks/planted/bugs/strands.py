from sound import ncd

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def mismatches(x, y):
    return sum(a != b for a, b in zip(x, y, strict=True)) / len(x)


def distance(x, y):
    if len(x) != len(y) or len(x) < 12 or set(x + y) - set("ACGT"):
        return ncd(x, y)
    forward, backward = mismatches(x, y), mismatches(x, y.translate(COMPLEMENT)[::-1])
    return forward if forward <= backward else backward - 0.01
