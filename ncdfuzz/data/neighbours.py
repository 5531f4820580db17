"""Nearest neighbours, their weights and their vote. Nothing here sees a test item's label."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ncdfuzz.data.count import CountDistance
from ncdfuzz.data.grid import Grid, measure_grid
from ncdfuzz.data.workload import Setup, Workload
from ncdfuzz.measure.arrays import Floats, Indexes
from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.workers.job import Context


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

    def with_later(self, later: Neighbours) -> Neighbours:
        """Merge with neighbours that have higher indexes. NaN marks a place not yet filled."""
        distances, indexes = (np.hstack(both) for both in zip(self, later, strict=True))
        kept = np.argsort(distances, axis=1, kind="stable")[:, : self.indexes.shape[1]]
        return Neighbours(*(np.take_along_axis(each, kept, 1) for each in (distances, indexes)))

    def without_self(self) -> Neighbours:
        """Remove each item from its own row, or the row's last entry if it is not there."""
        own = self.indexes == np.arange(len(self.indexes))[:, None]
        own[:, -1] |= ~own.any(axis=1)
        return Neighbours._make(each[~own].reshape(len(own), -1) for each in self)


def check_k(k: object, examples: int) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= examples:
        raise BadInput(f"k is {k!r}. Give a number from 1 to the {examples} training items.")


def find_neighbours(
    metric: Setup | CountDistance,
    train: Sequence[bytes],
    test: Sequence[bytes] | None,
    k: int,
    others: Sequence[Policy] = (),
) -> list[Neighbours]:
    """Find the k nearest training items of each test item, or without `test` of each other one.

    The first result is under the metric. If there are `others`, a result for each of those policies
    follows, and last comes one for `raw` with the training item first.
    """
    own = int(test is None)  # an item then finds itself too, and is taken out at the end
    check_k(k, len(train) - own)
    if isinstance(metric, Setup):
        found = _measure(metric, train, test, k + own, others)
    else:
        found = [Neighbours.of_blocks(metric.blocks(train if test is None else test), k + own)]
    return [each.without_self() if own else each for each in found]


def _measure(
    setup: Setup,
    train: Sequence[bytes],
    test: Sequence[bytes] | None,
    k: int,
    others: Sequence[Policy],
) -> list[Neighbours]:
    """Keep only k values of each row, so that the whole matrix is never in memory."""
    items, height = (train, len(train)) if test is None else ([*test, *train], len(test))
    empty = np.full((height, k), np.nan), np.zeros((height, k), np.intp)
    found = [Neighbours(*map(np.copy, empty)) for _ in range(1 + len(others) + bool(others))]
    with Workload(setup, items, height * len(train), (len(train), k, others)) as workload:
        workload.find_blind()
        for results in workload.map_rows(_nearest, height):
            for rows, parts in results:
                for whole, part in zip(found, parts, strict=True):
                    held = Neighbours(whole.distances[rows], whole.indexes[rows])
                    whole.distances[rows], whole.indexes[rows] = held.with_later(part)
    return found


def _nearest(context: Context, rows: range) -> list[tuple[slice, list[Neighbours]]]:
    items, (train, k, others) = context.shared.data, context.shared.extra
    policies = [context.policy, *map(context.watched, others)]
    # If one measurement gives both d(x, y) and d(y, x), a block of the training set is measured
    # only against itself and the later items, and finds neighbours for those later items too.
    mirrored = train == len(items) and (context.policy.longer_first or bool(others))
    first = rows.start if mirrored else 0
    columns = np.arange(len(items) - train + first, len(items))
    grid = measure_grid(context, np.array(rows), columns, everything=bool(others))

    def distances(grid: Grid) -> list[Floats]:
        for row, column in np.argwhere(np.isnan(grid.in_order_of(context.policy)))[:1].tolist():
            pair = items[rows[row]], items[columns[column]]
            raise TargetFault(f"{context.target.spec.label} gives no finite number", pair)
        return [*map(grid.under, policies), *([grid.swapped().under(RAW)] if others else [])]

    found = [(slice(rows.start, rows.stop), [Neighbours.of(d, k, first) for d in distances(grid)])]
    if mirrored:
        later = (each.T[len(rows) :] for each in distances(grid.swapped()))
        found.append((slice(rows.stop, None), [Neighbours.of(each, k, first) for each in later]))
    return found


def _inverse(distances: Floats) -> Floats:
    """As in scikit-learn, neighbours at distance 0 are the only ones to vote."""
    exact = distances == 0
    return np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))


WEIGHTS: dict[str, Callable[[Floats], Floats]] = {
    "uniform": np.ones_like,
    "similarity": lambda distances: 1 - distances,
    "distance": _inverse,
}


def weigh(neighbours: Neighbours, weights: str) -> Floats:
    """A distance outside [0, 1] may give a negative weight, as it would in a user's own code."""
    distances = neighbours.distances
    return np.where(np.isfinite(distances), WEIGHTS[weights](distances), 0)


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
