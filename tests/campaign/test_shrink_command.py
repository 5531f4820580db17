import json
import signal
import zlib

import pytest

import ncdfuzz

LENGTH = "def length(x, y):\n    return len(x) / 2\n"


def test_a_pair_is_minimized_and_saved(cli, tmp_path, stock_zlib):
    shown = cli("shrink", "pewpew", "pewpew", status=1).stdout
    [path] = tmp_path.glob("corpus/deflate/lower-*.json")
    assert ncdfuzz.load_case(path).data == (b"aaaa", b"aaaa")
    assert "from 6 + 6 to 4 + 4 bytes" in shown and path.name in shown
    assert "stays at 4 + 4" in cli("shrink", path, status=1).stdout
    assert list(path.parent.iterdir()) == [path]
    cli("replay", status=0)


def test_a_pair_within_bounds_saves_nothing(cli, tmp_path):
    assert "no violation to minimize" in cli("shrink", "a", "b", status=0).stdout
    assert list(tmp_path.iterdir()) == []


def test_a_case_shrinks_by_either_predicate_and_stays(cli, module, tmp_path):
    def shrink(*arguments):
        done = cli("shrink", *arguments, "--distance", "mine.py:length", "--json", status=1)
        return done.json["results"][0]["after"]

    module(LENGTH)
    (tmp_path / "x").write_bytes(bytes(range(200, 210)))
    deep = shrink("--files", "x", "x", "--keep", "depth", "--save")
    assert (deep["x"], deep["y"], deep["value"]) == ({"text": "a" * 10}, {"text": ""}, 5)
    assert shrink(deep["path"])["x"] == {"text": "aaa"}
    assert len(list(tmp_path.glob("corpus/*/*.json"))) == 2
    assert "is not run just because" in cli("shrink", "corpus", status=2).stderr
    module("def length(x, y):\n    return 0.25 + 0.25\n")
    cli("shrink", "corpus", "--distance", "mine.py:length", status=0)


def test_an_axiom_on_a_pair(cli, tmp_path, stock_zlib):
    done = cli(
        "shrink",
        "the cat sat on the mat",
        "aaaaaaaaaaaat",
        "--check",
        "symmetry",
        "--json",
        status=1,
    )
    x, y = ncdfuzz.load_case(tmp_path / done.json["results"][0]["after"]["path"]).data
    assert len(zlib.compress(x + y)) != len(zlib.compress(y + x))
    assert len(x + y) < 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("one.json two.json", "There is no file or folder one.json"),
        ("--files one", "two files"),
        ("a b --check triangle", "not about a pair"),
        ("a b --time 0", "The time is"),
        ("one.json --policy clamp", "its own policy"),
    ],
)
def test_wrong_calls(cli, arguments, message):
    assert message in cli("shrink", *arguments.split(), status=2).stderr


def test_an_interrupt_saves_the_best_so_far(start, module, tmp_path, wait_until):
    module(
        "import pathlib, time\n"
        "def slow(x, y):\n"
        "    if 0 < len(x) < 8:\n"
        "        pathlib.Path('stuck').touch()\n"
        "        time.sleep(600)\n"
        "    time.sleep(0.06)\n"
        "    return 2.0 if x else 0.5\n"
    )
    flags = ["--distance", "mine.py:slow", "--time", 600, "--call-timeout", 600, "--json"]
    with start("shrink", "a" * 64, "", *flags) as parent:
        wait_until((tmp_path / "stuck").exists)
        parent.send_signal(signal.SIGINT)
        [result] = json.loads(parent.stdout.read())["results"]
    assert parent.returncode == 130
    assert 8 <= len(ncdfuzz.load_case(tmp_path / result["after"]["path"]).x) < 64
