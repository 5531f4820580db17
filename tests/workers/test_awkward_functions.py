"""Each way into ncdfuzz, with functions that are correct but awkward. None may be blamed."""

import shlex
from dataclasses import replace

import pytest

from ncdfuzz.corpus.store import save_case
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, make_target

FUNCTIONS = """
import functools, time, typing
import numpy as np

if typing.TYPE_CHECKING:
    from numbers import Real

def quadratic(x, y):
    costs = range(len(y) + 1)
    for row, a in enumerate(x, 1):
        new = [row]
        for column, b in enumerate(y):
            new.append(min(costs[column] + (a != b), costs[column + 1] + 1, new[column] + 1))
        costs = new
    return costs[-1] / max(len(x), len(y), 1)

@functools.cache
def model():
    time.sleep(2.5)  # longer than the call timeout

def slow_to_load(x, y):
    model()
    return float(x != y)

@functools.lru_cache(maxsize=100)
def cached(x, y):
    return float(x != y)

def float32(x: bytes, y: bytes):
    a, b = (np.bincount([0, *data], minlength=256).astype(np.float32) for data in (x, y))
    return float(1 - (a / np.linalg.norm(a)) @ (b / np.linalg.norm(b)))

def refusing(x: str, y: str):
    if len(x) != len(y):
        raise ValueError("the lengths differ")
    return float(x != y)

def only_text_when_long(x, y):
    return float(x.split(" ") != y.split(" ") if len(x) > 10 else x != y)

def annotated_late(x: str, y: str) -> Real:
    return float(x.casefold() != y.casefold())
"""
NAMES = "quadratic slow_to_load cached float32 refusing only_text_when_long annotated_late".split()  # noqa: SIM905
ENTRIES = {
    "run": "ncdfuzz run --evals 600 --seed 1 --jobs 1 --max-size 300",
    "axioms": "ncdfuzz run --evals 600 --seed 1 --jobs 1 --max-size 64 --check identity,symmetry",
    "shrink": "ncdfuzz shrink ab ba",
    "measure": "ncdfuzz measure ab ba",
    "explain": "ncdfuzz explain ab ba",
    "replay": "ncdfuzz replay saved",
    "verify": "ncdfuzz verify --alphabet ab --max-total 6 --jobs 1",
    "audit": "ncdfuzz audit items.csv",
    "matrix": "ncdfuzz matrix items.csv --out m.npy",
    "classify": "ncdfuzz classify items.csv",
    "pytest": "pytest -q -p ncdfuzz.pytest_plugin saved",
    "assert_bounded": "ncdfuzz.assert_bounded(f, evals=600, jobs=1, max_size=300, "
    "allow=ValueError, call_timeout=2)",
    "pairwise": "ncdfuzz.pairwise(['ab', 'ba'], distance=f, call_timeout=2)",
}
MAINS = {
    "ncdfuzz": "from ncdfuzz.cli.main import main; sys.argv = {}; main()",
    "pytest": "import pytest; sys.exit(pytest.main({}[1:]))",
}


def crossings():
    """The quick tests have each entry and each quick function. The slow ones have the rest."""
    for row, entry in enumerate(ENTRIES):
        for column, name in enumerate(NAMES):
            is_quick = (row - column) % len(NAMES) == 0 and name != "slow_to_load"
            yield pytest.param(entry, name, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("entry", "name"), list(crossings()))
def test_a_correct_function_passes(tmp_path, python, entry, name):
    (tmp_path / "mine.py").write_text(FUNCTIONS)
    (tmp_path / "items.csv").write_text("label,text\nham,ab\nspam,ba\nham,aa\nspam,bb\n")
    (tmp_path / "pyproject.toml").write_text(
        f'[tool.ncdfuzz]\ndistance = "mine.py:{name}"\nallow = "ValueError"\ncall-timeout = 2\n'
    )
    was_broken = Meter(make_target(distance=lambda x, y: 2), make_policy("raw"))
    case = judge_case(was_broken, "upper", (b"ab", b"ba"))
    spec = TargetSpec("distance", f"mine.py:{name}", text=name in ("refusing", "annotated_late"))
    save_case(replace(case, target=spec), tmp_path / "saved")

    words = shlex.split(ENTRIES[entry])
    if words[0] in MAINS:
        status, shown = python("import sys; " + MAINS[words[0]].format(words))
    else:
        status, shown = python(f"import ncdfuzz; from mine import {name} as f; {ENTRIES[entry]}")
    assert status == 0, shown


def test_a_cached_function_of_a_script_reaches_a_fresh_worker(python):
    status, shown = python(
        "import functools, threading, zlib, ncdfuzz\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "@functools.cache\n"
        "def size(data): return len(zlib.compress(data)) if data else size(b'.')\n"
        "def distance(x, y): return abs(size(x) - size(y)) / 4\n"
        "print(ncdfuzz.pairwise([b'', b'bb'], distance=distance).tolist())\n"
    )
    assert (status, shown) == (0, "[[0.0, 0.25], [0.25, 0.0]]\n")
