"""Searches within an alphabet, a pattern or a strategy, from the first call to the saved case."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncdfuzz
from ncdfuzz import load_case

WORDS = "[a-z]+( [a-z]+)*"
STRATEGIES = """
import json
from hypothesis import strategies as st

lists = st.lists(st.integers(0, 99), max_size=30).map(json.dumps)
numbers = st.integers()
nothing = st.text().filter(lambda text: False)
raising = st.integers().map(lambda n: 1 / 0)
"""
LOGGED = """
import zlib

def distance(x, y):
    with open("calls", "a") as log:
        print(x.hex(), y.hex(), file=log)
    if b"c" in x:  # a branch for atheris to study
        return 0.5
    cx, cy, cxy = (len(zlib.compress(data)) for data in (x, y, x + y))
    return (cxy - min(cx, cy)) / max(cx, cy) * 1.5
"""


def is_list(data):
    return (
        all(0 <= n <= 99 for n in json.loads(data))
        and json.dumps(json.loads(data)).encode() == data
    )


DOMAINS = {
    "--alphabet=ACGT": lambda data: set(data) <= set(b"ACGT"),
    f"--regex={WORDS}": lambda data: re.fullmatch(WORDS, data.decode()),
    "--strategy=mine.py:lists": is_list,
}


@pytest.fixture(autouse=True)
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(STRATEGIES + LOGGED)


def run(cli, *flags, evals=2000, status=1):
    options = ("--evals", evals, "--seed", 1, "--jobs", 1, "--json")
    return cli("run", *flags, *options, status=status).json["results"][0]


def logged(folder):
    lines = (folder / "calls").read_text().splitlines()
    return {bytes.fromhex(each) for line in lines for each in line.split(" ")}


@pytest.mark.slow
@pytest.mark.parametrize("flag", DOMAINS)
def test_zstd_goes_below_zero_inside_the_domain(cli, tmp_path, flag):
    zstandard = pytest.importorskip("zstandard")
    result = run(cli, "--plugin", "zstd", flag, "--cold", "--check", "lower", evals=8000)
    case = load_case(tmp_path / result["checks"]["lower"]["worst"]["path"])
    assert all(map(DOMAINS[flag], case.data))
    cx, cy, cxy = (len(zstandard.compress(data)) for data in (case.x, case.y, case.x + case.y))
    assert cxy < min(cx, cy)
    assert case.restriction == {flag[2:].split("=")[0]: flag.split("=")[1]}
    assert not (tmp_path / ".hypothesis").exists()


@pytest.mark.parametrize("flag", DOMAINS)
def test_no_command_gives_the_target_an_input_from_outside(cli, tmp_path, flag):
    target = ("--distance", "mine.py:distance")
    first = run(cli, *target, flag, "--min-size", 2, "--max-size", 2000, evals=600)
    assert len(first["engines"]) >= 2
    again = run(cli, *target, flag, "--min-size", 2, "--max-size", 2000, evals=50)
    assert sorted(again["replayed"]) == sorted(first["saved"])
    cli("replay", *target, status=1)
    strategy = [flag] if "strategy" in flag else []
    cli("shrink", first["saved"][0], *target, *strategy, "--time", 0.2, status=1)
    assert all(len(data) >= 2 and DOMAINS[flag](data) for data in logged(tmp_path))


class Guard:
    """A distance function that has no value outside its domain."""

    def __init__(self, source, least, most):
        self.source, self.sizes = source, range(least, most + 1)

    def __call__(self, x, y):
        for data in (x, y):
            if len(data) not in self.sizes or not re.fullmatch(self.source, data.decode("latin-1")):
                raise SystemExit(data)
        return 2.0 if len(x) > len(y) + 2 else 0.5


@settings(max_examples=12)
@given(
    symbols=st.sets(st.sampled_from("\0 -AZaq~"), min_size=1).map(sorted).map("".join),
    kind=st.sampled_from(["alphabet", "regex", "strategy"]),
    engine=st.sampled_from(["auto", "anneal", "atheris", "hypothesis"]),
    least=st.integers(0, 3),
    most=st.sampled_from([9, 300, 3000]),
)
def test_every_engine_and_the_shrinker_stay_inside(symbols, kind, engine, least, most):
    if engine == "atheris":
        pytest.importorskip("atheris")
    source = f"[{re.escape(symbols)}]*"
    restriction = {"alphabet": symbols, "regex": source, "strategy": st.text(symbols)}[kind]
    sizes = {"min_size": least, "max_size": most}
    options = {kind: restriction, "engine": engine, "evals": 400, "seed": 0, "jobs": 1}
    result = ncdfuzz.fuzz(distance=Guard(source, least, most), **sizes, **options)
    smallest = result.checks["upper"].smallest
    assert smallest.lengths == (least + 3, least) and not result.checks["defined"].violated


@pytest.mark.slow
def test_a_long_case_over_an_alphabet_stays_a_recipe(cli, tmp_path):
    flags = ("--alphabet", "ACGT", "--check", "identity", "--min-size", 40_000, "--cold")
    result = run(cli, "--plugin", "deflate", *flags, "--tolerance", 0.9, evals=200)
    path = tmp_path / result["checks"]["identity"]["worst"]["path"]
    assert path.stat().st_size < 5000 and set(load_case(path).x) <= set(b"ACGT")


def test_an_alphabet_may_have_characters_of_several_bytes(cli, tmp_path):
    result = run(cli, "--plugin", "deflate", "--alphabet", "éa", "--check", "lower", "--cold")
    cases = [load_case(tmp_path / path) for path in result["saved"]]
    assert cases and all(set((case.x + case.y).decode()) <= set("éa") for case in cases)


def test_cases_compete_only_within_their_domain(cli, tmp_path):
    flags = ("--plugin", "deflate", "--check", "lower", "--max-size", 16, "--engine", "anneal")
    free = run(cli, *flags)
    (tmp_path / "pyproject.toml").write_text('[tool.ncdfuzz]\nalphabet = "a"\n')
    inside = run(cli, *flags)
    assert inside["saved"] and not inside["replayed"] and not inside["checks"]["lower"]["had_case"]
    assert run(cli, *flags, "--fail-on", "new", status=0)["saved"] == []
    other = run(cli, *flags, "--alphabet-hex", "62")
    cli("corpus", "prune", status=0)
    assert all((tmp_path / path).exists() for r in (free, inside, other) for path in r["saved"])
    cli("replay", status=0)


def test_a_changed_strategy_does_not_get_its_old_cases(cli, tmp_path):
    flags = ("--distance", "mine.py:distance", "--strategy", "mine.py:lists")
    saved = run(cli, *flags, evals=300)["saved"]
    assert "--strategy" in cli("shrink", saved[0], *flags[:2], status=2).stderr
    (tmp_path / "mine.py").write_text(STRATEGIES.replace("json.dumps", "'{}!'.format") + LOGGED)
    (tmp_path / "calls").unlink()
    assert run(cli, *flags, evals=300)["replayed"] == []
    assert all(data.endswith(b"!") for data in logged(tmp_path))


def test_a_pair_is_shrunk_within_an_alphabet(cli):
    pair = ("GATGATGAT",) * 2
    flags = ("--distance", "mine.py:distance", "--check", "nearest")
    done = cli("shrink", "TGGTGG", "TGGTGG", "--alphabet", "GT", "--json")
    after = done.json["results"][0]["after"]
    assert (after["x"], after["found"]["alphabet"]) == ({"text": "GGGG"}, "GT")
    assert (
        "not inputs over 'GT'" in cli("shrink", *pair, *flags, "--alphabet", "GT", status=2).stderr
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--alphabet", ""], "alphabet is empty"),
        (["--alphabet", "a", "--alphabet-hex", "61"], "not both"),
        (["--alphabet-hex", "80", "--text"], "above 7f"),
        (["--regex", "("], "not a regular expression"),
        (["--regex", r"[^\s\S]"], "could be made"),
        (["--regex", "é{3}", "--max-size", 4], "could be made"),
        (["--regex", "a{300000}"], "Raise --max-size"),
        (["--regex", "a{5}", "--min-size", 6], "could be made"),
        (["--regex", "(aa)*", "--min-size", 3, "--max-size", 3], "could be made"),
        (["--regex", "[0-9]+", "--alphabet", "ab"], "could be made"),
        (["--strategy", "mine.py:nothing"], "could be made"),
        (["--strategy", "mine.py:lists", "--max-size", 1], "could be made"),
        (["--strategy", "mine.py:numbers"], "str or bytes"),
        (["--strategy", "mine.py:raising"], "division by zero (mine.py, line 8)"),
        (["--strategy", "mine.py:distance"], "not a Hypothesis strategy"),
    ],
    ids=str,
)
def test_an_empty_or_wrong_domain_is_refused(cli, tmp_path, flags, message):
    done = cli("run", "--distance", "mine.py:distance", *flags, status=2)
    assert message in done.stdout + done.stderr
    assert not (tmp_path / "calls").exists()


@pytest.mark.slow
@pytest.mark.parametrize("source", [r"(?=(\w+)+!)\w{60}", r"(?>(\w+)+!|\w{60})"])
def test_a_pattern_that_backtracks_inside_re_is_named(cli, source):
    flags = ("--regex", source, "--min-size", 60, "--call-timeout", 0.1, "--time", 1)
    done = cli("run", "--plugin", "deflate", *flags, "--jobs", 1)
    assert done.returncode in (2, 3) and f"The pattern {source!r}" in done.stdout + done.stderr
