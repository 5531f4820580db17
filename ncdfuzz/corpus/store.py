"""Read and write a corpus folder. Each file is written atomically, so runs can share a folder."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.corpus.format import case_name, dump_case, load_case
from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput

CHECKPOINT_MARK = ".unfinished-"


def is_checkpoint(path: Path) -> bool:
    """Whether the case was saved by a search that is still running, or that was killed."""
    return CHECKPOINT_MARK in path.name


def shipped_corpus() -> Path:
    """The cases that come with ncdfuzz. A wheel has them inside the package, a clone beside it."""
    package = Path(__file__).parent.parent
    return package / "_corpus" if (package / "_corpus").is_dir() else package.parent / "corpus"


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
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise BadInput(f"There is no file or folder {path}. `ncdfuzz run` makes a corpus.")
        for file in _json_files(path) if path.is_dir() else [path]:
            files.setdefault(os.path.abspath(file), file)  # noqa: PTH100 - resolve() is far slower
    return list(files.values())


def load_cases(paths: Iterable[Path]) -> list[Case]:
    return [load_case(file) for file in case_files(paths)]


def scan_cases(paths: Iterable[Path]) -> Iterator[Case | Unreadable]:
    """Read one case at a time to save memory. A damaged file does not stop the others."""
    return map(try_case, case_files(paths))


def try_case(file: Path) -> Case | Unreadable:
    try:
        return load_case(file)
    except BadInput as error:
        return Unreadable(file, str(error))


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
