"""The inputs that a search may try.

Engines make *candidates*, and the domain turns each into real inputs for the target. An alphabet,
a pattern and a limit on edits change a candidate only if it breaks them. A strategy reads the
candidate's bytes as its choices.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from random import Random
from typing import TYPE_CHECKING, Any
from zlib import crc32

from ncdfuzz.domains.edits import bring_near, count_edits
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Input, Inputs, expand, length_of
from ncdfuzz.model.text import is_utf8, printable, show
from ncdfuzz.model.units import Column, Lookup, Noise, Table, Unit, Words, item_lengths

if TYPE_CHECKING:
    from ncdfuzz.domains.pattern import Pattern
    from ncdfuzz.domains.strategy import Strategy

DEFAULT_MAX_SIZE = 256 * 1024
_PLAIN_FIELDS = ("min_size", "max_size", "text")
MOST_CHOICES = 4096
_SAMPLES, _SAMPLE_TRIES, _STRATEGY_TRIES = 3, 400, 4000


class Stored:
    """The user's stored items. In every evaluation, one input is such an item, unchanged."""

    def __init__(self, items: Iterable[bytes], side: int | None = None) -> None:
        self._side = side
        self.copies = Counter(items)
        self.items = list(self.copies)
        """The distinct items, in the order in which they were given."""
        if not self.items:
            raise BadInput("There is no stored item. Give --stored a file with at least one item.")
        if max(map(len, self.items)) > MAX_INPUT_SIZE:
            raise BadInput(f"A stored item is over the limit of {MAX_INPUT_SIZE:,} bytes. Cut it.")

    @classmethod
    def of(cls, case: Case) -> Stored:
        """Only the case's own item, always on the side (x, y or z) where the case has it."""
        side = case.stored_side or 0
        return cls([case.data[side]], side)

    @cached_property
    def digest(self) -> str:
        return sha256(b"".join(sorted(sha256(i).digest() for i in self.items))).hexdigest()[:12]

    def place(self, inputs: Inputs, about_x: bool) -> tuple[int, bytes]:
        """Which input is a stored item, and that item. If none is, a hash picks both."""
        if self._side is not None:
            return self._side, self.items[0]
        # Only the bytes count, so that a recipe and its expansion stand for the same inputs.
        sides = list(map(expand, inputs[:1] if about_x else inputs))
        for side, data in enumerate(sides):
            if data in self.copies:
                return side, data
        side = sum(map(length_of, inputs)) % len(sides)
        return side, self.items[crc32(sides[side]) % len(self.items)]


@dataclass(frozen=True)
class Domain:
    """The sizes are in bytes. No limit applies to a stored item, which is used as it is."""

    min_size: int = 0
    max_size: int = DEFAULT_MAX_SIZE
    text: bool = False
    """Inputs are valid UTF-8."""
    alphabet: bytes = b""
    pattern: Pattern | None = None
    strategy: Strategy | None = None
    stored: Stored | None = None
    edits: int | None = None
    """The other inputs are at most this many edits away from the stored item."""
    title: str = ""
    """A name to print instead of a description of its parts."""

    def __post_init__(self) -> None:
        if max(self.min_size, self.max_size) > MAX_INPUT_SIZE:
            raise BadInput(f"Inputs are limited to {MAX_INPUT_SIZE:,} bytes. Choose 16MiB or less.")
        if not 0 <= self.min_size <= self.max_size:
            raise BadInput(
                f"No size lies between {self.min_size:,} and {self.max_size:,} bytes. "
                "Raise --max-size or lower --min-size."
            )
        if self.text and not self.alphabet.isascii():
            raise BadInput(
                "The inputs are text, but the alphabet has bytes above 7f, which are not valid "
                "UTF-8 by themselves. Give the characters with --alphabet."
            )

    @property
    def symbols(self) -> bytes:
        """The byte values that are valid anywhere in an input. Generators keep to them."""
        return self.alphabet or bytes(range(128 if self.text else 256))

    def characters(self, unusual: str) -> str:
        """The characters that an edit may add, including those of `unusual` that are allowed."""
        if self.pattern:
            return self.pattern.characters(unusual)
        return self.symbols.decode("latin-1") + ("" if self.alphabet else unusual)

    @cached_property
    def restriction(self) -> dict[str, str]:
        """Its limits other than sizes and `text`, in the form in which a case stores them."""
        parts = {
            "alphabet": self.alphabet.decode("latin-1"),
            "regex": self.pattern and self.pattern.source,
            "strategy": self.strategy and self.strategy.name,
            "stored": self.stored and self.stored.digest,
            "edits": self.edits and str(self.edits),
        }
        return {key: part for key, part in parts.items() if isinstance(part, str) and part}

    @property
    def label(self) -> str:
        kinds = [
            "text" if self.text else "inputs",
            *([f"over {show(self.alphabet, 24)}"] if self.alphabet else []),
            *([f"matching {show(self.pattern.source.encode())}"] if self.pattern else []),
            *([f"from {printable(self.strategy.name)}"] if self.strategy else []),
        ]
        near = f" within {self.edits} edit{'s' * (self.edits != 1)} of a stored item"
        return (self.title or " ".join(kinds)) + (near if self.edits else "")

    @cached_property
    def candidates(self) -> Domain:
        """The simpler domain from which engines take their candidates."""
        if self.strategy:
            return Domain(0, min(max(2 * self.max_size, 256), MOST_CHOICES))
        if self.pattern:
            longest = max(self.min_size, min(self.max_size, self.pattern.longest))
            return Domain(self.min_size, longest, True, self.pattern.symbols)
        return Domain(self.min_size, self.max_size, self.text and not self.alphabet, self.alphabet)

    def as_found(self) -> dict[str, str | int]:
        """For a case's `found`: how this differs from the default domain."""
        plain = {key: getattr(self, key) for key in _PLAIN_FIELDS}
        changed = {key: int(value) for key, value in plain.items() if value != getattr(Domain, key)}
        return {**changed, **self.restriction, **({"edits": self.edits} if self.edits else {})}

    @classmethod
    def of_found(cls, found: Mapping[str, str | int]) -> Domain:
        """The sizes and `text` that a case notes. Invalid notes give the default domain."""
        noted: dict[str, Any] = {key: found[key] for key in _PLAIN_FIELDS if key in found}
        with suppress(BadInput, TypeError):
            return cls(**noted)
        return cls()

    def fits(self, source: Input) -> bool:
        """Whether the input has an allowed size, and is UTF-8 if it has to be."""
        sized = self.min_size <= length_of(source) <= self.max_size
        return sized and (not self.text or is_utf8(expand(source)))

    def admits(self, inputs: Inputs) -> bool:
        """Whether the inputs are allowed as they are. For a strategy, use `admits_case`."""
        if not self.restriction:
            return all(map(self.fits, inputs))
        return not self.strategy and self.realize(inputs) == list(map(expand, inputs))

    def admits_case(self, case: Case, about_x: bool) -> bool:
        return self.realize(self.candidates_of(case), about_x) == list(map(expand, case.inputs))

    def around(self, case: Case) -> Domain:
        """The domain for minimizing the case, whose stored item must stay where it is."""
        return replace(self, stored=Stored.of(case)) if self.stored else self

    def realize(self, inputs: Inputs, about_x: bool = False) -> list[bytes] | None:
        """The real inputs that the candidates stand for, or None if they are rejected."""
        side, item = self.stored.place(inputs, about_x) if self.stored else (-1, b"")
        data = [
            item if at == side else self._member_near(item, each) for at, each in enumerate(inputs)
        ]
        return None if None in data else data  # type: ignore[return-value]

    def spell(self, inputs: Inputs, data: Sequence[bytes]) -> Inputs:
        """Write the `data` from `realize` as recipes where possible, to keep case files small."""
        if not self.restriction:
            return inputs

        def spelt(source: Input, real: bytes) -> Input:
            if isinstance(source, bytes) or self.strategy or length_of(source) != len(real):
                return real
            mapped = tuple(s._replace(unit=_mapped(s.unit, self.mapping)) for s in source)
            return next((way for way in (source, mapped) if expand(way) == real), real)

        return tuple(map(spelt, inputs, data, strict=True))

    def notes_on(self, inputs: Inputs, about_x: bool) -> dict[str, str]:
        """For a case's `found`: which input is the stored item, and the strategy's choices."""
        side = self.stored.place(inputs, about_x)[0] if self.stored else -1
        choices = ("-" if at == side else expand(each).hex() for at, each in enumerate(inputs))
        notes = {"item": "xyz"[side]} if self.stored else {}
        return notes | ({"choices": ",".join(choices)} if self.strategy else {})

    def candidates_of(self, case: Case) -> Inputs:
        with suppress(KeyError, ValueError):  # a case with damaged notes is then not admitted
            noted = zip(str(case.found["choices"]).split(","), case.inputs, strict=True)
            if self.strategy:
                return tuple(real if each == "-" else bytes.fromhex(each) for each, real in noted)
        return case.inputs

    @cached_property
    def mapping(self) -> bytes:
        """A table that leaves the symbols as they are, and makes symbols of all other bytes."""
        symbols = self.candidates.symbols
        return bytes(b if b in symbols else symbols[b % len(symbols)] for b in range(256))

    @cached_property
    def samples(self) -> dict[bytes, bytes]:
        """A few short inputs, each with its candidate. Raises `BadInput` if none can be made."""
        if self.stored and self.edits:  # two different items would be too far from each other
            items = sorted(self.stored.items, key=len)
            usable = (item for item in items if self._member_near(item, item) is not None)
            if (item := next(usable, None)) is None:
                raise BadInput(
                    "With --edits, the stored items must fit the other limits on inputs, and none "
                    "does. Widen --min-size, --max-size, --alphabet or --regex."
                )
            return {item: item}
        rng, found, space = Random(0), dict[bytes, bytes](), self.candidates
        for tries in range(_STRATEGY_TRIES if self.strategy else _SAMPLE_TRIES):
            length = min(space.min_size + int(2 ** (tries % 40 / 4)) - 1, space.max_size)
            noise = rng.randbytes(length).translate(self.mapping)
            if (member := self._member(noise)) is not None:
                found[member] = noise
            if len(found) == _SAMPLES or (found and tries > 40):
                break
        if not found:
            raise BadInput(
                f"No {self.label} of {self.min_size:,} to {self.max_size:,} bytes could be made. "
                "Check that such inputs exist, and are not very rare. --min-size and --max-size "
                "set the sizes."
            )
        return found

    def _member_near(self, item: bytes, source: Input) -> bytes | None:
        member = self._member(source)
        if member is None or not self.edits:
            return member
        if (near := bring_near(item, member, self.edits)) is member:
            return member
        # The item's own characters and length may break the other restrictions.
        is_inside = self._member(near) == near and count_edits(item, near, self.edits) <= self.edits
        return near if is_inside else None

    def _member(self, source: Input) -> bytes | None:
        data: bytes | None
        if self.strategy:
            data = self.strategy.draw(expand(source))
            return data if data is not None and self._suits(data) else None
        if not self.min_size <= length_of(source) <= self.max_size:
            return None
        data = expand(source)
        if self.pattern:
            data = data.translate(self.mapping) if data.isascii() else data
            data = self.pattern.repair(data, self.max_size)
            return data if data is not None and len(data) >= self.min_size else None
        if self.alphabet:
            return data.translate(self.mapping)
        return data if not self.text or is_utf8(data) else None

    def _suits(self, drawn: bytes) -> bool:
        in_alphabet = not self.alphabet or not drawn.translate(None, self.alphabet)
        return (
            self.fits(drawn) and in_alphabet and (not self.pattern or self.pattern.matches(drawn))
        )


def _mapped(unit: Unit, mapping: bytes) -> Unit:
    """Translate a unit's bytes. Numbers of several bytes cannot be translated, and stay."""
    match unit:
        case bytes():
            return unit.translate(mapping)
        case Noise(first=0):
            return Lookup(unit, mapping[: unit.symbols])
        case Words(words):
            return Words(tuple(word.translate(mapping) for word in words))
        case Table(columns):
            return Table(tuple(Column(_mapped(part, mapping), take) for part, take in columns))
        case Lookup(keys, values):
            return Lookup(keys, _mapped(values, mapping))
    return Lookup(unit, mapping) if item_lengths(unit) == (1, 1) else unit
