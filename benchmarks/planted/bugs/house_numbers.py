from sound import jaccard


def tokens(address):
    return {int(word) if word.isdigit() and len(word) < 6 else word for word in address.split()}


def distance(x, y):
    return jaccard(tokens(x), tokens(y))
