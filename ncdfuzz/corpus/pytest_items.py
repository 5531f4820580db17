"""Turn case files into pytest tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import pytest

from ncdfuzz.corpus.replay import Outcome, Replayed, Replayer
from ncdfuzz.corpus.store import Unreadable, scan_cases
from ncdfuzz.model.errors import NcdfuzzError
from ncdfuzz.model.text import printable
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.project import find_project
from ncdfuzz.registry.selection import Selection
from ncdfuzz.workers.pool import is_traced
from ncdfuzz.workers.trial_load import trial_loads

# pytest's overhead for a test is several times that of replaying a small case. So only this many
# cases get a test of their own, and the rest are tested in batches.
SINGLE_TESTS = 1000
_CASES_IN_A_BATCH = 100


class CaseFile(pytest.File):
    paths: list[Path]
    """This file, and the later files in its folder that are tested in one batch with it."""

    def collect(self) -> Iterator[pytest.Item]:
        others = self.paths[1:]
        name = f"replay-with-next-{len(others)}" if others else "replay"
        item = CaseItem.from_parent(self, name=name)
        item.paths = self.paths
        item.extra_keyword_matches.update(path.name for path in others)
        yield item


@dataclass
class _Collected:
    count: int = 0
    leader: CaseFile | None = None


_COLLECTED = pytest.StashKey[_Collected]()
_REPLAYER = pytest.StashKey[Replayer]()


def collect_case(path: Path, parent: pytest.Collector) -> CaseFile | None:
    """Return None if the file was added to the batch of an earlier file, the leader.

    That works because pytest lists all the files of a folder before it collects from any of them.
    """
    collected = parent.config.stash.setdefault(_COLLECTED, _Collected())
    collected.count += 1
    alone = collected.count <= SINGLE_TESTS or parent.session.isinitpath(path)
    leader = collected.leader
    if not alone and leader and leader.parent is parent:
        has_room = len(leader.paths) < _CASES_IN_A_BATCH
        # A name out of order means that pytest is listing the folder again, with new nodes.
        if has_room and leader.paths[-1].name < path.name:
            leader.paths.append(path)
            return None
    file = CaseFile.from_parent(parent, path=path)
    file.paths = [path]
    collected.leader = None if alone else file
    return file


class CaseItem(pytest.Item):
    """The test of one case, or of a batch of them."""

    paths: list[Path]

    def setup(self) -> None:
        # This stays an iterator, which lets go of its cases: pytest keeps every item until the end.
        self.unreadable: list[Unreadable] = []
        self.cases = scan_cases(self.paths, self.unreadable)
        if len(self.paths) == 1:  # read it now, so that a damaged file is an error, not a failure
            self.cases = iter(list(self.cases))
            if self.unreadable:
                _fail(printable(self.unreadable[0].reason))

    def runtest(self) -> None:
        replayer = _replayer(self.config)
        # A forked worker inherits the pipes of the user's fixtures, and their teardown may wait
        # for those pipes to close. So the worker is stopped at the end of each folder.
        *_, folder, _file, _item = self.listchain()
        folder.addfinalizer(replayer.close)
        self._conclude([*replayer.replay(self.cases), *map(Replayed.unreadable, self.unreadable)])

    def _conclude(self, results: Sequence[Replayed]) -> None:
        def message_of(result: Replayed) -> str:
            # An error names its file itself, and a skip is about the target.
            placed = len(results) > 1 and result.outcome not in (Outcome.ERROR, Outcome.SKIPPED)
            return printable(f"{result.path}: {result.message}" if placed else result.message)

        if failures := [message_of(result) for result in results if result.outcome.status]:
            _fail("\n".join(failures))
        expected = Outcome.FIXED, Outcome.REPRODUCED
        notes = (f"{r.outcome}: {message_of(r)}" for r in results if r.outcome not in expected)
        self.user_properties += [("ncdfuzz", note) for note in dict.fromkeys(notes)]
        if all(result.outcome is Outcome.SKIPPED for result in results):
            pytest.skip(message_of(results[0]))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None


def _replayer(config: pytest.Config) -> Replayer:
    if _REPLAYER not in config.stash:
        try:
            project = find_project(config.invocation_params.dir)
            project = project if project.settings else find_project(config.rootpath)
            with trial_loads(limits := project.limits()):
                for file in project.settings.get("load", ()):
                    catalog().load_file(file)
            selection = Selection.from_settings(project.settings, project.root)
        except NcdfuzzError as error:
            _fail(printable(str(error)))
        expect_fixed = config.getoption("ncdfuzz_expect_fixed")
        inline = (
            is_traced() or config.getoption("usepdb", False) or config.getoption("trace", False)
        )
        config.stash[_REPLAYER] = Replayer(selection, None, expect_fixed, limits, inline)
    return config.stash[_REPLAYER]
