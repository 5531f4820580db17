"""A real Dask cluster on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

import ncdfuzz

pytestmark = pytest.mark.slow

PLUGIN = """
import os, pathlib, time, zlib
import ncdfuzz

HERE = pathlib.Path(__file__).parent

def compress(data):
    if data == b"a" * 10 and (HERE / "hold").exists():
        (HERE / f"held-by-{os.getppid()}").touch()
        while (HERE / "hold").exists():
            time.sleep(0.05)
    return zlib.compress(data)

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [ncdfuzz.Compressor(name="mine", compress=compress, build=os.environ.get("BUILD", "1"))]

@ncdfuzz.hookimpl
def ncdfuzz_policies():
    return [ncdfuzz.Policy(name="share", formula=lambda cx, cy, cxy: (cxy - cx, cy))]
"""
VERIFY = "verify --load mine.py --plugin mine --policy share --alphabet ab --max-total 12 --json"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Cluster:
    def __init__(self, stack, folder, program):
        self.stack, self.folder, self.program = stack, folder, program
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.flags = [*loopback, "--scheduler-file", str(folder / "scheduler.json")]
        self.scheduler = self.start(
            sys.executable, "-m", "dask", "scheduler", "--port=0", *self.flags
        )
        distributed = pytest.importorskip("distributed")
        self.client = distributed.Client(scheduler_file=self.flags[-1], timeout=120)
        stack.callback(self.client.close)
        self.address = self.client.scheduler.address

    def start(self, *command, **options):
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.kill)
        return process

    def add_worker(self, **environment):
        before = len(self.client.nthreads())
        command = [sys.executable, "-m", "dask", "worker", "--no-nanny", "--nthreads=1"]
        worker = self.start(*command, *self.flags, env=os.environ | environment)
        wait_until(lambda: len(self.client.nthreads()) > before)
        return worker

    def start_held_run(self, *flags):
        """The run, and the worker on which it stays stuck halfway until `release`."""
        (self.folder / "hold").touch()
        command = [self.program, *VERIFY.split(), "--scheduler", self.address, *flags]
        command += ["--call-timeout", "600"]
        run = self.start(*command, cwd=self.folder, stdout=subprocess.PIPE)
        [mark] = wait_until(lambda: list(self.folder.glob("held-by-*")))
        return run, psutil.Process(int(mark.name.removeprefix("held-by-")))

    def release(self):
        (self.folder / "hold").unlink()


@pytest.fixture
def cluster(tmp_path, program):
    pytest.importorskip("distributed")
    (tmp_path / "mine.py").write_text(PLUGIN)
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path, program)


def test_a_killed_worker_changes_nothing(cli, cluster, tmp_path):
    local = cli(*VERIFY.split(), "--mechanisms", "--out", "local.jsonl", status=1).json
    cluster.add_worker()
    cluster.add_worker()
    run, worker = cluster.start_held_run("--mechanisms", "--out", "dask.jsonl")
    worker.kill()
    cluster.release()
    remote = json.loads(run.communicate(timeout=120)[0])
    assert remote | {"seconds": 0} == local | {"seconds": 0}
    assert (tmp_path / "dask.jsonl").read_text() == (tmp_path / "local.jsonl").read_text() != ""


def test_another_build_is_refused_late_or_at_once(cli, cluster):
    cluster.add_worker()
    run, worker = cluster.start_held_run()
    cluster.add_worker(BUILD="2")
    worker.kill()
    late = json.loads(run.communicate(timeout=120)[0])
    cluster.release()
    cluster.add_worker()
    at_once = cli(*VERIFY.split(), "--scheduler", cluster.address, status=2)
    assert "Checking" not in at_once.stderr
    for refusal in (late, at_once.json):
        assert refusal["status"] == 2
        assert "is refused. Its build of mine is '2', but the caller's is '1'" in refusal["error"]


def test_a_killed_caller_leaves_nothing_and_an_edit_is_seen(cli, cluster, tmp_path):
    cluster.add_worker()
    run, worker = cluster.start_held_run()
    run.kill()
    wait_until(lambda: not worker.children())
    cluster.release()
    (tmp_path / "mine.py").write_text(PLUGIN.replace("zlib.compress(data)", "data + b'.'"))
    result = cli(*VERIFY.split(), "--scheduler", cluster.address, status=0).json
    assert result["lowest"]["sizes"] == [1, 1, 1]


def test_a_worker_without_ncdfuzz_is_a_clear_error(cli, cluster, tmp_path):
    (tmp_path / "shadow").mkdir()
    (tmp_path / "shadow/ncdfuzz.py").write_text("raise ImportError('no ncdfuzz here')")
    cluster.add_worker(PYTHONPATH=str(tmp_path / "shadow"), PYTHONSAFEPATH="1")
    done = cli(*VERIFY.split(), "--scheduler", cluster.address, status=2)
    assert "Install this version of ncdfuzz" in done.stderr


def test_a_cluster_takes_a_lambda_and_names_the_input_of_a_hang(cluster):
    cluster.add_worker()
    options = {"policy": "raw", "scheduler": cluster.address, "call_timeout": 1}
    doubled = ncdfuzz.pairwise(["a"], ["bcd"], lambda data: data * 2, **options)
    assert doubled.tolist() == [[1.0]]
    with pytest.raises(ncdfuzz.TargetFault, match="hung") as caught:
        ncdfuzz.pairwise(["a"], ["b"], lambda d: time.sleep(99 * (d == b"ab")) or d, **options)
    assert caught.value.inputs == (b"ab",)


def test_a_search_runs_on_a_cluster(cli, cluster):
    cluster.add_worker()
    flags = "run --load mine.py --plugin mine --plugin gzip --evals 3000 --max-size 64 --json"
    results = cli(*flags.split(), "--scheduler", cluster.address, status=1).json["results"]
    assert [result["checks"]["lower"]["violated"] for result in results] == [True, True]


def test_a_lost_scheduler_is_a_clear_error(cluster):
    cluster.add_worker()
    run, _ = cluster.start_held_run()
    cluster.scheduler.kill()
    assert "The Dask cluster failed" in json.loads(run.communicate(timeout=120)[0])["error"]
    assert run.returncode == 3


@pytest.mark.parametrize(
    "address", ["", "nope://x", "127.0.0.1:port", "127.0.0.1:{port}", "tls://127.0.0.1:{port}"]
)
def test_a_bad_address_is_refused(cli, address):
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = ["--scheduler", address.format(port=deaf.getsockname()[1])]
        done = cli("verify", "--alphabet", "a", "--max-total", 1, *flags, status=2)
    assert "Cannot reach a Dask scheduler" in done.stderr
