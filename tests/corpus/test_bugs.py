"""A distance function's case is a bug: it fails until the function is fixed, and with no flag."""

import json
import shutil
import subprocess

import pytest

from ncdfuzz import load_case

PLUGIN = ("-p", "ncdfuzz.pytest_plugin")
FUNCTION = """
import zlib

def ncd(x, y):
    cx, cy, cxy = (len(zlib.compress(data)) for data in (x, y, x + y))
    value = (cxy - min(cx, cy)) / max(cx, cy)
    return {}
"""


@pytest.fixture
def project(tmp_path, save):
    def write(result="value", settings='distance = "mine.py:ncd"'):
        (tmp_path / "mine.py").write_text(FUNCTION.format(result))
        (tmp_path / "pyproject.toml").write_text(f"[tool.ncdfuzz]\n{settings}\n")
        shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)

    write()
    write.case = save("mine.py:ncd", kind="distance")
    return write


@pytest.mark.parametrize(
    ("result", "status", "said"),
    [
        ("value", 1, "still breaks `lower`"),
        ("1 - value", 1, "now breaks `upper`"),
        ("value if value >= 0 else float('nan')", 1, "now breaks `defined`"),
        ("max(value, 0)", 0, "1 fixed"),
    ],
)
def test_replay_pytest_and_an_export_agree(cli, run_pytest, project, result, status, said):
    cli("export", "--out", "test_found.py", status=0)
    project(result)
    assert said in cli("replay", status=status).stdout
    cli("replay", "--expect-fixed", status=status)
    assert run_pytest(*PLUGIN, "corpus").returncode == status
    assert run_pytest("test_found.py").returncode == status


def test_an_axiom_is_not_fixed_by_leaving_the_bounds(cli, project, save):
    project.case.unlink()
    save("mine.py:ncd", (b"a", b"baaa"), kind="distance", check="symmetry")
    project("2")
    assert "now breaks `upper`" in cli("replay", status=1).stdout


def test_someone_elses_function_is_accepted_by_one_setting(cli, run_pytest, project):
    assert "1 reproduced" in cli("replay", "--accept", "mine:ncd", status=0).stdout
    cli("replay", "--accept", "mine:other", status=1)
    project(settings='distance = "mine.py:ncd"\naccept = "mine.py:ncd"')
    assert "1 passed" in run_pytest(*PLUGIN, "corpus").stdout


@pytest.mark.parametrize("settings", ["", 'distance = "alias.py:ncd"'])
def test_a_function_that_is_not_named_fails(cli, run_pytest, project, tmp_path, settings):
    (tmp_path / "alias.py").write_text("from mine import ncd\n")
    project("max(value, 0)", settings)
    done = run_pytest(*PLUGIN, "corpus")
    assert done.returncode == 1 and "--distance mine.py:ncd" in done.stdout
    assert "--distance mine.py:ncd" in cli("replay", status=2).stdout
    assert "mine.py:ncd" in cli("replay", "--distance", "alias.py:ncd", status=2).stderr


def test_a_bug_is_not_skipped_for_a_missing_policy(cli, project):
    project.case.write_text(project.case.read_text().replace('"raw"', '"absent"'))
    assert "No plugin provides the policy" in cli("replay", status=2).stdout


def test_a_debugger_gets_the_function_in_its_own_process(run_pytest, project, tmp_path):
    project("0 if 'PYTEST_OWN' in vars(zlib) and zlib.PYTEST_OWN == os.getpid() else -1\nimport os")
    (tmp_path / "conftest.py").write_text("import os, zlib\nzlib.PYTEST_OWN = os.getpid()\n")
    assert "1 failed" in run_pytest(*PLUGIN, "corpus").stdout
    assert "1 passed" in run_pytest(*PLUGIN, "--pdb", "corpus").stdout
    with (tmp_path / "conftest.py").open("a") as file:
        file.write("import sys\nsys.settrace(lambda *_: None)\n")
    assert "1 passed" in run_pytest(*PLUGIN, "corpus").stdout


@pytest.mark.parametrize("from_0_2", [False, True])
def test_another_library_beneath_the_same_function_is_drift(cli, save, tmp_path, from_0_2):
    (tmp_path / "library.py").write_text("from zlib import compress\n")
    (tmp_path / "mine.py").write_text("import library\nf = lambda data: library.compress(data)\n")
    flags = ["--compressor", "mine.py:f"]
    shrunk = cli("shrink", "aaaa", "aaaa", *flags, "--json", status=1).json["results"][0]["after"]
    path = tmp_path / shrunk["path"]
    if from_0_2:
        build = load_case(path).build.partition(", samples")[0]
        path.write_text(json.dumps(json.loads(path.read_text()) | {"build": build}))
    assert "1 reproduced" in cli("replay", *flags, status=0).stdout
    (tmp_path / "library.py").write_text("import zlib\ncompress = lambda d: zlib.compress(d, 0)\n")
    assert "1 with drift" in cli("replay", *flags, status=0).stdout


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_an_exported_node_test_holds_all_bounds(cli, save, tmp_path):
    (tmp_path / "mine.mjs").write_text("export default () => -1;")
    save("mine.mjs", kind="distance")
    cli("export", "--distance", "mine.mjs", "--out", "found.mjs", status=0)
    for value, status in (2, 1), (0.5, 0):
        (tmp_path / "mine.mjs").write_text(f"export default () => {value};")
        done = subprocess.run(["node", "--test", "found.mjs"], cwd=tmp_path, capture_output=True)
        assert done.returncode == status


def test_prune_keeps_the_records_of_each_domain(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return 2 + 1 / (1 + len(x + y))\n")
    search = [
        "run",
        "--distance",
        "mine.py:f",
        "--evals",
        300,
        "--engine",
        "anneal",
        "--jobs",
        1,
        "--json",
    ]
    long = cli(*search, "--min-size", 40, status=1).json["results"][0]["saved"]
    short = cli(*search, status=1).json["results"][0]["saved"]
    assert long and short
    assert sorted(cli("corpus", "prune", "--json", status=0).json["kept"]) == sorted(long + short)
