"""Random strings of any length over any number of symbols, as a tester would draw them."""

import string
import sys
from collections.abc import Callable, Sequence

from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.mutations import ByteMutations, Pair
from ncdfuzz.search.generate.text import SEPARATORS, TextMutations, as_text

_PLAIN = [each.encode() for each in string.ascii_letters + string.digits + string.punctuation + " "]
_SURROGATES = range(0xD800, 0xE000)
_LONGEST_WORD = 8


class RandomText:
    """Both strings of a pair draw on one list of symbols: letters, any characters, or words."""

    def __init__(self, text: TextMutations, mutations: ByteMutations, must_be_text: bool) -> None:
        self.dice, self.mutations, self._text = text.dice, mutations, text
        self._kinds: list[Callable[[int], Sequence[bytes]]] = [
            self._letters,
            self._bytes,
            self._words,
            self._characters,
            *([] if must_be_text else [self._like_utf8]),
        ]
        self.starts = [self.unrelated, self.related, mutations.start]
        self.moves = [
            *map(mutations.one_side, (self.append, self.repeat, mutations.renew)),
            self.append_to_both,
            lambda x, y: self.dice.pick(mutations.moves)(x, y),
        ]

    def unrelated(self) -> Pair:
        x, y = self._two_lists()
        return b"".join(x), b"".join(y)

    def related(self) -> Pair:
        """The two share a part, or have the same symbols in another order, or one is edited."""
        dice, (x, y) = self.dice, self._two_lists()
        at, shared = dice.below(len(x) + 1), dice.below(len(x) + 1)
        match dice.below(6):
            case 0:
                y = x[:shared] + y[shared:] if dice.coin() else y[:at] + x[shared:]
            case 1:
                y = y[:at] + x[dice.below(shared + 1) : shared] + y[at:]
            case 2:
                y = self._text.reordered(x)
            case 3:
                y, others = x[:], [*y, dice.pick(_PLAIN)]
                for _ in range(dice.scale(len(x))):
                    at = dice.place(len(y) + 1)
                    y[at : at + dice.coin()] = dice.choices(others, k=dice.coin())
            case 4:
                text = "".join(dice.choices(dice.pick(self._text.characters.classes), k=len(x)))
                x, y = [as_bytes(text)], [as_bytes(self._text.other_form(text))]
            case _:
                first, second = self._text.relate(*[as_text(b"".join(x))] * 2)
                return as_bytes(first), as_bytes(second)
        return (b"".join(x), b"".join(y)) if dice.coin() else (b"".join(y), b"".join(x))

    def append(self, data: bytes, other: bytes) -> bytes:
        more = self._more(len(data))
        return data + more if self.dice.coin() else more + data

    def append_to_both(self, x: bytes, y: bytes) -> Pair:
        more = self._more(len(x))
        return (x + more, y + more) if self.dice.coin() else (more + x, more + y)

    def repeat(self, data: bytes, other: bytes) -> bytes:
        """Write a stretch several times over."""
        at = self.dice.place(len(data))
        stretch = data[at : at + self.dice.scale(len(data))]
        return (
            data[:at] + stretch * self.dice.scale(len(data) // (len(stretch) or 1) + 1) + data[at:]
        )

    def _more(self, most: int) -> bytes:
        count = self.dice.scale(most + 1)
        return b"".join(self._draw(self._symbols(count), count))

    def _two_lists(self) -> tuple[list[bytes], list[bytes]]:
        """Both are short or both are long more often than independent lengths would be."""
        dice, limit = self.dice, self.mutations.limit
        longest = limit if dice.rarely() else dice.scale(limit)
        symbols = self._symbols(longest)
        count = min(longest, limit // len(symbols[0]))
        other = dice.pick((count, dice.below(count + 1), dice.scale(count)))
        others = self._symbols(longest) if dice.rarely() else symbols
        x, y = (
            self._draw(symbols, count - dice.below(count // 2 + 1) * dice.coin()),
            self._draw(others, other),
        )
        return (x, y) if dice.coin() else (y, x)

    def _draw(self, symbols: Sequence[bytes], count: int) -> list[bytes]:
        if count <= len(symbols) and self.dice.coin():
            return self.dice.sample(symbols, count)
        if self.dice.rarely():  # one symbol is far commoner than the rest
            rare = self.dice.choices(symbols, k=self.dice.scale(count))
            return self.dice.sample(rare + [symbols[0]] * count, count)
        return self.dice.choices(symbols, k=count)

    def _symbols(self, length: int) -> Sequence[bytes]:
        """From one symbol to more than a string of this length can use."""
        count = (
            self.dice.scale(2 * length + 2)
            if self.dice.coin()
            else self.dice.randint(1, 2 * length + 2)
        )
        return self.dice.pick(self._kinds)(count)

    def _letters(self, count: int) -> Sequence[bytes]:
        return _PLAIN[:count]

    def _bytes(self, count: int) -> Sequence[bytes]:
        allowed = self.mutations.symbols
        chosen = self.dice.sample(allowed, min(count, len(allowed)))
        if self.dice.coin():  # zero and 255 are special to much code
            chosen[0] = allowed[-self.dice.rarely()]
        return [bytes([each]) for each in chosen]

    def _characters(self, count: int) -> Sequence[bytes]:
        """Members of one class of characters, or neighbours anywhere in Unicode."""
        if self.dice.coin():
            members = self.dice.pick(self._text.characters.classes)
            return [each.encode() for each in self.dice.choices(members, k=count)]
        first = self.dice.scale(sys.maxunicode - count)
        codes = [code for code in range(first, first + count) if code not in _SURROGATES]
        return [chr(code).encode() for code in codes] or _PLAIN

    def _like_utf8(self, count: int) -> Sequence[bytes]:
        """Sequences with the shape of UTF-8, of which many are overlong or out of range."""

        def one(length: int) -> bytes:
            first = 256 - (256 >> length) + self.dice.scale(128 >> length) - 1
            return bytes([first, *self.dice.choices(range(0x80, 0xC0), k=length - 1)])

        return [one(1 + self.dice.scale(3)) for _ in range(min(count, _LONGEST_WORD))]

    def _words(self, count: int) -> Sequence[bytes]:
        dice, longest = self.dice, self.dice.scale(_LONGEST_WORD)
        letters = _PLAIN[: dice.pick((26, dice.scale(len(_PLAIN))))]
        separator, count = dice.pick(SEPARATORS).encode(), count // longest + 1
        text = b"".join(dice.choices(letters, k=count * longest))
        starts = range(0, len(text), longest)
        return [text[at : at + 1 + dice.below(longest)] + separator for at in starts]
