"""Inputs of which one is a stored item. The item stays as it is, and only the others change."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.check import Check
from ncdfuzz.model.recipe import Inputs, expand
from ncdfuzz.search.generate.edits import Edits
from ncdfuzz.search.generate.mutations import Edit, Style
from ncdfuzz.search.generate.spaces import Space, Spaces
from ncdfuzz.search.generate.text import into_domain


class StoredSpace(Space):
    first_round = 16

    def __init__(
        self, spaces: Spaces, allowed: Domain, check: Check, items: Sequence[bytes], edits: Edits
    ) -> None:
        assert allowed.stored
        super().__init__(spaces, spaces.byte_mutations(), [], check.arity)
        self._items, self._shortest_limit = items, spaces.longest_bytes
        self._place = partial(allowed.stored.place, about_x=check.about_x)
        self._sides = 1 if check.about_x else check.arity
        self._separator = spaces.clues.separator

        def small_edit(other: bytes, item: bytes) -> bytes:
            return edits.mutate(item, other, self.dice)

        changes = [small_edit, *self.mutations.edits]
        moves = [partial(self._move, change) for change in changes]
        openings = self._related, self._unrelated
        self.styles = [Style(partial(self._begin, each), moves) for each in openings]

    def start(self, style: int | None = None) -> Inputs:
        inputs: Inputs = self.styles[style or 0].start()
        return inputs

    def fit(self, *inputs: Any) -> Inputs:
        return inputs

    def convert(self, inputs: Inputs) -> Inputs | None:
        side, item = self._place(inputs)
        return tuple(item if at == side else expand(each) for at, each in enumerate(inputs))

    def choose_limit(self, current: Inputs = ()) -> None:
        """The limit depends on the item, so `_fitted` chooses it."""

    def _begin(self, make: Edit) -> Inputs:
        item = self.dice.pick(self._items)
        inputs = [self._fitted(make(item, item), item) for _ in range(self.arity)]
        inputs[self.dice.below(self._sides)] = item
        return tuple(inputs)

    def _related(self, other: bytes, item: bytes) -> bytes:
        part = self.mutations.trim(item, item)
        return self.dice.pick((item, part, item + self._separator + self.dice.pick((item, part))))

    def _unrelated(self, other: bytes, item: bytes) -> bytes:
        draw: Callable[[int], bytes] = self.mutations.string
        return self.dice.pick(self._items) if self.dice.coin() else draw(len(item) + 1)

    def _move(self, change: Edit, *inputs: bytes) -> Inputs:
        side, item = self._place(inputs)
        moved = list(inputs)
        if others := [at for at in range(len(inputs)) if at != side]:
            at = self.dice.pick(others)
            moved[at] = self._fitted(change(inputs[at], item), item)
        return tuple(moved)

    def _fitted(self, other: bytes, item: bytes) -> bytes:
        limit = min(max(3 * len(item), self._shortest_limit), self.pace.reach)
        return expand(into_domain(other, self.domain, limit))
