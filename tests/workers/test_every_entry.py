"""Each way into ncdfuzz, with each way in which a target can misbehave."""

import shlex
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from ncdfuzz.corpus.store import save_case
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, make_target

# Only inputs of one length go wrong, so that the target gets past its first checks.
TARGET = """
import ctypes, os, re, subprocess, time, zlib
import ncdfuzz

def hangs():
    subprocess.run(["sleep", "600"], start_new_session=True)

def holds_the_gil():
    re.match("(a+)+$", "a" * 99 + "b")

def crashes():
    ctypes.string_at(0)

def forks_and_crashes():
    if not os.fork():
        time.sleep(600)
    os.abort()

def grows():
    ballast = b"x" * (150 << 20)
    time.sleep(600)

def compress(data):
    if HOW == "takes_str":
        return zlib.compress(data.encode())
    if HOW == "gives_nothing":
        return b""
    if len(data) == LENGTH:
        globals()[HOW]()
    return zlib.compress(data)

def distance(x, y):
    if HOW == "takes_str":
        return float(x.encode() != y.encode())
    return None if HOW == "gives_nothing" else 0 * len(compress(x + y))

def formula(cx, cy, cxy):
    if cx + cy + cxy == LENGTH:
        globals()[HOW]()
    return 0, 1

@ncdfuzz.hookimpl
def ncdfuzz_policies():
    return [ncdfuzz.Policy(name="bad", formula=formula)]
"""
SCRIPT = """
import sys, ncdfuzz, psutil, bad
limits = dict(call_timeout={timeout}, memory_limit=100 << 20)
try:
    {call}
except ncdfuzz.NcdfuzzError as error:
    print(error)
    assert not psutil.Process().children()
    sys.exit(error.status)
"""
PROBLEMS = {
    "hangs": "hung",
    "holds_the_gil": "hung",
    "crashes": "crashed with Segmentation fault",
    "forks_and_crashes": "crashed with Abort",
    "grows": "ran out of memory",
    "takes_str": "AttributeError",
    "gives_nothing": "gave no output",
}
SEARCH = "evals=3000, max_size=4, seed=1, jobs=2, **limits"
ENTRIES = {
    "run": "ncdfuzz run --evals 3000 --max-size 3 --seed 1",
    "shrink": "ncdfuzz shrink ab ba",
    "measure": "ncdfuzz measure ab ba",
    "explain": "ncdfuzz explain ab ba",
    "replay": "ncdfuzz replay saved",
    "report": "ncdfuzz report saved --out page.html",
    "verify": "ncdfuzz verify --alphabet ab --max-total 7",
    "audit": "ncdfuzz audit items.csv",
    "matrix": "ncdfuzz matrix items.csv --out m.npy",
    "classify": "ncdfuzz classify items.csv",
    "plugins check": "ncdfuzz plugins check",
    "prove": "ncdfuzz prove --load bad.py --policy bad",
    "pytest": "pytest -q -p ncdfuzz.pytest_plugin saved",
    "fuzz": f"ncdfuzz.fuzz(TARGET, {SEARCH})",
    "assert_bounded": f"ncdfuzz.assert_bounded(bad.distance, {SEARCH})",
    "pairwise": "ncdfuzz.pairwise(['ab', 'ba'], None, TARGET, **limits)",
    "NCDClassifier": "ncdfuzz.NCDClassifier(compressor=TARGET, **limits)"
    ".fit(['ab'], [0]).predict(['ba'])",
    "assert_conforms": "ncdfuzz.assert_conforms(TARGET, **limits)",
}
CONFORMANCE = ("plugins check", "assert_conforms")
ONLY_COMPRESSORS = (*CONFORMANCE, "NCDClassifier", "report")
NEEDS = {"prove": "crosshair", "report": "jinja2", "NCDClassifier": "sklearn"}


def crossings():
    for entry in ENTRIES:
        for how in PROBLEMS:
            if entry != "prove" or how not in ("takes_str", "gives_nothing"):
                yield entry, how


def lay_out(folder, entry, how, kind, timeout):
    name = f"bad.py:{'distance' if kind == 'distance' else 'compress'}"
    length = 1 if entry in CONFORMANCE else 4
    (folder / "bad.py").write_text(f"HOW, LENGTH = {how!r}, {length}\n{TARGET}")
    (folder / "items.csv").write_text("label,text\nham,ab\nspam,ba\n")
    (folder / "pyproject.toml").write_text(
        f'[tool.ncdfuzz]\n{kind} = "{name}"\ncall-timeout = {timeout}\nmemory-limit = "100MiB"\n'
    )
    like = make_target(distance=lambda x, y: 2) if kind == "distance" else make_target("deflate")
    case = judge_case(Meter(like, make_policy("raw")), "upper", (b"ab", b"ba"))
    save_case(replace(case, target=TargetSpec(kind, name)), folder / "saved")


@pytest.mark.parametrize(("entry", "how"), list(crossings()))
def test_a_bad_target_is_named_and_leaves_nothing(
    tmp_path, survivors, wait_until, monkeypatch, entry, how
):
    if entry in NEEDS and not find_spec(NEEDS[entry]):
        pytest.skip(f"needs {NEEDS[entry]}")
    as_distance = entry == "assert_bounded" or (
        how == "takes_str" and entry not in ONLY_COMPRESSORS
    )
    timeout = 0.5 if PROBLEMS[how] == "hung" else 60
    lay_out(tmp_path, entry, how, "distance" if as_distance else "compressor", timeout)
    if ENTRIES[entry].startswith("ncdfuzz."):
        target = "distance=bad.distance" if as_distance else "bad.compress"
        call = ENTRIES[entry].replace("TARGET", target)
        command = [sys.executable, "-c", SCRIPT.format(call=call, timeout=timeout)]
    else:
        program, *arguments = shlex.split(ENTRIES[entry])
        command = [Path(sys.executable).with_name(program), *arguments]
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    # The pipes close only when every process that inherited them has ended.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    shown, is_slip = done.stdout + done.stderr, as_distance and how == "takes_str"
    assert done.returncode == (1 if entry == "pytest" else 2 if is_slip else 3), shown
    gave_none = as_distance and how == "gives_nothing"
    assert ("returned NoneType" if gave_none else PROBLEMS[how]) in shown
    assert "Traceback" not in shown
    assert ("add --text" if is_slip else "on sizes (" if entry == "prove" else "(input: ") in shown
    assert not [*tmp_path.glob(".ncdfuzz*"), *tmp_path.glob("*.npy")]
    wait_until(lambda: not survivors())


def test_ncd_refuses_a_compressor_without_output():
    import ncdfuzz

    with pytest.raises(ncdfuzz.TargetFault, match="gave no output"):
        ncdfuzz.ncd("ab", "ba", lambda data: b"")
    assert ncdfuzz.ncd("ab", "ba", strip=99) == 0
