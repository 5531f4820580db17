"""Write the best cases of a running search to disk, in case the process is killed."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ncdfuzz.corpus.format import case_name, dump_case
from ncdfuzz.corpus.store import CHECKPOINT_MARK, is_checkpoint
from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.results import Event, Found, Progress

EVERY_S = 10.0


def is_filed(case: Case) -> bool:
    """Whether the case is saved for good. A checkpoint is not, since its run may delete it."""
    return case.path is not None and not is_checkpoint(case.path)


class Checkpoints:
    """Call it with each event. Its files are named for this run, and it deletes no others."""

    def __init__(self, folder: Path, beats_corpus: Callable[[Case], bool]) -> None:
        self._folder, self._beats_corpus = folder, beats_corpus
        self._suffix = f"{CHECKPOINT_MARK}{os.urandom(4).hex()}.json"
        self._best: defaultdict[str, BestSoFar] = defaultdict(BestSoFar)
        self._files: dict[Case, Path] = {}
        self._due = EVERY_S

    def __call__(self, event: Event) -> None:
        if isinstance(event, Found):
            self._best[event.case.check].offer(event.case)
        elif isinstance(event, Progress) and event.seconds >= self._due and not event.shrinking:
            self._due = event.seconds + EVERY_S
            with suppress(BadInput):  # the final save reports a corpus that cannot be written
                self._write()

    def delete(self, but: frozenset[Case] = frozenset()) -> None:
        for case in self._files.keys() - but:
            with suppress(OSError):
                self._files.pop(case).unlink()

    def _write(self) -> None:
        kept_cases = frozenset(
            c for each in self._best.values() for c in each.kept_cases().values()
        )
        for case in kept_cases - self._files.keys():
            if not case.path and self._beats_corpus(case):
                path = self._folder / case_name(case).replace(".json", self._suffix)
                with atomic_write(path) as file:
                    file.write(dump_case(case))
                self._files[case] = path
        self.delete(but=kept_cases)
