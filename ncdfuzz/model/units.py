"""Units: the endless sequences that the segments of a recipe are cut from.

A unit is a sequence of items, and each item is one or more bytes. The simplest units are a byte
string and `Noise`, which repeat and have one byte in each item. The other four are called
generators. Saved cases hold all of these, so their meaning must never change.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import shake_128
from typing import Literal, NamedTuple

type Notation = Literal["little", "big", "float", "decimal", "hex"]
TEXT_NOTATIONS: tuple[Notation, ...] = ("decimal", "hex")
LOOKED_UP = 256
"""How many items a `Lookup` can reach."""
_NOISE_BLOCK = 4096
_MOST_DIGITS = 20
_WORK_PER_UNIT = 20_000


class Noise(NamedTuple):
    """`period` pseudo-random bytes over the `symbols` byte values that start at `first`."""

    seed: int
    period: int
    symbols: int
    first: int


class Words(NamedTuple):
    """Each word is an item, and they repeat."""

    words: tuple[bytes, ...]


class Numbers(NamedTuple):
    """Each item is `first` plus a running total, in 64-bit arithmetic.

    The total grows by `step`, and by `gain` times the first byte of the next item of `jumps`.
    """

    notation: Notation
    width: int
    """In bytes. Text is padded to it with zeros, and may be longer."""
    first: int = 0
    step: int = 1
    gain: int = 0
    jumps: Unit = b"\0"
    modulus: int = 0
    """The running total is taken modulo this, unless it is 0."""
    restart: int = 0
    """After this many items the sequence starts again, unless this is 0."""


class Column(NamedTuple):
    unit: Unit
    take: int = 1


class Table(NamedTuple):
    """Each item is a row: the next `take` items of each column."""

    columns: tuple[Column, ...]


class Lookup(NamedTuple):
    """The first byte of each item of `keys` is the index of an item of `values`."""

    keys: Unit
    values: Unit


type Generator = Words | Numbers | Table | Lookup
type Unit = bytes | Noise | Generator


def parts_of(unit: Unit) -> tuple[Unit, ...]:
    if isinstance(unit, Table):
        return tuple(column.unit for column in unit.columns)
    if isinstance(unit, Numbers):
        return (unit.jumps,) if unit.gain else ()
    return tuple(unit) if isinstance(unit, Lookup) else ()


def walk(unit: Unit, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Unit]]:
    """The unit and all that it is built from, each with the path that `replaced` takes."""
    yield path, unit
    for index, part in enumerate(parts_of(unit)):
        yield from walk(part, (*path, index))


def replaced(unit: Unit, path: Sequence[int], new: Unit) -> Unit:
    """A copy of the unit, with `new` at a path that `walk` gave."""
    if not path:
        return new
    index = path[0]
    part = replaced(parts_of(unit)[index], path[1:], new)
    if isinstance(unit, Table):
        columns = list(unit.columns)
        columns[index] = Column(part, columns[index].take)
        return Table(tuple(columns))
    if isinstance(unit, Numbers):
        return unit._replace(jumps=part)
    assert isinstance(unit, Lookup)
    return Lookup(unit.keys, part) if index else Lookup(part, unit.values)


def item_lengths(unit: Unit) -> tuple[int, int]:
    """The length of the shortest possible item, and the most room that making an item takes."""
    if isinstance(unit, Words):
        return min(map(len, unit.words)), max(map(len, unit.words))
    if isinstance(unit, Numbers):
        return unit.width, max(unit.width, _MOST_DIGITS if unit.notation in TEXT_NOTATIONS else 0)
    if isinstance(unit, Table):
        lengths = [[take * n for n in item_lengths(part)] for part, take in unit.columns]
        return sum(least for least, _ in lengths), sum(most for _, most in lengths)
    return item_lengths(unit.values) if isinstance(unit, Lookup) else (1, 1)


def work_of(unit: Unit, count: int) -> int:
    """An upper limit on the bytes that are written while `count` items are made."""
    work = _WORK_PER_UNIT + count * item_lengths(unit)[1]
    if isinstance(unit, Table):
        return work + sum(work_of(part, count * take) for part, take in unit.columns)
    if isinstance(unit, Numbers):
        return work + 8 * count + (work_of(unit.jumps, count) if unit.gain else 0)
    if isinstance(unit, Lookup):
        return work + work_of(unit.keys, count) + work_of(unit.values, LOOKED_UP)
    return work


def repeated(unit: bytes | Noise, start: int, length: int) -> bytes:
    period = len(unit) if isinstance(unit, bytes) else unit.period
    start %= period
    once = min(length, period)
    turn = _slice(unit, start, min(period, start + once))
    if len(turn) < once:
        turn += _slice(unit, 0, once - len(turn))
    return turn * (length // period) + turn[: length % period]


def _slice(unit: bytes | Noise, start: int, stop: int) -> bytes:
    if isinstance(unit, bytes):
        return unit[start:stop]
    first_block, skip = divmod(start, _NOISE_BLOCK)
    blocks = range(first_block, -(-stop // _NOISE_BLOCK))
    raw = b"".join([_noise_block(unit.seed, block) for block in blocks])[skip : skip + stop - start]
    if (unit.symbols, unit.first) == (256, 0):
        return raw
    return raw.translate(_alphabet(unit.symbols, unit.first))


@lru_cache(maxsize=4096)
def _noise_block(seed: int, index: int) -> bytes:
    # SHAKE is a fixed standard; `random` promises no stable bytes between Python versions.
    return shake_128(b"%d:%d" % (seed, index)).digest(_NOISE_BLOCK)


@lru_cache(maxsize=4096)
def _alphabet(symbols: int, first: int) -> bytes:
    letters = (bytes(range(256)) * 2)[first : first + symbols]
    return (letters * (256 // symbols + 1))[:256]
