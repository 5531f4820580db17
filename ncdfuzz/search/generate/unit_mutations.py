"""Draws and changes the units of recipes: literals, noise, and the generators built from them."""

from collections.abc import Callable
from typing import Any

from ncdfuzz.model.units import (
    TEXT_NOTATIONS,
    Column,
    Lookup,
    Noise,
    Notation,
    Numbers,
    Table,
    Unit,
    Words,
    repeated,
    replaced,
    walk,
)
from ncdfuzz.search.generate.mutations import ByteMutations

LONGEST_LITERAL = 96  # with the limits on parts and segments, this keeps a case file small
_MOST_PARTS, _MOST_NESTING, _MOST_WORDS = 20, 5, 12
_WIDTHS = (1, 1, 2, 2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 16)
_BINARY_NOTATIONS: tuple[Notation, ...] = ("little", "big", "little", "big", "float")
_STEP_LIMITS = (1 << 8, 1 << 16, 1 << 40)
_DIGITS: dict[Notation, bytes] = {"decimal": b"0123456789", "hex": b"0123456789abcdef"}
_DELIMITERS = b"\n\n\n,,  \t;:\0"


class UnitMutations:
    """`length` is always about how many bytes of the unit will be used."""

    def __init__(self, short: ByteMutations) -> None:
        self.short, self.dice, self.coin, self.rarely = short, short.dice, short.coin, short.rarely
        self.below, self.pick, self.scale = short.below, short.pick, short.scale
        symbols = set(short.symbols)
        # Noise spans a range of byte values. Where the symbols are none, the domain maps it.
        self._lowest = min(symbols) if max(symbols) - min(symbols) < len(symbols) else 0
        self._delimiters = [bytes([mark]) for mark in _DELIMITERS if mark in symbols]
        self._notations = [
            *(_BINARY_NOTATIONS if len(symbols) == 256 else ()),
            *(name for name, digits in _DIGITS.items() if symbols.issuperset(digits)),
        ]
        self.kinds: list[Callable[[int], Unit]] = [
            self.columns,
            self.records,
            self.lookup,
            *((self.counter, self.series) if self._notations else ()),
        ]

    def nudged(self, value: int, most: int) -> int:
        step = self.scale(most)
        return value + step if self.coin() else value - step

    def factor(self) -> float:
        return float(4 ** self.dice.uniform(-1, 1))

    def changed(self, value: int) -> int:
        changed = self.nudged(value, value // 2 + 1) if self.coin() else value * self.factor()
        return max(1, int(changed))

    # New units

    def literal(self, most: int = LONGEST_LITERAL) -> bytes:
        return self.short.string(self.scale(most))[:LONGEST_LITERAL] or self.short.letters(1)

    def noise(self, period: int, symbols: int = 0) -> Noise:
        values = self.short.values
        symbols = min(symbols or 1 + self.scale(values + 128), values)
        first = self._lowest + self.below(values - symbols + 1)
        return Noise(self.dice.getrandbits(16), max(period, 1), symbols, first)

    def counter(self, length: int) -> Unit:
        """Indexes, offsets and addresses: the plainest numbers are also the commonest."""
        notation = self.pick(self._notations[:2])
        return self._as_lines(Numbers(notation, self._width(notation), self._first(), self._step()))

    def series(self, length: int) -> Unit:
        """Numbered lines, timestamps, sorted keys, sensor readings and curves."""
        numbers = self._numbers(length)
        return self._as_lines(self._with_jumps(numbers, length) if self.coin() else numbers)

    def columns(self, length: int) -> Unit:
        """Channels and bit planes: repeats of different periods, interleaved."""
        count, longest = self.pick(_WIDTHS[2:-1]), 8 * self.scale(48)
        units = [self.noise(1 + self.below(longest)) for _ in range(count)]
        if not self.rarely():
            units = [unit._replace(symbols=units[0].symbols, first=self._lowest) for unit in units]
        return Table(tuple(map(Column, units)))

    def records(self, length: int) -> Unit:
        """Structs, CSV, logs, and anything else that repeats with a change."""
        count = 1 + self.scale(3)
        columns = [self._column(length // (2 * count) + 1) for _ in range(count)]
        if self._delimiters and self.rarely():
            mark = Column(self.pick(self._delimiters))
            columns = [each for column in columns for each in (column, mark)]
        return Table(tuple(columns))

    def lookup(self, length: int) -> Unit:
        """Palettes, prose, sparse data and runs. With a walk for its keys, a Markov source."""
        return Lookup(self._keys(length), self._values())

    def _numbers(self, length: int) -> Numbers:
        notation = self.pick(self._notations)
        numbers = Numbers(notation, self._width(notation), self._first(), self._step())
        if self.rarely():
            return numbers._replace(restart=1 + self.scale(length // numbers.width + 1))
        return numbers._replace(modulus=1 + self.scale(length)) if self.rarely() else numbers

    def _as_lines(self, numbers: Numbers) -> Unit:
        if numbers.notation not in TEXT_NOTATIONS or not self._delimiters or self.rarely():
            return numbers
        text = self.literal(24) if self.coin() else b""
        return Table((Column(numbers), Column(Words((self.pick(self._delimiters) + text,)))))

    def _width(self, notation: Notation) -> int:
        return self.pick((4, 8) if notation == "float" else _WIDTHS)

    def _first(self) -> int:
        return self.pick(
            (0, self.scale(1 << 32), self.dice.getrandbits(8 * self.pick(_WIDTHS) % 64))
        )

    def _step(self) -> int:
        # Beside a power of two, carries come at the steadiest pace.
        power = self.pick((1 << self.scale(9), 256 ** self.scale(2))) + self.pick((-1, 0, 1))
        step = self.pick(
            (self.scale(4), self.scale(16), power, self.scale(self.pick(_STEP_LIMITS)))
        )
        return -step if self.rarely() else step

    def _with_jumps(self, numbers: Numbers, length: int) -> Numbers:
        if not self.below(3):  # holds each value for a while
            seldom = b"\1" + bytes(self.scale(LONGEST_LITERAL - 1))
            jumps = seldom if self.coin() else Lookup(self._choices(length, 256), seldom)
            return numbers._replace(step=0, gain=numbers.step or 1, jumps=jumps)
        if self.rarely():
            return numbers._replace(gain=self._step(), jumps=Numbers("little", 1))
        choices = self._choices(length, 1 + self.scale(16))
        step = self.pick((0, numbers.step, -(choices.symbols // 2)))
        return numbers._replace(step=step, gain=1, jumps=choices)

    def _choices(self, length: int, count: int) -> Noise:
        period = length if self.coin() else 1 + self.scale(length)
        return self.noise(period, count)._replace(first=0)

    def _keys(self, length: int) -> Unit:
        states = 1 + self.scale(255)
        if not self.below(3):
            return self._choices(length, states)
        keys = Numbers("little", 1, step=self.scale(states), modulus=self.pick((0, states)))
        return keys if self.rarely() else self._with_jumps(keys, length)

    def _values(self) -> Unit:
        match self.below(5):
            case 0:  # one symbol is far commoner than the rest
                return self.short.letters(1) * self.scale(64) + self.literal(16)
            case 1:
                count = 1 + self.scale(_MOST_WORDS - 1)
                return Words(tuple(self.literal(16) for _ in range(count)))
            case 2:
                return Table((Column(self.noise(1 << 14), 1 + self.scale(63)),))
            case 3 if self._notations:
                return self.counter(256)
        return self.noise(256)

    def _column(self, length: int) -> Column:
        match self.below(6):
            case 0:
                return Column(Words((self.literal(32),)))
            case 1:
                return Column(self.noise(take := self.scale(min(length, 1024))), take)
            case 2:
                return Column(self.lookup(length))
            case 3 | 4 if self._notations:
                numbers = self._numbers(length)
                return Column(self._with_jumps(numbers, length) if self.rarely() else numbers)
        period = self.pick((length, self.scale(length)))
        return Column(self.noise(period), self.pick((1, self.scale(16))))

    # Changes

    def tune(self, unit: Unit, length: int) -> Unit:
        """Change one parameter, anywhere in the unit."""
        places = list(walk(unit))
        places += [place for place in places if isinstance(place[1], Numbers)] * 2
        path, part = self.pick(places)
        return self._checked(replaced(unit, path, self._tuned(part, length)), unit)

    def _tuned(self, unit: Unit, length: int) -> Unit:
        if isinstance(unit, bytes):
            return self.edit_literal(unit)
        if isinstance(unit, Noise):
            return self.pick((self.new_period, self.new_alphabet, self.edit_unit))(unit)
        if isinstance(unit, Numbers):
            return self._tuned_numbers(unit, length)
        if isinstance(unit, Words):
            at, words = self.below(len(unit.words)), unit.words
            edited = self.edit_literal(words[at])
            middle = self.pick(((edited,), (edited,), (words[at], edited), ()))
            return Words((words[:at] + middle + words[at + 1 :])[:_MOST_WORDS] or words)
        if isinstance(unit, Lookup):
            return unit._replace(values=self._values())
        at, columns = self.below(len(unit.columns)), list(unit.columns)
        columns[at] = Column(columns[at].unit, min(self.changed(columns[at].take), length + 1))
        return Table(tuple(columns))

    def _tuned_numbers(self, unit: Numbers, length: int) -> Numbers:
        field = self.pick(("first", "step", "step", "step", "width", "notation", "end", "gain"))
        near = self.coin()
        value: Any
        if field == "gain" and not unit.gain:
            return self._with_jumps(unit, length)
        if field == "notation":
            notation = self.pick(self._notations or [unit.notation])
            width = self._width(notation) if notation == "float" else unit.width
            return unit._replace(notation=notation, width=width)
        if field == "width":
            value = self._width(unit.notation)
        elif field == "end":
            field = self.pick(("restart", "modulus"))
            old = getattr(unit, field)
            value = self.changed(old) if near and old else self.pick((0, 1 + self.scale(length)))
        elif near and field == "step" and self.coin():
            value = self.pick((2 * unit.step, unit.step // 2, -unit.step))
        elif near:
            value = self.nudged(old := getattr(unit, field), abs(old) + 256 * (field == "first"))
        else:
            value = self._first() if field == "first" else self._step()
        return unit._replace(**{field: value}) if abs(value) < 1 << 63 else unit

    def edit_literal(self, data: bytes) -> bytes:
        longest = max(len(data), LONGEST_LITERAL)
        return self.pick(self.short.unit_edits)(data, data)[:longest] or data

    def new_period(self, unit: Noise) -> Unit:
        return unit._replace(period=min(self.changed(unit.period), 1 << 25))

    def new_alphabet(self, unit: Noise) -> Unit:
        if self.coin():
            return self.noise(unit.period)._replace(seed=unit.seed)
        symbols = min(max(1, self.nudged(unit.symbols, unit.symbols)), self.short.values)
        first = min(unit.first, self._lowest + self.short.values - symbols)
        return unit._replace(symbols=symbols, first=first)

    def edit_unit(self, unit: Noise) -> Unit:
        if unit.period > LONGEST_LITERAL or self.coin():
            return unit._replace(seed=self.dice.getrandbits(16))
        return self.edit_literal(repeated(unit, 0, unit.period))

    def _checked(self, new: Unit, old: Unit) -> Unit:
        paths = [path for path, _ in walk(new)]
        few = len(paths) <= _MOST_PARTS or len(paths) <= len(list(walk(old)))
        return new if few and max(map(len, paths)) <= _MOST_NESTING else old
