"""Turn case files into pytest tests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import pytest

from ncdfuzz.corpus.replay import Outcome, Replayed, Replayer
from ncdfuzz.corpus.store import Unreadable, try_case
from ncdfuzz.model.case import Case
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
    followers: list[Path]
    """The later files in the folder that are tested in one batch with this file."""

    def collect(self) -> Iterator[pytest.Item]:
        if self.followers:
            batch = CaseBatch.from_parent(self, name=f"replay-with-next-{len(self.followers)}")
            batch.paths = [self.path, *self.followers]
            batch.extra_keyword_matches.update(path.name for path in self.followers)
            yield batch
        else:
            yield CaseItem.from_parent(self, name="replay")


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
        members = [leader.path, *leader.followers]
        # A name out of order means that pytest is listing the folder again, with new nodes.
        if len(members) < _CASES_IN_A_BATCH and members[-1].name < path.name:
            leader.followers.append(path)
            return None
    file = CaseFile.from_parent(parent, path=path)
    file.followers = []
    collected.leader = None if alone else file
    return file


class _Replay(pytest.Item):
    def replay(self, cases: Iterable[Case]) -> list[Replayed]:
        replayer = _replayer(self.config)
        # A forked worker inherits the pipes of the user's fixtures, and their teardown may wait
        # for those pipes to close. So the worker is stopped at the end of each folder.
        *_, folder, _file, _item = self.listchain()
        folder.addfinalizer(replayer.close)
        return list(replayer.replay(cases))

    def conclude(self, results: Sequence[Replayed]) -> None:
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


class CaseItem(_Replay):
    """The file is read in `setup`, so that a damaged one is an error and others still run."""

    def setup(self) -> None:
        case = try_case(self.path)
        if isinstance(case, Unreadable):
            _fail(printable(case.reason))
        self.case = case

    def runtest(self) -> None:
        self.conclude(self.replay([self.case]))

    def teardown(self) -> None:
        vars(self).pop("case", None)  # pytest keeps every item until the end


class CaseBatch(_Replay):
    paths: list[Path]

    def runtest(self) -> None:
        unreadable: list[Replayed] = []

        def cases() -> Iterator[Case]:
            for case in map(try_case, self.paths):
                if isinstance(case, Unreadable):
                    unreadable.append(Replayed.unreadable(case))
                else:
                    yield case

        self.conclude([*self.replay(cases()), *unreadable])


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
