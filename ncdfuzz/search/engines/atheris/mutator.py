"""Mutations that aim at the target's code rather than at its sizes."""

from collections.abc import Callable

from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.spaces import Spaces
from ncdfuzz.search.generate.text import as_text

Strings = tuple[bytes, ...]

_MOST_WORDS, _LONGEST_WORD = 300, 200
_LONGEST_HEADER = 256
_EXTREMES = [byte * 2**power for byte in (b"\0", b"\xff") for power in range(4)]


class CodeMutator:
    def __init__(self, spaces: Spaces, mutate: Callable[[bytes, int], bytes]) -> None:
        """`mutate` is libFuzzer's own, which uses the operands of comparisons that it has seen."""
        self._dice, self._mutate, self._words = spaces.dice, mutate, spaces.text.words
        clues = spaces.clues
        packed = [
            number.to_bytes(1 << (-(-number.bit_length() // 8) - 1).bit_length(), order)
            for number in clues.numbers
            for order in ("little", "big")
        ]
        self._learnt = list(_EXTREMES[:1])
        self._fields = [kind for kind in (packed, clues.words, _EXTREMES, self._learnt) if kind]
        """The code's constants, as a binary format would hold them."""
        self._offsets = [0, *(number for number in clues.numbers if number < _LONGEST_HEADER)]

    def learn(self, operand: str | bytes) -> None:
        """Add something that the target looks for to the words that text is made of."""
        words = self._words
        word = as_text(operand.encode(errors="ignore") if isinstance(operand, str) else operand)
        if 0 < len(word) <= _LONGEST_WORD and len(words) < _MOST_WORDS and word not in words:
            words.append(word)
            self._learnt.append(as_bytes(word))

    def __call__(self, inputs: Strings, limit: int) -> Strings:
        side, changed = self._dice.below(len(inputs)), list(inputs)
        if self._dice.below(3):
            changed[side] = self._mutate(inputs[side], max(limit, 1))
        else:
            changed[side] = self._set_field(inputs[side])
        if self._dice.rarely():  # a format is often read only if both inputs are in it
            changed[side - 1] = changed[side]
        return tuple(changed)

    def _set_field(self, data: bytes) -> bytes:
        """Write at an offset that the code names, or at one that suits the field's width."""
        dice = self._dice
        field = dice.pick(dice.pick(self._fields))
        aligned = len(field) * (dice.scale(len(data) // len(field) + 2) - 1)
        at = dice.pick(self._offsets) if dice.coin() else aligned
        return data[:at].ljust(at, b"\0") + field + data[at + len(field) :]
