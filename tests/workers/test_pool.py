import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import psutil
import pytest

from ncdfuzz import BadInput, Compressor, Policy, TargetFault
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.choose import open_pool
from ncdfuzz.workers.job import Job
from ncdfuzz.workers.pool import InlinePool, LocalPool, is_traced, policy_in_worker
from ncdfuzz.workers.portable import PackedJob

TICK_S, TIMEOUT_S = 100, 1000


def compress(data):
    """A path is a file in which to pass the time: see `clock`."""
    if data == b"crash":
        os.abort()
    if data == b"late":
        time.sleep(0.2)
    if data.startswith(b"/"):
        file = Path(data.decode())
        first_time = not file.exists()
        tick(file)
        while file.name == "hangs" or (first_time and file.name == "hangs-once"):
            tick(file)
            time.sleep(0.001)
    return data * 2


def tick(file):
    with file.open("a") as ticks:
        ticks.write(".")


@pytest.fixture
def clock(tmp_path, monkeypatch):
    """The caller's time moves only when the target says so, whatever the machine's speed."""

    def now():
        return TICK_S * sum(file.stat().st_size for file in tmp_path.iterdir())

    for module in ("process", "pool"):
        monkeypatch.setattr(f"ncdfuzz.workers.{module}.monotonic", now)
    return lambda name: bytes(tmp_path / name)


def job_of(**fields):
    return Job(make_target(compress), make_policy("raw"), samples=[b"a"], **fields)


def compress_each(context, items):
    return [context.target.compressor.compress(item) for item in items], os.getpid()


@pytest.mark.parametrize("pool", [InlinePool(job_of()), LocalPool(job_of(), 3)])
def test_map_is_ordered_and_lazy(pool):
    numbers = count()
    items = ([b"late" * (n == 1), b"%d" % n] for n in numbers)
    with pool:
        outputs, pids = zip(*islice(pool.map(compress_each, items), 20), strict=True)
    assert [output[1] for output in outputs] == [b"%d" % n * 2 for n in range(20)]
    assert next(numbers) <= 20 + 5 * pool.workers
    assert (os.getpid() in pids) == isinstance(pool, InlinePool)
    assert not any(psutil.pid_exists(pid) for pid in pids if pid != os.getpid())


def in_a_batch(*inputs):
    """The first task is watched call by call, and shows that the next can be timed whole."""
    with LocalPool(job_of(bulk=True, limits=Limits(call_timeout=TIMEOUT_S))) as pool:
        return list(pool.map(compress_each, [[b"a"], inputs, [b"b"]]))


@pytest.mark.parametrize("problem", ["crashed", "hung"])
def test_a_failed_batch_names_its_input(clock, problem):
    culprit = clock("hangs") if problem == "hung" else b"crash"
    with pytest.raises(TargetFault, match=problem) as caught:
        in_a_batch(b"fine", culprit, b"fine too")
    assert caught.value.inputs == (culprit,)


def test_a_slow_batch_of_quick_calls_is_no_fault(clock):
    # The last call keeps the first attempt going until the batch has had its time.
    batch = [*[clock("quick")] * 8, clock("hangs-once")]
    assert [len(outputs) for outputs, _ in in_a_batch(*batch)] == [1, 9, 1]


def test_a_hang_that_does_not_come_back_is_still_a_fault(clock):
    with pytest.raises(TargetFault, match=r"hung.*did not happen again"):
        in_a_batch(clock("hangs-once"))


def test_one_bad_item_spares_the_rest_but_many_do_not_cost_a_process_each():
    items = [[b"a"], [b"crash"], [b"b"], *[[b"crash"]] * 3, [b"c"]]
    with LocalPool(job_of()) as pool:
        results = list(pool.each(compress_each, items))
    faults = [isinstance(result, TargetFault) for result in results]
    assert faults == [False, True, False, True, True, True, True]


def test_faults_count_only_in_a_row_and_an_error_costs_no_worker():
    with LocalPool(job_of()) as pool:
        assert list(pool.each(compress_each, [[b"crash"], []] * 4))[-1][0] == []
        first, error, last = pool.each(pid_unless, [False, True, False])
    assert isinstance(error, BadInput) and first == last


def pid_unless(context, fails):
    if fails:
        raise BadInput("no")
    return os.getpid()


def fail_to_open(log):
    tick(log)
    raise BadInput("no")


def test_a_target_that_cannot_be_opened_is_tried_once(tmp_path):
    with LocalPool(Job(partial(fail_to_open, tmp_path / "log"), make_policy("raw"))) as pool:
        assert list(map(str, pool.each(pid_unless, [False] * 3))) == ["no"] * 3
    assert (tmp_path / "log").read_text() == "."


def crash_once(context, file):
    if file and not os.path.exists(file):  # noqa: PTH110
        tick(Path(file))
        os.abort()


def test_a_crash_that_does_not_come_back_is_still_a_fault(tmp_path):
    with (
        LocalPool(job_of(bulk=True, limits=Limits(call_timeout=TIMEOUT_S))) as pool,
        pytest.raises(TargetFault, match=r"crashed.*did not happen again"),
    ):
        list(pool.map(crash_once, [None, tmp_path / "once"]))


def compress_all(items):
    return [len(compress(item)) for item in items]


def size_all(context, items):
    return context.target.compressor.sizes(items)


def test_a_compressors_own_batch_names_its_input():
    target = make_target(Compressor(name="mine", compress=compress, sizes=compress_all))
    with LocalPool(Job(target, make_policy("raw"))) as pool, pytest.raises(TargetFault) as caught:
        pool.call(size_all, [b"a", b"crash"])
    assert caught.value.inputs == (b"crash",)


def take_time(data):
    """A tick that the watchdog has the time to see. Spaces make the input longer."""
    time.sleep(0.06)
    tick(Path(data.decode().strip()))
    time.sleep(0.06)
    return data


def take_time_between_calls(context, items):
    return list(map(take_time, items))


@pytest.mark.parametrize(
    ("task", "timeout", "calls", "padding"),
    [
        (compress_each, 1.5 * TICK_S, 3, 0),
        (take_time_between_calls, 1, 1, 0),
        (compress_each, None, 1, 2 << 20),
    ],
    ids=["each call counts alone", "time between calls is free", "a long input gets longer"],
)
def test_what_is_no_hang(clock, task, timeout, calls, padding):
    job = Job(make_target(take_time), make_policy("raw"), Limits(call_timeout=timeout))
    with LocalPool(job) as pool:
        assert pool.call(task, []) is not None
        assert pool.call(task, [clock("time") + b" " * padding] * calls)


def hold(context, work):
    """Memory is weighed as time passes, which it does here for `ticks` polls."""
    file, megabytes, ticks = work
    source = f"ballast = b'x' * ({megabytes} << 20); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    program = subprocess.Popen([sys.executable, "-Sc", source], **pipes)
    program.stdout.readline()
    for _ in range(ticks):
        take_time(file)
    program.communicate(b"\n")


@pytest.mark.parametrize("send", [lambda job: job, PackedJob.of], ids=["any", "fresh"])
def test_memory_counts_from_the_start_and_in_programs_too(clock, send):
    ours = psutil.Process().memory_info().rss >> 20
    with LocalPool(send(job_of(limits=Limits(memory=15 << 20)))) as pool:
        pool.call(hold, (clock("time"), 0, 1))
        with pytest.raises(TargetFault, match="ran out of memory"):
            pool.call(hold, (clock("time"), ours + 60, 200))


def hints_of(context, _):
    return list(context.hints())


def test_a_hint_arrives_unless_it_is_too_long():
    with LocalPool(job_of()) as pool:
        pool.start(lambda: False)
        for hint in ("first", "x" * 70_000, "last"):
            pool.hint(hint)
        assert pool.call(hints_of) == ["first", "last"]


def test_a_plugins_formula_runs_in_a_worker():
    policy = Policy(name="mine", formula=lambda cx, cy, cxy: (os.getpid(), 1))
    with policy_in_worker(policy, Limits()) as watched:
        assert watched.formula(1, 2, 3)[0] != os.getpid()


def test_a_debugger_is_noticed(monkeypatch):
    monkeypatch.setattr(sys, "gettrace", lambda: print)
    assert is_traced()


@pytest.mark.parametrize("how", ["target", "plugin"])
def test_a_fresh_worker_refuses_a_file_that_was_edited_meanwhile(python, tmp_path, how):
    (tmp_path / "mine.py").write_text(
        "import ncdfuzz\ndistance = lambda x, y: 0\nncdfuzz_policies = ncdfuzz.hookimpl(lambda: [])"
    )
    status, shown = python(f"""
from pathlib import Path
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.pool import Job, LocalPool, PackedJob

target = make_target(distance="mine.py:distance" if {how == "target"} else max)
if {how == "plugin"}:
    catalog().load_file(Path("mine.py"))
packed = PackedJob.of(Job(target, make_policy("raw")))
print("\\n# edited", file=open("mine.py", "a"), flush=True)
LocalPool(packed).call(print)
""")
    assert status == 1 and "Mismatch: Its build of" in shown


def test_no_jobs_is_refused():
    with pytest.raises(BadInput, match="Give 1 to"):
        open_pool(job_of(), 0)


def test_another_python_takes_a_policy_by_name_but_not_as_bytecode(monkeypatch):
    def opened_elsewhere(policy):
        return replace(PackedJob.of(Job(None, policy)), python="3.0").open()

    monkeypatch.setattr("sys.meta_path", list(sys.meta_path))
    assert opened_elsewhere(make_policy("clamp")).policy == make_policy("clamp")
    with pytest.raises(BadInput, match=r"needs 3\.0"):
        opened_elsewhere(Policy(name="mine", formula=lambda cx, cy, cxy: (0, 1)))
