"""Nearest neighbours, their weights and their vote. Nothing here sees a test item's label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from ncdfuzz.data.readings import Readings, measure_pairs
from ncdfuzz.data.workload import Setup, Workload
from ncdfuzz.measure.arrays import Floats, Indexes
from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.policy import RAW
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.workers.job import Context

WEIGHTS = ("uniform", "similarity", "distance")
TRAINING_FIRST = "raw with the training item first"
_BLOCK_PAIRS = 1 << 19


class Neighbours(NamedTuple):
    """A row for each test item, nearest first. An undefined distance counts as infinite."""

    distances: Floats
    indexes: Indexes

    @classmethod
    def of(cls, values: Floats, k: int, first: int = 0) -> Neighbours:
        """Pick the k lowest of each row. Columns are numbered from `first`, and break ties."""
        values, k = np.where(np.isnan(values), np.inf, values), min(k, values.shape[1])
        # Sort only the k lowest values, because sorting whole rows is slow.
        rows, columns = np.nonzero(values <= np.partition(values, k - 1)[:, k - 1 : k])
        ordered = columns[np.lexsort((values[rows, columns], rows))]
        kept = ordered[np.searchsorted(rows, np.arange(len(values)))[:, None] + np.arange(k)]
        return cls(np.take_along_axis(values, kept, 1), kept + first)

    @classmethod
    def of_blocks(cls, blocks: Iterable[Floats], k: int) -> Neighbours:
        parts = [cls.of(block, k) for block in chain([np.empty((0, k))], blocks)]
        return cls(*map(np.vstack, zip(*parts, strict=True)))

    def merge(self, rows: slice, later: Neighbours) -> None:
        """Take in neighbours that have higher indexes. NaN marks a place not yet filled."""
        distances = np.hstack([self.distances[rows], later.distances])
        indexes = np.hstack([self.indexes[rows], later.indexes])
        kept = np.argsort(distances, axis=1, stable=True)[:, : self.indexes.shape[1]]
        self.distances[rows] = np.take_along_axis(distances, kept, 1)
        self.indexes[rows] = np.take_along_axis(indexes, kept, 1)

    def without_self(self) -> Neighbours:
        """Remove each item from its own row, or the row's last entry if it is not there."""
        own = self.indexes == np.arange(len(self.indexes))[:, None]
        own[:, -1] |= ~own.any(axis=1)
        return Neighbours._make(each[~own].reshape(len(own), -1) for each in self)


class CountDistance:
    """A fast stand-in for NCD: 1 − shared distinct words / words in the longer text.

    Only the words of the training texts are counted.
    """

    def __init__(self, train: Sequence[bytes]) -> None:
        with needs_extra("data", "The count distance"):
            from sklearn.feature_extraction.text import CountVectorizer

        self._vectorizer = CountVectorizer(decode_error="replace")
        try:
            counts = self._vectorizer.fit_transform(train)
        except ValueError:
            raise BadInput(
                "The training texts hold no word of two or more letters. Use the metric ncd."
            ) from None
        self._texts_by_word = counts.sign().T.tocsr()
        self._tokens = np.maximum(np.ravel(counts.sum(axis=1)), 1)

    def blocks(self, test: Sequence[bytes]) -> Iterator[Floats]:
        """Yield the distances from each text to the training set, a block of rows at a time."""
        for texts in batched(test, max(1, _BLOCK_PAIRS // len(self._tokens)), strict=False):
            counts = self._vectorizer.transform(texts)
            shared = (counts.sign() @ self._texts_by_word).toarray()
            yield 1 - shared / np.maximum.outer(np.ravel(counts.sum(axis=1)), self._tokens)


def check_k(k: object, examples: int) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= examples:
        raise BadInput(f"k is {k!r}. Give a number from 1 to the {examples} training items.")


def find_neighbours(
    metric: Setup | CountDistance,
    train: Sequence[bytes],
    test: Sequence[bytes] | None,
    k: int,
    compare: bool = False,
) -> tuple[Neighbours, dict[str, Neighbours]]:
    """Find the k nearest training items of each test item, or without `test` of each other one.

    With `compare`, also return the neighbours under each policy, and under `TRAINING_FIRST`.
    """
    own = int(test is None)  # an item then finds itself too, and is taken out at the end
    check_k(k, len(train) - own)
    if isinstance(metric, CountDistance):
        nearest = Neighbours.of_blocks(metric.blocks(train if test is None else test), k + own)
        return nearest.without_self() if own else nearest, {}
    others = [RAW, *(each for each in all_policies() if each.guarantees)] if compare else []
    items, height = (train, len(train)) if test is None else ([*test, *train], len(test))
    shape = height, k + own  # only these values are kept, so the whole matrix is never in memory
    found: dict[str, Neighbours] = defaultdict(
        lambda: Neighbours(np.full(shape, np.nan), np.zeros(shape, np.intp))
    )
    workload = Workload(metric, items, height * len(train), (len(train), k + own, others))
    with workload.pool:
        for name, rows, part in chain.from_iterable(workload.map_rows(_nearest, height)):
            found[name].merge(rows, part)
    if own:
        found = {name: each.without_self() for name, each in found.items()}
    return found[metric.policy.name], found if compare else {}


def _nearest(context: Context, rows: range) -> list[tuple[str, slice, Neighbours]]:
    """The columns are the last `train` items."""
    items, (train, k, others) = context.shared.data, context.shared.extra
    policies = {each.name: each for each in (*map(context.watched, others), context.policy)}
    # If one measurement gives both d(x, y) and d(y, x), a block of the training set is measured
    # only against itself and the later items, and finds neighbours for those later items too.
    mirrored = train == len(items) and (context.policy.longer_first or bool(others))
    first = rows.start if mirrored else 0
    xs, ys = np.meshgrid(rows, np.arange(len(items) - train + first, len(items)), indexing="ij")
    readings = measure_pairs(context, xs, ys, any_policy=bool(others))

    def distances(readings: Readings) -> Iterator[tuple[str, Floats]]:
        if (failed := np.isnan(readings.in_order_of(context.policy))).any():
            pair = items[xs[failed][0]], items[ys[failed][0]]
            raise TargetFault(f"{context.target.spec.label} gives no finite number", pair)
        for name, policy in policies.items():
            yield name, readings.under(policy)
        if others:
            yield TRAINING_FIRST, readings.swapped().under(RAW)

    own, later = slice(rows.start, rows.stop), slice(rows.stop, None)
    found = [(name, own, Neighbours.of(values, k, first)) for name, values in distances(readings)]
    for name, values in distances(readings.swapped()) if mirrored else ():
        found.append((name, later, Neighbours.of(values.T[len(rows) :], k, first)))
    return found


def weigh(neighbours: Neighbours, weights: str) -> Floats:
    """A distance outside [0, 1] may give a negative weight, as it would in a user's own code."""
    distances = neighbours.distances
    votes = 1 - distances if weights == "similarity" else np.ones_like(distances)
    if weights == "distance":
        # As in scikit-learn, neighbours at distance 0 are the only ones to vote.
        exact = distances == 0
        votes = np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))
    return np.where(np.isfinite(distances), votes, 0)


class Vote(NamedTuple):
    winners: Indexes
    tied: int  # how many votes were tied; the class with the nearest neighbour wins those


def vote(classes: Indexes, weights: Floats) -> Vote:
    """`classes` and `weights` have a row for each item and a column for each neighbour."""
    winners, tied = np.empty(len(classes), np.intp), 0
    for item, (voters, strengths) in enumerate(zip(classes, weights, strict=True)):
        scores = np.bincount(voters, strengths)[voters]
        best = voters[scores == scores.max()]
        winners[item] = best[0]
        tied += bool((best != best[0]).any())
    return Vote(winners, tied)
