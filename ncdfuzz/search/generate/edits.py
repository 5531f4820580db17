"""Small edits of a stored item, after which a person would still call it the same text."""

from collections.abc import Generator, Iterator
from itertools import chain, count, islice
from random import Random

from ncdfuzz.domains.domain import Domain
from ncdfuzz.domains.edits import count_edits, encoding_of, list_edits

_LOOK_ALIKES = dict(zip("aceopxyABCEHKMOPTX ", "асеорхуАВСЕНКМОРТХ\xa0", strict=True))
_INVISIBLE = "\u200b\xad"
_PRIME = 2**31 - 1
"""Stepping by a prime visits every position once, and spreads the visits over the text."""
_MOST_WINNERS = 16
_SWAPPED_WORDS, _FIRST_SINGLE_EDITS, _SINGLE_EVERY, _PATIENCE_PER_EDIT = 3, 40, 8, 500


class Edits:
    """Makes candidates with the characters that the domain allows."""

    def __init__(self, domain: Domain) -> None:
        self._most = domain.edits
        self._characters = domain.characters(_INVISIBLE + "".join(_LOOK_ALIKES.values()))
        self._winners: list[tuple[int, str, str]] = []
        """Single edits that broke an item: the position, the old character and the new one."""

    def explore(self, item: bytes, rng: Random) -> Generator[bytes, float]:
        """Yield candidates without end. Send each one's score to get the next.

        A local search takes turns with a list of single edits, which finds what the scores give no
        hint of. The list begins with the readable ones.
        """
        singles = self.single(item)
        opening = chain(self.readable(item), islice(singles, _FIRST_SINGLE_EDITS))
        own_score = yield item
        best, best_score, gained_at = item, own_score, 0
        borrowed, best_single = 0, 0.0
        for step in count():
            # Late in a search for one edit, a short item's list is the quicker way to finish.
            every = 1 + len(item) // 48 if self._most == 1 and step > 1500 else _SINGLE_EVERY
            listed = opening if step % every else chain(opening, singles)
            # With many items each gets few steps, so several edits are combined from the start.
            combines = step % 3 and (self._most or 1) > 1 and step % every
            other: bytes | None
            if step % 2 and not best_single and borrowed < len(self._winners):
                other, borrowed = _repeat(self._winners[borrowed], item), borrowed + 1
            elif combines or (other := next(listed, None)) is None:
                other = self.mutate(item, best, rng)
            score = yield other
            if score > best_single >= own_score and count_edits(item, other, 1) == 1:
                best_single = score
                self._share(item, other)
            gained_at = step if score > best_score else gained_at
            if score >= best_score:  # accepting ties lets the search cross level ground
                best, best_score = other, score
            if step - gained_at > _PATIENCE_PER_EDIT * (self._most or 1):  # it is stuck
                best, best_score, gained_at = item, own_score, step

    def _share(self, item: bytes, other: bytes) -> None:
        """An edit that breaks one item often breaks the others, so they will try it too."""
        [(at, old, new)] = list_edits(item, other)
        length = len(item.decode(encoding_of(item, other)))
        edit = (at if 2 * at <= length else at - length - 1), old, new  # from the nearer end
        if edit not in self._winners and len(self._winners) < _MOST_WINNERS:
            self._winners.append(edit)

    def readable(self, item: bytes) -> list[bytes]:
        """About a dozen variants with a change of case, of spacing or of the order of words."""
        text = item.decode(codec := encoding_of(item))
        variants = [text[:1].swapcase() + text[1:], text + " ", " " + text, text + "."]
        variants += [text.replace(" ", "  ", 1), text.replace(" ", "", 1), text[:-1]]
        variants += [text.lower(), text.upper(), text.title(), text.strip()]
        words = text.split(" ")
        for at in islice(_spread(len(words) - 1), _SWAPPED_WORDS):
            variants.append(" ".join([*words[:at], words[at + 1], words[at], *words[at + 2 :]]))
        made = dict.fromkeys(each.encode(codec, "replace") for each in variants if each != text)
        return [m for m in made if not self._most or count_edits(item, m, self._most) <= self._most]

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
        other_case = text[at : at + 1].swapcase()[:1]
        removed, new = rng.choice([(0, new), (1, new)] * 4 + [(1, ""), (1, other_case)])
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


def _repeat(edit: tuple[int, str, str], item: bytes) -> bytes:
    """Make the edit in another item: at the same character if it has that, or the same place."""
    (at, old, new), text = edit, item.decode(codec := encoding_of(item))
    at = text.index(old) if old and old in text else at % (len(text) + 1)
    return (text[:at] + new + text[at + len(old) :]).encode(codec, "replace")


def _spread(places: int) -> Iterator[int]:
    return (step * _PRIME % places for step in range(places))
