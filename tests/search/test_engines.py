"""What the engines find unaided, with budgets in evaluations so that load cannot matter."""

import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncdfuzz

needs_atheris = pytest.mark.skipif(not find_spec("atheris"), reason="atheris has no wheel here")
SOURCES = [Path(ncdfuzz.__file__).parent, Path(find_spec("ncdfuzz_plugins").origin).parent]

TAGGED = """
import zlib

def compress(data):
    # The tag is in no constant, so only following the comparison reveals it.
    if data[:6] == (0x4E43441A0D0A ^ KEY).to_bytes(6, "big"):
        raise ValueError("planted")
    return zlib.compress(data)

KEY = 0x010203040506
"""
STEPPED = """
def compress(data):
    if len(data) > 3 and data[0] == 154 and data[1] == 23 and data[2] == 228 and data[3] == 96:
        raise ValueError("planted")
    return data + bytes(4)
"""


def search(compressor, **options):
    return ncdfuzz.fuzz(
        compressor, **{"seed": 1, "jobs": 1, "cold": True, "max_size": 256, **options}
    )


several_seeds = pytest.mark.parametrize("seed", [1, 2, 3])


def test_no_published_counterexample_is_in_the_code():
    files = [file for folder in SOURCES for file in folder.rglob("*.py")]
    assert len(files) > 50
    for known in ("pewpew", '"aaaa"', "<meta chars", ":-) :-)"):
        assert not [file for file in files if known in file.read_text()]


@needs_atheris
@pytest.mark.slow
@pytest.mark.parametrize("source", [TAGGED, STEPPED], ids=["one comparison", "byte by byte"])
@several_seeds
def test_atheris_finds_a_crash_behind_a_tag_that_annealing_misses(cli, tmp_path, source, seed):
    (tmp_path / "tagged.py").write_text(source)
    flags = ["--compressor", "tagged.py:compress", "--max-size", 32, "--evals", 150_000]
    flags += ["--jobs", 1, "--seed", seed, "--policy", "clamp", "--json"]
    [guided] = cli("run", *flags, "--engine", "atheris", status=3).json["results"]
    assert "planted" in guided["error"]["message"]
    if seed == 1:  # once shows that the tag is hard
        cli("run", *flags, "--engine", "anneal", status=0)


@several_seeds
def test_constants_of_the_target_become_words(seed):
    def compress(data):
        return b"" if b"\x89tag\x1a" in data[1:] else zlib.compress(data)

    case = search(compress, evals=3000, checks="defined", seed=seed).checks["defined"].smallest
    assert case.sizes[:2] == (0, 0)
    assert (len(case.x), len(case.y)) == (6, 6)


@pytest.mark.slow
def test_a_steeply_slow_target_is_kept_to_short_inputs():
    def distance(x: bytes, y: bytes):
        time.sleep(max(0, (len(x + y) / 400) ** 3 - 0.05))  # 2 + 2 KiB would take a quarter hour
        return 0.5 * (x != y)

    result = ncdfuzz.fuzz(distance=distance, time=2, jobs=1, seed=1)
    assert 32 <= result.longest <= 512


@pytest.mark.slow
def test_a_slow_target_spends_its_calls_on_the_search(tmp_path):
    def distance(x: bytes, y: bytes):
        with (tmp_path / "calls").open("ab") as calls:
            calls.write(b".")
        time.sleep(0.11)
        return 0.5 * (x != y)

    result = ncdfuzz.fuzz(distance=distance, time=2, jobs=1, seed=1, engine="anneal")
    # Four more calls identify the build, and up to four measure typical text at the end.
    assert (tmp_path / "calls").stat().st_size <= result.evaluations + 5 + 4 + 4


@pytest.mark.slow
def test_inputs_are_not_lengthened_into_a_short_call_timeout():
    def distance(x: bytes, y: bytes):
        time.sleep(max(0, (len(x + y) / 200) ** 3 - 0.05))  # past the timeout from 80 + 80 bytes
        return 0.5 * (x != y)

    result = ncdfuzz.fuzz(distance=distance, evals=150, call_timeout=0.45, jobs=1, seed=1)
    assert 32 <= result.longest < 80


THREAD = ThreadPoolExecutor(1)


def in_a_thread(data):
    return THREAD.submit(zlib.compress, data).result()


@needs_atheris
def test_a_target_that_keeps_threads_does_not_time_out():
    result = search(in_a_thread, evals=3000)
    assert result.engines["atheris"] > 0


@needs_atheris
def test_what_only_the_instrumented_code_does_is_no_finding():
    def distance(x, y):
        return 2 if "_trace_branch" in distance.__code__.co_names else 0.5

    result = search(None, distance=distance, evals=300, engine="atheris")
    assert result.edges > 0
    assert not result.checks["upper"].violated


@settings(max_examples=1, deadline=None)
@given(st.integers(1, 9))
def test_hypothesis_searches_from_inside_a_given_test(level):
    assert search(f"deflate:level={level}", evals=300, engine="hypothesis").evaluations == 300


def test_auto_gives_every_engine_a_turn():
    engines = search("deflate", evals=6000).engines
    assert set(engines) == {"random", "anneal", "hypothesis"} | (
        {"atheris"} if find_spec("atheris") else set()
    )
    assert sum(engines.values()) == 6000


@pytest.mark.slow
@several_seeds
def test_large_inputs_are_searched_and_stored_as_recipes(tmp_path, seed):
    lz4 = pytest.importorskip("lz4.frame")
    result = search(
        "lz4", evals=20_000, min_size=16384, max_size=262144, corpus=tmp_path, seed=seed
    )
    worst = result.checks["upper"].worst
    stored = ncdfuzz.load_case(worst.path)
    assert worst.value > 5
    assert worst.path.stat().st_size < 8192
    assert min(len(stored.x), len(stored.y)) >= 16384
    plain = [len(lz4.compress(data)) for data in (stored.x, stored.y, stored.x + stored.y)]
    assert plain == list(worst.sizes)


@pytest.mark.parametrize(
    "engine",
    ["random", "anneal", "feedback", "hypothesis", pytest.param("atheris", marks=needs_atheris)],
)
@pytest.mark.parametrize(
    ("low", "high"), [(0, 0), (1, 1), (7, 9), (300, 400), (1000, 1100), (3000, 3000)]
)
def test_only_inputs_of_the_domain_reach_the_target(engine, low, high):
    def distance(x, y):
        return 0.5 if all(low <= len(text.encode()) <= high for text in (x, y)) else 2

    options = {"min_size": low, "max_size": high, "checks": "upper,triangle,identity"}
    result = search(None, distance=distance, text=True, evals=400, engine=engine, **options)
    assert not result.checks["upper"].violated
    assert result.checks["identity"].worst.value == 0.5


@needs_atheris
@pytest.mark.slow
def test_native_edges_are_followed_and_the_mutator_is_still_called(cli, tmp_path, monkeypatch):
    import shutil

    if not shutil.which("clang"):
        pytest.skip("clang is not installed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    flags = ["--plugin", "lz4", "--native", "--engine", "atheris", "--evals", 20_000, "--seed", 1]
    assert "ncdfuzz instrument lz4" in cli("run", *flags, status=2).stderr
    cli("instrument", "lz4", status=0)
    [result] = cli("run", *flags, "--jobs", 1, "--json", status=1).json["results"]
    assert result["edges"] > 100
    assert result["checks"]["upper"]["worst"]["value"] > 1.2


def test_instrumenting_says_what_it_lacks(cli, tmp_path):
    bare = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}
    assert "apt-get install clang" in cli("instrument", "brotli", status=2, env=bare).stderr
    assert "no package to rebuild" in cli("instrument", "deflate", status=2).stderr
