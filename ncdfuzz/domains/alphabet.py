"""Parse an alphabet in hex, and map arbitrary bytes onto the symbols of an alphabet."""

import re

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import Recipe
from ncdfuzz.model.units import Column, Lookup, Noise, Table, Unit, Words, item_lengths


def alphabet_from_hex(text: str) -> bytes:
    """Pairs of hex digits, and ranges such as `61-7a`, with optional commas and spaces."""
    item = r"(?:0x)?([0-9a-f]{2})(?:-(?:0x)?([0-9a-f]{2}))?"
    ranges = [(int(a, 16), int(b or a, 16)) for a, b in re.findall(item, text.lower())]
    if re.sub(item, "", text.lower()).strip(", ") or any(low > high for low, high in ranges):
        raise BadInput(f"{text!r} is not a hex alphabet. Write it like 00ff, 00,ff or 00-ff.")
    return b"".join(bytes(range(low, high + 1)) for low, high in ranges)


def mapping_onto(symbols: bytes) -> bytes:
    return bytes(b if b in symbols else symbols[b % len(symbols)] for b in range(256))


def mapped_recipe(recipe: Recipe, mapping: bytes) -> Recipe:
    """Apply the mapping to a recipe. Numbers of several bytes cannot be mapped, and stay."""

    def mapped(unit: Unit) -> Unit:
        match unit:
            case bytes():
                return unit.translate(mapping)
            case Noise(first=0):
                return Lookup(unit, mapping[: unit.symbols])
            case Words(words):
                return Words(tuple(word.translate(mapping) for word in words))
            case Table(columns):
                return Table(tuple(Column(mapped(part), take) for part, take in columns))
            case Lookup(keys, values):
                return Lookup(keys, mapped(values))
        return Lookup(unit, mapping) if item_lengths(unit) == (1, 1) else unit

    return tuple(segment._replace(unit=mapped(segment.unit)) for segment in recipe)
