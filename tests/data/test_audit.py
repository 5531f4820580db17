import json
import random
import re
import tracemalloc
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncdfuzz
from ncdfuzz.data.audit import audit_data, audit_matrix
from ncdfuzz.data.audit_result import load_audit
from ncdfuzz.data.comparison import audit_each, recommend
from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.matrix_reader import open_npy
from ncdfuzz.data.sampling import Pairs, Sample
from ncdfuzz.data.summary import Summary
from ncdfuzz.data.workload import Setup
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.report.audit import length_table

TEXTS = ["see you at five", ":-) :-)", "\x1b[31m[red]hello", "at five then, see you there"]
RAW = make_policy("raw")
GZIP = ("--plugin", "gzip", "--separator", " ")


@pytest.fixture
def messages(tmp_path):
    (tmp_path / "sms.tsv").write_text("".join(f"ham\t{text}\n" for text in TEXTS))
    return "sms.tsv", "--text-column", "2"


def audit(items, max_pairs=10**6, compressor="deflate"):
    dataset = Dataset(items, [f"item {index}" for index in range(len(items))])
    setup = Setup(make_target(compressor), RAW, jobs=1)
    return audit_data(setup, dataset, Sample(items, 0).draw(max_pairs // 2))


def test_it_names_the_message_and_saves_nothing(cli, messages, tmp_path, stock_zlib):
    shown = cli("audit", *messages, *GZIP, status=1).stdout
    assert "-0.0370  line 2 ':-) :-)' with itself" in shown
    document = cli("audit", *messages, *GZIP, "--json", status=1).json
    assert (document["items"], document["pairs"], document["sampled"]) == (4, 16, False)
    assert document["checks"]["lower"]["names"] == ["line 2"]
    assert [sum(each["counts"]) for each in document["histograms"].values()] == [12, 4, 4, 4]
    cli("audit", *messages, *GZIP, "--policy", "clamp", status=0)
    assert [file.name for file in tmp_path.iterdir()] == ["sms.tsv"]


def test_texts_cannot_drive_the_terminal(cli, messages, functions):
    shown = cli("audit", *messages, "--distance", "mine.py:hamming", status=1).stdout
    assert r"\x1b[31m[red]hello" in shown and "\x1b" not in shown


def test_violations_are_minimized_and_saved_on_request(cli, messages, tmp_path, stock_zlib):
    saved = cli("audit", *messages, *GZIP, "--save", "--json", status=1).json["saved"]
    case = ncdfuzz.load_case(tmp_path / saved[0]["path"])
    assert len(case.x + case.y) <= 14 and b":-)" not in case.x + case.y
    assert ncdfuzz.ncd(case.x, case.y, "gzip", "raw", separator=" ") < 0


def test_the_counts_are_those_of_the_whole_matrix(tmp_path):
    rng = random.Random(0)
    items = [rng.randbytes(rng.randint(0, 3)) * rng.randint(1, 9) for _ in range(100)]
    items += [b"aaaa", bytes(range(65, 91)) * 2]
    matrix = ncdfuzz.pairwise(items, compressor="deflate-raw", policy="raw")
    result = audit(items, compressor="deflate-raw")
    assert result.checks["lower"].violations == np.sum(matrix < 0) > 0
    assert result.checks["upper"].violations == np.sum(matrix > 1)
    assert result.checks["lower"].examples[0].value == matrix.min()
    assert (result.pairs, result.asymmetry.pairs) == (matrix.size, np.sum(matrix != matrix.T) / 2)
    assert result.self_distance.highest == matrix.diagonal().max()
    assert result.self_distance.nonzero == np.count_nonzero(matrix.diagonal())
    assert result.self_distance.high == np.sum(matrix.diagonal() > 0.3)


LENGTHS = st.lists(st.sampled_from([0, 9, 600, 40_000]), min_size=1, max_size=120)


def drawn(sample, at_once=1000):
    return [pair for batch in sample.pairs(at_once) for pair in zip(*batch, strict=True)]


@given(LENGTHS, st.integers(0, 8000), st.integers(0, 9))
def test_a_sample_has_distinct_pairs_whose_weights_add_up_to_all_pairs(lengths, limit, seed):
    sample = Sample(list(map(bytes, lengths)), seed).draw(limit)
    pairs, total = drawn(sample), len(lengths) * (len(lengths) - 1) // 2
    assert min(limit, total) - 3 <= len(pairs) <= max(limit, 0) + 3
    assert len(pairs) == total or limit < total
    assert len({frozenset((x, y)) for x, y, _ in pairs if x != y}) == len(pairs)
    for longer in 600, 40_000:
        weight = sum(w for x, y, w in pairs if max(lengths[x], lengths[y]) < longer)
        count = sum(length < longer for length in lengths)
        assert weight == count * (count - 1) // 2
    assert sum(weight for *_, weight in pairs) == total
    assert drawn(sample, 3) == pairs


@given(LENGTHS, st.sampled_from([1e-9, 1e-7, 1e-5]), st.sampled_from([0.01, 1, 60]))
def test_a_sample_fits_its_time_and_holds_every_length(lengths, seconds_per_byte, seconds):
    calls = seconds_per_byte * (np.array(lengths) + 1)
    sample = Sample(list(map(bytes, lengths)), 0).draw_for_time(calls, seconds)
    pairs = drawn(sample)
    assert {lengths[at] // 512 for at in sample.items} == {n // 512 for n in lengths}
    assert {at for x, y, _ in pairs for at in (x, y)} <= set(sample.items)
    assert sample.item_weights().sum() == pytest.approx(len(lengths))
    assert sum(2 * (calls[x] + calls[y]) for x, y, _ in pairs) <= 2 * seconds + 12 * calls.max()
    if seconds > 20 * len(lengths) * (calls.sum() + 1e-3):
        assert len(pairs) == len(lengths) * (len(lengths) - 1) // 2


def test_the_pairs_of_millions_of_items_are_numbered_without_error():
    sample = Sample([b""] * 2_000_000, 0).draw(1000)
    pairs = drawn(sample)
    assert len(pairs) == 1000 and all(x != y for x, y, _ in pairs)
    assert sum(weight for *_, weight in pairs) == 2_000_000 * 1_999_999 // 2


def test_the_intervals_hold_the_true_rate_when_few_items_cause_the_violations():
    rng = np.random.default_rng(0)
    items = list(map(bytes, rng.choice([9, 600, 3000], 400, p=[0.85, 0.12, 0.03])))
    odd = rng.random(400) < [len(item) / 6000 + 0.01 for item in items]
    matrix = np.where((odd[:, None] | odd) & (rng.random((400, 400)) < 0.7), 1.1, 0.5)
    np.fill_diagonal(matrix, 0)
    true_rate, results = np.sum(matrix > 1) / (400 * 399), []
    for seed in range(200):
        sample = Sample(items, seed).draw(150)
        summary = Summary((400, 400), RAW, sample.class_of)
        x, y, weights = map(np.array, zip(*drawn(sample), strict=True))
        summary.add(Pairs(x, y, weights), matrix[x, y])
        summary.add(Pairs(y, x, weights), matrix[y, x])
        results.append(summary.rate("upper"))
    assert sum(rate.low <= true_rate <= rate.high for rate in results) >= 190
    assert np.mean([rate.estimate for rate in results]) == pytest.approx(true_rate, rel=0.05)
    assert np.mean([rate.high - rate.low for rate in results]) < 2 * true_rate


def test_a_sample_estimates_each_figure_of_the_whole():
    rng = random.Random(0)
    items = [dna(rng.randint(20, 90), seed).encode() for seed in range(110)]
    items += [rng.randbytes(600) for _ in range(10)]
    whole, part = audit(items), audit(items, 2000)
    matrix = ncdfuzz.pairwise(items, compressor="deflate", policy="raw")
    different = matrix[~np.eye(120, dtype=bool)]
    assert whole.mean == pytest.approx(different.mean())
    rate = whole.checks["upper"].rate
    assert rate.low == rate.estimate == rate.high == pytest.approx(np.mean(different > 1))
    assert rate.estimate > 0 and (part.pairs, part.sampled) == (2000 + 120, True)
    assert part.mean == pytest.approx(whole.mean, abs=0.005)
    assert part.asymmetry.of == whole.asymmetry.of
    assert part.asymmetry.pairs == pytest.approx(whole.asymmetry.pairs, rel=0.08)
    assert part.self_distance == whole.self_distance
    assert sum(part.histograms["distances"].counts) == pytest.approx(len(different), abs=20)
    for estimated, exact in zip(part.lengths, whole.lengths, strict=True):
        rate = estimated.rates["upper"]
        assert rate.low <= exact.rates["upper"].estimate <= rate.high and rate.low < rate.high


def test_violations_are_counted_by_mechanism_as_verify_counts_them(
    cli, tmp_path, stock_zlib, functions
):
    (tmp_path / "a.txt").write_text("aaaa\nbbbb\nsomething else\n")
    lower = cli("audit", "a.txt", "--mechanisms", "--json", status=1).json["checks"]["lower"]
    [(name, found)] = lower["mechanisms"].items()
    verified = cli("verify", "--alphabet", "a", "--max-total", "8", "--mechanisms", "--json").json
    assert [name] == list(verified["checks"]["lower"]["mechanisms"])
    assert (found["violations"], found["share"], lower["violations"]) == (2, 1, 2)
    assert found["shortest"]["x"]["text"] in ("'aaaa'", "'bbbb'")
    assert name in cli("audit", "a.txt", "--mechanisms", status=1).stdout
    refused = cli("audit", "a.txt", "--mechanisms", "--distance", "mine.py:hamming", status=2)
    assert "Leave out --mechanisms" in refused.stderr


FUNCTIONS = """
def percent(x: str, y: str):
    return 100 if x == y else 120 if len(x) == len(y) else 10 * min(len(x), len(y))

def hamming(x: str, y: str):
    return sum(a != b for a, b in zip(x, y, strict=True)) / len(x)

def constant(x: str, y: str):
    return 1.0
"""


@pytest.fixture
def functions(tmp_path):
    (tmp_path / "mine.py").write_text(FUNCTIONS)
    (tmp_path / "a.txt").write_text("ab\ncb\nabcd\n")


def test_a_similarity_is_reported_in_its_own_terms(cli, functions):
    command = "audit", "a.txt", "--similarity", "mine.py:percent", "--scale", "100"
    found = cli(*command, "--json", status=1).json
    assert (found["bounds"], found["lowest"], found["highest"]) == ([0, 100], 20, 120)
    assert found["mean"] == pytest.approx((120 + 20 + 20) / 3)
    upper = found["checks"]["upper"]
    assert (upper["violations"], found["checks"]["lower"]["violations"]) == (2, 0)
    assert upper["rate"] == found["lengths"][0]["rates"]["upper"]
    assert (upper["rate"]["estimate"], upper["examples"][0]["value"]) == (1 / 3, 120)
    edges = found["histograms"]["distances"]["edges"]
    assert edges == sorted(edges) and edges[0] <= 20 and edges[-1] >= 120
    assert "Found 2 value(s) above 100" in cli(*command, status=1).stdout


def test_pairs_that_are_refused_on_purpose_are_left_out(cli, functions):
    command = "audit", "a.txt", "--distance", "mine.py:hamming", "--json"
    assert cli(*command, status=1).json["checks"]["defined"]["violations"] == 4
    found = cli(*command, "--allow", "ValueError", status=0).json
    assert (found["mean"], found["sampled"]) == (0.5, False)
    assert found["checks"]["defined"]["rate"]["estimate"] == 0 and "4 pair(s)" in found["notes"][-1]


@pytest.mark.slow
def test_a_dissector_that_crashes_is_named(cli, tmp_path, stock_zlib):
    hook = "@ncdfuzz.hookimpl\ndef ncdfuzz_dissector(compressor):\n    return lambda _: os.abort()"
    (tmp_path / "bad.py").write_text(f"import os, ncdfuzz\n{hook}\n")
    (tmp_path / "a.txt").write_text("aaaa\nother\n")
    done = cli("audit", "a.txt", "--load", "bad.py", "--mechanisms", status=3)
    assert "The dissector of bad.py crashed" in done.stderr


def test_a_function_with_one_value_does_not_pass(cli, functions):
    done = cli("audit", "a.txt", "--distance", "mine.py:constant", status=3)
    assert "same result for every pair" in done.stderr


def dna(length, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def test_empty_items_are_named_once(cli, tmp_path):
    (tmp_path / "items.csv").write_text("label,text\na,one\na,\nb,three\n")
    [line] = [each for each in cli("audit", "items.csv").stdout.splitlines() if "empty" in each]
    assert "1 item(s) are empty" in line and "line 3" in line


def test_unusable_items_are_named():
    result = audit([b"", b"a", dna(40_000).encode()])
    [long] = result.warnings
    assert "item 2" in long
    assert [band.unusable_items for band in result.lengths] == [0, 1] and result.unusable_items == 1


def test_a_comparison_rejects_gzip_on_long_dna_only(cli, tmp_path):
    records = (f">s{seed}\n{dna(length, seed)}\n" for seed, length in enumerate([5000, 34_000] * 2))
    (tmp_path / "dna.fa").write_text("".join(records))
    targets = "--plugin", "gzip:level=6", "--plugin", "bz2", "--plugin", "lzma"
    document = cli("audit", "dna.fa", *targets, "--all-pairs", "--json", status=1).json
    gzip, bz2, lzma = document["results"]
    assert [each["unusable_items"] for each in (gzip, bz2, lzma)] == [2, 0, 0]
    assert [each["verdict"] for each in gzip["lengths"]] == ["usable", "2 unusable"]
    assert document["recommended"] == lzma["target"] == "lzma"
    long = lzma["lengths"][1]
    assert long["self_distance"] < 0.02 < long["near_copy"] < 0.25 < 0.9 < long["unrelated"]
    assert long["highest"] == lzma["highest"] and long["lowest"] == lzma["lowest"]


def test_a_comparison_gives_each_version_and_the_pairs_behind_the_rates(cli, tmp_path):
    (tmp_path / "lines.txt").write_text("".join(f"message number {n}\n" for n in range(50)))
    targets = "--plugin", "gzip", "--plugin", "deflate"
    text = cli("audit", "lines.txt", *targets, "--max-pairs", "100").stdout
    assert len(re.findall(r"\(zlib.+\): Measured 100 random pairs, and 50 items", text)) == 2
    assert "Brackets give 95% intervals" in text


def test_a_failing_target_spares_the_others(cli, messages, tmp_path):
    (tmp_path / "mine.py").write_text("def broken(data):\n    raise KeyError\n")
    done = cli("audit", *messages, "--plugin", "gzip", "--compressor", "mine:broken", status=3)
    assert "Left out mine:broken" in done.stdout and "Recommended: gzip" in done.stdout


def audit_at_rates(monkeypatch, items, rates, named=()):
    """As if one call of each target took so many seconds, on a clock that stands still."""

    def cost(setup, items):
        return np.full(len(items), rates[setup.target.spec.name]), 1

    monkeypatch.setattr("ncdfuzz.data.comparison.measure_cost", cost)
    monkeypatch.setattr("ncdfuzz.data.comparison.monotonic", lambda: 0)
    setups = {name: Setup(make_target(name), RAW, jobs=1) for name in rates}
    dataset = Dataset(items, list(map(str, range(len(items)))))
    return audit_each(setups, dataset, seconds=60, max_pairs=None, seed=0, named=named)


def test_only_a_target_that_was_not_named_is_left_out_as_slow(monkeypatch):
    items, rates = [b"text %d" % n for n in range(9)], {"deflate": 1e-6, "bz2": 10, "gzip": 10}
    rates[DEFAULT_COMPRESSOR] = 10
    audits, left_out = audit_at_rates(monkeypatch, items, rates, named=["gzip"])
    assert list(left_out) == ["bz2"] and "raise --time" in str(left_out["bz2"])
    assert audits[0].pairs == 81 and audits[1].lengths[0].pairs == 2


def test_an_audit_runs_late_only_until_it_has_a_target_to_recommend(monkeypatch):
    items = [random.Random(seed).randbytes(2000) for seed in range(2)]
    blind, seeing = ["deflate:wbits=9", "gzip:wbits=9"], ["deflate", "gzip"]
    rates = dict(zip(blind + seeing, [1e-6, 2, 2.1, 2.2], strict=True))  # 31 calls are the least
    audits, left_out = audit_at_rates(monkeypatch, items, rates)
    assert (recommend(audits).target, sorted(left_out)) == ("deflate", ["gzip", "gzip:wbits=9"])


def test_many_targets_take_a_row_each_and_say_up_to_which_length():
    items = [random.Random(length).randbytes(length) for length in (200, 2000)]
    audits = [audit(items, compressor=name) for name in ("deflate", "deflate:wbits=9")]
    assert [row[:2] for row in length_table(audits)[1:3]] == [
        ["200 (1)", "deflate"],
        ["", "deflate:wbits=9"],
    ]
    _, *rows = length_table(audits * 9)
    assert [row[-1] for row in rows] == ["usable", "usable to 200 B"] * 9


def test_unusable_items_are_scaled_up_from_a_sample():
    items = [random.Random(seed).randbytes(40_000) for seed in range(6)]
    sample = Sample(items, 0).draw_for_time(np.ones(6), 1)
    result = audit_data(
        Setup(make_target("deflate"), RAW, jobs=1), Dataset(items, list("abcdef")), sample
    )
    [length] = result.lengths
    assert length.measured_items < 6 and length.verdict == "about 6 unusable"
    assert result.self_distance.high == sum(result.histograms["compressed_lengths"].counts) == 6


def test_a_compressor_that_finds_little_is_not_recommended_for_its_speed():
    pytest.importorskip("cramjam")
    words = re.findall(r"\w+", " ".join(TEXTS))
    items = [" ".join(random.Random(seed).choices(words, k=20)).encode() for seed in range(5)]
    snappy, gzip = (audit(items, compressor=name) for name in ("snappy", "gzip"))
    assert snappy.lengths[0].margin > 0.5 and recommend([snappy, gzip]) is gzip


def test_the_default_is_recommended_over_one_that_is_only_faster():
    items = [dna(40_000, seed).encode() for seed in range(2)]
    audits = [audit(items, compressor=name) for name in ("deflate", "zstd", DEFAULT_COMPRESSOR)]
    audits[1].lengths[0].bytes_per_second = 1e12
    assert recommend(audits) is audits[2] and recommend(audits[:2]) is audits[1]


def test_packed_items_suit_no_compressor():
    items = [zlib.compress(dna(4000, seed).encode()) for seed in range(3)]
    audits = [audit(items, compressor=name) for name in ("deflate", "lzma")]
    assert [each.unusable_items for each in audits] == [3, 3] and recommend(audits) is None


def test_self_distances_are_judged_from_the_policys_own_bound(cli, messages):
    own = cli("audit", *messages, "--policy", "cdm", "--json").json["self_distance"]
    assert (own["threshold"], own["high"]) == (0.65, 0)


def test_made_up_items_stay_text_and_need_not_parse():
    def of_text(data):
        return zlib.compress(data.decode().encode())

    def of_lists(data):
        return zlib.compress(repr(json.loads(data.replace(b"][", b","))).encode())

    assert audit(["Ärger über Öl".encode()] * 2, compressor=of_text).lengths[0].margin > 0.1
    document = audit([b"[1, 2, 30]", b"[4, 50]"], compressor=of_lists)
    assert (document.pairs, document.lengths[0].verdict) == (4, "unknown")


def test_a_stored_audit_of_one_or_several_targets_opens(cli, messages, tmp_path):
    done = cli("audit", *messages, "--plugin", "gzip", "--plugin", "bz2", "--json")
    (tmp_path / "a.json").write_text(done.stdout, "utf-16")  # as PowerShell's > saves it
    several = load_audit(tmp_path / "a.json")
    assert ([each.target for each in several.results], several.recommended) == (
        ["gzip", "bz2"],
        "gzip",
    )


@pytest.mark.slow
def test_memory_does_not_grow_with_the_pairs(tmp_path):
    peaks = []
    for side in 1100, 2200:
        np.save(tmp_path / "m.npy", np.full((side, side), -1, np.int8))
        tracemalloc.start()
        result = audit_matrix(open_npy(tmp_path / "m.npy"), RAW)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.checks["lower"].violations == side**2
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {(0, 1): -0.1, (1, 0): -0.1},
        {(0, 1): 1.5, (1, 0): 1.5},
        {(0, 1): 0.123},
        {(2, 2): 0.1},
        {(2, 2): -0.1},
        {(0, 1): np.nan, (1, 0): np.nan},
    ],
    ids=str,
)
def test_refusals_are_those_of_the_real_calls(tmp_path, changes):
    pytest.importorskip("sklearn")
    from scipy.spatial.distance import squareform
    from sklearn import cluster, manifold, metrics, neighbors

    labels, given = [0, 0, 1, 1], {"metric": "precomputed"}
    calls = {
        "KNeighborsClassifier": lambda m: neighbors.KNeighborsClassifier(1, **given).fit(m, labels),
        "DBSCAN": cluster.DBSCAN(**given).fit,
        "MDS": lambda m: manifold.smacof(m, n_init=1, max_iter=2),
        "squareform": squareform,
        "silhouette_score": lambda m: metrics.silhouette_score(m, labels, **given),
    }
    matrix = ncdfuzz.pairwise(TEXTS)
    for place, value in changes.items():
        matrix[place] = value
    np.save(tmp_path / "m.npy", matrix)
    refusals = {
        e.call: e.reasons for e in audit_matrix(open_npy(tmp_path / "m.npy"), RAW).downstream
    }
    for name, call in calls.items():
        with warnings.catch_warnings(action="ignore"):
            try:
                call(matrix)
            except ValueError:
                assert changes and refusals[name], name
            else:
                assert not refusals[name], name


def test_a_ready_matrix_may_be_oblong_and_is_never_unpickled(cli, tmp_path):
    np.save(tmp_path / "m.npy", [[0.5, np.inf, 1.25], [1.0, 0.0, np.nan]])
    document = cli("audit", "m.npy", "--json", status=1).json
    assert [found["violations"] for found in document["checks"].values()] == [0, 1, 2]
    assert "row 0 with column 2" in cli("audit", "m.npy", status=1).stdout
    np.save(tmp_path / "m.npy", np.array([[{}]]))
    assert "numpy.save" in cli("audit", "m.npy", status=2).stderr
