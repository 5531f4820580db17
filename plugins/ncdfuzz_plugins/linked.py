"""Ask a C library for its version, where the standard library uses it but does not say which."""

import ctypes
import sys


def linked_version(library: str, extension: str, symbol: str) -> str:
    try:
        function = ctypes.CDLL(getattr(sys.modules[extension], "__file__", None))[symbol]
    except AttributeError, OSError:  # a static build hides the symbol
        return f"{library} of Python {sys.version.split()[0]}"
    function.restype = ctypes.c_char_p
    return f"{library} {function().decode().split(',')[0]}"
