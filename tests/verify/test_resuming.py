"""Progress is resumed only by the code that made it."""

import shutil
import signal

import pytest

PYTHON = """
import os, time

def distance(x, y):
    if len(x + y) == 3:
        import helper
        return helper.value(x, y)
    if os.path.exists("slow") and len(x + y) > 6:
        time.sleep(0.01)
    return len(x) / 10
"""
JAVASCRIPT = """
import { existsSync } from "node:fs";
export async function distance(x, y) {
  if (x.length + y.length === 3) return (await import("./helper.mjs")).value(x, y);
  if (x.length + y.length > 6 && existsSync("slow")) await new Promise((go) => setTimeout(go, 10));
  return x.length / 10;
}
"""
HELPERS = {
    "py": "def value(x, y):\n    return {} * (x + y == 'aba')\n",
    "mjs": "export const value = (x, y) => {} * (String(x) + y === 'aba');",
}


@pytest.fixture
def interrupt(start, wait_until, tmp_path):
    def run(*flags):
        (tmp_path / "slow").touch()
        with start("verify", *flags) as process:
            wait_until(lambda: list(tmp_path.glob(".ncdfuzz-verify-*/state.json")))
            process.send_signal(signal.SIGINT)
        (tmp_path / "slow").unlink()

    return run


@pytest.mark.slow  # these wait for the first save, which the clock decides
@pytest.mark.parametrize(("suffix", "source"), [("py", PYTHON), ("mjs", JAVASCRIPT)], ids=HELPERS)
@pytest.mark.parametrize("edited", [False, True])
def test_an_edit_to_an_imported_module_starts_over(
    cli, interrupt, tmp_path, suffix, source, edited
):
    if suffix == "mjs" and not shutil.which("node"):
        pytest.skip("needs node")
    (tmp_path / f"mine.{suffix}").write_text(source)
    (helper := tmp_path / f"helper.{suffix}").write_text(HELPERS[suffix].format(0))
    flags = f"--distance mine.{suffix}:distance --alphabet ab --max-total 7 --jobs 1 --json".split()
    interrupt(*flags)
    helper.write_text(HELPERS[suffix].format(-1 if edited else 0))
    done = cli("verify", *flags, status=int(edited))
    assert (done.json["resumed_pairs"] == 0) == edited
    assert (f"Starting over, since {helper} has changed." in done.stderr) == edited
    assert done.json["checks"]["lower"]["violations"] == 4 * edited
    assert not list(tmp_path.glob(".ncdfuzz-*"))


@pytest.mark.slow
def test_a_program_always_starts_over(cli, interrupt, tmp_path):
    (tmp_path / "copy.sh").write_text("test -e slow && sleep 0.03; echo; exec cat\n")
    flags = ["--command", "sh copy.sh", "--alphabet", "ab", "--max-total", 6, "--jobs", 1]
    interrupt(*flags)
    assert "Starting over, since a program may" in cli("verify", *flags, status=0).stderr


@pytest.mark.parametrize("command", ["verify --alphabet ab --max-total 3", "audit items.txt"])
def test_sizes_that_vary_are_refused(cli, tmp_path, command):
    pytest.importorskip("isal")
    (tmp_path / "items.txt").write_text("one\ntwo\n")
    refusal = cli(*command.split(), "--plugin", "isal", status=2).stderr
    assert "isal:level=0 or isal:level=3" in refusal
    assert cli(*command.split(), "--plugin", "isal:level=3").returncode < 2
