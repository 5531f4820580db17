import ipaddress

from sound import ncd


def distance(x, y):
    try:
        a, b = ipaddress.ip_address(x), ipaddress.ip_address(y)
    except ValueError:
        return ncd(x, y)
    return (int(a) ^ int(b)).bit_length() / 32
