from pathlib import Path

import click

from ncdfuzz.cli import data_options, options, output
from ncdfuzz.cli.given import Given


@click.command("classify", cls=options.Command)
@click.argument("train", type=options.PATH)
@click.argument("test", type=options.PATH, required=False)
@click.option(
    "-k", type=click.IntRange(min=1), default=1, help="How many neighbours vote.  [default: 1]"
)
@click.option(
    "--weights",
    type=click.Choice(["uniform", "similarity", "distance"]),
    default="uniform",
    help="A neighbour at distance d has a vote of 1 (the default), 1 - d or 1/d.",
)
@click.option(
    "--metric",
    type=click.Choice(["ncd", "count"]),
    default="ncd",
    help="ncd (the default) compresses the texts, and count compares their words.",
)
@click.option(
    "--no-compare", is_flag=True, help="Skip the comparison of policies, which doubles the time."
)
@data_options.measuring
def command(
    given: Given,
    train: Path,
    test: Path | None,
    k: int,
    weights: str,
    metric: str,
    no_compare: bool,
) -> int:
    """Score nearest-neighbour classification, and show what each policy changes.

    TRAIN and TEST are tables or JSON Lines with labels, or folders with a subfolder for each class.
    Without TEST, each item is classified by all the others. The default compressor is zstd-fixed.
    """
    from ncdfuzz.data.classify import evaluate, prepare_labels
    from ncdfuzz.data.neighbours import CountDistance, find_neighbours
    from ncdfuzz.data.reader import read_dataset
    from ncdfuzz.report.classify import classify_document, classify_lines

    datasets = [read_dataset(path, given.layout, labelled=True) for path in (train, test) if path]
    prepare_labels(datasets)
    known, unknown = datasets[0], datasets[-1]
    question = known.items, unknown.items if test else None, k, not no_compare
    if metric == "count":
        found = find_neighbours(CountDistance(known.items), *question)
        about: dict[str, object] = dict.fromkeys(("target", "build", "policy"))
    else:
        with data_options.open_setup(given) as setup:
            found = find_neighbours(setup, *question)
        about = setup.about | {"longer_first": setup.policy.longer_first}
        known.notes += setup.conversion_notes()
        for dataset in datasets:
            dataset.notes += setup.warnings(dataset)
    evaluation = evaluate(*found, weights, known.labels, unknown.labels)
    settings = {"metric": metric, "k": k, "weights": weights, **about}
    document = classify_document(evaluation, known, unknown, settings)
    output.result(document, classify_lines(document))
    return 0
