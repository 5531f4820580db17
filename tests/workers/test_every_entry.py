"""Each way into ncdfuzz, with each way in which a target can misbehave."""

import shlex
import shutil
from dataclasses import replace
from importlib.util import find_spec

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
    open("stuck", "w").close()
    subprocess.run(["sleep", "600"], start_new_session=True)

def holds_the_gil():
    open("stuck", "w").close()
    re.match("(a+)+$", "a" * 99 + "b")

def crashes():
    ctypes.string_at(0)

def forks_and_crashes():
    if not os.fork():
        time.sleep(600)
    os.abort()

def exits():
    os._exit(0)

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

if LENGTH is None:
    globals()[HOW]()
"""
# The watchdog's clock races once the target is stuck, so no verdict depends on the machine's speed.
CLOCK = """
import os, sys, time, ncdfuzz.workers.process as process
process.monotonic = lambda: time.monotonic() * (1e6 if os.path.exists("stuck") else 1)
"""
CALL = """
import ncdfuzz, psutil
limits = dict(call_timeout=60, memory_limit=100 << 20)
try:
    {}
except ncdfuzz.NcdfuzzError as error:
    print(error)
    assert not psutil.Process().children()
    sys.exit(error.status)
"""
COMMANDS = {
    "ncdfuzz": "from ncdfuzz.cli.main import main; sys.argv = {}; main()",
    "pytest": "import pytest; sys.exit(pytest.main({}[1:]))",
}
PROBLEMS = {
    "hangs": "timed out",
    "holds_the_gil": "timed out",
    "crashes": "crashed with Segmentation fault",
    "forks_and_crashes": "crashed with Abort",
    "exits": "ended its process with status 0",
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
    "assert_bounded": f"ncdfuzz.assert_bounded(TARGET, {SEARCH})",
    "pairwise": "ncdfuzz.pairwise(['ab', 'ba'], None, TARGET, **limits)",
    "NCDClassifier": "ncdfuzz.NCDClassifier(compressor=TARGET, **limits)"
    ".fit(['ab'], [0]).predict(['ba'])",
    "assert_conforms": "ncdfuzz.assert_conforms(TARGET, **limits)",
}
CONFORMANCE = ("plugins check", "assert_conforms")
ONLY_COMPRESSORS = (*CONFORMANCE, "NCDClassifier", "report")
NEEDS = {"prove": "crosshair", "report": "jinja2", "NCDClassifier": "sklearn"}


WRONG_RESULTS = ("takes_str", "gives_nothing")
HEAVY = ("report", "NCDClassifier", "prove")
"""These spend seconds on importing a library."""


def crossings(entries, hows):
    """The quick tests have each light entry and each way. The slow ones have all other pairs."""
    for row, entry in enumerate(entries):
        for column, how in enumerate(hows):
            is_quick = (row - column) % len(hows) == 0 and entry not in HEAVY
            if entry != "prove" or how not in WRONG_RESULTS:
                yield pytest.param(entry, how, marks=() if is_quick else pytest.mark.slow)


def lay_out(folder, how, kind, length, *, load=False):
    name = f"bad.py:{'distance' if kind == 'distance' else 'compress'}"
    (folder / "bad.py").write_text(f"HOW, LENGTH = {how!r}, {length}\n{TARGET}")
    (folder / "items.csv").write_text("label,text\nham,ab\nspam,ba\n")
    chosen = 'load = "bad.py"' if load else f'{kind} = "{name}"'
    (folder / "pyproject.toml").write_text(
        f'[tool.ncdfuzz]\n{chosen}\ncall-timeout = 60\nmemory-limit = "100MiB"\n'
        + "text = false" * (how == "takes_str")
    )
    like = make_target(distance=lambda x, y: 2) if kind == "distance" else make_target("deflate")
    case = judge_case(Meter(like, make_policy("raw")), "upper", (b"ab", b"ba"))
    save_case(replace(case, target=TargetSpec(kind, name)), folder / "saved")


@pytest.fixture
def enter(python, tmp_path, survivors, wait_until):
    """Run an entry that must fail with `status` and leave nothing. Gives what it printed."""

    def run(entry, status=3, target=""):
        if entry in NEEDS and not find_spec(NEEDS[entry]):
            pytest.skip(f"needs {NEEDS[entry]}")
        words = shlex.split(line := ENTRIES.get(entry, entry))
        if words[0] in COMMANDS:
            source = COMMANDS[words[0]].format(words)
        else:
            if target.startswith(("bad.", "distance=bad.")):
                line = f"import bad; {line}"
            source = CALL.format(line.replace("TARGET", target))
        ended, shown = python(CLOCK + source)
        assert ended == (1 if entry == "pytest" else status), shown
        assert "Traceback" not in shown
        assert not [*tmp_path.glob(".ncdfuzz*"), *tmp_path.glob("*.npy")]
        wait_until(lambda: not survivors())
        return shown

    return run


@pytest.mark.parametrize(("entry", "how"), list(crossings(ENTRIES, PROBLEMS)))
def test_a_bad_target_is_named_and_leaves_nothing(tmp_path, enter, entry, how):
    is_slip = how == "takes_str" and entry not in ONLY_COMPRESSORS
    as_distance = is_slip or entry == "assert_bounded"
    kind = "distance" if as_distance else "compressor"
    lay_out(tmp_path, how, kind, 1 if entry in CONFORMANCE else 4)

    target = "distance=bad.distance, text=False" if as_distance else "bad.compress"
    shown = enter(entry, 2 if is_slip else 3, target)

    if how == "hangs":  # the limit is the user's own, and not the default
        assert "timed out after 60 s" in shown
    gave_none = as_distance and how == "gives_nothing"
    assert ("returned NoneType" if gave_none else PROBLEMS[how]) in shown
    assert ("add --text" if is_slip else "on sizes (" if entry == "prove" else "(input: ") in shown


ON_IMPORT = [how for how in PROBLEMS if how not in WRONG_RESULTS]
IMPORTERS = [entry for entry in ENTRIES if entry not in ("NCDClassifier", "assert_conforms")]


@pytest.mark.parametrize(("entry", "how"), list(crossings(IMPORTERS, ON_IMPORT)))
def test_a_bad_import_is_named_and_leaves_nothing(tmp_path, enter, entry, how):
    lay_out(tmp_path, how, "compressor", None)
    assert f"Loading bad.py {PROBLEMS[how]}" in enter(entry, target="distance='bad.py:distance'")


@pytest.mark.parametrize(
    "entry", ["measure", "replay", "pytest", "ncdfuzz plugins", "ncdfuzz export saved"]
)
def test_a_plugin_file_that_exits_on_import_is_a_fault(tmp_path, enter, entry):
    lay_out(tmp_path, "exits", "compressor", None, load=True)
    assert "Loading bad.py ended its process" in enter(entry)


@pytest.mark.parametrize(
    ("file", "source", "name"),
    [
        ("bad.py", "import time; open('stuck', 'w'); time.sleep(600)", "bad:f"),
        ("bad.cjs", "require('fs').writeFileSync('stuck', ''); for (;;);", "bad.cjs"),
    ],
)
def test_a_module_or_javascript_that_hangs_on_import(tmp_path, enter, file, source, name):
    if file.endswith("js") and not shutil.which("node"):
        pytest.skip("needs node")
    (tmp_path / file).write_text(source)
    assert "timed out after 60 s" in enter(f"ncdfuzz run --distance {name}")


@pytest.mark.parametrize(("entry", "imports"), [("measure", 1), ("replay", 1), ("explain", 2)])
def test_a_sound_module_prints_once_and_the_quick_commands_import_it_once(
    tmp_path, python, entry, imports
):
    lay_out(tmp_path, "", "compressor", 0)
    (tmp_path / "bad.py").write_text(
        "from zlib import compress\nimport os\n"
        "os.write(2, b'hello'); print(file=open('imports', 'a'))"
    )
    status, shown = python("import sys;" + COMMANDS["ncdfuzz"].format(ENTRIES[entry].split()))
    assert (status, shown.count("hello")) == (0, 1)
    assert len((tmp_path / "imports").read_text()) == imports


OTHER_CODE = """
from hypothesis import strategies as st

def misbehave(*arguments):
    globals()[HOW]()

drawn = st.binary().map(misbehave)  # the tables behind st.text() pass the memory limit

@ncdfuzz.hookimpl
def ncdfuzz_hints(compressor):
    return misbehave() if WHERE == "hints" else None

@ncdfuzz.hookimpl
def ncdfuzz_dissector(compressor):
    return misbehave() if WHERE == "hook" else misbehave if WHERE == "dissector" else None

def quits():
    raise SystemExit(0)
"""
DEFLATE = "--plugin deflate --load bad.py"
OTHER_ENTRIES = {
    f"ncdfuzz run {DEFLATE} --evals 300 --strategy bad.py:drawn": "strategy",
    f"ncdfuzz.fuzz('deflate', strategy='bad.py:drawn', {SEARCH})": "strategy",
    f"ncdfuzz run {DEFLATE} --evals 300": "hints",
    f"ncdfuzz explain aaaa aaaa {DEFLATE}": "hook",
    f"ncdfuzz explain aaaaa aaaaa {DEFLATE}": "dissector",
    f"ncdfuzz audit items.csv {DEFLATE} --mechanisms": "dissector",
}
NAMED = {
    "strategy": "The strategy bad.py:drawn",
    "hints": "The hook ncdfuzz_hints of bad.py",
    "hook": "The hook ncdfuzz_dissector of bad.py",
    "dissector": "The dissector of bad.py",
}


@pytest.mark.parametrize(
    ("entry", "how"), list(crossings(OTHER_ENTRIES, ["hangs", "crashes", "exits", "quits"]))
)
def test_a_bad_strategy_hook_or_dissector_is_named(tmp_path, enter, entry, how):
    lay_out(tmp_path, how, "compressor", -1)
    with (tmp_path / "bad.py").open("a") as file:
        file.write(f"WHERE = {OTHER_ENTRIES[entry]!r}\n{OTHER_CODE}")
    (tmp_path / "items.csv").write_text("label,text\nham,aaaa\nspam,aaaaa\n")
    # A strategy that raises anything, SystemExit included, counts as a mistake in the call.
    is_mistake = (OTHER_ENTRIES[entry], how) == ("strategy", "quits")
    problem = PROBLEMS.get(how, "raised SystemExit" if is_mistake else "tried to exit")
    assert f"{NAMED[OTHER_ENTRIES[entry]]} {problem}" in enter(entry, 2 if is_mistake else 3)


def test_ncd_refuses_a_compressor_without_output():
    import ncdfuzz

    with pytest.raises(ncdfuzz.TargetFault, match="gave no output"):
        ncdfuzz.ncd("ab", "ba", lambda data: b"")
    assert ncdfuzz.ncd("ab", "ba", policy="clamp", strip=99) == 0
