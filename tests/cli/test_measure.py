import os
import random
import subprocess

import pytest

from ncdfuzz import ncd

pytestmark = pytest.mark.usefixtures("stock_zlib")


def test_json_holds_the_sizes_and_each_value(cli):
    document = cli("measure", "pewpew", "pewpew", "--plugin", "gzip", "--json", status=1).json
    assert document["sizes"] == [26, 26, 25]
    assert {"raw": -1 / 26, "floor": 0, "clamp": 0}.items() <= document["values"].items()


def test_the_chosen_policy_decides_the_status(cli):
    lines = cli("measure", "aaaa", "aaaa", "--policy", "clamp", status=0).stdout.splitlines()
    assert lines[1] == "C(x) = 12, C(y) = 12, C(xy) = 11"
    assert lines[2].split() == ["raw", "-0.0833", "below", "0"]


def test_files_are_read_as_bytes_and_joined(cli, tmp_path):
    (tmp_path / "x").write_bytes(b"\xef\xbb\xbf\r\n\xff")
    join = ["--separator", r"\0\n", "--strip", "1"]
    done = cli("measure", "--files", "x", "x", "--compressor", "builtins:bytes", *join, "--json")
    assert done.json["sizes"] == [5, 5, 13]


def test_a_zero_denominator_is_a_violation(cli):
    document = cli("measure", "", "", "--compressor", "builtins:bytes", "--json", status=1).json
    assert (document["values"]["raw"], document["values"]["clamp"]) == (None, 0)


@pytest.mark.parametrize(
    ("function", "x", "y", "value", "status"),
    [
        ("zlib_ncd", "aaaa", "aaaa", -0.1, 1),
        ("arith_ncd", "aaab", "ab", -1, 1),
        ("arith_ncd", "a", "abb", 1.5, 1),
        ("sqrt_ncd", "aa", "bbb", 1, 0),  # it returns 1.0000000000000002, which is rounding
    ],
)
def test_known_values_of_textdistance(cli, function, x, y, value, status):
    pytest.importorskip("textdistance")
    target = ["--distance", f"textdistance:{function}", "--text"]
    document = cli("measure", x, y, *target, "--json", status=status).json
    assert (document["sizes"], document["values"]["raw"]) == (None, value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--files"], "Cannot read a"),
        (["--plugin", "gzip", "--plugin", "bz2"], "one target"),
        (["--policy", "clmap"], "Did you mean 'clamp'"),
    ],
)
def test_a_wrong_call_is_refused_in_json_too(cli, arguments, message):
    assert message in cli("measure", "a", "b", *arguments, "--json", status=2).json["error"]


def test_an_input_may_look_like_a_flag(cli):
    assert "C(x) =" in cli("measure", "--", "-h", "--help", status=0).stdout


def test_files_taken_as_text_get_a_warning(cli, tmp_path):
    for name in "xy":
        (tmp_path / name).write_text("some text")
    assert "--files" in cli("measure", "x", "y", status=0).stderr
    assert "--files" in cli("shrink", "x", "y", status=2).stderr


def test_a_reader_that_has_gone_does_not_change_the_status(program):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([program, "plugins", "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_no_text_overrides_an_annotation(cli, tmp_path):
    (tmp_path / "kind.py").write_text("def f(x: str, y: str):\n    return isinstance(x, str) / 2\n")
    flags = ["measure", "a", "b", "--distance", "kind.py:f", "--json"]
    assert cli(*flags, status=0).json["values"]["raw"] == 0.5
    assert cli(*flags, "--no-text", status=0).json["values"]["raw"] == 0


def test_a_function_has_no_value_under_a_policy_that_needs_sizes(cli, tmp_path):
    (tmp_path / "half.py").write_text("def half(x, y):\n    return 0.5\n")
    pair = ("measure", "a", "b", "--distance", "half.py:half")
    values = cli(*pair, "--json", status=0).json["values"]
    assert values == dict.fromkeys(("raw", "epsilon", "floor", "clamp", "constrained"), 0.5)
    for policy in ("cdm", "clm", "coss"):
        assert "needs compressed sizes" in cli(*pair, "--policy", policy, status=2).stderr


def test_it_says_when_the_compressor_cannot_detect_a_copy(cli, tmp_path):
    data = random.Random(0).randbytes(40_000)
    (tmp_path / "x").write_bytes(data)
    (tmp_path / "y").write_bytes(data[1:])
    command = "measure", "--files", "x", "y"
    assert "mean nothing for 2 items (x, y). Under deflate" in cli(*command).stdout
    document = cli(*command, "--plugin", "zstd-fixed", "--json", status=0).json
    assert document["notes"] == []
    assert document["values"]["constrained"] == ncd(data, data[1:]) < 0.01


def test_a_similarity_is_shown_in_its_own_terms(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return 60 * len(x)\n")
    flags = "--similarity", "mine.py:f", "--scale", 100
    lines = cli("measure", "ab", "b", *flags, status=1).stdout.splitlines()
    assert lines[1].split() == ["raw", "120.0000", "above", "100"]
    assert cli("measure", "a", "b", *flags, "--json", status=0).json["values"]["raw"] == 60
