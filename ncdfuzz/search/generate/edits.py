"""Small edits of a stored item, after which a person would still call it the same text."""

from collections.abc import Iterator
from itertools import chain, islice
from random import Random

from ncdfuzz.domains.domain import Domain
from ncdfuzz.domains.edits import encoding_of, list_edits

_LOOK_ALIKES = dict(zip("aceopxyABCEHKMOPTX ", "асеорхуАВСЕНКМОРТХ\xa0", strict=True))
_INVISIBLE = "\u200b\xad"
_PRIME = 2**31 - 1
"""Stepping by a prime visits every position once, and spreads the visits over the text."""
_SWAPPED_WORDS = 3


class Edits:
    """Makes candidates with the characters that the domain allows."""

    def __init__(self, domain: Domain) -> None:
        self._most = domain.edits
        self._characters = domain.characters(_INVISIBLE + "".join(_LOOK_ALIKES.values()))

    def readable(self, item: bytes) -> list[bytes]:
        """About a dozen variants with a change of case, of spacing or of the order of words."""
        text = item.decode(codec := encoding_of(item))
        variants = [text[:1].swapcase() + text[1:], text + " ", " " + text, text + "."]
        variants += [text.replace(" ", "  ", 1), text.replace(" ", "", 1), text[:-1]]
        variants += [text.lower(), text.upper(), text.title(), text.strip()]
        words = text.split(" ")
        for at in islice(_spread(len(words) - 1), _SWAPPED_WORDS):
            variants.append(" ".join([*words[:at], words[at + 1], words[at], *words[at + 2 :]]))
        return [each.encode(codec, "replace") for each in dict.fromkeys(variants) if each != text]

    def single(self, item: bytes) -> Iterator[bytes]:
        """Every text that is one edit away, the most readable ones first."""
        text = item.decode(codec := encoding_of(item))
        for at, old, new in chain(self._subtle(text), self._with_any_character(text)):
            if old != new and (not new or new in self._characters):
                yield (text[:at] + new + text[at + len(old) :]).encode(codec, "replace")

    def mutate(self, item: bytes, other: bytes, rng: Random) -> bytes:
        """One step of a local search: add an edit to `other`, or move or change one that it has."""
        text = other.decode(codec := encoding_of(item, other))
        at, new = rng.randrange(len(text) + 1), rng.choice(self._characters)
        made = list(list_edits(item, other)) if self._most else []
        if made and (len(made) >= (self._most or 0) or rng.random() < 0.5):
            place, old, char = rng.choice(made)
            text = text[:place] + old + text[place + len(char) :]
            nearby = max(0, place + rng.randint(-3, 3))
            at, new = rng.choice([(place, new), (at, char), (nearby, char), (at, new)])
        here = text[at : at + 1]
        removed, new = rng.choice([(0, new), (1, new)] * 4 + [(1, ""), (1, here.swapcase())])
        return (text[:at] + new + text[at + removed :]).encode(codec, "replace")

    def _subtle(self, text: str) -> Iterator[tuple[int, str, str]]:
        for at in _spread(len(text)):
            old = text[at]
            for new in (old.swapcase()[0], "", _LOOK_ALIKES.get(old, old)):
                yield at, old, new
            yield at, "", " "

    def _with_any_character(self, text: str) -> Iterator[tuple[int, str, str]]:
        """Each pass over the positions gives each one another character, so both vary early."""
        characters = self._characters
        for shift in range(len(characters)):
            for at in _spread(len(text) + 1):
                new = characters[(at + shift) % len(characters)]
                yield at, "", new
                if at < len(text):
                    yield at, text[at], new


def _spread(count: int) -> Iterator[int]:
    return (step * _PRIME % count for step in range(count))
