"""`prove` uses private parts of CrossHair. These tests say which one a new release has changed."""

import inspect
import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

import ncdfuzz
from ncdfuzz import Policy

pytest.importorskip("crosshair")


def test_only_one_module_imports_crosshair():
    root = Path(ncdfuzz.__file__).parent
    importers = [
        str(file.relative_to(root))
        for file in root.rglob("*.py")
        if re.search(r"^\s*(from|import) crosshair", file.read_text(), re.MULTILINE)
    ]
    assert importers == ["verify/symbolic.py"]


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("core_and_libs", "__name__"),
        ("core", "deep_realize"),
        ("core", "explore_paths"),
        ("options", "DEFAULT_OPTIONS.overlay"),
        ("options", "DEFAULT_OPTIONS.per_condition_timeout"),
        ("options", "DEFAULT_OPTIONS.per_path_timeout"),
        ("statespace", "RootNode.stats"),
        ("statespace", "StateSpace.detach_path"),
        ("statespace", "VerificationStatus.CONFIRMED"),
    ],
)
def test_the_private_name_still_exists(module, name):
    assert attrgetter(name)(import_module(f"crosshair.{module}")) is not None


def test_explore_paths_still_takes_these_arguments_in_this_order():
    from crosshair.core import explore_paths

    assert list(inspect.signature(explore_paths).parameters) == [
        "fn",
        "sig",
        "options",
        "search_root",
        "on_path_complete",
        "on_nondeterminism",
    ]


def test_the_solver_finds_each_kind_of_path_and_knows_when_it_has_them_all():
    from ncdfuzz.verify.symbolic import End, Paths

    def formula(cx, cy, cxy):
        if cx == 101:
            raise KeyError
        return (2, 1) if cx == 102 else (0.5, 1) if cx == 103 else (0, 1)

    paths = Paths(Policy(name="mine", formula=formula), "upper", seconds=60)
    assert not paths.exhausted
    found = {end: sizes.x for end, sizes in paths}
    assert found.pop(End.HOLDS) not in (101, 102, 103)
    assert found == {End.RAISES: 101, End.BREAKS: 102, End.NOT_INTEGERS: 103}
    assert paths.exhausted
