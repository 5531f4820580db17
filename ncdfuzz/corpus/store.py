"""Read and write a corpus folder. Each file is written atomically, so runs can share a folder."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.corpus.format import case_name, decode_input, dump_case, load_case
from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.measure.order import total_length
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.model.target import TargetSpec

CHECKPOINT_MARK = ".unfinished-"


def is_checkpoint(path: Path) -> bool:
    """Whether the case was saved by a search that is still running, or that was killed."""
    return CHECKPOINT_MARK in path.name


def shipped_corpus() -> Path:
    """The cases that come with ncdfuzz. A wheel has them inside the package, a clone beside it."""
    package = Path(__file__).parent.parent
    return package / "_corpus" if (package / "_corpus").is_dir() else package.parent / "corpus"


def shipped_inputs(target: TargetSpec) -> Iterator[tuple[Inputs, str]]:
    """Each shipped pair with its check: the target's own first, and then the shortest.

    They are good starting points, since what breaks one compressor often breaks another. No file
    is read until the first pair is asked for, and no recipe is expanded.
    """
    ranked = []
    for file in case_files(filter(Path.is_dir, [shipped_corpus()])):
        document = json.loads(file.read_bytes())
        pair = decode_input(document["x"], verify=False), decode_input(document["y"], verify=False)
        foreign = file.parent.name != target.folder
        ranked.append(((foreign, total_length(pair)), (pair, document["check"])))
    yield from dict.fromkeys(start for _, start in sorted(ranked, key=lambda each: each[0]))


def folder_aside() -> Path:
    """Make a private temporary folder, for cases that are reported but kept out of the corpus."""
    return Path(tempfile.mkdtemp(prefix="ncdfuzz-"))


class Unreadable(NamedTuple):
    path: Path
    reason: str


def case_files(paths: Iterable[Path]) -> list[Path]:
    """The named files and the JSON files below the named folders, each once."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise BadInput(f"There is no file or folder {path}. `ncdfuzz run` makes a corpus.")
        for file in _json_files(path) if path.is_dir() else [path]:
            files.setdefault(os.path.abspath(file), file)  # noqa: PTH100 - resolve() is far slower
    return list(files.values())


def load_cases(paths: Iterable[Path]) -> list[Case]:
    return [load_case(file) for file in case_files(paths)]


def scan_cases(files: Iterable[Path], unreadable: list[Unreadable]) -> Iterator[Case]:
    """Read one case at a time to save memory. A damaged file is added to `unreadable`."""
    for file in files:
        try:
            yield load_case(file)
        except BadInput as error:
            unreadable.append(Unreadable(file, str(error)))


def _json_files(folder: Path) -> Iterator[Path]:
    # Path.rglob would treat a folder that it cannot read as empty, and so hide its cases.
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise BadInput(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _json_files(folder / entry.name)
        elif entry.name.endswith(".json"):
            yield folder / entry.name


def save_case(case: Case, corpus: Path) -> Case:
    """Return the case with its path. A file that is already there stays as it is."""
    path = corpus / case.target.folder / case_name(case)
    if not path.exists():
        with atomic_write(path) as file:
            file.write(dump_case(case))
    return replace(case, path=path)
