"""ncdfuzz as a newcomer installs it: the base install, outside the checkout."""

import json
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


def run(*command, cwd, status=0):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def clone(tmp_path):
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs a git checkout")
    run("git", "clone", "-q", ROOT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


def test_the_first_command_of_the_readme_finds_violations(clone):
    lines = (clone / "README.md").read_text().splitlines()
    command = next(line for line in lines if line.startswith("python3 -m venv"))
    assert run("bash", "-c", command, cwd=clone, status=1).stdout.count("VIOLATED") == 2
    assert run("git", "status", "--short", cwd=clone).stdout == ""


@pytest.mark.parametrize("form", ["wheel", "sdist", "git", "editable"])
def test_the_main_job_leaves_only_its_corpus(clone, tmp_path, form):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, python, ncdfuzz = (tmp_path / "env/bin" / name for name in ("pip", "python", "ncdfuzz"))
    source = f"--editable={clone}" if form == "editable" else f"git+{clone.as_uri()}"
    if form in ("wheel", "sdist"):
        run(pip, "install", "-q", "hatchling", cwd=tmp_path)
        run(python, "-m", "hatchling", "build", "-t", form, cwd=clone)
        [source] = (clone / "dist").iterdir()
    run(pip, "install", "-q", source, cwd=tmp_path)
    work = tmp_path / "work"
    work.mkdir()

    found = run(
        ncdfuzz, "run", "--plugin", "deflate", "--evals", 20_000, "--json", cwd=work, status=1
    )
    [result] = json.loads(found.stdout)["results"]
    assert result["checks"]["lower"]["violated"]
    assert result["checks"]["upper"]["violated"]
    assert [path.name for path in work.iterdir()] == ["corpus"]
    run(ncdfuzz, "replay", "--shipped", "--plugin", "brotli", cwd=work)

    refusal = run(ncdfuzz, "run", "--plugin", "lz4", cwd=work, status=2).stderr
    advice = refusal.partition("Install it with: ")[2]
    run("bash", "-c", advice, cwd=work)
    run(ncdfuzz, "measure", "a", "b", "--plugin", "lz4", cwd=work)


@pytest.mark.parametrize("form", ["git", "checkout"])
def test_a_new_plugin_passes_tox_at_once(clone, tmp_path, form):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, tox, ncdfuzz = (tmp_path / "env/bin" / name for name in ("pip", "tox", "ncdfuzz"))
    run(pip, "install", "-q", "tox", f"git+{clone.as_uri()}" if form == "git" else clone, cwd=clone)
    run(ncdfuzz, "plugins", "new", "mine", *["--policy"] * (form == "checkout"), cwd=tmp_path)
    printed = run(tox, cwd=tmp_path / "mine").stdout
    assert printed.count("1 passed") == (1 if form == "checkout" else 4)
    for level, version in product((1, 19), ("0.25.0", "0.26.0")) if form == "git" else ():
        assert f"mine:level={level} (zstandard {version})" in printed


def test_without_atheris_there_are_wheels_for_musl(tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run(tmp_path / "env/bin/pip", "install", "-q", "uv", cwd=tmp_path)
    (tmp_path / "excluded").write_text("atheris")
    resolve = [tmp_path / "env/bin/uv", "pip", "compile", ROOT / "pyproject.toml"]
    resolve += ["--python-platform", "x86_64-unknown-linux-musl", "--only-binary", ":all:"]
    resolve += ["--python-version", "3.14"]  # later ones do not ask for atheris
    assert "atheris" in run(*resolve, cwd=tmp_path, status=1).stderr
    assert "hypothesis==" in run(*resolve, "--excludes", "excluded", cwd=tmp_path).stdout
