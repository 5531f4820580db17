from sound import ncd

BLOCK = 1500


def variety(data):
    blocks = [data[i * BLOCK : (i + 1) * BLOCK] for i in range(len(data) // BLOCK + 1)]
    return sum(len(set(block)) / len(block) for block in blocks) / len(blocks)


def distance(x, y):
    if min(len(x), len(y)) < 1 or max(len(x), len(y)) <= BLOCK:
        return ncd(x, y)
    return abs(variety(x) - variety(y))
