"""What a corpus already holds for a search, and which of its findings to add."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from ncdfuzz.campaign.checkpoint import Checkpoints, is_filed
from ncdfuzz.corpus.format import case_name, load_case
from ncdfuzz.corpus.store import case_files, folder_aside, is_checkpoint, save_case
from ncdfuzz.corpus.writing import atomic_write, check_writable
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.measure.order import total_length
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import Event, Result
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import SHOWN_BYTES
from ncdfuzz.workers.admission import declared_part

_PRIVATE = "The new cases may hold parts of your seeds. To save them in the corpus, add --save."
_NOT_SAVED = "Nothing was saved, since the cases hold your data. To save them, add --save."


class Keeper:
    """Refuses an unwritable or damaged corpus when it is made, before any search."""

    def __init__(self, target: Target, policy: Policy, settings: Settings) -> None:
        self.target, self.policy, self.settings = target, policy, settings
        self._added: list[Path] = []
        self._remeasured: dict[Path | None, Case] = {}
        self._checks = {check.name: check for check in settings.checks}
        folder = settings.corpus and settings.corpus / target.spec.folder
        self._withheld = bool(folder and settings.domain.stored and not settings.save)
        self._folder = None if self._withheld else folder
        self._private = settings.private
        self._checkpoints = None
        if self._folder and not self._private:
            self._checkpoints = Checkpoints(self._folder, self._beats_corpus)
            check_writable(self._folder)
        specs = {target.spec, (target.other_type or target).spec}
        cases = _read(folder) if folder and folder.is_dir() else ()
        self._saved = [
            case
            for case in cases
            if case.target in specs and case.restriction == settings.domain.restriction
            if case.check in self._checks
            if len(case.inputs) == self._checks[case.check].arity
        ]

    def starting_points(self) -> list[Case]:
        """The saved cases to start from. The best come first, in case the time runs out."""
        if self.settings.cold:
            return []
        cases = [case for case in self._saved if self._admits(case)]
        kept_cases = [
            case
            for check in self._checks
            for case in BestSoFar.of(c for c in cases if self._is_ours(c, check))
            .kept_cases()
            .values()
        ]
        return sorted(cases, key=lambda case: (case not in kept_cases, total_length(case.inputs)))

    def follow(self, event: Event) -> None:
        if self._checkpoints:
            self._checkpoints(event)

    def keep(self, result: Result) -> Result:
        """Save the result's cases. If a write fails they are still reported, with their inputs."""
        self._remeasured = {case.path: case for case in result.replayed}
        unwritable, checks = None, {}
        for name, check in result.checks.items():
            cases: dict[str, Any] = check.cases
            try:
                for title, case in cases.items():
                    cases[title] = self._keep_case(case)
                cases["other_errors"] = tuple(map(self._keep_case, check.other_errors))
                cases["other_findings"] = tuple(map(self._keep_case, check.other_findings))
            except BadInput as failure:
                unwritable = unwritable or failure
            had_case = any(self._is_ours(case, name) for case in self._saved)
            checks[name] = replace(check, **cases, had_case=had_case)
        if self._checkpoints and not unwritable:
            self._checkpoints.delete()
        error = result.error or unwritable
        if isinstance(error, TargetFault):
            with suppress(BadInput):
                error = self._keep_fault(error)
        notes = (*result.notes, *[_PRIVATE] * (self._private and "_aside" in vars(self)))
        notes += (_NOT_SAVED,) * (self._withheld and result.violated)
        return replace(result, checks=checks, saved=tuple(self._added), error=error, notes=notes)

    def _keep_case(self, case: Case) -> Case:
        """Give the case a file: in the corpus if it belongs there, or in a temporary folder."""
        if self._folder is None or self.settings.corpus is None or is_filed(case):
            return case
        path = self._folder / case_name(case)
        if path.exists():
            return replace(case, path=path)
        if self._private or not self._beats_corpus(case):
            return save_case(case, self._aside)
        case = save_case(case, self.settings.corpus)
        self._added.append(path)
        return case

    def _keep_fault(self, fault: TargetFault) -> TargetFault:
        """Write inputs too long to print beside the cases, and say where."""
        if self._folder is None or max(map(len, fault.inputs), default=0) <= SHOWN_BYTES:
            return fault
        folder = self._aside if self._private else self._folder
        paths = [folder / f"fault-{sha256(d).hexdigest()[:12]}.bin" for d in fault.inputs]
        for path, data in zip(paths, fault.inputs, strict=True):
            with atomic_write(path, "wb") as file:
                file.write(data)
        return TargetFault(
            f"{fault.args[0]}; the input is in {', '.join(map(str, paths))}", fault.inputs
        )

    @cached_property
    def _aside(self) -> Path:
        """A temporary folder, for cases that are private or no better than the saved ones."""
        return folder_aside()

    def _beats_corpus(self, new: Case) -> bool:
        current = (
            self._remeasured.get(case.path, case)
            for case in self._saved
            if self._is_ours(case, new.check) and self._admits(case)
        )
        standing = (c for c in current if c.verdict.violated and _same_code(c, new))
        return BestSoFar.of(standing).offer(new)

    def _admits(self, case: Case) -> bool:
        """By size and text alone, since a strategy or a pattern may run only in a worker."""
        searched = (each for at, each in enumerate(case.inputs) if at != case.stored_side)
        return all(map(self.settings.domain.fits, searched))

    def _is_ours(self, case: Case, check: str) -> bool:
        tolerance = self._checks[check].tolerance_given(self.settings.tolerance)
        ours = (check, self.policy.name, tolerance)
        return (case.check, case.policy, case.tolerance) == ours and is_filed(case)


def _same_code(one: Case, other: Case) -> bool:
    """The samples of one function differ with the type that it is given, and so do their hashes."""
    if one.target.text == other.target.text:
        return one.build == other.build
    return declared_part(one.build) == declared_part(other.build)


def _read(folder: Path) -> Iterator[Case]:
    for file in case_files([folder]):
        try:
            yield load_case(file)
        except BadInput:
            if not is_checkpoint(file) or file.exists():  # another run may have just replaced it
                raise
