import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import psutil
import pytest

from ncdfuzz import BadInput, Policy, TargetFault
from ncdfuzz.executor import Context, open_pool
from ncdfuzz.executor.portable import PortableContext
from ncdfuzz.registry.targets import make_policy, make_target

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")  # the thread of pytest-xdist


def pool_of(jobs, start="fork"):
    target = make_target(lambda data: data * 2)
    return open_pool([target], make_policy("raw"), start=start, jobs=jobs, shared=lambda: b"x")


def doubled(context, number):
    time.sleep(0.02 * (number == 0))  # so that the first task is not the first to end
    return context.targets[0].compressor.compress(context.shared() * number), os.getpid()


def fail(context, how):
    if how == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    raise TargetFault("broken", (b"input",))


@pytest.mark.parametrize(("jobs", "start"), [(1, "inline"), (1, "fork"), (3, "fork")])
def test_map_is_ordered_and_lazy(jobs, start):
    items = count()
    with pool_of(jobs, start) as pool:
        assert pool.workers == jobs
        outputs, pids = zip(*islice(pool.map(doubled, items), 20), strict=True)
    assert list(outputs) == [b"xx" * number for number in range(20)]
    assert next(items) <= 20 + 4 * jobs
    assert (os.getpid() in pids) == (start == "inline")
    assert not any(psutil.pid_exists(pid) for pid in pids if pid != os.getpid())


def test_an_error_comes_back_whole():
    with pool_of(2) as pool, pytest.raises(TargetFault, match="broken") as caught:
        list(pool.map(fail, ["raise"]))
    assert caught.value.inputs == (b"input",)


def test_a_dead_worker_is_a_target_fault():
    with pool_of(2) as pool, pytest.raises(TargetFault, match="worker process died"):
        list(pool.map(fail, ["die"] * 50))


def test_a_second_ctrl_c_cannot_stop_the_clearing_up(monkeypatch):
    monkeypatch.setattr(psutil.Process, "suspend", lambda _: signal.raise_signal(signal.SIGINT))
    try:
        with pool_of(1) as pool:
            [(_, pid)] = pool.map(doubled, [1])
    except KeyboardInterrupt:
        pytest.fail("it was interrupted")
    assert not psutil.pid_exists(pid)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_no_jobs_is_refused():
    with pytest.raises(BadInput, match="Give 1 to"):
        pool_of(0)


def test_another_python_takes_a_policy_by_name_but_not_as_bytecode():
    def opened_elsewhere(policy):
        return replace(PortableContext.of(Context((), policy), Path()), python="3.0").open()

    assert opened_elsewhere(make_policy("clamp")).policy == make_policy("clamp")
    with pytest.raises(BadInput, match=r"needs 3\.0"):
        opened_elsewhere(Policy(name="mine", formula=lambda cx, cy, cxy: (0, 1)))


STUCK = """
import os, subprocess, sys
from ncdfuzz.executor import open_pool

def stuck(context, item):
    program = subprocess.Popen(["sleep", "100"])
    os.write(1, b"started\\n")
    program.wait()

try:
    with open_pool([], None, jobs=2) as pool:
        list(pool.map(stuck, range(9)))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_no_process_is_left_behind(send, how):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUCK], start_new_session=True, **pipes) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == [b"started\n"] * 2
        send(parent.pid, how)
        # The pipes close only when every worker, and every program of theirs, has ended.
        assert parent.communicate(timeout=30)[1] == b""
