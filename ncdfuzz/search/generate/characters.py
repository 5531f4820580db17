"""Unicode, sorted into classes of characters that the functions on text treat alike.

A class of one odd character is then drawn as often as a class of fifty thousand ideographs.
"""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import eq

MAPPINGS: list[Callable[[str], str]] = [
    str.lower,
    str.upper,
    str.casefold,
    *(partial(unicodedata.normalize, form) for form in ("NFC", "NFD", "NFKC")),
]
"""Each changes text to another case or normal form."""

_BLOCK = 128
_PLANES = (range(0x20400), range(0x2F800, 0x2FC00), range(0xE0000, 0xE0400))
"""The rest of Unicode holds only ideographs, private codes and unused ones."""
_FEATURELESS = ({"Lo"}, {"Cn"}, {"Co"})
_APART = "\uffff"  # a noncharacter, which no mapping changes or joins to its neighbours


class Characters:
    """Sorting takes a tenth of a second, so the search begins with ASCII while the rest loads."""

    def __init__(self) -> None:
        self.categories: dict[str, list[list[str]]] = {}
        """The classes in each of Unicode's general categories."""
        self.classes: list[list[str]] = []
        self._by_traits: dict[tuple[object, ...], list[str]] = {}
        self._add_block(0)

    def load(self) -> Iterator[object]:
        for first in [first for plane in _PLANES for first in plane[::_BLOCK] if first]:
            self._add_block(first)
            yield first

    def _add_block(self, first: int) -> None:
        characters = [chr(code) for code in range(first, first + _BLOCK) if chr(code) != _APART]
        seen = set(map(unicodedata.category, characters))
        if "Cs" in seen:  # surrogates are no characters
            return
        if seen in _FEATURELESS:
            del characters[1:]
        columns: list[Iterator[object]] = [
            map(unicodedata.category, characters),
            map(len, map(str.encode, characters)),
            map(bool, map(unicodedata.combining, characters)),
            (not unicodedata.name(each, "") for each in characters),
            map(eq, map(str.splitlines, characters), ([each] for each in characters), strict=True),
            *(map(test, characters) for test in (str.isspace, str.isdigit, str.isnumeric)),
        ]
        for mapping in MAPPINGS:
            mapped = mapping(_APART.join(characters)).split(_APART)
            columns += [
                map(len, mapped),
                map(eq, mapped, characters, strict=True),
                map(str.isascii, mapped),
            ]
        for traits, character in zip(zip(*columns, strict=True), characters, strict=True):
            if (members := self._by_traits.get(traits)) is None:
                members = self._by_traits[traits] = []
                self.classes.append(members)
                self.categories.setdefault(unicodedata.category(character), []).append(members)
            members.append(character)


@cache
def character_classes() -> dict[str, list[str]]:
    """For each general category its classes, fully loaded, each as a string of its members."""
    characters = Characters()
    list(characters.load())
    return {name: list(map("".join, classes)) for name, classes in characters.categories.items()}
