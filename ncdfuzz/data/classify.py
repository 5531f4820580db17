"""Score nearest-neighbour classification, and count what each policy changes in it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.neighbours import TRAINING_FIRST, WEIGHTS, Neighbours, vote, weigh
from ncdfuzz.model.errors import BadInput

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?\d+(\.0*)?")


class ClassScore(NamedTuple):
    """A score whose denominator is zero counts as 0, as in scikit-learn."""

    precision: float
    recall: float
    f1: float
    support: int


class Effect(NamedTuple):
    """The result under one policy and one weighting, and how much of it differs from `raw`'s."""

    policy: str
    weights: str
    accuracy: float
    changed_neighbours: int  # counted over all k places of all test items
    changed_weights: int
    changed_predictions: int


@dataclass(frozen=True)
class Evaluation:
    accuracy: float
    classes: dict[Any, ClassScore]
    predictions: list[Any]
    tied_votes: int
    effects: list[Effect]  # empty where no policies were compared
    training_item_first: Effect | None  # `raw` with each pair concatenated in the other order


def prepare_labels(datasets: Sequence[Dataset]) -> None:
    """Drop the items that have no label, and refuse labels that are not names of classes."""
    counts = Counter(label for dataset in datasets for label in dataset.labels if label)
    # pandas writes 1 as 1.0 in a column that has a missing value.
    whole = {f"{label}.0": label for label in counts if label.lstrip("-").isdecimal()}
    for dataset in datasets:
        labels = dataset.labels
        if not any(labels):
            raise BadInput("No item has a label. Choose the labels' column with --label-column.")
        if blank := [name for name, label in zip(dataset.names, labels, strict=True) if not label]:
            dataset.notes.append(
                f"Left out {len(blank):,} item(s) with no label, such as {blank[0]}."
            )
        dataset.items = list(compress(dataset.items, labels))
        dataset.names = list(compress(dataset.names, labels))
        dataset.labels = [whole.get(label, label) for label in labels if label]
    # Classes may be numbered, or be ratings such as 3.5, but then they repeat and are few.
    seldom_repeat = len(counts) >= 5 and list(counts.values()).count(1) > counts.total() / 2
    many_fractions = sum(not _WHOLE.fullmatch(label) for label in counts) > 20
    if (seldom_repeat or many_fractions) and all(map(_NUMBER.fullmatch, counts)):
        raise BadInput(
            f"The labels look like measurements, not classes: they are {len(counts):,} different "
            "numbers. Group them into ranges, or choose another column with --label-column. "
            "If they do name classes, put a letter before each."
        )


def evaluate(
    chosen: Neighbours,
    by_policy: Mapping[str, Neighbours],
    weights: str,
    train_labels: Any,
    test_labels: Any,
) -> Evaluation:
    names, codes = np.unique(np.concatenate([train_labels, test_labels]), return_inverse=True)
    known, truth = np.split(codes, [len(train_labels)])

    def effects(weighting: str) -> list[Effect]:
        weighed = {name: weigh(each, weighting) for name, each in by_policy.items()}
        won = {name: vote(known[by_policy[name].indexes], weighed[name])[0] for name in weighed}
        return [
            Effect(
                name,
                weighting,
                float(np.mean(won[name] == truth)),
                int(np.sum(each.indexes != by_policy["raw"].indexes)),
                int(np.sum(weighed[name] != weighed["raw"])),
                int(np.sum(won[name] != won["raw"])),
            )
            for name, each in by_policy.items()
        ]

    winners, tied = vote(known[chosen.indexes], weigh(chosen, weights))
    hits, predicted, actual = (
        np.bincount(each, minlength=len(names)).tolist()
        for each in (truth[winners == truth], winners, truth)
    )
    classes = {
        name: ClassScore(hit / max(said, 1), hit / max(real, 1), 2 * hit / (said + real), real)
        for name, hit, said, real in zip(names.tolist(), hits, predicted, actual, strict=True)
        if said or real
    }
    every = [effect for weighting in WEIGHTS for effect in effects(weighting)]
    compared = [effect for effect in every if effect.policy != TRAINING_FIRST]
    turned = next((e for e in every if (e.policy, e.weights) == (TRAINING_FIRST, weights)), None)
    accuracy = sum(hits) / len(truth)
    return Evaluation(accuracy, classes, names[winners].tolist(), tied, compared, turned)
