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
        any_move = [*free.moves, *free.by_size(self.unrepeat), *renamings]
        of_both = [free.swap_sides, free.mirror, free.rename_both, free.shift_both, *renamings]
        self.styles = [
            Style(free.start, any_move),
            Style(self.twins, [self._of_twins(edit) for edit in (*free.edits, *of_repeat)]),
            Style(self.cut_repeat, [*map(self._of_whole, of_repeat), free.move_cut]),
            Style(self.two_repeats, [*map(free.one_side, of_repeat), *of_both]),
            Style(self.echo, [*map(self._of_echo, free.edits), self.slide_echo, self.renew_echo]),
            *(Style(partial(self.peers, bits), any_move) for bits in _PEER_BITS),
        ]
        if free.words:
            moves = [self.renew_word, free.move_cut, free.one_side(free.insert_byte)]
            self.styles.append(Style(self.cut_word, [*moves, free.edit_joined]))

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

    def renew_word(self, x: bytes, y: bytes) -> Pair:
        return self.cut_word()

    def echo(self) -> Pair:
        """y copies on from some way back in x, so it adds almost nothing to it."""
        cut = self.free.length()
        head = self.free.string(1 + max(self.below(cut), self.below(cut)))
        length = cut if self.coin() else self.free.length()
        whole = head + tile(head[self.below(len(head)) :], cut + length)
        return whole[:cut], whole[cut : cut + length]

    def renew_echo(self, x: bytes, y: bytes) -> Pair:
        start = self.free.scale(len(x)) - 1
        return x, tile(x[start:], len(y) if self.coin() else self.free.length())

    def slide_echo(self, x: bytes, y: bytes) -> Pair:
        start, step = (x + y).find(y), self.free.scale(_FEW)
        whole = x + tile(x[start:], len(y) + 2 * step)
        cut = len(x) + self.pick((step, -step, 0))
        end = cut + len(y) + self.pick((step, -step, 0))
        return whole[:cut], whole[cut:end]

    def resize(self, data: bytes, other: bytes) -> bytes:
        step = self.free.scale(len(data) + 1)
        length = len(data) + step if self.coin() else max(1, len(data) - step)
        return tile(data[: period_of(data)], length)

    def renew(self, data: bytes, other: bytes) -> bytes:
        alphabet = tile(bytes(dict.fromkeys(other + data)), 256)
        return self.repeat(len(data) + 1, alphabet if self.coin() else b"")

    def unrepeat(self, data: bytes, other: bytes) -> bytes:
        """Redraw a string of few symbols, or its end, so that a match finder gains little on it.

        Its size then rests on entropy coding alone, which gets worse beside other symbols.
        """
        if len(data) > _FEW**2 or not 1 < len(values := set(data)) <= _FEW:
            return data
        symbols = [bytes([value]) for value in values]
        context = 2 + self.rarely()  # formats match from 3 or 4 bytes on
        length = len(data) + self.below(7) - 3
        drawn = data[: context + self.below(len(data)) * self.coin()]
        while len(drawn) < length:
            unseen = [each for each in symbols if drawn[-context:] + each not in drawn]
            drawn += self.pick(unseen or symbols)
        return drawn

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

    def _of_echo(self, edit: Edit) -> Move:
        def move(x: bytes, y: bytes) -> Pair:
            edited, start = edit(x, y)[: self.free.limit], (x + y).find(y)
            grown = len(edited) - len(x)
            # Keep the distance if the edit came before the copied stretch; else keep its start.
            if edited.endswith(x[start:]):
                return edited, y
            return edited, tile(edited[start:], max(len(y) + grown, 1))

        return move

    def _of_whole(self, edit: Edit) -> Move:
        def move(x: bytes, y: bytes) -> Pair:
            whole = edit(x + y, x)
            cut = len(x) + (len(whole) - len(x) - len(y)) // 2 if self.coin() else len(x)
            cut = min(max(cut, 0), self.free.limit)
            return whole[:cut], whole[cut:]

        return move
