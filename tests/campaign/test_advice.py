import json
import shutil
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncdfuzz
from ncdfuzz.model.policy import REPAIRABLE
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.report.advice import PYTHON, advice_lines
from ncdfuzz.strategies import pairs

pytestmark = pytest.mark.filterwarnings("ignore::ncdfuzz.BlindWarning")
FIX = "Fix: use the formula `constrained`"
MESSAGES = ["Ha ha ha, that was a good one", "Call me when the parcel is there"]
RECORDS = st.dictionaries(st.text("abc"), st.integers()).map(json.dumps)


def size(data):
    return len(zlib.compress(data))


def textbook(x, y):
    return (size(x + y) - min(size(x), size(y))) / max(size(x), size(y))


def misplaced_bracket(x, y):
    return (1 - (size(x) + size(y) - size(x + y))) / size(x + y)


def divided_by_the_least(x, y):
    return (size(x + y) - min(size(x), size(y))) / min(size(x), size(y))


def similarity(x, y):
    return 1 - textbook(x, y)


def jaccard(x, y):
    return 1 - len({*x} & {*y}) / len({*x, *y})


def over_the_first(x: bytes, y: bytes):
    return len({*x} - {*y}) / max(len({*x}), 1) + (x == b"" != y) * 2


def percent(x: bytes, y: bytes):
    return 100 * len({*x} ^ {*y}) / max(len({*x, *y}), 1)


def of_json(x, y):
    return float(json.loads(x) != json.loads(y))


def advice(compressor=None, policy="raw", **how):
    budget = {"evals": 1500, "seed": 1, "jobs": 1, "max_size": 256, "engine": "anneal"}
    result = ncdfuzz.fuzz(compressor, policy=policy, **budget, **how)
    return " ".join(advice_lines([result], make_policy(policy), verbose=False))


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"compressor": "deflate"}, FIX),
        ({"compressor": "gzip", "policy": "clamp", "checks": "nearest"}, FIX),
        ({"distance": textbook}, FIX),
        ({"distance": misplaced_bracket}, "The formula is suspect"),
        ({"distance": divided_by_the_least}, "The formula is suspect"),
        ({"compressor": "deflate", "strip": 60}, "The compressor or the concatenation is suspect"),
        ({"distance": divided_by_the_least, "strategy": RECORDS}, "The formula is suspect"),
        ({"distance": similarity, "checks": "nearest"}, "--similarity in place of --distance"),
        ({"distance": textbook, "checks": "nearest", "stored": MESSAGES}, FIX),
        ({"distance": jaccard}, "name that exception with --allow"),
        ({"distance": over_the_first}, "look at how"),
        ({"similarity": over_the_first}, "--distance in place of --similarity"),
        ({"similarity": lambda x, y: 1 + 0.01 * (x != y)}, "The formula is suspect"),
        ({"distance": percent}, "run again with --scale 100"),
        ({"distance": of_json}, "no number for the built-in sample"),
        ({"compressor": "deflate", "checks": "triangle"}, "No policy repairs the triangle"),
        ({"compressor": "deflate", "checks": "roundtrip"}, "A longer --time may still find one"),
        (
            {"compressor": "deflate", "policy": "clamp"},
            "verify --plugin deflate --policy clamp --alph",
        ),
    ],
)
def test_only_what_the_evidence_supports_is_advised(how, said):
    text = advice(**how)
    assert said in text
    assert (FIX in text) == (said == FIX) == ("crafted text" in text)


def erratic(data):
    return bytes(sum(place * byte for place, byte in enumerate(data, 1)) % 7 + bool(data))


@given(pairs(max_size=300), st.sampled_from([zlib.compress, erratic]))
def test_the_python_lines_are_the_policy(pair, compress):
    exec(PYTHON, names := {})
    assert names["ncd"](*pair, compress) == ncdfuzz.ncd(*pair, compress, "constrained")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_javascript_function_gets_javascript(run, tmp_path):
    (tmp_path / "mine.cjs").write_text("""
    const size = (data) => require("zlib").deflateRawSync(data).length;
    exports.f = (x, y) =>
      (size(Buffer.concat([x, y])) - Math.min(size(x), size(y))) / Math.max(size(x), size(y));""")
    for target in (["--distance", "mine.cjs:f", "--no-text"], ["--plugin", "node-deflate"]):
        assert "async function ncd(" in run(*target, status=1).stdout


def test_a_program_is_advised_like_a_function():
    result = ncdfuzz.fuzz(distance=textbook, evals=300, seed=1, jobs=1, max_size=64)
    program = TargetSpec.by_flag("distance-command", "sh ncd.sh {x} {y}")
    lines = advice_lines([replace(result, target=program)], make_policy("raw"), verbose=False)
    assert FIX in " ".join(lines)


def test_the_code_of_the_fix_is_for_those_who_wrote_an_ncd_or_ask(run, module):
    module()
    assert "def ncd(" in advice(distance=textbook)
    assert "def ncd(" not in advice("deflate")
    assert "def ncd(" in run("--plugin", "deflate", "--verbose", evals=1500).stdout
    mine = ncdfuzz.Compressor(name="mine", compress=zlib.compress)
    assert "Fix" not in advice(mine)


HANGS = """
import ncdfuzz

def hangs(cx, cy, cxy):
    while True:
        pass

@ncdfuzz.hookimpl
def ncdfuzz_policies():
    return [ncdfuzz.Policy(name="hangs", formula=hangs, guarantees=["lower"])]
"""


def test_other_policies_are_shown_on_request_and_under_watch(run, tmp_path):
    (tmp_path / "hangs.py").write_text(HANGS)
    flags = ["--plugin", "deflate", "--check", "lower", "--load", "hangs.py", "--call-timeout", 0.5]
    assert "under policy" not in run(*flags, status=1).stdout
    *_, table = run(*flags, "--verbose", status=1).stdout.partition("under policy")
    rows = map(str.split, table.partition("\n\n")[0].splitlines()[1:])
    assert {row[0]: row[-1] for row in rows} == {
        "raw": "fails",
        **dict.fromkeys(("floor", "clamp", "constrained"), "holds"),
        "hangs": "fault",
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", catalog().compressors.factories)
def test_no_search_breaks_constrained(name):
    try:
        make_target(name)
    except ncdfuzz.Unavailable as error:
        pytest.skip(str(error))
    budget = {"evals": 3000, "seed": 1, "jobs": 1, "max_size": 256}
    result = ncdfuzz.fuzz(name, policy="constrained", checks=REPAIRABLE, **budget)
    assert (result.evaluations, result.error, result.violated) == (3000, None, False)
