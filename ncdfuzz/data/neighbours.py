"""Nearest neighbours, their weights and their vote. Nothing here sees a test item's label."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ncdfuzz.data.readings import Floats, Indexes, ValueRow
from ncdfuzz.data.workload import Setup, Workload, read
from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.workers.job import Context


class Neighbours(NamedTuple):
    """A row for each test item, nearest first. An undefined distance counts as infinite."""

    distances: Floats
    indexes: Indexes

    @classmethod
    def of(cls, rows: Iterable[Floats], k: int) -> "Neighbours":
        """Equal distances keep the order of the training set."""
        distances, indexes = [], []
        for row in rows:
            row = np.where(np.isnan(row), np.inf, row)
            near = np.flatnonzero(row <= np.partition(row, k - 1)[k - 1])
            nearest = near[np.argsort(row[near], kind="stable")[:k]]
            distances.append(row[nearest])
            indexes.append(nearest)
        return cls(np.reshape(distances, (-1, k)), np.array(indexes, np.intp).reshape(-1, k))

    def without_self(self) -> "Neighbours":
        """One fewer in each row, where the test items are the training items."""
        own = self.indexes == np.arange(len(self.indexes))[:, None]
        own[:, -1] |= ~own.any(axis=1)
        return Neighbours(*(each[~own].reshape(len(own), -1) for each in self))


def check_k(k: object, examples: int) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= examples:
        raise BadInput(f"k is {k!r}. Give a number from 1 to the {examples} training items.")


def find_neighbours(
    setup: Setup, train: Sequence[bytes], test: Sequence[bytes], k: int, policies: Sequence[Policy]
) -> list[Neighbours]:
    """Under each policy, from one pass that keeps only k values of each row."""
    found = [
        Neighbours(np.empty((len(test), k)), np.empty((len(test), k), np.intp)) for _ in policies
    ]
    extra = np.arange(len(train)) + len(test), k, policies
    with Workload(setup, [*test, *train], len(test) * len(train), extra) as workload:
        for rows, parts in workload.map_rows(_nearest, len(test)):
            for whole, part in zip(found, parts, strict=True):
                whole.distances[rows], whole.indexes[rows] = part
    return found


def _nearest(context: Context, rows: range) -> tuple[range, list[Neighbours]]:
    train, k, policies = context.shared.extra
    readings = [read(context, index, train) for index in rows]
    for index, row in zip(rows, readings, strict=True):
        if isinstance(row, ValueRow) and (missing := train[np.isnan(row.values)]).size:
            pair = context.shared.items[index], context.shared.items[missing[0]]
            raise TargetFault(f"{context.target.spec.label} gives no finite number", pair)
    return rows, [Neighbours.of((row.under(each) for row in readings), k) for each in policies]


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
    """A distance outside [0, 1] gives a negative weight, as it would in anyone's code."""
    distances = neighbours.distances
    return np.where(np.isfinite(distances), WEIGHTS[weights](distances), 0)


class Vote(NamedTuple):
    winners: Indexes
    tied: int
    """How many items had several best classes. Of those, the nearest neighbour's wins."""


def vote(classes: Indexes, weights: Floats) -> Vote:
    """`classes` and `weights` have a row for each item and a column for each neighbour."""
    winners, tied = np.empty(len(classes), np.intp), 0
    for item, (voters, strengths) in enumerate(zip(classes, weights, strict=True)):
        scores = np.bincount(voters, strengths)[voters]
        best = voters[scores == scores.max()]
        winners[item] = best[0]
        tied += bool((best != best[0]).any())
    return Vote(winners, tied)
