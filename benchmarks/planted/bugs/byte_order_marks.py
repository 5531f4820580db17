import codecs

from sound import ncd


def text_of(data):
    if data.startswith(codecs.BOM_UTF8):
        return data.decode("utf-8-sig")
    return data.decode("utf-8", "replace")


def distance(x, y):
    return ncd(text_of(x), text_of(y))
