"""New byte strings, and the changes that a local search makes to them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from ncdfuzz.search.generate.dice import Dice

type Pair = tuple[bytes, bytes]
type Move = Callable[[bytes, bytes], Pair]
type Edit = Callable[[bytes, bytes], bytes]
"""Changes its first argument, and may borrow from the second."""


class Style(NamedTuple):
    """A way to make new inputs, and the moves that suit them. A move changes a pair."""

    start: Callable[[], Any]
    moves: Sequence[Callable[..., Any]]


_SHORT_SPAN = 16
_BYTES = [bytes([value]) for value in range(256)]


@cache
def _shifts_of(symbols: bytes) -> list[bytes]:
    return [bytes.maketrans(symbols, symbols[n:] + symbols[:n]) for n in range(len(symbols))]


def tile(unit: bytes, length: int) -> bytes:
    return (unit * (length // len(unit) + 1))[:length] if unit else b""


def period_of(data: bytes) -> int:
    """The least p with data[p:] == data[:-p], if the unit occurs about twice; else the length."""
    half = len(data) // 2
    found = data.find(data[: half or 1], 1)
    return found if found > 0 and data.startswith(data[found:]) else len(data)


class ByteMutations:
    """`limit` is the length to aim for at most. Callers cut results to it."""

    def __init__(self, dice: Dice, words: Sequence[Sequence[bytes]], symbols: bytes) -> None:
        self.dice, self.coin, self.rarely = dice, dice.coin, dice.rarely
        self.below, self.pick, self.scale = dice.below, dice.pick, dice.scale
        self.words = words
        self.symbols, self.values = symbols, len(symbols)
        self._any_symbol, self._shifts = tile(symbols, 256), _shifts_of(symbols)
        self.limit = 256
        self.sizes = (1, 1)
        """C(x) and C(y) of the pair being moved, where known."""
        self.unit_edits: list[Edit] = [self.set_byte, self.insert_byte, self.delete]
        self.unit_edits += [self.insert_noise, self.rotate, self.copy]
        """The edits that suit the unit of a repeat."""
        self.edits: list[Edit] = [
            *self.unit_edits,
            *(self.swap_bytes, self.trim, self.renew, self.extend, self.insert_run),
            *(self.edit_unit, self.rename, self.replace_all, self.shift),
            *([self.insert_word] if words else []),
        ]
        self.moves: list[Move] = [
            *(move for edit in self.edits for move in self.by_size(edit)),
            self.move_cut,
            self.swap_sides,
            self.mirror,
            self.mirror_renamed,
            self.rename_both,
            self.shift_both,
        ]

    # New strings

    def length(self) -> int:
        if self.coin():
            return self.scale(self.limit)
        return self.limit if self.coin() else 1 + self.below(self.limit)

    def letters(self, count: int) -> bytes:
        return self.dice.randbytes(count).translate(self._any_symbol)

    def alphabet(self) -> bytes:
        """A table that turns random bytes into a few or many symbols, evenly or not."""
        if self.rarely():
            return self._any_symbol
        count = min(2 + self.below(3), self.values) if self.coin() else self.scale(self.values)
        first = self.below(self.values - count + 1)
        letters = self.letters(count) if self.coin() else self.symbols[first : first + count]
        if self.rarely():
            letters += letters[:1] * self.scale(3 * count)
        return tile(letters, 256)

    def any_shift(self) -> bytes:
        return self.pick(self._shifts)

    def noise(self, length: int, alphabet: bytes = b"") -> bytes:
        return self.dice.randbytes(length).translate(alphabet or self.alphabet())

    def word(self) -> bytes:
        return self.pick(self.pick(self.words)) or b"\0"

    def string(self, length: int, alphabet: bytes = b"") -> bytes:
        """Words, noise, a repeat, a repeat of something with structure, or two of these."""
        if self.words and self.rarely():
            return b"".join([self.word() for _ in range(self.scale(length // _SHORT_SPAN + 1))])
        if self.rarely():
            cut = self.scale(length) if self.coin() else length - self.scale(length)
            if 0 < cut < length:
                return self.string(cut, alphabet) + self.string(length - cut, alphabet)
        if length < 2 or not self.below(3):
            return self.noise(length, alphabet)
        make = self.string if self.rarely() else self.noise
        return tile(make(self.scale(length // 2), alphabet), length)

    def start(self) -> Pair:
        """Two equal strings, one string cut in two, or two unrelated ones."""
        length = self.length()
        if self.rarely():
            twin = self.string(length)
            return twin, twin
        other = length if self.rarely() else self.length()
        if self.rarely():
            whole = self.string(length + other)
            cut = len(whole) * length // (length + other)
            return whole[:cut], whole[cut:]
        shared = self.alphabet() if self.coin() else b""
        return self.string(length, shared), self.string(other, shared)

    # Edits of one string

    def _symbol(self, data: bytes, other: bytes) -> bytes:
        if self.coin() and data:
            return _BYTES[self.pick(data)]
        if self.rarely() and self.words:
            return self.word()
        return _BYTES[self.pick(other if self.rarely() and other else self.symbols)]

    def _span(self, data: bytes, other: bytes) -> bytes:
        source = data if self.coin() else other
        at = self.below(len(source))
        return source[at : at + self.scale(len(source))]

    def _insert(self, data: bytes, piece: bytes) -> bytes:
        at = self.dice.place(len(data) + 1)
        return data[:at] + piece + data[at:]

    def set_byte(self, data: bytes, other: bytes) -> bytes:
        at = self.below(len(data))
        return data[:at] + self._symbol(data, other) + data[at + 1 :]

    def insert_byte(self, data: bytes, other: bytes) -> bytes:
        return self._insert(data, self._symbol(data, other))

    def insert_noise(self, data: bytes, other: bytes) -> bytes:
        return self._insert(data, self.noise(self.scale(len(data) // 4 + 4)))

    def insert_run(self, data: bytes, other: bytes) -> bytes:
        return self._insert(data, self._symbol(data, other) * self.scale(self.limit))

    def insert_word(self, data: bytes, other: bytes) -> bytes:
        return self._insert(data, self.word())

    def delete(self, data: bytes, other: bytes) -> bytes:
        at = self.below(len(data))
        return data[:at] + data[at + (1 if self.coin() else self.scale(len(data))) :]

    def swap_bytes(self, data: bytes, other: bytes) -> bytes:
        if not data:
            return data
        edited = bytearray(data)
        i, j = self.below(len(data)), self.below(len(data))
        edited[i], edited[j] = edited[j], edited[i]
        return bytes(edited)

    def copy(self, data: bytes, other: bytes) -> bytes:
        return self._insert(data, self._span(data, other))

    def trim(self, data: bytes, other: bytes) -> bytes:
        count = self.scale(len(data))
        return data[count:] if self.coin() else data[:-count]

    def extend(self, data: bytes, other: bytes) -> bytes:
        """Go on as the string ends: with its own last repeat, or with any earlier stretch."""
        found = -1 if self.rarely() else data.rfind(data[-3:], 0, -1)
        unit = data[found + 3 :] if found >= 0 else data[-self.scale(len(data)) :]
        return data + tile(unit, self.scale(self.limit))

    def rename(self, data: bytes, other: bytes) -> bytes:
        at = self.below(len(data))
        return data.replace(data[at : at + 1] or b"\0", self._symbol(other, data))

    def replace_all(self, data: bytes, other: bytes) -> bytes:
        """Make one edit in every copy of a substring, so that repeats stay repeats."""
        at = self.below(len(data))
        old = data[at : at + 2 + self.below(5)]
        edit = self.pick(self.unit_edits)
        return data.replace(old, edit(old, data)) if old else data

    def shift(self, data: bytes, other: bytes) -> bytes:
        """The same structure in other byte values, so with other hashes and code lengths."""
        return data.translate(self.any_shift())

    def rotate(self, data: bytes, other: bytes) -> bytes:
        at = self.scale(len(data)) * (1 if self.coin() else -1)
        return data[at:] + data[:at]

    def edit_unit(self, data: bytes, other: bytes) -> bytes:
        period = period_of(data)
        if period == len(data):
            period = self.scale(period)
        edit = self.pick(self.unit_edits)
        return tile(edit(data[:period], other), len(data))

    def renew(self, data: bytes, other: bytes) -> bytes:
        return self.string(len(data) + 1 if self.coin() else self.length())

    # Moves of both strings

    def one_side[T](self, edit: Callable[[T, T], T]) -> Callable[[T, T], tuple[T, T]]:
        return lambda x, y: (edit(x, y), y) if self.coin() else (x, edit(y, x))

    def by_size(self, edit: Edit) -> tuple[Move, Move]:
        """One move for the input with the smaller compressed size, and one for the other."""
        return self._of_rank(edit, larger=False), self._of_rank(edit, larger=True)

    def _of_rank(self, edit: Edit, *, larger: bool) -> Move:
        def move(x: bytes, y: bytes) -> Pair:
            cx, cy = self.sizes
            x_is_larger = cx > cy if cx != cy else self.coin()
            return (edit(x, y), y) if x_is_larger == larger else (x, edit(y, x))

        return move

    def move_cut(self, x: bytes, y: bytes) -> Pair:
        if self.coin():
            count = self.scale(len(x))
            return x[:-count], x[-count:] + y
        count = self.scale(len(y))
        return x + y[:count], y[count:]

    def swap_sides[T](self, x: T, y: T) -> tuple[T, T]:
        return y, x

    def mirror(self, x: bytes, y: bytes) -> Pair:
        """Make one side the other's twin, whole or nearly."""
        kept = x if self.coin() else y
        twin = kept if self.coin() else self.trim(kept, kept)
        return (kept, twin) if self.coin() else (twin, kept)

    def mirror_renamed(self, x: bytes, y: bytes) -> Pair:
        """What misleads a compressor in one input may do so again, if it finds no copy."""
        kept = x if self.below(len(x) + len(y)) < len(x) else y
        used = bytes(dict.fromkeys(kept))
        renamed = kept.translate(bytes.maketrans(used, self.letters(len(used))))
        if not self.rarely():  # begin at another place in its repeat
            unit = renamed[: period_of(renamed)]
            at = self.below(len(unit))
            renamed = tile(unit[at:] + unit[:at], len(kept))
        return (kept, renamed) if self.coin() else (renamed, kept)

    def rename_both(self, x: bytes, y: bytes) -> Pair:
        whole = self.rename(x + y, b"")
        return whole[: len(x)], whole[len(x) :]

    def shift_both(self, x: bytes, y: bytes) -> Pair:
        table = self.any_shift()
        return x.translate(table), y.translate(table)
