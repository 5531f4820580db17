"""Each kind of clue leads to a bug. Budgets are in evaluations, and every seed must succeed."""

import json
import os
import re
import shutil
import unicodedata
from importlib.util import find_spec
from pathlib import Path

import pytest

import ncdfuzz

needs_atheris = pytest.mark.skipif(not find_spec("atheris"), reason="atheris has no wheel here")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


@pytest.fixture(params=[1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
def search(request):
    def search(distance, engine, evals=20_000, **options):
        options = {"seed": request.param, "jobs": 1, "cold": True, "max_size": 2048, **options}
        return ncdfuzz.fuzz(distance=distance, engine=engine, evals=evals, **options)

    return search


def decoded_case(x, y):
    return len(x.decode(errors="ignore").lower()) > len(x.decode(errors="ignore"))


def other_form(x: str, y: str):
    return len(x) > len(y) > 2 and unicodedata.normalize("NFD", y) == x


def mirrored(x: str, y: str):
    return len(set(x)) > 9 and x == y[::-1] != y


def pattern(x: str, y: str):
    return all(re.fullmatch(r"[A-Z]{2}\d\d-[a-f]{4}", each) for each in (x, y)) and x != y


def parser(x: str, y: str):
    try:
        return list in map(type, json.loads(x).values())
    except ValueError, AttributeError, RecursionError:
        return False


def summed_lengths(x, y):
    return len(x) + len(y) - 1 == 777 and min(len(x), len(y)) > 20


@pytest.mark.parametrize(
    ("breaks", "engine"),
    [
        (other_form, "random"),
        (mirrored, "random"),
        (summed_lengths, "random"),
        (pattern, "hypothesis"),
        pytest.param(decoded_case, "random", marks=pytest.mark.slow),
        pytest.param(parser, "hypothesis", marks=pytest.mark.slow),
    ],
)
def test_a_kind_of_input_is_drawn(search, breaks, engine):
    text = "x" in breaks.__annotations__
    evals = 60_000 if breaks is decoded_case else 20_000
    result = search(lambda x, y: 2.0 * breaks(x, y), engine, evals, text=text, checks="upper")
    case = result.checks["upper"].smallest
    assert breaks(*(each.decode() if text else each for each in case.data))


def shared_words(x: str, y: str):
    shared = {word for word in x.split() if len(word) > 3} & set(y.split())
    return 2 if len(shared) > 300 else 0.5


@pytest.mark.slow
def test_feedback_raises_a_count_that_takes_kilobytes(search):
    result = search(shared_words, "feedback", 15_000, max_size=16384, checks="upper")
    assert len(result.checks["upper"].smallest.x) > 1024


def built_prefix(x: str, y: str):
    return x.lower().startswith("".join(reversed("?neppah-reven")))


def built_pattern(x: str, y: str):
    return bool(re.compile("".join(reversed("}4{d\\-tekcit"))).search(x, 1))


@needs_atheris
@pytest.mark.parametrize("breaks", [built_prefix, built_pattern])
def test_atheris_learns_operands_that_no_literal_holds(search, breaks):
    result = search(lambda x, y: 2.0 if breaks(x, y) else 0.5, "atheris", 3000, text=True)
    assert breaks(result.checks["upper"].smallest.x.decode(), "")
    assert not result.checks["defined"].violated


@needs_atheris
def test_atheris_solves_comparisons_of_narrow_computed_integers(search):
    def distance(x, y):
        fields = int.from_bytes(x[1:5], "little"), int.from_bytes(y[2:4], "big")
        return 2 if fields[0] == hash(2**90) % 2**32 and fields[1] == hash(7**50) % 2**16 else 0.5

    assert search(distance, "atheris", 2000).checks["upper"].violated


@needs_atheris
def test_each_distinct_exception_comes_out_of_the_atheris_process(search):
    def distance(x, y):
        if x[:1] == b"k":
            raise KeyError
        if x[:2] == b"va":
            raise ValueError
        return 1 / len(x)

    found = search(distance, "atheris", 10_000).checks["defined"]
    workings = " ".join(case.verdict.working for case in (found.smallest, *found.other_errors))
    assert all(name in workings for name in ("KeyError", "ValueError", "ZeroDivisionError"))


@needs_node
def test_a_javascript_pattern_is_drawn_from(search, tmp_path):
    source = r"export default (x, y) => /^(?<n>\d{3})-\p{Lu}{2}-\k<n>$/u.test(x) ? 2 : 0.5"
    (tmp_path / "plates.mjs").write_text(source)
    result = search(str(tmp_path / "plates.mjs"), "hypothesis", 3000, text=True)
    assert re.fullmatch(r"(\d{3})-\w\w-\1", result.checks["upper"].smallest.x.decode())


def test_patterns_that_cannot_be_drawn_from_do_not_stop_the_search(search):
    odd = [re.compile(each) for each in ("(?=a)b", r"a++(?>b)\b\B", "\ud800", "a{99999}", "(?u).")]
    result = search(
        lambda x, y: 0.5 * bool(odd[0].match(x) or x == y), "hypothesis", 8000, text=True
    )
    assert result.evaluations == 8000


NOTED = r"""
import re

def distance(x: str, y: str):
    with open("calls", "a") as file:
        print(ascii((x, y)), file=file)
    return 0.5 if x in {"one", "two", "three"} or re.match(r"\w+@[^a-f]", y) else 0.25
"""


@pytest.mark.slow
def test_a_search_of_a_function_repeats_exactly(cli, tmp_path):
    (tmp_path / "noted.py").write_text(NOTED)
    flags = ["--distance", "noted.py:distance", "--evals", 5000, "--seed", 1, "--jobs", 1, "--cold"]
    runs = []
    for hash_seed in "12":
        cli(
            "run",
            *flags,
            "--max-size",
            300,
            status=0,
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
        )
        runs.append((tmp_path / "calls").read_text().splitlines())
        (tmp_path / "calls").unlink()
    assert len(runs[0]) >= 4000
    assert sorted(runs[0]) == sorted(runs[1])  # two processes make their first calls at once


@needs_node
def test_a_separator_in_javascript_source_leads_below_zero(search):
    source = Path(__file__).parents[2] / "benchmarks" / "planted" / "separator.mjs"
    result = search(str(source), "auto", 3000, text=True, checks="lower")
    assert result.checks["lower"].worst.value < 0
