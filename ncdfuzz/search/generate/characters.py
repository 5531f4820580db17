"""Unicode, sorted into classes of characters that the functions on text treat alike.

A class of one odd character is then drawn as often as a class of fifty thousand ideographs.
"""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import eq

MAPPINGS: list[Callable[[str], str]] = [
    str.lower,
    str.upper,
    str.casefold,
    *(partial(unicodedata.normalize, form) for form in ("NFC", "NFD", "NFKC")),
]
"""To another case or normal form."""

_BLOCK = 128
_FEATURELESS = ({"Lo"}, {"Cn"}, {"Co"})
_APART = "\uffff"  # a noncharacter, which no mapping changes or joins to its neighbours


@cache
def character_classes() -> dict[str, list[str]]:
    """For each general category its classes, each as a string of its members."""
    characters = list(_characters())
    columns: list[Iterator[object]] = [
        map(unicodedata.category, characters),
        map(len, map(str.encode, characters)),
        map(bool, map(unicodedata.combining, characters)),
        (not unicodedata.name(each, "") for each in characters),
        map(eq, map(str.splitlines, characters), ([each] for each in characters)),
        *(map(test, characters) for test in (str.isspace, str.isdigit, str.isnumeric)),
    ]
    for mapping in MAPPINGS:
        mapped = mapping(_APART.join(characters)).split(_APART)
        columns += [map(len, mapped), map(eq, mapped, characters), map(str.isascii, mapped)]
    classes = defaultdict(list)
    for traits, character in zip(zip(*columns, strict=True), characters, strict=True):
        classes[traits].append(character)
    categories = defaultdict(list)
    for traits, members in classes.items():
        categories[traits[0]].append("".join(members))
    return dict(categories)


def _characters() -> Iterator[str]:
    """All, but for the inside of long stretches of ideographs, syllables and unused codes."""
    for first in range(0, sys.maxunicode, _BLOCK):
        codes = range(first, first + _BLOCK)
        seen = {unicodedata.category(chr(code)) for code in codes[::8]}
        if seen not in _FEATURELESS and "Cs" not in seen:
            yield from (chr(code) for code in codes if chr(code) != _APART)
        elif first % (8 * _BLOCK) == 0 and "Cs" not in seen:
            yield chr(first)
