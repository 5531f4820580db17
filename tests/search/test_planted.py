"""The benchmark's planted bugs are real, and its halves are those of the seeded shuffle."""

import json
import shutil
from pathlib import Path
from random import Random

import pytest

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, open_target

PLANTED = Path(__file__).parents[2] / "benchmarks" / "planted"
BUGS = json.loads((PLANTED / "witnesses.json").read_text())


def witness(bug, side):
    """A string, or a string and its count. For bytes, each character is one byte."""
    text, count = (bug[side], 1) if isinstance(bug[side], str) else bug[side]
    return (text * count).encode("utf-8" if bug["takes"] == "text" else "latin-1")


@pytest.mark.parametrize("file", BUGS)
def test_the_witness_triggers_the_bug_and_plain_inputs_do_not(file, request):
    if file.endswith(".mjs") and not shutil.which("node"):
        pytest.skip("node is not installed")
    bug = BUGS[file]
    if file == "headroom.py":
        request.getfixturevalue("stock_zlib")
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


def test_every_bug_is_in_the_half_that_the_shuffle_gives():
    files = sorted(path.name for path in (PLANTED / "bugs").glob("*.*") if path.stem != "sound")
    files = [file for file in files if BUGS[file]["half"] != "added later"]
    Random(13).shuffle(files)
    assert [BUGS[file]["half"] for file in files] == ["tuning"] * 25 + ["held out"] * 25
