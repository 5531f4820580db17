"""The inputs that a command line names: saved cases, strings or files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import as_bytes
from ncdfuzz.report.console import warn

if TYPE_CHECKING:
    from ncdfuzz.corpus.store import Unreadable
    from ncdfuzz.model.case import Case
    from ncdfuzz.registry.selection import Selection


@dataclass
class ChosenCases:
    """Iterating reads the cases one at a time, and fills `unreadable` and `passed_over`."""

    paths: list[Path]
    wanted: Selection
    """The cases of other targets are passed over. An empty selection wants them all."""
    absent: Path | None = None
    """A corpus folder that no search has had to create yet. It counts as empty."""
    unreadable: list[Unreadable] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[Case]:
        from ncdfuzz.corpus.resolve import target_filter
        from ncdfuzz.corpus.store import case_files, scan_cases

        accepts = target_filter(self.wanted)
        files = case_files(path for path in self.paths if path != self.absent)
        for case in scan_cases(files, self.unreadable):
            if accepts(case.target):
                yield case
            else:
                self.passed_over.add(case.target.label)

    def none_found(self) -> str:
        where = ", ".join(map(str, self.paths))
        if not self.passed_over:
            return f"There are no cases in {where}. `ncdfuzz run` saves one for each finding."
        others = ", ".join(sorted(self.passed_over))
        return f"No case in {where} has a chosen target. The cases there are for: {others}."

    def refuse_unreadable(self) -> None:
        if self.unreadable:
            raise BadInput("\n".join(file.reason for file in self.unreadable))

    def unreadable_document(self) -> list[dict[str, str]]:
        return [{"path": str(path), "error": reason} for path, reason in self.unreadable]


def read_inputs(*arguments: str, files: bool) -> tuple[bytes, ...]:
    if not files and all(map(os.path.isfile, arguments)):
        warn("The inputs are taken as text. To read the files of those names, add --files.")
    return tuple(map(_read_file if files else as_bytes, arguments))


def _read_file(name: str) -> bytes:
    from ncdfuzz.model.recipe import MAX_INPUT_SIZE

    try:
        with Path(name).open("rb") as file:
            data = file.read(MAX_INPUT_SIZE + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_INPUT_SIZE:
        raise BadInput(f"{name} is over the limit of {MAX_INPUT_SIZE:,} bytes. Use part of it.")
    return data
