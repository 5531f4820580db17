import base64
import binascii

from sound import ncd


def content(text):
    if text.startswith("data:") and ";base64," in text:
        try:
            return base64.b64decode(text.partition(",")[2])
        except binascii.Error:
            pass
    return text.encode()


def distance(x, y):
    return ncd(content(x), content(y))
