"""Find the cases that no longer hold a record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.corpus.store import is_checkpoint
from ncdfuzz.measure.records import Records
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput


class Pruning(NamedTuple):
    kept: list[Path]
    beaten: list[Path]


def plan_pruning(cases: Iterable[Case]) -> Pruning:
    """Judged by the saved verdicts alone, so that no target has to be installed or run."""
    records: defaultdict[object, Records] = defaultdict(Records)
    files: dict[Path, Path] = {}
    kept: set[Path | None] = set()
    for case in _checkpoints_last(cases):
        assert case.path is not None
        files[case.path] = case.path.resolve()
        if case.published or case.path.is_symlink():
            kept.add(case.path)
        records[case.target, case.policy, case.check, case.tolerance, case.build].offer(case)
    kept.update(case.path for each in records.values() for case in each.holders().values())
    # Through links one file has several paths, and deleting any of them may delete the file.
    kept_files = {file for path, file in files.items() if path in kept}
    return Pruning(
        kept=[path for path, file in files.items() if file in kept_files],
        beaten=[path for path, file in files.items() if file not in kept_files],
    )


def _checkpoints_last(cases: Iterable[Case]) -> Iterator[Case]:
    """So that they lose a tie."""
    checkpoints = []
    for case in cases:
        if case.path and is_checkpoint(case.path):
            checkpoints.append(case)
        else:
            yield case
    yield from checkpoints


def delete_cases(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot delete {path}: {error.strerror}. Check its rights.") from None
