"""Targets that misbehave, and runs that are stopped."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

import ncdfuzz
from ncdfuzz.corpus.format import encode_input

ALONE = ["anneal", "atheris", "hypothesis"]
ENGINES = ["auto", *(pytest.param(name, marks=pytest.mark.slow) for name in ALONE)]
FAULTY = """
import itertools, os, subprocess, sys, time

def after_a_while(misbehave):
    calls = itertools.count()

    def compress(data):
        if next(calls) < 150:
            return square(data)
        with open(misbehave.__name__ + ".log", "a") as log:
            print(data.hex(), file=log)
        return misbehave(data)

    return compress

@after_a_while
def hangs(data):
    subprocess.run(["sh", "-c", "touch hanging; sleep 600"])

@after_a_while
def aborts(data):
    os.abort()

@after_a_while
def exits(data):
    os._exit(7)

@after_a_while
def swells(data):
    ballast = b"x" * (300 << 20)
    time.sleep(600)

@after_a_while
def raises(data):
    raise KeyError("boom")

@after_a_while
def mistypes(data):
    return "text"

growth = itertools.count(1)

@after_a_while
def wavers(data):
    return square(data) + bytes(next(growth))

def prints(data):
    print("noise")
    os.write(1, b"more noise")
    return square(data)
"""
PROBLEMS = {
    "aborts": "crashed with Abort",
    "exits": "ended its process with status 7",
    "swells": "ran out of memory",
    "raises": "raised KeyError: 'boom'",
    "mistypes": "returned str, not bytes",
    "wavers": "changed its answer",
}


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "atheris":
        pytest.importorskip("atheris")
    return request.param


def assert_contained(result, name, problem, folder):
    assert result["error"]["message"].startswith(f"mine.py:{name} {problem}")
    if name != "wavers":
        culprit = bytes.fromhex((folder / f"{name}.log").read_text().splitlines()[0])
        assert result["error"]["inputs"] == [encode_input(culprit)]
    case = ncdfuzz.load_case(folder / result["checks"]["upper"]["smallest"]["path"])
    assert case.value > 1


def test_each_fault_ends_its_own_target_only(run, module, tmp_path, survivors, wait_until, engine):
    module(FAULTY)
    targets = [
        word for name in [*PROBLEMS, "prints"] for word in ("--compressor", f"mine.py:{name}")
    ]
    limits = ["--memory-limit", "200MiB", "--call-timeout", 60]
    done = run(*targets, *limits, "--engine", engine, "--json", evals=300, status=3)
    *faulty, last = done.json["results"]
    for result, (name, problem) in zip(faulty, PROBLEMS.items(), strict=True):
        assert_contained(result, name, problem, tmp_path)
    assert last["error"] is None and last["checks"]["upper"]["violated"]
    wait_until(lambda: not survivors())


@pytest.mark.slow
def test_a_hang_is_named(run, module, tmp_path, survivors, wait_until, engine):
    module(FAULTY)
    flags = ["--compressor", "mine.py:hangs", "--call-timeout", 1, "--engine", engine]
    [result] = run(*flags, "--json", status=3).json["results"]
    assert_contained(result, "hangs", "timed out", tmp_path)
    wait_until(lambda: not survivors())


def test_no_process_outlives_a_killed_parent(
    start, module, tmp_path, survivors, wait_until, engine
):
    module(FAULTY)
    flags = ["--call-timeout", 600, "--time", 600, "--jobs", 2, "--max-size", 256]
    with start("run", "--compressor", "mine.py:hangs", "--engine", engine, *flags) as parent:
        wait_until((tmp_path / "hanging").exists)
        assert len(survivors()) > 3
        parent.kill()
    wait_until(lambda: not survivors())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_was_found(start, module, tmp_path, survivors, wait_until, number):
    module(FAULTY)
    targets = ["--compressor", "mine.py:hangs", "--compressor", "mine.py:square"]
    flags = ["--call-timeout", 600, "--time", 600, "--jobs", 1, "--max-size", 256, "--json"]
    with start("run", *targets, *flags) as parent:
        assert any("upper violated" in line for line in parent.stderr)
        wait_until((tmp_path / "hanging").exists)
        parent.send_signal(number)
        [result] = json.loads(parent.stdout.read())["results"]
    assert parent.returncode == 130
    assert result["interrupted"]
    assert ncdfuzz.load_case(tmp_path / result["checks"]["upper"]["worst"]["path"]).value > 1
    wait_until(lambda: not survivors())


def test_findings_are_saved_when_nobody_reads_the_output(start, module, tmp_path):
    module()
    with start("run", "--compressor", "mine.py:square", "--evals", 200, "--max-size", 9) as parent:
        parent.stdout.close()
        parent.stderr.close()
    assert parent.returncode == 1
    assert list(tmp_path.glob("corpus/*/upper-*.json"))


def test_a_target_that_prints_does_not_bury_the_result(run, module):
    module(FAULTY + "def chatty(x, y):\n    print('noise')\n    return len(x)\n")
    done = run(
        "--compressor", "mine.py:prints", "--distance", "mine.py:chatty", evals=500, status=1
    )
    assert done.stderr.count("noise\n") <= 20 and "noise" not in done.stdout


def test_too_many_workers_are_a_clear_error(run, module, survivors, wait_until):
    module()
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (24, 24))
    done = run("--compressor", "mine.py:square", "--jobs", 20, preexec_fn=few_files, status=2)
    assert "Lower --jobs" in done.stdout
    wait_until(lambda: not survivors())


def test_a_parent_that_ignores_sigchld(run, module):
    module(FAULTY)
    ignore = partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    shown = run("--compressor", "mine.py:aborts", preexec_fn=ignore, status=3).stdout
    assert "FAILED: mine.py:aborts ended its process" in shown


def test_a_system_without_fork_is_told_so():
    code = "import os, random; del os.fork; import ncdfuzz.__main__"
    done = subprocess.run([sys.executable, "-c", code, "measure", "x", "y"], capture_output=True)
    assert done.returncode == 2 and b"WSL" in done.stderr


@pytest.mark.slow
def test_a_call_that_outlasts_the_budget_is_waited_for(cli, module):
    module(
        "import time\ndef late(x, y):\n    time.sleep(600 * (len(x) > 4000))\n    return 0\n"
        "def slow(x, y):\n    time.sleep(0.6 * (len(x) > 4000))\n    return len(x) // 2500\n"
    )
    flags = ["run", "--min-size", 5000, "--max-size", 5000, "--time", 0.5, "--jobs", 1]
    shown = cli(*flags, "--distance", "mine.py:late", "--fail-on", "never", status=3).stdout
    assert "hung" in shown and "no violation found" not in shown
    assert "upper: VIOLATED" in cli(*flags, "--distance", "mine.py:slow", status=1).stdout


@pytest.mark.parametrize("check", ["lower", "symmetry"])
@pytest.mark.parametrize("result", ["1 / 0", "float('nan')"])
def test_a_function_that_never_gives_a_number_is_not_tested(run, module, check, result):
    module(f"def never(x, y):\n    return {result}\n")
    shown = run("--distance", "mine.py:never", "--check", check, status=1).stdout
    assert f"{check}: not tested" in shown and "defined: VIOLATED" in shown


def test_a_check_that_needs_a_distance_which_never_comes_is_not_tested(run, module, engine):
    module("def shy(x, y):\n    return 0.5 / (x != y)\n")
    flags = ["--distance", "mine.py:shy", "--check", "nearest,upper", "--engine", engine]
    assert "defined: VIOLATED" in run(*flags, status=1).stdout
    shown = run(*flags, "--allow", "ZeroDivisionError", status=3).stdout
    assert "No evaluation of nearest gave a number" in shown


def test_a_check_that_the_budget_never_reached_is_not_tested(run, module):
    module("def half(x, y):\n    return 0.5 * (x != y)\n")
    checks = "--check", "symmetry,identity,triangle"
    shown = run("--distance", "mine.py:half", *checks, evals=1, status=3).stdout
    assert " gave a number. Raise --time or --evals" in shown
    run("--plugin", "deflate", "--max-size", 0, evals=1, status=0)


def test_conformance_keeps_to_the_domain(run, module):
    module("def picky(data):\n    assert len(data) <= 512\n    return square(data.decode())\n")
    run("--compressor", "mine.py:picky", "--text", status=1)
    run("--compressor", "mine.py:picky", status=3)


def test_a_hang_outside_compress_is_a_fault_too(run, module):
    module(
        "import ncdfuzz, time\n"
        "@ncdfuzz.hookimpl\n"
        "def ncdfuzz_compressors():\n"
        "    never = lambda data: time.sleep(600)\n"
        "    return [ncdfuzz.Compressor(name='mine', compress=square, decompress=never)]\n"
    )
    shown = run("--load", "mine.py", "--plugin", "mine", "--call-timeout", 0.3, status=3).stdout
    assert "FAILED: mine timed out" in shown
    assert "no violation found" not in shown


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.slow
def test_a_hang_in_a_batch_names_one_input(run, tmp_path):
    source = "export default (data) => { while (data.toString() === 'aa'); return data; };"
    (tmp_path / "mine.mjs").write_text(source)
    done = run("--compressor", "mine.mjs", "--call-timeout", 2, "--json", status=3)
    assert done.json["results"][0]["error"]["inputs"] == [{"text": "aa"}]


def test_a_long_input_at_fault_is_written_to_a_file(run, module, tmp_path):
    module("def picky(x, y):\n    return 0.5 if len(x) < 100 else None\n")
    shown = run("--distance", "mine.py:picky", "--min-size", 100, status=3).stdout
    files = list(tmp_path.glob("corpus/*/fault-*.bin"))
    assert files and all(file.name in shown and file.stat().st_size >= 100 for file in files)
