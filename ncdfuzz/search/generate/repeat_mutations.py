"""Inputs with a structure, such as two equal strings or two repeats, and moves that keep it.

Free edits lose such structure within a few steps and almost never find it again.
"""

from functools import partial
from math import log2

from ncdfuzz.search.generate.mutations import (
    ByteMutations,
    Edit,
    Move,
    Pair,
    Style,
    period_of,
    tile,
)

_FEW = 12
"""A few symbols, or the length of a short unit."""
_PEER_BITS = (6, 14, 36, 90)
"""Each is a style of its own, so that the search can learn which one pays."""


class RepeatMutations:
    def __init__(self, free: ByteMutations) -> None:
        self.free, self.coin, self.rarely = free, free.coin, free.rarely
        self.below, self.pick = free.below, free.pick
        unit_edits = [*free.unit_edits, free.swap_bytes, free.rename, free.shift]
        of_repeat: list[Edit] = [*map(self._of_unit, unit_edits), self.resize, self.renew]
        # A renamed copy seldom succeeds, but then it may double the depth.
        renamings = [free.mirror_renamed] * _FEW
        any_move = [*free.moves, *renamings]
        of_both = [free.swap_sides, free.mirror, free.rename_both, free.shift_both, *renamings]
        self.styles = [
            Style(free.start, any_move),
            Style(self.twins, [self._of_twins(edit) for edit in (*free.edits, *of_repeat)]),
            Style(self.cut_repeat, [*map(self._of_whole, of_repeat), free.move_cut]),
            Style(self.two_repeats, [*map(free.one_side, of_repeat), *of_both]),
            *(Style(partial(self.peers, bits), any_move) for bits in _PEER_BITS),
        ]
        if free.words:
            moves = [lambda x, y: self.cut_word(), free.move_cut, free.one_side(free.insert_byte)]
            self.styles.append(Style(self.cut_word, moves))

    def repeat(self, length: int, alphabet: bytes = b"") -> bytes:
        free = self.free
        period = free.scale(min(length // 2, _FEW if self.coin() else length))
        return tile((free.string if self.rarely() else free.noise)(period, alphabet), length)

    def twins(self) -> Pair:
        twin = (self.repeat if self.coin() else self.free.string)(self.free.length())
        return twin, twin

    def cut_repeat(self) -> Pair:
        length = self.free.length()
        other = length if self.coin() else self.free.length()
        whole = self.repeat(length + other)
        return whole[:length], whole[length:]

    def two_repeats(self) -> Pair:
        shared = self.free.alphabet() if self.coin() else b""
        return self.repeat(self.free.length(), shared), self.repeat(self.free.length(), shared)

    def peers(self, least_bits: int) -> Pair:
        """Unrelated strings that hold equal information, each in a few symbols of its own."""
        free, bits = self.free, self.free.dice.uniform(least_bits, 3 * least_bits)

        def one() -> bytes:
            symbols = 1 + free.scale(2 * _FEW) if self.rarely() else 2 + self.below(3)
            period = int(bits / log2(symbols)) + 1
            unit = free.noise(period, tile(free.letters(symbols), 256))
            between = period * free.scale(free.limit // period)
            return tile(unit, self.pick((period, between, free.limit)))

        return one(), one()

    def cut_word(self) -> Pair:
        """A word that only the concatenation holds. Longer words have more to give."""
        word = max(self.free.word(), self.free.word(), key=len)
        cut = (self.below(len(word) + 1) + self.below(len(word) + 1)) // 2
        return word[:cut], word[cut:]

    def resize(self, data: bytes, other: bytes) -> bytes:
        step = self.free.scale(len(data) + 1)
        length = len(data) + step if self.coin() else max(1, len(data) - step)
        return tile(data[: period_of(data)], length)

    def renew(self, data: bytes, other: bytes) -> bytes:
        alphabet = tile(bytes(dict.fromkeys(other + data)), 256)
        return self.repeat(len(data) + 1, alphabet if self.coin() else b"")

    def _of_unit(self, edit: Edit) -> Edit:
        def edit_repeat(data: bytes, other: bytes) -> bytes:
            period = period_of(data)
            unit = edit(data[:period], other[:_FEW]) or data[:1]
            # Keep the length, or the number of repeats.
            grown = len(data) // (period or 1) * (len(unit) - period) if self.coin() else 0
            return tile(unit, min(len(data) + grown, 2 * self.free.limit))

        return edit_repeat

    def _of_twins(self, edit: Edit) -> Move:
        def move(x: bytes, y: bytes) -> Pair:
            twin = edit(x, x)
            return twin, twin

        return move

    def _of_whole(self, edit: Edit) -> Move:
        def move(x: bytes, y: bytes) -> Pair:
            whole = edit(x + y, x)
            cut = len(x) + (len(whole) - len(x) - len(y)) // 2 if self.coin() else len(x)
            cut = min(max(cut, 0), self.free.limit)
            return whole[:cut], whole[cut:]

        return move
