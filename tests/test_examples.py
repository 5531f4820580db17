"""The plugin tutorial and examples/, run as written, with the outcome that their text claims."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zlib
from functools import partial
from pathlib import Path

import pytest

from ncdfuzz import load_case, ncd

ROOT = Path(__file__).parents[1]
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("stock_zlib")]


def shell(line, folder, programs=Path(sys.executable).parent, **variables):
    environment = os.environ | variables | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-ec", line], cwd=folder, env=environment, capture_output=True, text=True
    )


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def follow(page, folder, statuses):
    done = [shell(line, folder) for fence in fences(page, "sh") for line in fence.splitlines()]
    assert [each.returncode for each in done] == statuses, "".join(
        e.stdout + e.stderr for e in done
    )
    return [each.stdout for each in done]


def follow_example(name, folder, statuses):
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
    return follow((folder / "README.md").read_text(encoding="utf-8"), folder, statuses)


def broken_checks(folder):
    return {load_case(path).check for path in folder.rglob("*.json")}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The programs of a new environment that holds only the base install."""
    folder = tmp_path_factory.mktemp("clean")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", ROOT], check=True)
    return folder / "bin"


def test_the_tutorial_goes_from_nothing_to_a_counterexample(tmp_path):
    page = (ROOT / "docs" / "guides" / "write-a-plugin.md").read_text(encoding="utf-8")
    tutorial = page.split("\n## ")[1]
    (tmp_path / "runs.py").write_text(fences(tutorial, "python")[0])
    follow(tutorial, tmp_path, [0, 1, 0])
    compress = runpy.run_path(tmp_path / "runs.py")["compress"]
    assert ncd(*re.findall(r"`(\w+)` (?:is )?best", tutorial), compress, "raw") > 1
    assert broken_checks(tmp_path / "corpus" / "runs") == {"upper"}


@pytest.mark.parametrize(
    ("name", "flags", "target"),
    [
        ("my-codec", "", "--plugin my-codec"),
        ("my-rule", "--policy", "--plugin gzip --policy my-rule"),
    ],
)
def test_a_scaffolded_plugin_installs_is_fuzzed_and_replays(clean, tmp_path, name, flags, target):
    # Outside the plugin's folder, so that only its entry point can supply it.
    for line, status in [
        (f"ncdfuzz plugins new {name} {flags}", 0),
        (f"pip install ./{name}", 0),
        (f"ncdfuzz plugins check {name}", 0),
        (f"ncdfuzz run {target} --cold --seed 1 --time 3", 1),
        ("pytest -q corpus", 0),
    ]:
        done = shell(line, tmp_path, clean)
        assert done.returncode == status, done.stdout + done.stderr
    cases = len(list((tmp_path / "corpus").rglob("*.json")))
    assert f"{cases} passed in" in done.stdout


def test_each_example_of_a_check_finds_a_true_violation(tmp_path):
    printed = follow_example("checks", tmp_path, [1, 1, 1])
    assert all(len(file.read_text().splitlines()) < 30 for file in tmp_path.glob("*.py"))
    assert "breaks textbook" in printed[2]
    cases = [load_case(path) for path in tmp_path.rglob("*-*.json")]
    assert {case.check for case in cases} == {"stays-spam", "no-worse"}
    flip = runpy.run_path(tmp_path / "flip.py")
    for case in cases:
        if case.check == "no-worse":
            assert len(zlib.compress(case.x, 9)) > len(zlib.compress(case.x, 1))
            continue
        message = flip["OFFER"] + case.x.decode()
        distance = partial(ncd, message, compressor="gzip", policy="raw", separator=" ")
        assert min(flip["SPAM"] + flip["HAM"], key=distance) in flip["HAM"]


def test_npc_gzip(tmp_path):
    printed = follow_example("npc-gzip", tmp_path, [1, 1, 1, 0])
    assert "-0.0400" in printed[0]
    assert "upper" in broken_checks(next((tmp_path / "corpus").glob("gzip-join-*")))
    assert broken_checks(tmp_path / "corpus" / "recipe-py-distance") == {"lower", "upper"}


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_compression_stream(tmp_path):
    printed = follow_example("compression-stream", tmp_path, [1, 1, 1, 1])
    assert f"{-1 / 26:.4f}" in printed[0] and "C(y) = 26, C(xy) = 25" in printed[3]
    assert "lower" in broken_checks(tmp_path / "corpus")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_node_gzip_finds_its_own_negative_pair(cli, tmp_path):
    done = cli(
        "run", "--plugin", "node-gzip", "--cold", "--seed", 1, "--time", 3, "--json", status=1
    )
    case = load_case(tmp_path / done.json["results"][0]["checks"]["lower"]["smallest"]["path"])
    inputs = json.dumps([data.hex() for data in (case.x, case.y, case.x + case.y)])
    script = f"JSON.stringify({inputs}.map((hex) => zlib.gzipSync(Buffer.from(hex, 'hex')).length))"
    cx, cy, cxy = json.loads(subprocess.check_output(["node", "-p", script]))
    assert cxy < min(cx, cy)


def test_the_nightly_job_fails_only_on_a_new_kind_of_violation(clean, tmp_path):
    follow_example("nightly", tmp_path, [1])
    install, replay, search = re.findall(
        r"^ +run: (.+)", (tmp_path / "ncdfuzz.yml").read_text(), re.M
    )
    variables = {"NCDFUZZ_SOURCE": ROOT.as_uri(), "SECONDS_PER_TARGET": "2"}
    for step in (install, replay, search):
        done = shell(step, tmp_path, clean, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "ncdfuzz.xml").is_file()
    shutil.rmtree(tmp_path / "corpus")
    assert shell(search, tmp_path, clean, **variables).returncode == 1


def test_the_nightly_job_is_red_on_a_broken_function(cli, tmp_path):
    workflow = (ROOT / "examples/nightly/ncdfuzz.yml").read_text()
    steps = re.findall(r"run: ncdfuzz (.+)", workflow.replace('"$SECONDS_PER_TARGET"', "0.5"))
    (tmp_path / "pyproject.toml").write_text('[tool.ncdfuzz]\ndistance = "mine.py:f"\n')
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return len(x)\n")
    cli("run", "--evals", 50, status=1)
    assert [cli(*step.split()).returncode for step in steps] == [1, 1]
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return min(len(x), 1)\n")
    assert [cli(*step.split()).returncode for step in steps] == [0, 0]
    shutil.rmtree(tmp_path / "corpus")  # a function that was always correct has no corpus
    assert [cli(*step.split()).returncode for step in steps] == [0, 0]
