"""Nothing of the user's is lost or leaked."""

import os
import signal
import stat
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest

import ncdfuzz

SECRET = "my-secret-passphrase"
WRITERS = {
    "verify --alphabet a --max-total 8 --jobs 1 --out": "out.jsonl",
    "replay --shipped --plugin gzip --junit": "out.xml",
    "run --plugin deflate --evals 20 --engine anneal --jobs 1 --cold --junit": "out.xml",
    "matrix items.csv --out": "out.npy",
    "export --shipped --plugin gzip --out": "out.py",
}
REPORT = pytest.param("report --shipped --plugin gzip --out", "out.html", marks=pytest.mark.slow)
writers = pytest.mark.parametrize(("command", "name"), [*WRITERS.items(), REPORT])


@pytest.fixture(autouse=True)
def items(tmp_path, monkeypatch):
    (tmp_path / "items.csv").write_text(f"label,text\nham,{SECRET}\nspam,win a prize\n")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


@pytest.fixture
def write(cli, command):
    if command.startswith("report"):
        pytest.importorskip("matplotlib")
    return lambda *more: cli(*command.split(), *more).returncode


@writers
def test_only_own_output_is_replaced_and_links_and_modes_stay(write, tmp_path, name):
    real, link, twin = tmp_path / "real", tmp_path / name, tmp_path / "twin"
    with real.open("wb") as file:
        np.save(file, np.zeros((2, 2))) if name == "out.npy" else file.write(b'{"mine": 1}\n')
    real.chmod(0o600)
    link.symlink_to(real)
    before = real.read_bytes()
    assert write(name) == 2
    assert real.read_bytes() == before
    assert write(name, "--force") < 2
    assert link.is_symlink() and real.read_bytes() != before
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    twin.hardlink_to(real)
    assert write(name) < 2
    assert twin.samefile(real) and real.stat().st_size


@writers
def test_a_pipe_is_written_through(write, tmp_path, name):
    os.mkfifo(pipe := tmp_path / name)
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    assert write(name) < 2
    reader.join(30)
    assert pipe.is_fifo() and len(received[0]) > 100


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
@pytest.mark.parametrize("out", ["m.csv", "m.phy", "m.npy", "from Python"])
def test_a_terminated_matrix_leaves_no_file(program, tmp_path, wait_until, survivors, stop, out):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "def distance(x, y):\n"
        f"    if {SECRET!r} in str(x):\n"
        "        pathlib.Path('called').touch()\n"
        "        time.sleep(60)\n"
        "    return float(x != y)\n"
    )
    command = [program, "matrix", "items.csv", "--distance", "slow.py:distance", "--out", out]
    if out == "from Python":
        call = f"ncdfuzz.pairwise([{SECRET!r}, 'b'], distance=slow.distance, out='m.npy')"
        command = [sys.executable, "-c", f"import ncdfuzz, slow; {call}"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        wait_until((tmp_path / "called").exists)
        process.send_signal(stop)
    assert process.returncode == -stop
    wait_until(lambda: not survivors())
    left = {file.name for file in tmp_path.rglob("*") if "__pycache__" not in file.parts}
    assert left == {"items.csv", "tmp", "slow.py", "called"}


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("ignored", [False, True])
def test_a_signal_during_any_write_leaves_one_whole_file(python, tmp_path, stop, ignored):
    (out := tmp_path / "tmp" / "out").write_text("old")
    status, _ = python(f"""
import pathlib, signal
from ncdfuzz.corpus.writing import atomic_write
signal.signal(signal.{stop}, signal.{"SIG_IGN" if ignored else "SIG_DFL"})
with atomic_write(pathlib.Path("tmp/out")) as file:
    file.write("new")
    signal.raise_signal(signal.{stop})
""")
    assert (status == 0, out.read_text()) == (ignored, "new" if ignored else "old")
    assert list(out.parent.iterdir()) == [out]


def test_a_case_is_not_a_report(cli, tmp_path):
    cli("shrink", "aaaa", "aaaa", "--plugin", "deflate:level=9")
    for case in tmp_path.glob("corpus/*/*.json"):
        assert "--force" in cli("replay", "--junit", case, status=2).stderr
        cli("verify", "--alphabet", "a", "--max-total", 2, "--out", case, status=2)
    cli("replay", status=0)


def test_dev_stdout_is_standard_output(cli):
    done = cli("replay", "--shipped", "--plugin", "gzip", "--junit", "/dev/stdout", status=0)
    assert "<testsuites" in done.stdout


def test_pairwise_keeps_a_file_of_the_users(tmp_path):
    np.save(out := tmp_path / "embeddings.npy", np.ones((2, 2)))
    with pytest.raises(ncdfuzz.BadInput, match="force"):
        ncdfuzz.pairwise(["a", "b"], out=out)
    assert np.load(out).all()
    ncdfuzz.pairwise(["a", "b"], out=out, force=True)
    assert ncdfuzz.pairwise(["a", "b", "c"], out=out).shape == (3, 3)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("form", ["", " --json"])
@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "audit items.csv",
        "classify items.csv",
        "explain aaaa aaaa",
        "export --shipped --plugin gzip",
        "measure a b",
        "plugins list",
        "verify --alphabet a --max-total 8",
    ],
)
def test_a_full_standard_output_is_no_verdict(python, command, form):
    status, shown = python(f"""
import os, runpy, sys
os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
sys.argv[1:] = {(command + form * (command != "--help")).split()}
runpy.run_module("ncdfuzz")
""")
    assert status == 2
    assert "Cannot write the result" in shown and "Traceback" not in shown


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("run --seeds items.csv --evals 300 --jobs 1", "2"),
        ("run --seeds items.csv --evals 300 --jobs 1", "None"),
        ("shrink --files items.csv items.csv", "2"),
    ],
)
def test_the_users_data_reaches_a_corpus_only_on_request(cli, tmp_path, command, result):
    def in_corpus():
        return any(SECRET.encode() in file.read_bytes() for file in tmp_path.glob("corpus/*/*"))

    (tmp_path / "items.csv").write_text(f"text\n{SECRET * 3}\n")
    digest = "any(zlib.crc32(x[i : i + 20]) == %d for i in range(min(len(x), 9)))"
    (tmp_path / "mine.py").write_text(
        "import zlib\ndef f(x, y):\n"
        f"    return {result} if {digest % zlib.crc32(SECRET.encode())} else 0\n"
    )
    flags = [*command.split(), "--distance", "mine.py:f"]
    done = cli(*flags, status=1 if result == "2" else 3)
    assert not in_corpus()
    assert "add --save" in done.stdout + done.stderr
    cli(*flags, "--save")
    assert in_corpus()
