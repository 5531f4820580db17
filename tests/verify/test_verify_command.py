import signal
import subprocess
import time

import pytest

from ncdfuzz import load_case

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("plugin", "max_total", "pairs", "below", "lowest", "highest"),
    [
        ("deflate", 16, 2_097_153, 64, -0.0833, 0.6471),
        pytest.param("deflate", 20, 41_943_041, 176, -0.0833, 0.7059, marks=slow),
        pytest.param("zstd", 20, 41_943_041, 46, -0.1053, 0.95, marks=slow),
        pytest.param("brotli", 14, 458_753, 0, 0, 1, marks=slow),
    ],
)
def test_known_counts(cli, tmp_path, stock_zlib, plugin, max_total, pairs, below, lowest, highest):
    flags = ["--plugin", plugin, "--alphabet", "ab", "--max-total", max_total]
    result = cli("verify", *flags, "--json", status=1 if below else 0).json
    assert result["pairs"] == pairs == sum(result["pairs_by_length"])
    assert [result["checks"][check]["violations"] for check in ("lower", "upper")] == [below, 0]
    assert round(result["lowest"]["value"], 4) == lowest
    assert round(result["highest"]["value"], 4) == highest
    assert result["checks"]["lower"]["worst"] == (result["lowest"] if below else None)
    assert result["checks"]["upper"]["worst"] is None
    assert not list(tmp_path.iterdir())


def test_the_report_names_its_limits_and_its_files(cli, tmp_path, stock_zlib):
    flags = ["--alphabet", "ba", "--max-total", 8, "--out", "all.jsonl", "--save", "corpus"]
    text = cli("verify", *flags, "--mechanisms", status=1).stdout
    for words in ("zlib 1.", "'ab'", "<= 8", "4 violations", "none in this domain", "mechanism"):
        assert words in text
    assert "proved" not in text
    lines = (tmp_path / "all.jsonl").read_text().splitlines()
    assert len(lines) == 4 and all('"mechanism"' in line for line in lines)
    (tmp_path / "line.json").write_text(lines[0])
    [saved] = tmp_path.glob("corpus/deflate/*.json")
    assert load_case(saved) == load_case(tmp_path / "line.json")
    assert load_case(saved).data == (b"aaaa", b"aaaa")


def test_all_256_bytes(cli):
    result = cli("verify", "--alphabet-hex", "00-ff", "--max-total", 2, "--json", status=0).json
    assert result["pairs"] == 1 + 2 * 256 + 3 * 256**2


def test_a_text_distance_function(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def d(x, y):\n    return x.count('a') / len(y)\n")
    flags = ["--distance", "mine.py:d", "--text", "--alphabet", "ab", "--max-total", 3]
    checks = cli("verify", *flags, "--json", status=1).json["checks"]
    assert {name: each["violations"] for name, each in checks.items()} == {
        "lower": 0,
        "upper": 2,
        "defined": 15,
    }


AWKWARD = """
import zlib

def percent(x: str, y: str):
    if len(x) != len(y):
        raise ValueError("the lengths differ")
    return 104 if x == y == "ab" else 100 * sum(map(str.__eq__, x, y)) / len(x)

def constant(x, y):
    return 1.0

def wrong_for_text(x, y):
    return len(x) if isinstance(x, str) else float(x != y)

def compress(data):
    if b"ba" in data:
        raise ValueError("not sorted")
    return zlib.compress(data)
"""


@pytest.fixture
def awkward(cli, tmp_path):
    (tmp_path / "mine.py").write_text(AWKWARD)

    def run(flags, status):
        common = "--alphabet ab --max-total 4 --jobs 1 --json"
        return cli("verify", *f"{flags} {common}".split(), status=status).json

    return run


def test_a_similarity_is_reported_in_its_own_terms_without_the_pairs_that_it_refuses(awkward):
    flags = "--similarity mine.py:percent --scale 100"
    result = awkward(f"{flags} --allow ValueError", status=1)
    assert [each["violations"] for each in result["checks"].values()] == [0, 1, 1]
    assert result["refused"] == result["pairs"] - (1 + 4 + 16)
    assert (result["lowest"]["value"], result["highest"]["value"]) == (0, 104)
    assert result["checks"]["upper"]["worst"] == result["highest"]
    assert awkward(flags, status=1)["checks"]["defined"]["violations"] == result["refused"] + 1


@pytest.mark.parametrize("order", ["xy", "min", "mean"])
def test_pairs_that_a_compressor_refuses_are_not_judged(awkward, order):
    result = awkward(f"--compressor mine.py:compress --allow ValueError --order {order}", status=0)
    strings = ["a" * a + "b" * (n - a) for n in range(5) for a in range(n + 1)]
    pairs = [(s[:cut], s[cut:]) for s in strings for cut in range(len(s) + 1)]
    accepted = [(x, y) for x, y in pairs if order == "xy" or "ba" not in y + x]
    assert result["refused"] == result["pairs"] - len(accepted)
    assert 0 <= result["lowest"]["value"] < result["highest"]["value"] <= 1


def test_a_run_that_tested_nothing_is_inconclusive(awkward):
    constant = awkward("--distance mine.py:constant --policy constrained", status=3)
    assert "gave 1 for every pair" in constant["inconclusive"]
    refusing = awkward("--similarity mine.py:percent --allow Exception --scale 200", status=0)
    assert refusing["inconclusive"] is None
    flags = "--compressor mine.py:compress --allow ValueError --separator ba"
    assert "refused every pair" in awkward(flags, status=3)["inconclusive"]


def test_a_function_without_annotations_gets_text_unless_told_otherwise(awkward):
    assert awkward("--distance mine.py:wrong_for_text", status=1)["text"]
    assert not awkward("--distance mine.py:wrong_for_text --no-text", status=0)["text"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--alphabet ab --max-total 999999999999", "--max-total 43 or less"),
        ("--alphabet ab --max-total 42", "--max-hours"),
        ("--alphabet aé --max-total 2", "--alphabet-hex"),
        ("--alphabet= --max-total 2", "empty"),
        ("--max-total 2", "one alphabet"),
        ("--alphabet a --max-total -1", "0 or more"),
        ("--alphabet a --max-total 2 --out .", "it is a folder"),
        ("--alphabet-hex ff --max-total 2 --distance operator:eq --text", "not text"),
    ],
)
def test_refusals(cli, tmp_path, flags, message):
    assert message in cli("verify", *flags.split(), status=2).stderr
    assert not list(tmp_path.iterdir())


GATED = """
import pathlib, time, zlib

def compress(data):
    if data == b"a" * 9 and pathlib.Path("hold").exists():
        time.sleep(1.2)  # long enough for a save to be due
    while data == b"b" * 12 and pathlib.Path("hold").exists():
        time.sleep(0.05)
    return zlib.compress(data)
"""


@slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_resumes_after_being_killed(cli, program, tmp_path, how):
    (tmp_path / "gated.py").write_text(GATED)
    flags = ["--compressor", "gated.py:compress", "--alphabet", "ab", "--max-total", "12"]
    command = ["verify", *flags, "--jobs", "2", "--json", "--out"]
    whole = cli(*command, "whole.jsonl", status=1).json
    (tmp_path / "hold").touch()
    with subprocess.Popen([program, *command, "resumed.jsonl"], cwd=tmp_path) as process:
        while not list(tmp_path.glob(".ncdfuzz-verify-*/state.json")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(how)
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[how]
    (tmp_path / "hold").unlink()
    resumed = cli(*command, "resumed.jsonl", status=1).json
    assert resumed["resumed_pairs"] > 0
    assert resumed | {"seconds": 0, "resumed_pairs": 0} == whole | {"seconds": 0}
    assert (tmp_path / "resumed.jsonl").read_text() == (tmp_path / "whole.jsonl").read_text()


@slow
def test_a_policy_that_times_out_is_named(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ncdfuzz, time\n"
        "formula = lambda *sizes: time.sleep(600 * (sizes == (11, 12, 11))) or (0, 1)\n"
        "@ncdfuzz.hookimpl\n"
        "def ncdfuzz_policies():\n"
        "    return [ncdfuzz.Policy(name='mine', formula=formula)]\n"
    )
    flags = "--alphabet a --max-total 9 --load mine.py --policy mine --call-timeout 0.5"
    assert "on sizes (11, 12, 11), timed out" in cli("verify", *flags.split(), status=3).stderr
