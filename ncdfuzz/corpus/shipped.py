"""The shipped cases as starting points: what breaks one compressor often breaks another."""

import json
from collections.abc import Iterator

from ncdfuzz.corpus.format import decode_unchecked
from ncdfuzz.corpus.store import case_files, shipped_corpus
from ncdfuzz.measure.order import total_length
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.model.target import TargetSpec


def shipped_inputs(target: TargetSpec) -> Iterator[tuple[Inputs, str]]:
    """Each pair with its check: the target's own first, and then the shortest.

    No file is read until the first is asked for, and no recipe is expanded.
    """
    ranked = []
    for file in case_files(filter(lambda folder: folder.is_dir(), [shipped_corpus()])):
        document = json.loads(file.read_bytes())
        pair = decode_unchecked(document["x"]), decode_unchecked(document["y"])
        foreign = file.parent.name != target.folder
        ranked.append(((foreign, total_length(pair)), (pair, document["check"])))
    yield from dict.fromkeys(start for _, start in sorted(ranked, key=lambda each: each[0]))
