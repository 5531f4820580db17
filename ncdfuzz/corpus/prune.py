"""Decide which cases `corpus prune` deletes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.corpus.store import is_checkpoint
from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput


class Pruning(NamedTuple):
    kept: list[Path]
    beaten: list[Path]
    """The files to delete."""


def plan_pruning(cases: Iterable[Case]) -> Pruning:
    """Keep the smallest and the worst cases. Only saved values are compared, so nothing runs."""
    groups: defaultdict[object, list[Case]] = defaultdict(list)
    files: dict[Path, Path] = {}
    kept: set[Path | None] = set()
    # In a tie the earlier case is kept, so those of unfinished searches come last.
    for case in sorted(cases, key=lambda case: is_checkpoint(case.path or Path())):
        assert case.path is not None
        files[case.path] = case.path.resolve()
        if case.published or case.path.is_symlink():
            kept.add(case.path)
        question = case.target, case.policy, case.check, case.tolerance
        groups[*question, case.build, *case.restriction.items()].append(case)
    for group in groups.values():
        for rivals in _by_domain(group):
            kept.update(case.path for case in BestSoFar.of(rivals).kept_cases().values())
    # Through links one file has several paths, and deleting any of them may delete the file.
    kept_files = {file for path, file in files.items() if path in kept}
    return Pruning(
        kept=[path for path, file in files.items() if file in kept_files],
        beaten=[path for path, file in files.items() if file not in kept_files],
    )


def plan_dropping(cases: Iterable[Case]) -> Pruning:
    """Delete all the cases. They must be of one target, so that a slip cannot empty a corpus."""
    targets = {case.path: f"--{case.target.flag} {case.target.name}" for case in cases if case.path}
    if len(names := sorted(set(targets.values()))) > 1:
        raise BadInput(f"--drop takes the cases of one target. Choose from: {', '.join(names)}.")
    return Pruning(kept=[], beaten=list(targets))


def _by_domain(cases: list[Case]) -> Iterator[list[Case]]:
    """Yield all the cases, and then for each searched domain the cases that lie in it.

    A search of short inputs keeps its own worst case, even if a longer case is worse.
    """
    yield cases
    for domain in {Domain.of_found(case.found) for case in cases}:
        yield [case for case in cases if domain.admits(case.inputs)]
    for verified in {case.found.get("domain") for case in cases} - {None}:
        yield [case for case in cases if case.found.get("domain") == verified]


def delete_cases(paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            problem = f"Cannot delete {path}: {error.strerror}. Check its permissions."
            raise BadInput(problem) from None
