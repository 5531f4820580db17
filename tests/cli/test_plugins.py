import shutil
import subprocess
import sys
import tomllib
import zlib

import pytest

FAULTY = """
import os, zlib, ncdfuzz

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [
        ncdfuzz.Compressor(name="aborts", compress=lambda data: data or os.abort()),
        ncdfuzz.Compressor(name="miscounts", compress=zlib.compress, size=len),
        ncdfuzz.Compressor(name="sound", compress=zlib.compress),
    ]
"""


def test_the_list_gives_builds_and_parameters(cli):
    document = cli("plugins", "list", "--json", status=0).json
    entries = {each["name"]: each for each in document["compressors"] + document["policies"]}
    assert entries["deflate"]["parameters"]["level"] == {"default": 6, "choices": "0 to 9"}
    assert entries["epsilon"]["high"] == 1.1
    assert entries["floor"]["guarantees"] == ["lower", "defined"]
    rows = {line.split()[0]: line for line in cli("plugins").stdout.splitlines() if line.strip()}
    assert entries["deflate"]["build"] in rows["deflate"] and "level=6" in rows["deflate"]
    assert "0.5 to 1" in rows["cdm"]
    summaries = {each["name"]: each["summary"] for each in document["checks"]}
    assert summaries["roundtrip"] in rows["roundtrip"]


def test_check_takes_names_functions_and_commands(cli):
    targets = ["--compressor", "zlib:compress", "--command", "cat"]
    results = cli("plugins", "check", "gzip:level=1", "clamp", *targets, "--json", status=0).json
    assert [(each["name"], each["conforms"]) for each in results["results"]] == [
        (name, True) for name in ("gzip:level=1", "clamp", "zlib:compress", "cat")
    ]


def test_check_goes_on_after_a_failure_and_after_an_abort(cli, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    results = cli("plugins", "check", "--load", "faulty.py", "--json", status=3).json["results"]
    assert [each["conforms"] for each in results] == [False, False, True]
    assert results[0]["rules"][-1]["input_hex"] == ""
    printed = cli("plugins", "check", "miscounts", "--load", "faulty.py", status=3).stdout
    assert (
        f"FAIL  fast size agrees: size gave 0, but compress gave {len(zlib.compress(b''))}"
        in printed
    )


def test_a_compressor_that_gives_no_bytes_fails_one_rule(cli):
    assert (
        cli("plugins", "check", "--compressor", "builtins:list", status=3).stdout.count("FAIL") == 1
    )


@pytest.mark.slow
def test_check_ends_a_program_that_times_out(cli):
    done = cli("plugins", "check", "--command", "sleep 60", "--call-timeout", "0.3", status=3)
    assert "0.3" in done.stdout and done.stdout.count("(input: ") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check"], "Nothing was chosen"),
        (["check", "gzp"], "Did you mean 'gzip'"),
        (["check", "lzw.py"], "--compressor lzw.py:FUNCTION"),
        (["check", "--distance", "operator:eq"], "ncdfuzz run"),
        (["new", "../outside"], "cannot name a plugin"),
        (["new", 'a"b'], "cannot name a plugin"),
        (["new", "gzip"], "is taken"),
        (["new", "plugins"], "is taken"),  # its module would hide the built-in ones
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(cli, tmp_path, arguments, message):
    assert message in cli("plugins", *arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("flags", "kind"), [([], "compressor"), (["--policy"], "policy")])
@pytest.mark.slow
def test_a_new_plugin_works_at_once(cli, tmp_path, flags, kind):
    (tmp_path / "pyproject.toml").write_text('[tool.ncdfuzz]\npolicy = "clamp"')
    files = cli("plugins", "new", "my-own", *flags, "--json", status=0).json["files"]
    folder = tmp_path / "my-own"
    assert {tmp_path / file for file in files} == set(folder.iterdir())
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == ["zstandard"] * (kind == "compressor")
    (result,) = cli("plugins", "check", "my-own", "--json", cwd=folder, status=0).json["results"]
    assert result["kind"] == kind
    tested = subprocess.check_output([sys.executable, "-m", "pytest", "-q"], cwd=folder, text=True)
    assert "1 passed" in tested


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("flags", [[], ["--policy"]])
def test_git_takes_a_new_plugin_and_its_corpus_but_no_caches(cli, tmp_path, flags):
    files = cli("plugins", "new", "mine", *flags, "--json", status=0).json["files"]
    folder, case = tmp_path / "mine", "corpus/mine/lower-0123456789ab.json"
    for name in (case, "__pycache__/a.pyc", ".tox/py/log", ".venv/pyvenv.cfg", "dist/a.whl"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    taken = subprocess.check_output(listing, cwd=folder, text=True).split()
    assert set(taken) == {case, *(file.removeprefix("mine/") for file in files)}


@pytest.mark.slow
def test_a_new_compressor_has_a_parameter_and_exports_tests_without_ncdfuzz(cli, tmp_path):
    cli("plugins", "new", "mine", status=0)
    folder = tmp_path / "mine"
    search = ["--plugin", "mine:level=1", "--check", "upper", "--evals", 20_000, "--jobs", 1]
    cli("run", *search, "--seed", 0, cwd=folder, status=1)
    cli("export", "--out", "test_exported.py", cwd=folder, status=0)
    exported = (folder / "test_exported.py").read_text()
    assert "zstandard.compress(data, 1)" in exported and "import ncdfuzz" not in exported
    tested = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True)
    assert b"is not above the upper bound" in tested.stdout  # the exported test reproduces it


FAILS_TO_SET_UP = """
import os, sys, time, ncdfuzz

def logged():
    with open("calls", "a") as file:
        file.write("call")
    return ncdfuzz.Compressor(name="logged", compress=bytes)

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    makers = {"aborts": os.abort, "exits": sys.exit, "logged": logged}
    return [ncdfuzz.Factory(name=name, make=lambda f=f: f()) for name, f in makers.items()]
"""


def test_the_list_sets_plugins_up_in_a_worker_and_goes_on_after_one_that_fails(cli, tmp_path):
    (tmp_path / "mine.py").write_text(FAILS_TO_SET_UP)
    listed = cli("plugins", "--load", "mine.py", "--json", status=0).json["compressors"]
    assert [each["status"] for each in listed[-3:]] == ["broken", "broken", "available"]
    assert (tmp_path / "calls").read_text() == "call"  # a second one would be the caller's


def test_new_never_overwrites(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (kept := tmp_path / "mine" / "pyproject.toml").write_text("# my work")
    assert "already exists" in cli("plugins", "new", "mine", status=2).stderr
    assert list(kept.parent.iterdir()) == [kept] and kept.read_text() == "# my work"
