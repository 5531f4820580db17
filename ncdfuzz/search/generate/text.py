"""Text to start from, edits of it, and ways for two inputs to be related.

Bytes that are not UTF-8 are held as surrogate escapes, so all of this serves bytes too.
"""

import html
import json
import re
import string
import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import quote

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import Input, Segment
from ncdfuzz.search.generate.characters import MAPPINGS, Characters
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.dice import Dice

type TextPair = tuple[str, str]

_ASCII = (string.ascii_lowercase, string.ascii_letters, string.digits, string.printable)
SEPARATORS = (" ", " ", "\n", "\r\n", ",")
_FORMS = [*MAPPINGS, str.title, str.swapcase]
_ESCAPES: list[Callable[[str], str]] = [
    lambda text: quote(text, errors="surrogateescape"),
    lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    json.dumps,
]
_TOKENS = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
_WORD = re.compile(r"\w+")
_DIGITS = re.compile(r"[0-9]+")
_MOST_PIECES, _FEW_PIECES = 48, 8


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def into_domain(data: bytes, domain: Domain, limit: int) -> Input:
    """Cut to `limit`, repaired if it must be text, and repeated if it is too short."""
    data = data[:limit]
    if domain.text and not data.isascii():
        data = data.decode("utf-8", "ignore").encode()
    if len(data) >= domain.min_size:
        return data
    return repeated(data, domain.min_size)


def repeated(unit: bytes, length: int) -> Input:
    """Exactly this long. The unit is never cut, since that could split a character."""
    rest = length % len(unit) if unit else length
    return tuple(Segment(*part) for part in ((b"a", rest), (unit, length - rest)) if part[1])


class TextMutations:
    def __init__(self, dice: Dice, clues: Clues, characters: Characters) -> None:
        self.dice, self.characters = dice, characters
        self.words = [*map(as_text, clues.words)]
        self._numbers = clues.numbers
        self._edits: list[Callable[[str], str]] = [
            self.insert_piece,
            self.replace_character,
            self.replace_by_similar,
            self.replace_all,
            self.delete,
            self.edit_token,
            self.change_word,
            self.change_number,
        ]
        self._relations: list[Callable[[str], str]] = [
            self.edit,
            self.other_form,
            self.escaped,
            self.replace_all,
            self.reorder,
            self.reorder_tokens,
            self.rename,
            self.part,
            self.extend,
        ]
        self.moves: list[Callable[[str, str], TextPair]] = [
            *(
                partial(self._one_side, edit)
                for edit in dict.fromkeys(self._edits + self._relations)
            ),
            *(partial(self._relative, relation) for relation in self._relations),
            self.add_to_both,
            self.edit_both,
        ]

    def start(self) -> TextPair:
        """Two strings that are made of the same few pieces."""
        dice = self.dice
        piece = self.piece if dice.rarely() else self._source()
        pieces = [piece() for _ in range(dice.scale(_MOST_PIECES // 2))]
        separator = "" if dice.coin() else self._separator()
        if separator and dice.coin():
            pieces = ["".join(dice.choices(pieces, k=dice.scale(_FEW_PIECES))) for _ in pieces]
        count = dice.scale(_MOST_PIECES if dice.coin() else _FEW_PIECES)

        def one(count: int) -> str:
            if count <= len(pieces) and dice.coin():
                return separator.join(dice.sample(pieces, count))
            chosen = dice.choices(pieces, k=count)
            return separator.join(chosen + chosen[::-1] if dice.rarely() else chosen)

        x, y = one(count), one(dice.pick((count, dice.scale(2 * count))))
        return (x, y) if dice.coin() else self.relate(x, y)

    # Moves of both strings

    def vary(self, x: str, y: str) -> TextPair:
        return self.dice.pick(self.moves)(x, y)

    def relate(self, x: str, y: str) -> TextPair:
        """One of the two, with a relative of it. Many relations leave a plain string as it is."""
        x, y = self._relative(self.dice.pick(self._relations), x, y)
        return self.relate(x, y) if (x == y) != self.dice.rarely() else (x, y)

    def add_to_both(self, x: str, y: str) -> TextPair:
        piece = self.piece()
        return (piece + x, piece + y) if self.dice.coin() else (x + piece, y + piece)

    def edit_both(self, x: str, y: str) -> TextPair:
        return self.edit(x), self.edit(y)

    def _one_side(self, edit: Callable[[str], str], x: str, y: str) -> TextPair:
        return (edit(x), y) if self.dice.coin() else (x, edit(y))

    def _relative(self, relation: Callable[[str], str], x: str, y: str) -> TextPair:
        kept = x if self.dice.coin() else y
        return self._one_side(relation, kept, kept)

    # Pieces

    def piece(self) -> str:
        return self._source()()

    def number(self) -> str:
        """A small number, or one beside a power of 2 or of 10 or beside an integer in the code."""
        pick, scale = self.dice.pick, self.dice.scale
        near = pick((0, scale(100), 2 ** scale(70), 10 ** scale(20), pick(self._numbers or [0])))
        return "-" * self.dice.rarely() + str(abs(near + pick((-1, 0, 1))))

    def _source(self) -> Callable[[], str]:
        """A function that gives pieces of one kind."""
        pick = self.dice.pick
        members: Sequence[str]
        match self.dice.below(5):
            case 0 if self.words:
                members = self.words if self.dice.below(3) else pick(self.words)
            case 0 | 1:
                members = pick(_ASCII)
            case 2:
                return self._named_character if self.dice.rarely() else self.number
            case 3:
                members = pick(pick(list(self.characters.categories.values())))
            case _:
                members = pick(self.characters.classes)
        return partial(pick, members)

    def _named_character(self) -> str:
        """A character whose code is beside an integer in the code."""
        code = self.dice.pick(self._numbers or [1]) + self.dice.pick((-1, 0, 1))
        return chr(min(code, sys.maxunicode)).encode(errors="replace").decode()

    def _separator(self) -> str:
        return self.piece() if self.dice.rarely() else self.dice.pick(SEPARATORS)

    def _separator_in(self, text: str) -> str:
        return self.dice.pick([each for each in text if not each.isalnum()] or " ")

    def _character_in(self, text: str) -> str:
        return text[self.dice.place(len(text))] if text else " "

    # Edits

    def edit(self, text: str) -> str:
        return self.dice.pick(self._edits)(text)

    def insert_piece(self, text: str) -> str:
        at = self.dice.place(len(text) + 1)
        return text[:at] + self.piece() + text[at:]

    def replace_character(self, text: str) -> str:
        at = self.dice.place(len(text))
        new = self._character_in(text) if self.dice.coin() else self.piece()
        return text[:at] + new + text[at + 1 :]

    def replace_by_similar(self, text: str) -> str:
        """Put another digit for a digit, space for a space, or letter for a letter."""
        old, pick = self._character_in(text), self.dice.pick
        kind, categories = unicodedata.category(old)[0], self.characters.categories
        similar = [classes for name, classes in categories.items() if name[0] == kind]
        return text.replace(old, pick(pick(pick(similar))), pick((1, -1))) if similar else text

    def replace_all(self, text: str) -> str:
        """Every copy of a character, most often a separator, goes or becomes something else."""
        old = self._separator_in(text) if self.dice.coin() else self._character_in(text)
        new = self.dice.pick(("", old * 2, self._separator(), self.piece()))
        return text.replace(old, new, _MOST_PIECES)

    def delete(self, text: str) -> str:
        at = self.dice.place(len(text))
        return text[:at] + text[at + (1 if self.dice.coin() else self.dice.scale(len(text))) :]

    def edit_token(self, text: str) -> str:
        """Replace, drop or repeat a word or number, or a few with what lies between them."""
        dice, tokens = self.dice, _TOKENS.findall(text)
        at = dice.place(len(tokens))
        span = slice(at, at + dice.scale(3))
        if dice.coin():
            tokens[at : at + 1] = [self.piece()]
        else:
            tokens[span] = [] if dice.coin() else tokens[span] * (1 + dice.scale(_FEW_PIECES))
        return "".join(tokens)

    def change_word(self, text: str) -> str:
        """Put in a word from the code, so that a key or a field gets a name that it knows."""
        if not (self.words and (found := list(_WORD.finditer(text)))):
            return self.edit_token(text)
        old = self.dice.pick(found)
        return text[: old.start()] + self.dice.pick(self.words) + text[old.end() :]

    def change_number(self, text: str) -> str:
        if not (found := list(_DIGITS.finditer(text))):
            return self.insert_piece(text)
        old = self.dice.pick(found)
        new = self.number().zfill(len(old[0]) * self.dice.coin())
        return text[: old.start()] + new + text[old.end() :]

    # Relatives

    def other_form(self, text: str) -> str:
        """Another case or normal form, or there and back, which need not give the same text."""
        for _ in range(1 + self.dice.rarely()):
            others = dict.fromkeys(form(text) for form in _FORMS)
            text = self.dice.pick([each for each in others if each != text] or [text])
        return text

    def escaped(self, text: str) -> str:
        return self.dice.pick(_ESCAPES)(text)

    def reorder(self, text: str) -> str:
        return "".join(self.reordered(list(text)))

    def reorder_tokens(self, text: str) -> str:
        separator = self._separator_in(text)
        return separator.join(self.reordered(text.split(separator)))

    def rename(self, text: str) -> str:
        """Exchange its symbols among themselves, and at times read it from the other end."""
        symbols = sorted(set(map(ord, text)))
        text = text[::-1] if self.dice.coin() else text
        return text.translate(dict(zip(symbols, self.reordered(symbols), strict=True)))

    def part(self, text: str) -> str:
        """A prefix or a suffix, which may be empty."""
        at = self.dice.place(len(text) + 1)
        return text[:at] if self.dice.coin() else text[at:]

    def extend(self, text: str) -> str:
        more = self.dice.pick((text, self.piece(), self._separator() + self.piece()))
        return text + more if self.dice.coin() else more + text

    def reordered[T](self, items: list[T]) -> list[T]:
        """The items shuffled, reversed, rotated, or with two neighbours swapped."""
        at = self.dice.place(len(items))
        if self.dice.coin():
            return self.dice.sample(items, len(items)) if self.dice.coin() else items[::-1]
        swapped = items[:at] + items[at : at + 2][::-1] + items[at + 2 :]
        return swapped if self.dice.coin() else items[at:] + items[:at]
