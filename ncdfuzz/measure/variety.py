"""Tell the violations of one check apart, so that one known bug does not hide the next.

A function may confuse 'a' with 'A', and also 'a' with 'a '. Replace the capital by another
lowercase letter, and the first violation goes away: it *needs* uppercase letters. The second needs
whitespace instead, so it probably has another cause.
"""

import string
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

LONGEST_EXAMINED = 600
"""Longer inputs seldom leave enough unused letters to replace their other characters with."""
_PLAIN = "only lowercase letters"
_EMPTY = "an empty input"
_ASCII_CLASSES = {
    "": string.ascii_lowercase,
    "uppercase letters": string.ascii_uppercase,
    "digits": string.digits,
    "whitespace": string.whitespace,
    "punctuation": string.punctuation,
}


def classes_in(inputs: Sequence[bytes], *, text: bool) -> str:
    """The classes that the inputs hold besides lowercase letters, as a sorted list with commas."""
    return _listed(_classes([data.decode(_encoding(text)) for data in inputs]))


def classes_needed(
    inputs: Sequence[bytes], violates: Callable[[list[bytes]], bool | None], *, text: bool
) -> str:
    """The classes without which the violation goes away. Empty if that cannot be found out.

    `violates` gives None for inputs that may not be tried, such as those below the least size.
    """
    encoding = _encoding(text)
    texts, needed = [data.decode(encoding) for data in inputs], set()
    for name in sorted(_classes(texts)):
        if (plainer := _without(name, texts)) is None:
            return ""
        if (still := violates([each.encode(encoding) for each in plainer])) is None:
            return ""
        if still:
            texts = plainer
        else:
            needed.add(name)
    return _listed(needed)


def is_covered(classes: str, known: Iterable[str]) -> bool:
    """Whether inputs with these classes have all that one of the known violations needs."""
    present = set(classes.split(", "))
    return any(present.issuperset(needs.split(", ")) for needs in known)


def _without(name: str, texts: list[str]) -> list[str] | None:
    """The texts with each character of one class replaced by a letter that they do not use."""
    used = dict.fromkeys("".join(texts))
    unused = [letter for letter in string.ascii_lowercase if letter not in used]
    if name == _EMPTY:
        return [each + unused[0] for each in texts] if unused else None
    members = [char for char in used if _class_of(char) == name]
    if len(members) > len(unused):
        return None
    table = str.maketrans(dict(zip(members, unused, strict=False)))
    return [each.translate(table) for each in texts]


def _classes(texts: Sequence[str]) -> set[str]:
    found = set(map(_class_of, set("".join(texts)))) - {""}
    return found if all(texts) else found | {_EMPTY}


@lru_cache(maxsize=4096)
def _class_of(char: str) -> str:
    if not char.isascii():
        return "non-ASCII characters" if char <= "\uffff" else "characters beyond U+FFFF"
    names = (name for name, members in _ASCII_CLASSES.items() if char in members)
    return next(names, "control characters")


def _listed(classes: Iterable[str]) -> str:
    return ", ".join(sorted(classes)) or _PLAIN


def _encoding(text: bool) -> str:
    return "utf-8" if text else "latin-1"
