"""Choose the saved cases that a command works on, by their paths and by the target flags."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ncdfuzz.cli.options import TARGET_KINDS, corpus_option, target_options, typed
from ncdfuzz.model.errors import BadInput

if TYPE_CHECKING:
    from ncdfuzz.corpus.store import Unreadable
    from ncdfuzz.model.case import Case
    from ncdfuzz.registry.selection import Selection


@dataclass
class ChosenCases:
    """Iterating reads the cases one at a time, and fills `unreadable` and `passed_over`."""

    paths: list[Path]
    selection: Selection
    absent: Path | None = None
    """A corpus folder that no search has had to create yet. It counts as empty."""
    unreadable: list[Unreadable] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[Case]:
        from ncdfuzz.corpus.resolve import target_filter
        from ncdfuzz.corpus.store import case_files, scan_cases

        accepts = target_filter(self._typed())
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

    def _typed(self) -> Selection:
        """The configuration allows a target to run, but only a flag leaves other targets out."""
        from ncdfuzz.model.target import Concatenation

        chosen = self.selection
        if not any(map(typed, [*TARGET_KINDS, "everything"])):
            chosen = replace(chosen, specs=(), everything=False)
        has_join = any(map(typed, ["separator", "strip", "order"]))
        return chosen if has_join else replace(chosen, join=Concatenation())


def case_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add `PATH…`, `--corpus`, `--shipped` and the target flags. The command gets `cases`."""

    @click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
    @corpus_option
    @click.option("--shipped", is_flag=True, help="Use the cases that come with ncdfuzz.")
    @target_options
    @wraps(function)
    def with_cases(
        *args: Any,
        paths: tuple[Path, ...],
        corpus: Path,
        shipped: bool,
        selection: Selection,
        **kwargs: Any,
    ) -> Any:
        from ncdfuzz.corpus.store import shipped_corpus

        named = [*paths, *([shipped_corpus()] if shipped else [])]
        if typed("corpus") or not named:
            named.append(corpus)
        # Correct code never gets a corpus. Anywhere but in a project's own folder, a missing one
        # more likely means a wrong path, which must not pass.
        project = click.get_current_context().meta["project"]
        at_home = project.settings and project.root == Path() and not (paths or typed("corpus"))
        absent = corpus if at_home and not os.path.lexists(corpus) else None
        return function(*args, cases=ChosenCases(named, selection, absent), **kwargs)

    return with_cases
