from sound import ncd


def distance(x, y):
    if x and x.casefold() == y.casefold():
        return 0.1 * sum(x[i] != y[i] for i in range(len(x))) / len(x)
    return ncd(x, y)
