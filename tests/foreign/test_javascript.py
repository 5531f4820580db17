import gzip
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput, TargetFault
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, make_target, open_target

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

MODULE = """
import { readFileSync, writeSync } from "node:fs";
export const echo = (data) => data.buffer;
export const pid = () => Buffer.from(String(process.pid));
export const parse = (x) => Number(x);
export const units = (x, y) => (typeof x === "string" ? x.length + y.length / 10 : -x.length);
export const run = (code) => eval(String(code));
export const stream = (data) =>
  new Response(new Blob([data]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
export function noisy(data) {
  console.log("chatter");
  writeSync(1, "more chatter");
  readFileSync(0);
  return data;
}
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("a #folder é") / "target.mjs"
    path.write_text(MODULE)
    return path


@pytest.fixture
def compressor(module):
    return lambda name: open_target(TargetSpec("compressor", f"{module}:{name}")).compressor


@pytest.fixture
def meter(module):
    return lambda name, text=True: Meter(
        make_target(distance=f"{module}:{name}", text=text), make_policy("raw")
    )


def ends(pid):
    for _ in range(500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    os.kill(pid, signal.SIGKILL)
    return False


@given(st.lists(st.binary(), max_size=5))
def test_any_bytes_cross_the_bridge_unchanged(compressor, items):
    echo = compressor("echo")
    assert list(map(echo.compress, items)) == items
    assert echo.sizes(items) == list(map(echo.size, items)) == list(map(len, items))


def test_long_inputs_and_long_batches_cross_it_too(compressor):
    echo, data = compressor("echo"), bytes(range(251)) * 20_000
    assert echo.compress(data) == data
    assert echo.sizes([bytes(length) for length in range(1000)]) == list(range(1000))


def test_an_async_function_can_use_compression_stream(compressor):
    assert gzip.decompress(compressor("stream").compress(b"abc" * 99)) == b"abc" * 99


@pytest.mark.parametrize(
    ("reference", "source"),
    [
        ("a.js:pack", "exports.pack = (data) => data.subarray(1)"),
        ("a.cjs:pack", "module.exports = { cut: 1, pack(d) { return d.subarray(this.cut) } }"),
        ("a.cjs", "module.exports = (data) => data.subarray(1)"),
        ("a.cjs:default", "exports.default = (data) => data.subarray(1)"),
        ("a.mjs", "await null; export default async (data) => data.subarray(1)"),
        ("a.mjs:Codec.pack", "export class Codec { static pack = (data) => data.subarray(1) }"),
    ],
)
def test_each_kind_of_export_is_found(tmp_path, reference, source):
    (tmp_path / reference.partition(":")[0]).write_text(source)
    target = open_target(TargetSpec("compressor", reference), tmp_path)
    assert target.compressor.compress(b"abc") == b"bc"


def test_an_edited_file_is_a_new_build_with_new_code(tmp_path):
    seen = {}
    for length in (1, 2):
        (tmp_path / "a.cjs").write_text(f"module.exports = () => Buffer.alloc({length})")
        target = open_target(TargetSpec("compressor", "a.cjs"), tmp_path)
        seen[target.build] = target.compressor.size(b"")
    assert list(seen.values()) == [1, 2]


def test_a_file_that_cannot_be_used_names_the_cause(compressor, tmp_path):
    with pytest.raises(BadInput, match="Did you mean 'echo'"):
        compressor("ecko")
    with pytest.raises(BadInput, match=r"Cannot read .*a\.js"):
        open_target(TargetSpec("compressor", "a.js:f"), tmp_path)
    (tmp_path / "a.js").write_text("function (")
    with pytest.raises(TargetFault, match=r"Loading .*a\.js:f failed: SyntaxError"):
        open_target(TargetSpec("compressor", "a.js:f"), tmp_path)


def test_printing_and_reading_disturb_neither_the_bridge_nor_json(cli, module):
    done = cli("measure", "a", "bb", "--compressor", f"{module}:noisy", "--json", status=0)
    assert done.json["sizes"] == [1, 2, 3]
    assert "more chatter" in done.stderr


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_come_back_exactly(meter, value):
    assert meter("parse").call_distance(repr(value).encode(), b"") == value


def test_text_arrives_as_strings_and_otherwise_as_bytes(meter):
    x, y = "\ufeffé".encode(), "😀".encode()
    assert meter("units").call_distance(x, y) == 2.2
    assert meter("units", text=False).call_distance(x, y) == -5


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        (b"0 / 0", f"returned {math.nan}"),
        (b"-1 / 0", f"returned {-math.inf}"),
        (
            b"throw new RangeError('no')",
            "raised RangeError: no (target.mjs, line 7)",
        ),
        (b"throw new (class Mine extends Error {})('no')", "raised Mine: no (target.mjs, line 7)"),
        (
            b"throw new Error('a\\n    at /b.js:1:1')",
            "raised Error: a\n    at /b.js:1:1 (target.mjs, line 7)",
        ),
        (b"Promise.reject(7n)", "raised JavaScriptError: 7n"),
    ],
)
def test_a_distance_without_a_value_is_a_finding(meter, code, problem):
    assert meter("run").call_distance(code, b"") == problem


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (b"'0.5'", "returned string, not a number"),
        (b"undefined", "returned undefined, not a number"),
        (b"process.exit(5)", "ended node with exit status 5"),
        (b"process.kill(process.pid, 'SIGKILL')", "ended node with signal 9"),
        (b"new Promise(() => {})", "promise that never settles"),
    ],
)
def test_a_fault_names_its_input_and_the_next_call_works(meter, code, message):
    run = meter("run")
    with pytest.raises(TargetFault, match=message) as caught:
        run.read(code, b"")
    assert caught.value.inputs == (code, b"")
    assert run.read(b"1", b"").value == 1


def test_a_compressor_returns_bytes_a_string_or_an_array(compressor):
    outputs = [b"Buffer.alloc(1)", b"new Uint16Array(3)", rb"'a\ud800'", b"[1, 70000, null]"]
    assert compressor("run").sizes(outputs) == [1, 6, 4, 3]
    with pytest.raises(TargetFault, match="returned number, not a Uint8Array"):
        compressor("run").size(b"7")


def test_an_interrupted_call_leaves_no_stale_reply(meter):
    run = meter("run")
    with pytest.raises(KeyboardInterrupt):
        run.read(
            b"process.kill(%d, 'SIGINT'); new Promise(r => setTimeout(r, 9000, 1))" % os.getpid(),
            b"",
        )
    assert run.read(b"2", b"").value == 2


def test_node_shares_the_process_group_and_outlives_ctrl_c(compressor):
    pid = int(compressor("pid").compress(b""))
    assert os.getpgid(pid) == os.getpgrp()
    os.kill(pid, signal.SIGINT)
    assert int(compressor("pid").compress(b"")) == pid


def test_threads_get_their_own_answers(compressor):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compressor("echo").size, map(bytes, range(300)))) == list(range(300))


def test_each_forked_process_has_one_node_that_ends_with_it(module):
    program = """if True:
        import os, sys
        from ncdfuzz.model.target import TargetSpec
        from ncdfuzz.registry.targets import open_target
        ask = open_target(TargetSpec("compressor", sys.argv[1])).compressor.compress
        for generation in range(3):
            print(int(ask(b"")), flush=True)
            if generation == 2 or (os.fork() and os.wait()):
                print(int(ask(b"")), flush=True)
                os._exit(0)
    """
    command = [sys.executable, "-W", "error", "-c", program, f"{module}:pid"]
    done = subprocess.run(command, capture_output=True, timeout=60, check=True)
    pids = list(map(int, done.stdout.split()))
    assert len(set(pids)) == 3 and pids == pids[::-1]
    assert all(map(ends, pids)) and not done.stderr


def test_a_stuck_node_ends_when_its_parent_is_killed(program, module):
    code = "writeSync(2, process.pid + '\\n'); for (;;);"
    command = [program, "measure", code, "", "--distance", f"{module}:run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.kill()
    assert ends(pid)
