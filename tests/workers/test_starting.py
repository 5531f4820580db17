"""Workers are forked where that is safe, and are fresh interpreters where it is not."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, sys, threading, zlib
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import ncdfuzz

print("started", flush=True)
caller, forks = os.getpid(), []
os.register_at_fork(before=lambda: forks.append(1))
texts = ["see you at five", "see you at six", "win a prize"]
brief = dict(evals=50, engine="anneal", jobs=1)
"""
THREADS = {
    "none": "",
    "python": "threading.Thread(target=threading.Event().wait, daemon=True).start()",
    "native": "import ctypes; libc = ctypes.CDLL(None); "
    "libc.pthread_create(ctypes.byref(ctypes.c_void_p()), None, libc.pause, None)",
}
OPENMP = """
import numpy as np
from sklearn.cluster import KMeans

POINTS = np.random.default_rng(0).random((2000, 4))
MODEL = KMeans(2, n_init=1, random_state=0).fit(POINTS)

def distance(x, y):
    labels = MODEL.predict(POINTS)
    return np.asarray(float(labels[len(x) % 2000] != labels[len(y) % 2000]))
"""


@pytest.fixture
def script(tmp_path):
    def run(source, threads="python"):
        text = "\n".join([PRELUDE, THREADS[threads], textwrap.dedent(source)])
        (tmp_path / "script.py").write_text(text)
        options = {"cwd": tmp_path, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "script.py"], timeout=120, **options)
        assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.slow
def test_closures_work_either_way_and_no_thread_is_forked(script, threads):
    source = f"""
        def closure(level):
            return lambda data: zlib.compress(data, level) if os.getpid() != caller else None

        same = ncdfuzz.Policy(name="same", formula=lambda cx, cy, cxy: (cxy - cx, cy))
        matrix = ncdfuzz.pairwise(texts, texts, closure(6), same, jobs=2)
        assert matrix[0, 1] == ncdfuzz.ncd(texts[0], texts[1], "deflate", same)
        wide = ncdfuzz.Policy(name="wide", formula=lambda cx, cy, cxy: (cxy, cx))
        result = ncdfuzz.fuzz(closure(6), policy=wide, evals=200, max_size=64, seed=1, jobs=2)
        assert result.checks["upper"].violated
        assert bool(forks) == {threads == "none"}
    """
    script(source, threads)


def test_a_fresh_worker_sees_what_the_caller_set_in_the_module(script, tmp_path):
    (tmp_path / "mine.py").write_text("SCALE = 0\ndef distance(x, y):\n    return SCALE\n")
    script("""
        import mine
        mine.SCALE = 2
        assert ncdfuzz.fuzz(distance=mine.distance, **brief).checks["upper"].worst.value == 2
        found = ncdfuzz.fuzz(distance=lambda x, y: 1 / len(x), **brief).checks["defined"]
        assert "(script.py, line " in found.smallest.verdict.working
    """)


def test_a_module_from_off_the_path_is_imported_if_it_cannot_travel(script, tmp_path):
    (tmp_path / "away").mkdir()
    (tmp_path / "away/mine.py").write_text(
        "import threading\nLOCK = threading.Lock()\n"
        "def distance(x, y):\n    with LOCK:\n        return 2\n"
    )
    script("""
        from importlib import util
        spec = util.spec_from_file_location("suite.mine", "away/mine.py")
        sys.modules["suite"] = type(sys)("suite")
        spec.loader.exec_module(sys.modules.setdefault(spec.name, util.module_from_spec(spec)))
        assert ncdfuzz.fuzz(distance=sys.modules[spec.name].distance, **brief).violated
    """)


def test_what_cannot_travel_is_refused_or_runs_here_with_a_warning(script):
    warned = script("""
        lock = threading.Lock()
        locked = lambda data: lock and zlib.compress(data)
        deflated = ncdfuzz.pairwise(texts, None, "deflate")
        assert (ncdfuzz.pairwise(texts, None, locked) == deflated).all()
        ncdfuzz.assert_conforms(locked)
        for call in (
            lambda: ncdfuzz.fuzz(locked),
            lambda: ncdfuzz.pairwise(texts, None, locked, call_timeout=9),
        ):
            try:
                call()
                sys.exit("not refused")
            except ncdfuzz.BadInput as error:
                assert "top of an importable module" in str(error)
        assert not forks
    """)
    assert "on one core and without limits" in warned


def test_no_fork_is_made_beside_numpys_threads(script):
    source = """
        os.environ["OPENBLAS_NUM_THREADS"] = "2"
        import numpy, psutil
        os.register_at_fork(before=lambda: forks.append(psutil.Process().num_threads()))
        square = numpy.ones((300, 300))
        product = square @ square
        assert ncdfuzz.fuzz(lambda data: data, **brief).evaluations == 50
        assert forks in ([], [1, 1])
        assert (square @ square == product).all()
    """
    script(source, "none")


@pytest.mark.slow
def test_a_function_that_differs_between_processes_has_no_matrix(script):
    script("""
        import time
        salted = lambda data: time.sleep(0.002) or data + bytes(os.getpid() % 1000)
        try:
            ncdfuzz.pairwise(texts * 30, None, salted, jobs=2)
            sys.exit("not refused")
        except ncdfuzz.TargetFault as error:
            assert "other results in another process" in str(error)
    """)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["measure a b", "audit items.txt", "run --evals 30 --jobs 1"])
def test_a_module_that_has_used_openmp(cli, tmp_path, monkeypatch, command):
    pytest.importorskip("sklearn")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    (tmp_path / "mine.py").write_text(OPENMP)
    (tmp_path / "items.txt").write_text("one\nthree\n")
    cli(*command.split(), "--distance", "mine.py:distance", status=0)


@pytest.mark.parametrize("threads", ["none", "python"])
@pytest.mark.parametrize(("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_no_process_outlives_its_caller(tmp_path, threads, send, how):
    source = """
def stuck(data):
    os.system("echo stuck >&2; sleep 600")

try:
    ncdfuzz.pairwise(texts, None, stuck, call_timeout=600)
except KeyboardInterrupt:
    pass
"""
    command = [sys.executable, "-c", PRELUDE + THREADS[threads] + source]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as caller:
        assert caller.stderr.readline() == b"stuck\n"
        send(caller.pid, how)
        # The pipes close only when every worker, and every program of theirs, has ended.
        assert caller.communicate(timeout=30)[1] == b""


def test_cores_are_counted_within_a_quota():
    source = """
import builtins, io, os
from ncdfuzz.workers.choose import default_jobs
quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda pid: range(64)
os.path.exists = lambda path: path == quota or exists(path)
builtins.open = lambda p, *a: io.StringIO("250000 100000") if p == quota else real_open(p, *a)
print(default_jobs())
"""
    assert subprocess.check_output([sys.executable, "-c", source]) == b"3\n"
