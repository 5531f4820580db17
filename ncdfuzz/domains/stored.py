"""The user's stored items. In every evaluation, one input is such an item, unchanged."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from zlib import crc32

from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Inputs, expand, length_of


class Stored:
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
