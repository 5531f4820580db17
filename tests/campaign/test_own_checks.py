"""Checks from plugins and from Python, and the round trip."""

import pytest

import ncdfuzz
from ncdfuzz import Check, load_case
from ncdfuzz.registry.catalog import catalog

CHECKS = """
import os
import ncdfuzz

LIMIT = 20

def few_bytes(target, x):
    return target.size(x) - LIMIT

def hangs(target, x):
    while len(x) > 2:
        target.size(x)
    return 0

@ncdfuzz.hookimpl
def ncdfuzz_checks():
    named = {
        "few-bytes": few_bytes,
        "hangs": hangs,
        "crashes": lambda target, x: target.size(x) and len(x) > 2 and os.abort(),
        "raises": lambda target, x: 1 / len(x) - 2,
        "forgets": lambda target, x: None,
        "nan": lambda target, x: float("nan"),
    }
    return [ncdfuzz.Check(name=n, statement="it is small", excess=f) for n, f in named.items()]
"""
# Runs are counted in one byte, and the decoder takes a count of 7 for 1.
CODEC = """
from itertools import groupby
import ncdfuzz

WRONG = 7

def compress(data):
    runs = [(byte, len(list(run))) for byte, run in groupby(data)]
    return b"R" + b"".join(bytes([byte]) + count.to_bytes(3) for byte, count in runs)

def decompress(stream):
    starts = range(1, len(stream), 4)
    runs = [(stream[n : n + 1], int.from_bytes(stream[n + 1 : n + 4])) for n in starts]
    return b"".join(byte * (1 if count == WRONG else count) for byte, count in runs)

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [ncdfuzz.Compressor(name="runs", compress=compress, decompress=decompress)]
"""
BRIEFLY = ("--evals", 500, "--seed", 1, "--jobs", 1, "--max-size", 64)


def test_a_plugins_check_is_found_shrunk_saved_and_fails_until_it_holds(cli, tmp_path):
    (tmp_path / "mine.py").write_text(CHECKS)
    flags = ("--load", "mine.py", "--plugin", "deflate", "--check", "few-bytes", *BRIEFLY)
    printed = cli("run", *flags, status=1).stdout
    assert "[it is small]" in printed and "C(x) = 21, excess 1" in printed
    cases = [load_case(path) for path in tmp_path.glob("corpus/deflate/few-bytes-*.json")]
    assert cases and all(len(case.inputs) == 1 for case in cases)
    cli("run", *flags, "--fail-on", "new", status=1)
    assert "No plugin provides the check" in cli("replay", status=2).stdout
    cli("replay", "--load", "mine.py", status=1)
    assert "--format raw" in cli("export", "--load", "mine.py", status=2).stderr
    (tmp_path / "mine.py").write_text(CHECKS.replace("= 20", "= 2000"))
    counts = cli("replay", "--load", "mine.py", "--json", status=0).json["counts"]
    assert counts["fixed"] >= len(cases)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("hangs", "A check timed out"),
        ("crashes", "A check crashed"),
        ("raises", "raised ZeroDivisionError"),
        ("forgets", "returned None"),
        ("nan", "returned nan"),
    ],
)
def test_a_check_that_misbehaves_is_a_fault_with_its_input(cli, tmp_path, check, message):
    (tmp_path / "mine.py").write_text(CHECKS)
    flags = ("--load", "mine.py", "--plugin", "deflate", "--check", check, *BRIEFLY)
    timeout = ("--call-timeout", 0.3) if check == "hangs" else ()
    printed = cli("run", *flags, *timeout, status=3).stdout
    assert message in printed and "(input: " in printed


def lengths(x, y):
    return abs(len(x) - len(y)) / (len(x) + len(y) + 1)


def ignores_case(target, x: str, y: str):
    return abs(target.distance(x, y) - target.distance(x.upper(), y))


def test_python_takes_a_check_and_gives_text_to_one_that_asks():
    check = Check(name="caseless", statement="case does not matter", excess=ignores_case)
    with pytest.raises(AssertionError, match="breaks caseless"):
        ncdfuzz.assert_bounded(lengths, checks=check, evals=3000, seed=1, jobs=1)
    holds = Check(name="near", statement="", excess=lambda target, x, y: target.distance(x, y) > 1)
    result = ncdfuzz.assert_bounded(lengths, checks=["lower", holds], evals=100, jobs=1)
    assert list(result.checks) == ["lower", "near", "defined"]


def test_a_check_with_a_wrong_shape_or_a_taken_name_is_refused():
    for excess in (lambda target: 0, lambda target, w, x, y, z: 0):
        with pytest.raises(ncdfuzz.BadInput, match="one to three"):
            Check(name="odd", statement="", excess=excess)
    with pytest.raises(ncdfuzz.BadInput, match="is taken"):
        ncdfuzz.fuzz("deflate", checks=Check(name="lower", statement="", excess=ignores_case))


@pytest.mark.parametrize("wrong", [7, 1], ids=["past the samples", "never"])
def test_a_wrong_decoder_fails_with_its_minimal_input(cli, tmp_path, wrong):
    (tmp_path / "codec.py").write_text(CODEC.replace("= 7", f"= {wrong}"))
    status = int(wrong == 7)
    checked = cli("plugins", "check", "runs", "--load", "codec.py")
    assert bool(checked.returncode) == bool(status) == ("(input: 'aaaaaaa')" in checked.stdout)
    flags = ("--load", "codec.py", "--plugin", "runs", "--check", "roundtrip", *BRIEFLY)
    [result] = cli("run", *flags, "--json", status=status).json["results"]
    smallest = result["checks"]["roundtrip"]["smallest"]
    assert (smallest and smallest["x"]) == ({"text": "a" * 7} if status else None)


def test_a_decoder_that_always_raises_is_a_finding_until_it_is_fixed(cli, tmp_path):
    (tmp_path / "codec.py").write_text(CODEC.replace("WRONG = 7", ""))
    flags = ("--load", "codec.py", "--plugin", "runs", "--check", "roundtrip", *BRIEFLY)
    assert "decompress raised NameError" in cli("run", *flags, status=1).stdout
    cli("replay", "--load", "codec.py", status=1)
    (tmp_path / "codec.py").write_text(CODEC.replace("= 7", "= 1"))
    assert "fixed" in cli("replay", "--load", "codec.py", status=0).stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", catalog().compressors.factories)
def test_no_built_in_compressor_is_blamed(name):
    try:
        result = ncdfuzz.fuzz(name, checks="roundtrip", evals=400, max_size=20_000, seed=1, jobs=1)
    except ncdfuzz.BadInput as error:
        pytest.skip(str(error))
    assert not result.violated


def test_two_unrelated_words_are_at_no_distance_under_a_clamp():
    result = ncdfuzz.fuzz("brotli", policy="clamp", checks="separation", evals=500, seed=1, jobs=1)
    case = result.checks["separation"].smallest
    assert case.x != case.y and ncdfuzz.ncd(case.x, case.y, "brotli", "clamp") == 0


def test_the_texts_that_a_check_names_are_tried():
    def excess(target, padding: str):
        offer = "free prize" + padding
        return target.distance(offer, "win a free prize") - target.distance(offer, "see you soon")

    check = ncdfuzz.Check(name="flip", statement="it stays spam", excess=excess)
    options = {"regex": "( [a-z]+)*", "max_size": 20, "evals": 1500, "seed": 1, "jobs": 1}
    assert ncdfuzz.fuzz("gzip", checks=check, **options).violated
