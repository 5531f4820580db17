"""The result of `classify`, as JSON and for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from unicodedata import normalize

from rich.text import Text

from ncdfuzz.data.classify import Evaluation
from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.neighbours import WEIGHTS
from ncdfuzz.report.console import Part, grouped, number, table


def classify_document(
    evaluation: Evaluation, train: Dataset, test: Dataset, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """`test` is `train` itself where each item was classified by the others."""
    turned = evaluation.training_item_first
    return {
        **settings,
        "train": len(train.items),
        "test": len(test.items),
        "leave_one_out": test is train,
        "notes": [*_item_notes(train, test), *_label_notes(train, test)],
        "accuracy": evaluation.accuracy,
        "tied_votes": evaluation.tied_votes,
        "classes": {name: score._asdict() for name, score in evaluation.classes.items()},
        "effects": [effect._asdict() for effect in evaluation.effects],
        "training_item_first": turned._asdict() if turned else None,
        "predictions": evaluation.predictions,
    }


def _item_notes(train: Dataset, test: Dataset) -> Iterator[str]:
    copies = Counter(train.items)
    if test is train:
        yield from train.notes
        if twins := sum(count for count in copies.values() if count > 1):
            yield f"{twins:,} items have an identical twin, which inflates the scores."
        return
    yield from (f"Training set: {note}" for note in train.notes)
    yield from (f"Test set: {note}" for note in test.notes)
    if seen := sum(item in copies for item in test.items):
        hint = " To score a single file, name it once." * (test.items == train.items)
        yield f"{seen:,} test item(s) are in the training set too, which inflates the scores.{hint}"


def _label_notes(train: Dataset, test: Dataset) -> Iterator[str]:
    if unseen := sorted(set(test.labels) - set(train.labels)):
        listed = ", ".join(map(repr, unseen[:5]))
        yield f"{len(unseen)} test label(s) never occur in the training set: {listed}."
    labels = sorted({*train.labels, *test.labels})
    spellings = grouped((normalize("NFKC", each).casefold().rstrip("."), each) for each in labels)
    for alike in spellings.values():
        if len(alike) > 1:
            listed = ", ".join(map(repr, alike))
            yield f"These labels look alike, and count as different classes: {listed}."


def classify_lines(document: Mapping[str, Any]) -> Iterator[Part]:
    metric = "{target} under policy {policy}" if document["target"] else "the count distance"
    sets = "{test:,} test item(s) by {train:,} training items"
    if document["leave_one_out"]:
        sets = "each of {train:,} items by the others"
    ties = " {tied_votes:,} tied vote(s) went to the nearest neighbour." * (document["k"] > 1)
    yield from document["notes"]
    how = f"Classified {sets}, using {metric}" + " (k = {k}, {weights} weights)."
    yield from (line.format_map(document) for line in (how, "Accuracy {accuracy:.4f}." + ties, ""))
    classes, shares = document["classes"].items(), ("precision", "recall", "f1")
    scores = ((name, *(number(s[key]) for key in shares), str(s["support"])) for name, s in classes)
    yield table(("class", "precision", "recall", "F1", "items"), scores)
    if len(rows := _effect_rows(document["effects"])) == 1:
        yield from ("", f"The policies {rows[0][0]} all give these predictions.")
    elif rows:
        yield from ("", "The accuracy with each --policy, and how much differs from policy raw:")
        headings = "policy", "weights", "accuracy", "other neighbours", "other predictions"
        yield table(headings, rows)
    if (turned := document["training_item_first"]) and turned["changed_predictions"]:
        raw = next(e for e in document["effects"] if e["weights"] == turned["weights"])
        yield Text(
            f"\nThe order of the two inputs changes {turned['changed_predictions']:,} "
            f"prediction(s). Under policy raw, the accuracy is {raw['accuracy']:.4f} with the test "
            f"item first, and {turned['accuracy']:.4f} with the training item first. With a "
            "compressor, --order mean uses both orders."
        )


def _effect_rows(effects: list[dict[str, Any]]) -> list[tuple[str, ...]]:
    """Policies and weightings with the same figures share a row."""
    weightings: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for effect in effects:
        changes = (f"{effect[key]:,}" for key in ("changed_neighbours", "changed_predictions"))
        figures = number(effect["accuracy"]), *changes
        weightings[effect["policy"], figures].append(effect["weights"])
    policies: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for (policy, figures), names in weightings.items():
        policies["any" if len(names) == len(WEIGHTS) else ", ".join(names), *figures].append(policy)
    return [(", ".join(names), *cells) for cells, names in policies.items()]
