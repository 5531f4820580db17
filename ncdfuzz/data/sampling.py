"""Choose the pairs that an audit measures, so that they give unbiased estimates for all pairs.

The items are put in order of their class of length, and shuffled within each class. The pairs are
numbered (1, 0), (2, 0), (2, 1), (3, 0) …, so those whose longer item is in one class form a range
of numbers. A sample cuts each range into equal cells and draws one pair from each cell. That pair
has the size of its cell as its weight, because it stands for that many pairs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ncdfuzz.measure.arrays import Floats, Indexes

_CLASS_ENDS = 512 * 4 ** np.arange(9)
_SHORT_CLASS_ENDS = 64 * 2 ** np.arange(5)
"""For short texts, which would otherwise nearly all fall into the first class."""
_CONTRASTED = 10  # items of each class
# Work is counted in calls on one item. Compressing two items together counts as two calls.
_ITEM_CALLS, _CONTRAST_CALLS = 6, 9
_OVERHEAD_PER_CALL_S, _OVERHEAD_PER_ITEM_S = 2e-6, 3e-5


class Pairs(NamedTuple):
    rows: Indexes
    columns: Indexes
    weights: Floats


class Sample:
    """The items and pairs to measure. It draws none until `draw` is called."""

    def __init__(self, items: Sequence[bytes], seed: int) -> None:
        lengths = np.array(list(map(len, items)))
        is_short = lengths.max(initial=0) < _SHORT_CLASS_ENDS[-1]
        found = np.searchsorted(
            _SHORT_CLASS_ENDS if is_short else _CLASS_ENDS, lengths, side="right"
        )
        _, self.class_of, sizes = np.unique(found, return_inverse=True, return_counts=True)
        shuffled, ends = np.random.default_rng(seed).permutation(len(items)), np.cumsum(sizes)
        self._order = shuffled[np.argsort(self.class_of[shuffled], stable=True)]
        self.classes = np.split(self._order, ends[:-1])
        self.longest = [each[lengths[each].argmax()] for each in self.classes]
        self._seed, self._totals = seed, np.diff(ends * (ends - 1) // 2, prepend=0)
        self.lengths, self.counts = lengths, 0 * self._totals
        self.items, self.contrasted = np.arange(len(items)), _CONTRASTED

    def draw(self, budget: float, costs: Floats | float = 1) -> Sample:
        """Divide a budget among the classes, in which each unordered pair has the given cost.

        Shares follow the square root of the number of pairs, so that small classes get enough.
        """
        shares, costs = np.sqrt(self._totals), np.broadcast_to(costs, len(self._totals))
        for at in np.argsort(shares * costs):  # what a cheap class leaves goes to the others
            share = budget * shares[at] / max(shares.sum(), 1)
            self.counts[at] = np.clip(share // costs[at], 1, self._totals[at])
            budget, shares[at] = budget - self.counts[at] * costs[at], 0
        return self

    def draw_for_time(self, call_seconds: Floats, seconds: float) -> Sample:
        """Spend up to a quarter of the time on contrasts, half on items, and the rest on pairs."""
        calls = call_seconds + _OVERHEAD_PER_CALL_S
        own = np.array([calls[each].mean() for each in self.classes])
        sizes = list(map(len, self.classes))
        both = own + np.cumsum(own * sizes) / np.cumsum(sizes)  # the partner is no longer
        self.contrasted = int(np.clip(seconds / 4 / _CONTRAST_CALLS / own.sum(), 1, _CONTRASTED))
        left = seconds - _CONTRAST_CALLS * own @ np.minimum(sizes, self.contrasted)
        every_item = np.sum(_ITEM_CALLS * calls + _OVERHEAD_PER_ITEM_S)
        if every_item <= seconds / 2:
            return self.draw(left - every_item, 2 * both)
        # There is no time for every item, so each pair also pays for its own two items.
        self.draw(left, (2 + _ITEM_CALLS) * both + 2 * _OVERHEAD_PER_ITEM_S)
        paired = [side for pairs in self.pairs(len(calls)) for side in (pairs.rows, pairs.columns)]
        contrasted = [each[: self.contrasted + 1] for each in self.classes]
        self.items = np.unique(np.concatenate([*paired, *contrasted, self.longest]))
        return self

    def least_seconds(self, call_seconds: Floats) -> float:
        """Estimate the time of the smallest sample, which has one pair from each class."""
        return float((3 * _ITEM_CALLS + _CONTRAST_CALLS + 4) * call_seconds[self.longest].sum())

    def pairs(self, at_once: int) -> Iterator[Pairs]:
        """Generate the unordered pairs in batches. The batch size does not change the pairs."""
        rng, firsts = np.random.default_rng([self._seed, 1]), np.cumsum(self._totals) - self._totals
        for first, total, count in zip(firsts, self._totals, self.counts, strict=True):
            step = max(1, min(at_once, int(count) // 16))  # a small class too keeps workers busy
            for start in range(0, count, step):
                cuts = np.rint(
                    np.arange(start, min(start + step, int(count)) + 1) * (total / count)
                )
                weights = np.diff(cuts)
                numbers = first + cuts[:-1] + np.floor(rng.random(len(weights)) * weights)
                rows = ((1 + np.sqrt(1 + 8 * numbers)) // 2).astype(np.intp)
                columns = numbers.astype(np.intp) - rows * (rows - 1) // 2
                yield Pairs(self._order[rows], self._order[columns], weights)

    def item_weights(self) -> Floats:
        """How many items each of `items` stands for.

        The longest of a class is always measured, since it is the likeliest to outgrow the
        compressor's window. It is no random choice, so it stands only for itself.
        """
        own = self.class_of[self.items]
        weights = (np.bincount(self.class_of) - 1) / np.maximum(np.bincount(own) - 1, 1)
        return np.where(np.isin(self.items, self.longest), 1, weights[own])
