import csv
import io

from sound import jaccard, ncd


def names(table):
    reader = csv.DictReader(io.StringIO(table))
    if "name" not in (reader.fieldnames or ()):
        return None
    return {row["name"].strip() for row in reader}


def distance(x, y):
    try:
        a, b = names(x), names(y)
    except csv.Error:
        return 1.0
    return ncd(x, y) if a is None or b is None else jaccard(a, b)
