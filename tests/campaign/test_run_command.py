"""Saved cases, flags, configuration and output of `ncdfuzz run`."""

import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SQUARE = ("--compressor", "mine.py:square")
TINY = "def tiny(x, y):\n    return 2.0 if x else 0.5\n"


@pytest.fixture(autouse=True)
def mine(module):
    module(TINY)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*/*.json")}


def suggested(shown, label):
    [line] = [line for line in shown.splitlines() if line.startswith(label)]
    return shlex.split(line.partition(": ")[2])[1:]


def test_a_seed_repeats_a_run_exactly(cli, tmp_path):
    flags = ["--plugin", "deflate", "--evals", 3000, "--jobs", 1, "--max-size", 256, "--verbose"]
    shown = cli("run", *flags, "--corpus", "corpus", status=1).stdout
    hashing = {**os.environ, "PYTHONHASHSEED": "5"}
    *words, folder = suggested(shown, "To repeat this run exactly")
    assert folder == "$(mktemp -d)" and words.count("--corpus") == 1
    again = cli(*words, "second", env=hashing).stdout
    assert files(tmp_path / "corpus") == files(tmp_path / "second") != {}
    [engines] = [line for line in shown.splitlines() if line.startswith("Evaluations by engine")]
    assert engines in again
    assert "To repeat this run roughly" in cli("run", *flags[:2], "--evals", 50).stdout


def test_the_result_fits_a_screen(run):
    lines = run("--plugin", "deflate", "--max-size", 1024, evals=5000).stdout.splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines[:-1])) <= 100
    assert "Fix: use the formula `constrained`" in "\n".join(lines)


def test_the_suggested_explain_command_works(run, cli):
    cli(*suggested(run(*SQUARE).stdout, "To see why"), status=1)


def test_only_records_are_added(run, tmp_path):
    def search(*flags, status):
        done = run("--distance", "mine.py:tiny", "--json", *flags, evals=100, status=status)
        return done.json["results"][0]

    first = search("--fail-on", "new", "--min-size", 3, status=1)
    assert (len(first["saved"]), first["replayed"]) == (1, [])
    better = search("--fail-on", "new", "--accept", "mine.py:tiny", status=0)
    assert (len(better["saved"]), better["replayed"]) == (1, first["saved"])
    before = files(tmp_path / "corpus")
    assert len(before) == 2
    again = search("--fail-on", "new", status=1)  # an old case excuses no bug
    assert (again["saved"], len(again["replayed"])) == ([], 2)
    cold = search("--cold", "--fail-on", "never", status=0)
    assert cold["saved"] == cold["replayed"] == []
    assert [cold["checks"]["upper"]["smallest"]["path"]] == better["saved"]
    assert files(tmp_path / "corpus") == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--plugin deflat", "Did you mean 'deflate'?"),
        ("--plugin deflate:level=77", "level"),
        ("--policy clmap", "Did you mean 'clamp'?"),
        ("--check lowr", "Did you mean 'lower'?"),
        ("--distance mine.py:tiny --check idempotency", "hides"),
        ("--corpus mine.py", "Cannot write to"),
        ("--junit mine.py/report.xml", "Cannot write to"),
        ("--policy clamp --policy raw", "--policy was given 2 times"),
        ("--check threshold", "--threshold 0.8"),
        ("--decompressor zlib:decompress", "one --decompressor for each --compressor"),
        ("--allow 'Value Error'", "Name an exception class"),
        ("--time nan", "The time is"),
        ("--max-size 17MiB", "16MiB"),
        ("--seeds lines.txt --max-size 2", "No seed is 0 to 2 bytes"),
    ],
)
def test_a_wrong_call_is_refused_before_any_search(run, tmp_path, flags, message):
    (tmp_path / "lines.txt").write_text("one\ntwo\n")
    done = run("--plugin", "gzip", *shlex.split(flags), "--json", status=2)
    assert message in done.json["error"]
    assert "searching" not in done.stderr
    assert not (tmp_path / "corpus").exists()


def test_a_damaged_case_is_named(run, tmp_path):
    (tmp_path / "corpus/deflate").mkdir(parents=True)
    (tmp_path / "corpus/deflate/lower-0.json").write_text("{")
    assert "lower-0.json" in run("--plugin", "deflate", status=2).stderr


def test_configuration_and_junit(cli, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.ncdfuzz]\ndistance = "mine.py:tiny"\nevals = 60\njobs = 1\nmax-size = 16\n'
        'corpus = "cases"\njunit = "report.xml"\n'
    )
    below = tmp_path / "below"
    below.mkdir()
    shown = cli("run", cwd=below, status=1).stdout
    assert "60 evaluations" in shown
    assert files(tmp_path / "cases")
    cli(*suggested(shown, "To test your fix"), cwd=below, status=1)
    cli("replay", status=1)  # which must leave the report of the search alone
    tests = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    failed = {test.get("name"): test.find("failure") is not None for test in tests}
    assert failed == {"lower": False, "upper": True, "defined": False}
    [result] = cli("run", "--plugin", "deflate", "--evals", 30, "--json").json["results"]
    assert (result["target"], result["evaluations"]) == ("deflate", 30)


def test_several_targets_end_with_a_table(run, module, tmp_path):
    module(TINY + "def wrong(x, y):\n    return None\n")
    targets = ["--distance", "mine.py:wrong", "--distance", "mine.py:tiny"]
    shown = run(*targets, "--junit", "report.xml", evals=50, status=3).stdout
    _, heading, wrong, tiny, *_ = shown.partition("The worst value")[2].splitlines()
    assert heading.split()[:4] == ["target", "lower", "upper", "defined"]
    assert wrong.split()[-1] == "FAILED"
    assert "2.0000 (1)" in tiny
    assert ElementTree.parse(tmp_path / "report.xml").getroot().get("errors") == "1"


def test_seeds_lead_to_what_chance_would_not(run, module, tmp_path):
    module("import zlib\ndef rare(x, y):\n    return 2.0 * (zlib.crc32(x) == 0x3610A686)\n")
    (tmp_path / "data.csv").write_text("label,body\n1,goodbye\n2,hello\n")
    flags = ["--seeds", "data.csv", "--text-column", "body", "--json"]
    [result] = run("--distance", "mine.py:rare", *flags, status=1).json["results"]
    assert result["checks"]["upper"]["smallest"]["x"] == {"text": "hello"}


def test_a_large_least_size_raises_the_default_limit(cli):
    flags = ["--min-size", "300KiB", "--evals", 5, "--jobs", 1, "--json"]
    [result] = cli("run", "--distance", "mine.py:tiny", *flags, status=1).json["results"]
    assert min(result["checks"]["upper"]["smallest"]["lengths"]) >= 300 * 1024


@pytest.mark.parametrize(
    ("method", "wrong", "right"),
    [("encode", "--no-text", "--text"), ("hex", "--text", "--no-text")],
)
def test_the_wrong_type_of_input_is_no_finding(run, module, tmp_path, method, wrong, right):
    module(f"def picky(x, y):\n    return float(x.{method}() != y.{method}())\n")
    shown = run("--distance", "mine.py:picky", wrong, evals=20, status=2).stdout
    assert right in shown and "found" not in shown
    assert not (tmp_path / "corpus").exists()
    for flags in ([right], []):
        assert "too few" in run("--distance", "mine.py:picky", *flags, evals=20, status=0).stdout


def test_a_type_error_of_the_function_itself_is_a_finding(run, module):
    module("def broken(x, y):\n    return len(x) + None\n")
    assert "defined: VIOLATED" in run("--distance", "mine.py:broken", evals=20, status=1).stdout


def test_without_atheris_the_other_engines_run(tmp_path):
    def run(*flags):
        hide = "import sys; sys.modules['atheris'] = None; import ncdfuzz.__main__"
        command = [sys.executable, "-c", hide, "run", *SQUARE, "--distance", "mine.py:tiny"]
        command += ["--evals", "100", "--jobs", "1", "--max-size", "16", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    done = run()
    assert done.returncode == 1
    assert (done.stdout + done.stderr).count("atheris is not installed") == 1
    refused = run("--engine", "atheris")
    assert refused.returncode == 2
    assert "--engine auto" in refused.stderr


@pytest.mark.slow
def test_a_cluster_finds_what_this_machine_finds(run, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    flags = ["--all", "--max-size", 32, "--json"]
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        there = run(*flags, "--scheduler", cluster.scheduler_address, evals=30, status=1)
    here = run(*flags, "--corpus", "here", evals=30, status=1)
    assert len(there.json["results"]) == len(here.json["results"]) >= 6
    for case in tmp_path.glob("*/isal/*.json"):  # its sizes vary from one process to the next
        case.unlink()
    assert files(tmp_path / "corpus") == files(tmp_path / "here") != {}
