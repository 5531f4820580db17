"""A target that crashes or hangs, and a caller that has threads."""

import signal
import subprocess
import sys
import time

import pytest

TARGETS = """
import ctypes, os, pathlib, signal, zlib
import ncdfuzz

def crash(data):
    return zlib.compress(data) if len(data) < 4 else os.kill(os.getpid(), signal.SIGKILL)

def leave(data):
    return zlib.compress(data) if len(data) < 4 else os._exit(0)

def hang(*inputs):
    pathlib.Path("hanging").touch()
    libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(128)
    while True:  # in C and with the GIL held, so that no signal handler runs
        libc.pthread_mutex_lock(mutex)

@ncdfuzz.hookimpl
def ncdfuzz_policies():
    return [ncdfuzz.Policy(name="hang", formula=hang)]
"""
COMMANDS = [
    "audit a.csv",
    "matrix a.csv --out m.npy",
    "classify a.csv",
    "verify --alphabet ab --max-total 4",
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bad.py").write_text(TARGETS)
    (tmp_path / "a.csv").write_text("label,text\nham,hello\nspam,win\n")
    return tmp_path


@pytest.mark.parametrize(("command", "how"), [*zip(COMMANDS, ["crash", "leave"] * 2, strict=True)])
def test_a_crash_is_a_fault_even_with_one_job(cli, folder, command, how):
    done = cli(*command.split(), "--compressor", f"bad.py:{how}", "--jobs", 1, "--json", status=3)
    assert "the target crashed" in done.json["error"]


@pytest.mark.parametrize(
    "command",
    [
        *(f"{command} --compressor bad.py:hang --jobs 1" for command in COMMANDS[1::2]),
        "prove --load bad.py --policy hang",
    ],
)
def test_ctrl_c_ends_a_hang_and_leaves_nothing(program, folder, command):
    flags = command.split()
    if flags[0] == "prove":
        pytest.importorskip("crosshair")
    with subprocess.Popen([program, *flags], cwd=folder, stderr=subprocess.PIPE) as process:
        try:
            while not (folder / "hanging").exists():
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            # The pipe closes only when the worker has ended too.
            assert b"Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert not [*folder.glob(".*"), *folder.glob("*.npy")]


THREADED = """
import os, sys, threading, zlib
import ncdfuzz

print("started")
forks = []
os.register_at_fork(before=lambda: forks.append(1))
texts = ["see you at five", "see you at six", "win a prize"]
expected = ncdfuzz.pairwise(texts, jobs=2)
assert len(forks) == 2

# A forked child would wait for ever for the lock of standard input, which this thread holds.
threading.Thread(target=sys.stdin.readline, daemon=True).start()
before = os.times().children_user
assert (ncdfuzz.pairwise(texts, jobs=2) == expected).all()
assert os.times().children_user > before
assert (ncdfuzz.pairwise(texts, None, lambda data: zlib.compress(data), jobs=2) == expected).all()
assert len(forks) == 2
print("done", flush=True)
"""


def test_a_program_with_threads_is_never_forked_or_run_again(tmp_path):
    (tmp_path / "script.py").write_text(THREADED)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-u", tmp_path / "script.py"], **pipes) as script:
        assert [script.stdout.readline() for _ in range(2)] == [b"started\n", b"done\n"]
