"""The order in which minimizing compares inputs: smaller first, then easier to read."""

import string
from itertools import combinations

from ncdfuzz.domains.edits import count_edits, list_edits
from ncdfuzz.model.recipe import Input, Inputs, expand, length_of
from ncdfuzz.model.units import Lookup, Noise, Numbers, Table, Unit, Words, walk

_PLAIN = (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode()
_MARKS = (string.punctuation + " ").encode()
READABLE = _PLAIN + _MARKS + bytes(range(256)).translate(None, _PLAIN + _MARKS)
"""All byte values, the most readable first."""
_RANKS = bytes.maketrans(READABLE, bytes(range(256)))

type Simplicity = tuple[object, ...]


def total_length(inputs: Inputs) -> int:
    return sum(map(length_of, inputs))


def size_of(inputs: Inputs, edited: bool) -> int:
    """What the smallest case has least of: edits if the search had `--edits`, or else bytes."""
    if not edited:
        return total_length(inputs)
    data = list(map(expand, inputs))
    # Of three inputs, the one nearest to the other two stands for the stored item.
    counts = sorted(count_edits(a, b) for a, b in combinations(data, 2))
    return sum(counts[:2])


def simplicity(inputs: Inputs, edited: bool = False) -> Simplicity:
    """A sort key. Among equal lengths: fewer recipe segments, equal inputs, then readable bytes.

    With `edited`, fewer edits come first, and then edits that disturb a reader less.
    """
    if edited:
        pairs = combinations(map(expand, inputs), 2)
        harm = sum(_harm(old, new) for pair in pairs for _, old, new in list_edits(*pair))
        return size_of(inputs, edited), harm, *simplicity(inputs)
    segments = sum(len(source) for source in inputs if not isinstance(source, bytes))
    literal = b"".join(source for source in inputs if isinstance(source, bytes))
    return (
        total_length(inputs),
        segments,
        len(set(inputs)),
        literal.translate(_RANKS),
        [_shape(source) for source in inputs],
    )


def _harm(old: str, new: str) -> int:
    """How much one edit disturbs a reader, from 0 for a change of case to 5."""
    both = old + new
    mildest_first = (
        old.lower() == new.lower(),
        both == " ",
        both in ",.-'!?",
        both.isascii() and both.isalnum(),
        both.isascii() and both.isprintable(),
        True,
    )
    return mildest_first.index(True)


def _shape(source: Input) -> tuple[int, list[tuple[object, ...]]]:
    if isinstance(source, bytes):
        return len(source), []
    return length_of(source), [(s.period, _unit(s.unit), s.start, s.length) for s in source]


def _unit(unit: Unit) -> tuple[object, ...]:
    """A sort key that prefers fewer parts, and then simpler kinds of part."""
    parts = [_part(part) for _, part in walk(unit)]
    return len(parts), parts


def _part(unit: Unit) -> tuple[object, ...]:
    match unit:
        case bytes():
            return 0, len(unit), unit.translate(_RANKS)
        case Noise():
            return 1, unit.period, unit.symbols, _RANKS[unit.first], unit.seed
        case Words():
            return 2, len(unit.words), list(map(_part, unit.words))
        case Numbers():
            integers = (unit.modulus, unit.restart, unit.gain, unit.step, unit.first)
            return 3, unit.width, [(abs(number), number < 0) for number in integers]
        case Table():
            return 4, [column.take for column in unit.columns]
        case Lookup():
            return (5,)
