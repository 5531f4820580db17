"""How one member of libFuzzer's corpus becomes the next."""

from collections.abc import Callable
from random import Random

from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.text import TextMutations, as_text

Strings = tuple[bytes, ...]

_MOST_LEARNT, _LONGEST_LEARNT = 64, 200
_LONGEST_HEADER = 256
_EXTREMES = [byte * width for byte in (b"\0", b"\xff") for width in (1, 2, 4, 8)]


class CodeMutator:
    """Mutations that aim at the target's code rather than at its sizes."""

    def __init__(self, rng: Random, clues: Clues, mutate: Callable[[bytes, int], bytes]) -> None:
        """`mutate` is libFuzzer's own, which uses the operands of comparisons that it has seen."""
        self.rng, self._mutate = rng, mutate
        self._text = TextMutations(rng, clues)
        self._text_share = 0.4 if clues.reads_inputs else 0.0
        self._most_words = len(self._text.words) + _MOST_LEARNT
        packed = [
            number.to_bytes(1 << (-(-number.bit_length() // 8) - 1).bit_length(), order)
            for number in clues.numbers
            for order in ("little", "big")
        ]
        self._fields = [kind for kind in (packed, clues.words, _EXTREMES) if kind]
        """The code's constants, as a binary format would hold them."""
        self._offsets = [0, *(number for number in clues.numbers if number < _LONGEST_HEADER)]

    def learn(self, operand: str | bytes) -> None:
        words = self._text.words
        word = as_text(operand.encode(errors="ignore") if isinstance(operand, str) else operand)
        if 0 < len(word) <= _LONGEST_LEARNT and len(words) < self._most_words and word not in words:
            words.append(word)

    def __call__(self, inputs: Strings, limit: int) -> Strings:
        rng, kind = self.rng, self.rng.random()
        side = rng.randrange(len(inputs))
        changed, old, other = list(inputs), inputs[side], inputs[side - 1]
        if kind < self._text_share:
            text = self._text
            pair = text.start() if rng.random() < 0.1 else text.vary(as_text(other), as_text(old))
            changed[side - 1], changed[side] = map(as_bytes, pair)
        elif kind > 0.8 and self._text_share:
            changed[side] = self._set_field(old)
        else:
            changed[side] = self._mutate(old, max(limit, 1))
            if rng.random() < 0.1:  # a format is often read only if both inputs are in it
                changed[side - 1] = changed[side]
        return tuple(changed)

    def _set_field(self, data: bytes) -> bytes:
        """At an offset that the code names, or one that suits its width. Zeros fill any gap."""
        rng = self.rng
        field = rng.choice(rng.choice(self._fields))
        aligned = len(field) * (int((len(data) // len(field) + 3) ** rng.random()) - 1)
        at = rng.choice(self._offsets) if rng.random() < 0.5 else aligned
        return data[:at].ljust(at, b"\0") + field + data[at + len(field) :]
