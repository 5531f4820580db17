import random
import re
import shutil
import textwrap

import pytest

from ncdfuzz.corpus.store import load_cases, save_case, shipped_corpus
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, make_target, open_target

slow = pytest.mark.slow
PLUGIN = """
import ncdfuzz
from ncdfuzz import Block, Dissection, Literals

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [ncdfuzz.Compressor(name="boxed", compress=lambda data: b"[" + data, format="boxed")]

def dissect(stream):
    literals = Literals(stream[1:], b"\\x08" * len(stream[1:]))
    return Dissection(blocks=[Block(kind="stored", tokens=[literals])], framing_bits=FRAMING)

@ncdfuzz.hookimpl
def ncdfuzz_dissector(compressor):
    return dissect if compressor.format == "boxed" else None
"""
LOSSY = """
import ncdfuzz

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [ncdfuzz.Compressor(name="lossy", compress=lambda data: data[:1], decompress=bytes)]

@ncdfuzz.hookimpl
def ncdfuzz_checks():
    return [ncdfuzz.Check(name="tiny", statement="C = 0", excess=lambda target, x: target.size(x))]
"""


def saved(tmp_path, target, *inputs):
    case = judge_case(Meter(target, make_policy("raw")), "lower", inputs)
    return save_case(case, tmp_path / "corpus").path


def on_one_screen(done):
    """The text, once it is seen to fit 24 lines of 80 columns."""
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert sum(max(1, len(textwrap.wrap(line, 80))) for line in lines) <= 24, done.stdout
    return " ".join(lines)


def test_the_missing_byte_fits_on_one_screen(cli, stock_zlib):
    text = on_one_screen(cli("explain", "--plugin", "deflate", "pewpew", "pewpew", status=1))
    assert "literals 48 48 32 matches 0 0 12 end of block 7 7 7 padding 6 6 2" in text
    assert "'pewp' (32 bits), copy 8 bytes from 3 back (12 bits)" in text
    assert "-8 bits compared with x: -4 choice of literals and matches, -4 padding" in text
    assert "Mechanism: short-repeat." in text
    assert "does not copy from byte 0" in text


def test_brotlis_words_fit_on_one_screen(cli):
    text = on_one_screen(cli("explain", "--plugin", "brotli", 'style="', "border-", status=1))
    assert "word 'border-' made from 'border-collapse:'" in text
    assert """dictionary-word. The streams show: y completes 'style="border-'""" in text


def test_zstds_worst_case_fits_on_one_screen(cli):
    pytest.importorskip("zstandard")
    case = max(load_cases([shipped_corpus() / "zstd"]), key=lambda case: case.value)
    done = cli("explain", case.path)
    if "The case was saved on" in done.stdout:
        pytest.skip("this build of zstd gives other sizes")
    assert re.search(r"Mechanism: \w+-matches. The streams show", on_one_screen(done))


def test_an_axiom_is_explained_with_and_without_the_separator(cli, stock_zlib):
    flags = ["--plugin", "gzip", "--check", "identity", "--json", "atcg" * 500]
    bare = cli("explain", *flags, status=1).json
    joined = cli("explain", "--separator", r"\n###\n", *flags, "atcg" * 500, status=1).json
    assert (bare["mechanism"], joined["mechanism"]) == ("cost-of-copy", "separator")
    assert f"the distance is {bare['value']:.4f}" in joined["experiments"][0]["answer"]
    assert cli("explain", "--tolerance", "0.5", *flags, status=0).json["mechanism"] == "none"


def test_a_failed_round_trip_and_a_plugins_check_claim_no_mechanism(cli, tmp_path):
    (tmp_path / "lossy.py").write_text(LOSSY)
    for check, working in (("roundtrip", "decompress gave 'a'"), ("tiny", "C(x) = 1")):
        flags = ["--load", "lossy.py", "--plugin", "lossy", "--check", check]
        done = cli("explain", *flags, "ab" if check == "roundtrip" else "a", status=1)
        assert working in done.stdout and f"No mechanism is known for {check}" in done.stdout


@pytest.mark.parametrize("plugin", ["gzip", "brotli"])
def test_parts_sum_to_the_measured_sizes(cli, plugin):
    flags = ["--plugin", plugin, "--strip", "2", "--separator", " ", "--json", "a a a", "a a a"]
    streams = cli("explain", *flags).json["streams"]
    sums = [sum(streams[name]["bits"].values()) for name in ("x", "y", "xy")]
    assert sums == [8 * size for size in cli("measure", *flags).json["sizes"]]


def test_experiments_are_kept_apart_from_streams(cli):
    done = cli("explain", "--plugin", "bz2", "abbabba", "bbababb", status=1)
    assert "The experiments show: y shortens the stream of x by 1 byte" in done.stdout
    assert "streams show" not in done.stdout and "Mechanism" not in done.stdout


def test_names_of_files_are_text_without_the_flag_and_a_note_says_so(cli, tmp_path):
    (tmp_path / "x").write_text("some text")
    done = cli("explain", "x", "x", "--json")
    assert done.json["streams"]["x"]["length"] == 1
    assert "--files" in done.stderr


def test_long_files_are_summarized(cli, tmp_path):
    (tmp_path / "x").write_bytes(random.Random(0).randbytes(200_000))
    done = cli("explain", "--files", "x", "x")
    assert "Mechanism: beyond-window." in done.stdout
    assert len(done.stdout.splitlines()) < 45


@pytest.mark.skipif(not shutil.which("gzip"), reason="needs gzip")
def test_deflate_from_a_command_is_recognized(cli):
    done = cli("explain", "--command", "gzip -c", "--json", "a" * 30, "b")
    assert done.json["streams"]["xy"]["bits"]["framing"] == 144


def test_a_case_keeps_its_separator_and_shows_as_text(cli, tmp_path):
    text = "<script>\x1b[2J\x9b[bold]".encode()
    path = saved(tmp_path, make_target("deflate", separator=b"\x1b"), text, b"y")
    done = cli("explain", path)
    assert r"'<script>\x1b[2J\x9b[bold]'" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()
    assert cli("explain", path, "--json").json["streams"]["xy"]["length"] == len(text) + 2
    assert "has a chosen target" in cli("explain", path, "--plugin", "bz2", status=2).stderr


def test_a_case_runs_its_function_only_when_that_is_named(cli, tmp_path):
    (tmp_path / "mine.py").write_text("print('ran')\ndef d(x, y):\n    return len(y) - len(x)\n")
    target = open_target(TargetSpec("distance", "mine.py:d"), tmp_path)
    path = saved(tmp_path, target, b"aa", b"a")
    refused = cli("explain", path, status=2)
    assert "--distance mine.py:d" in refused.stderr
    assert "ran" not in refused.stderr.split()
    done = cli("explain", path, "--distance", "mine.py:d", status=1)
    assert "d(y, x) = 1.0000" in done.stdout


def test_a_plugin_may_bring_a_dissector_whose_sums_are_checked(cli, tmp_path):
    arguments = ["explain", "--load", "boxed.py", "--plugin", "boxed", "ab", "c"]
    (tmp_path / "boxed.py").write_text(PLUGIN + "FRAMING = 8")
    assert "stored block: 'abc' (24 bits)" in cli(*arguments, status=0).stdout
    (tmp_path / "boxed.py").write_text(PLUGIN + "FRAMING = 16")
    assert "add up to 40 bits, not 32" in cli(*arguments, status=0).stdout
    (tmp_path / "boxed.py").write_text(PLUGIN)
    assert "NameError" in cli(*arguments, "--json", status=0).json["notes"][0]


WITH_DICTIONARY = """
import ncdfuzz, zstandard, zlib

WORDS = b"the quick brown fox jumps over the lazy dog"
RAW = zstandard.ZstdCompressionDict(WORDS, dict_type=zstandard.DICT_TYPE_RAWCONTENT)

def zstd(data):
    return zstandard.ZstdCompressor(dict_data=RAW).compress(data)

def deflate(data):
    stream = zlib.compressobj(zdict=WORDS)
    return stream.compress(data) + stream.flush()

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [
        ncdfuzz.Compressor(name="with-zstd", compress=zstd, format="zstd"),
        ncdfuzz.Compressor(name="with-zlib", compress=deflate, format="zlib"),
    ]
"""


@pytest.mark.parametrize("plugin", ["with-zstd", "with-zlib"])
def test_a_stream_with_a_preset_dictionary_gets_experiments(cli, tmp_path, plugin):
    (tmp_path / "mine.py").write_text(WITH_DICTIONARY)
    flags = ["--load", "mine.py", "--plugin", plugin]
    done = cli("explain", *flags, "the quick brown fox jumps ", "over the lazy dog", status=0)
    assert "The experiments show" in done.stdout and "Only experiments were used" in done.stdout
    assert "dictionary" in done.stdout and "corrupt" not in done.stdout


def test_several_cases_are_each_explained(cli, tmp_path, stock_zlib):
    paths = [
        saved(tmp_path, make_target("deflate"), b"one", b"two"),
        saved(tmp_path, make_target("gzip"), b"aaaa", b"aaaa"),
    ]
    results = cli("explain", *paths, "--json", status=1).json["results"]
    assert [(each["path"], each["target"], each["mechanism"]) for each in results] == [
        (str(paths[0]), "deflate", "none"),
        (str(paths[1]), "gzip", "short-repeat"),
    ]
    text = cli("explain", *paths, status=1).stdout
    assert all(str(path) in text for path in paths) and "x = 'one'" in text
    assert "no case file other" in cli("explain", paths[0], "other", status=2).stderr
    assert cli("explain", "--files", *paths, "--json").json["streams"]["x"]["length"] > 100


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["x" * 300], "two strings"),
        (["a.json", "b.json"], "no case file a.json"),
        (["--files", __file__], "two inputs"),
        (["--check", "identity", "a", "b"], "one input"),
        (["--check", "lower,upper", "a", "b"], "one check"),
        ([__file__], "not a case"),
    ],
)
def test_a_wrong_call_says_what_to_give(cli, arguments, advice):
    assert advice in cli("explain", *arguments, status=2).stderr


def test_a_function_that_never_returns_is_stopped(cli, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef f(data):\n    time.sleep(60)\n")
    done = cli("explain", "--compressor", "slow.py:f", "--call-timeout", "0.2", "a", "b", status=3)
    assert "slow.py:f" in done.stderr


PERCENT = """
def percent(x, y):
    if len(x) != len(y):
        raise ValueError("the lengths differ")
    return 104.0 if x == "ab" else 50.0 + (x == y)
"""


def test_a_similarity_is_explained_in_its_own_terms(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PERCENT)
    flags = ["explain", "--similarity", "mine.py:percent", "--scale", 100]
    text = cli(*flags, "ab", "cd", status=1).stdout
    assert "s(x, y) = 104.0, which is above 100" in text and "s(y, x) = 50.0000" in text
    raised = cli(*flags, "--check", "symmetry", "a", "bc", "--json", status=1).json
    assert raised["breaks"] == "defined"
    for check in ("upper", "symmetry"):
        refused = cli(*flags, "--allow", "ValueError", "--check", check, "a", "bc", status=2)
        assert "refuses these inputs" in refused.stderr


@pytest.mark.parametrize(
    "command", ["explain ab c", "verify --alphabet a --max-total 2 --strip 1 --mechanisms --jobs 1"]
)
@pytest.mark.parametrize(
    "misbehaviour", ["sys.exit(0)", "os._exit(0)", pytest.param("time.sleep(99)", marks=slow)]
)
def test_a_dissector_that_does_not_return_is_named(cli, tmp_path, command, misbehaviour):
    source = f"{PLUGIN}\nimport os, sys, time\ndef dissect(stream):\n    {misbehaviour}\n"
    (tmp_path / "boxed.py").write_text(source)
    flags = ["--load", "boxed.py", "--plugin", "boxed", "--call-timeout", 0.5]
    assert "The dissector of boxed.py" in cli(*command.split(), *flags, status=3).stderr
