"""A regression test: the search still finds each bug that was written for it to find."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path

import pytest

import ncdfuzz
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.results import Found
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, open_target

PLANTED = Path(__file__).parents[2] / "benchmarks" / "planted"
BUGS = json.loads((PLANTED / "witnesses.json").read_text())


def witness(bug, side):
    """A string, or a string and its count. For bytes, each character is one byte."""
    text, count = (bug[side], 1) if isinstance(bug[side], str) else bug[side]
    return (text * count).encode("utf-8" if bug["takes"] == "text" else "latin-1")


@pytest.fixture(params=BUGS)
def file(request):
    if request.param.endswith(".mjs") and not shutil.which("node"):
        pytest.skip("node is not installed")
    if request.param == "sound_files.py" and not find_spec("atheris"):
        pytest.skip("its two magic numbers need atheris")
    if request.param == "scripts.py" and sys.version_info >= (3, 15):
        pytest.skip("its bug needs a letter without a name, and Python 3.15 names them all")
    if request.param == "headroom.py":
        request.getfixturevalue("stock_zlib")
    return request.param


def test_the_witness_triggers_the_bug_and_plain_inputs_do_not(file):
    bug = BUGS[file]
    compresses = bug["takes"] == "compressor"
    kind, function = ("compressor", "compress") if compresses else ("distance", "distance")
    spec = TargetSpec(kind, f"{file}:{function}", text=bug["takes"] == "text")
    policy = make_policy("clamp" if compresses else "raw")
    meter = Meter(open_target(spec, PLANTED / "bugs"), policy)
    for plain in [(b"", b""), (b"a", b""), (b"one thing", b"another thing")]:
        assert 0 <= meter.read(*plain).value <= 1
    inputs = witness(bug, "x"), witness(bug, "y")
    if compresses:
        with pytest.raises(TargetFault, match="raised"):
            meter.read(*inputs)
    else:
        assert policy.broken_by(meter.read(*inputs).value, meter.slack)


class FoundIt(Exception):
    """Ends a search at its first violation."""


def stop_at_a_violation(event):
    if isinstance(event, Found):
        raise FoundIt


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_search_finds_it(file, seed):
    path, takes = PLANTED / "bugs" / file, BUGS[file]["takes"]
    options = {"evals": 300_000, "seed": seed, "jobs": 1, "on_event": stop_at_a_violation}
    if takes == "compressor":  # under `clamp` the only way to fail is to raise
        with pytest.raises(TargetFault, match=" raised "):
            ncdfuzz.fuzz(run_path(str(path))["compress"], policy="clamp", cold=True, **options)
    else:
        with pytest.raises(FoundIt):
            ncdfuzz.fuzz(distance=f"{path}:distance", text=takes == "text", cold=True, **options)
