"""The bytes of a generator. NumPy is slow to load, so this is imported only when one is met.

Items are the rows of a matrix. Where they differ in length, the gaps hold `_BLANK`.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ncdfuzz.model.units import (
    TEXT_NOTATIONS,
    Generator,
    Lookup,
    Noise,
    Numbers,
    Table,
    Unit,
    item_lengths,
    repeated,
)

type Array = np.ndarray[Any, Any]
_BLANK = 256
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_SAMPLED_ITEMS = 64


def generated(unit: Generator, start: int, length: int) -> bytes:
    # Rounded up, so that a slightly different length finds the same bytes in the cache.
    grain = 1 << max((start + length).bit_length() - 3, 0)
    return _at_least(unit, -(-(start + length) // grain) * grain)[start : start + length]


@lru_cache(maxsize=6)
def _at_least(unit: Generator, length: int) -> bytes:
    shortest, longest = item_lengths(unit)
    enough = -(-length // shortest)
    if shortest < longest and enough > 16 * _SAMPLED_ITEMS:
        likely = length * _SAMPLED_ITEMS // len(_joined(unit, _SAMPLED_ITEMS)) * 9 // 8 + 1
        if likely < enough and len(data := _joined(unit, likely)) >= length:
            return data
    return _joined(unit, enough)


def _joined(unit: Unit, count: int) -> bytes:
    items = _items(unit, max(count, 1))
    return (items if items.dtype == np.uint8 else items[items != _BLANK].astype(np.uint8)).tobytes()


def _items(unit: Unit, count: int) -> Array:
    if isinstance(unit, bytes | Noise):
        return np.frombuffer(repeated(unit, 0, count), np.uint8).reshape(count, 1)
    if isinstance(unit, Table):
        return np.hstack([_items(u, count * take).reshape(count, -1) for u, take in unit.columns])
    if isinstance(unit, Lookup):
        keys = _first_bytes(unit.keys, count)
        return _items(unit.values, int(keys.max()) + 1).take(keys, axis=0)
    if isinstance(unit, Numbers):
        once = _written(_numbers(unit, min(count, unit.restart or count)), unit)
    else:
        once = _words(unit.words[:count])
    return once if len(once) == count else np.tile(once, (-(-count // len(once)), 1))[:count]


def _first_bytes(unit: Unit, count: int) -> Array:
    items = _items(unit, count)
    if items.dtype == np.uint8:
        return items[:, 0]
    firsts: Array = items[np.arange(count), (items != _BLANK).argmax(axis=1)]
    return firsts


def _words(words: tuple[bytes, ...]) -> Array:
    lengths = np.array([len(word) for word in words])
    letters, longest = np.frombuffer(b"".join(words), np.uint8), lengths.max()
    if lengths.min() == longest:
        return letters.reshape(-1, longest)
    items = np.full((len(words), longest), _BLANK, np.uint16)
    items[np.arange(longest) < lengths[:, None]] = letters
    return items


def _numbers(unit: Numbers, count: int) -> Array:
    first, step, gain = (np.uint64(n % 2**64) for n in (unit.first, unit.step, unit.gain))
    totals = np.arange(count, dtype=np.uint64)
    totals *= step
    if gain:
        totals[1:] += _first_bytes(unit.jumps, count)[:-1].cumsum(dtype=np.uint64) * gain
    if unit.modulus:
        totals -= totals // np.uint64(unit.modulus) * np.uint64(unit.modulus)  # quicker than %
    totals += first
    return totals


def _written(numbers: Array, unit: Numbers) -> Array:
    count, width = len(numbers), unit.width
    if unit.notation in TEXT_NOTATIONS:
        return _digits(numbers, 10 if unit.notation == "decimal" else 16, width)
    if unit.notation == "float":
        return (numbers / 1000).astype(f"<f{width}").view(np.uint8).reshape(count, width)
    size = 1 << (min(width, 8) - 1).bit_length()
    order = "<" if unit.notation == "little" else ">"
    items = numbers.astype(f"{order}u{size}").view(np.uint8).reshape(count, size)
    if width > size:
        zeros = np.zeros((count, width - size), np.uint8)
        return np.hstack([items, zeros] if order == "<" else [zeros, items])
    return items[:, :width] if order == "<" else items[:, size - width :]


def _digits(numbers: Array, base: int, width: int) -> Array:
    extremes = int(numbers.min()), int(numbers.max())
    fewest, most = (max(len(np.base_repr(n, base)), width) for n in extremes)
    items = np.empty((len(numbers), most), np.uint8 if fewest == most else np.uint16)
    for place in range(most):
        rest = numbers // np.uint64(base)
        items[:, -1 - place] = _DIGITS.take((numbers - rest * np.uint64(base)).astype(np.intp))
        if place >= fewest:
            items[numbers == 0, -1 - place] = _BLANK
        numbers = rest
    return items
