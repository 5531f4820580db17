import bz2
import gzip
import random
import zlib

import brotli
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncdfuzz

pytestmark = pytest.mark.filterwarnings("ignore::ncdfuzz.BlindWarning")

PLAIN = {
    "deflate": zlib.compress,
    "deflate:level=0": lambda data: zlib.compress(data, 0),
    "deflate:level=1": lambda data: zlib.compress(data, 1),
    "deflate:wbits=9": lambda data: zlib.compress(data, 6, 9),
    "deflate-raw": lambda data: zlib.compress(data, 6, -15),
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "brotli:quality=4": lambda data: brotli.compress(data, quality=4),
}
AWKWARD = ["pewpew", "aaaa", "", "", "the cat sat on the mat", "on the mat sat the cat", "é" * 900]


def noise(seed, symbols, length):
    return bytes(random.Random(seed).choices(range(symbols), k=length))


# Lengths on both sides of where priming starts.
noises = st.builds(noise, st.integers(0, 3), st.sampled_from([1, 4, 256]), st.integers(700, 1500))
items = st.lists(st.binary(max_size=12) | noises, min_size=1, max_size=3)


def plain_ncd(compress, x, y, separator=b"", strip=0, order="xy"):
    cx, cy, xy, yx = (
        max(0, len(compress(data)) - strip) for data in (x, y, x + separator + y, y + separator + x)
    )
    joined = {"xy": xy, "min": min(xy, yx), "mean": (xy + yx) / 2}[order]
    return (joined - min(cx, cy)) / max(cx, cy) if max(cx, cy) else np.nan


@given(
    items,
    st.none() | items,
    st.sampled_from(list(PLAIN)),
    st.fixed_dictionaries(
        {
            "separator": st.sampled_from([b"", b" ", b"\0\n"]),
            "strip": st.sampled_from([0, 2, 30]),
            "order": st.sampled_from(["xy", "min", "mean"]),
        }
    ),
)
def test_raw_matrices_equal_the_plain_call(X, Y, name, join):
    expected = [[plain_ncd(PLAIN[name], x, y, **join) for y in Y or X] for x in X]
    np.testing.assert_array_equal(ncdfuzz.pairwise(X, Y, name, "raw", **join), expected)


@pytest.mark.parametrize("name", ["gzip", "deflate", "deflate:level=1", "deflate:wbits=9"])
def test_priming_holds_across_windows_and_blocks(name):
    X = [noise(0, 256, 32_600), noise(1, 60, 70_000), noise(2, 256, 900) * 80]
    expected = [[plain_ncd(PLAIN[name], x, y) for y in X] for x in X]
    np.testing.assert_array_equal(ncdfuzz.pairwise(X, None, name, "raw"), expected)


@given(items, st.randoms(use_true_random=False))
def test_the_default_is_safe_in_any_order_of_the_items(X, rng):
    X = X + [text.encode() for text in AWKWARD]
    matrix = ncdfuzz.pairwise(X)
    assert 0 <= matrix.min() <= matrix.max() <= 1
    assert (matrix == matrix.T).all() and not matrix.diagonal().any()
    assert matrix[0, -1] == ncdfuzz.ncd(X[0], X[-1])
    order = rng.sample(range(len(X)), len(X))
    assert (ncdfuzz.pairwise([X[i] for i in order]) == matrix[np.ix_(order, order)]).all()


def test_features_are_the_distances_of_single_pairs():
    expected = [[ncdfuzz.ncd(x, y) for y in AWKWARD[:3]] for x in AWKWARD]
    assert ncdfuzz.pairwise(iter(AWKWARD), np.array(AWKWARD[:3])).tolist() == expected


def test_empty_lists_give_empty_matrices():
    shapes = [ncdfuzz.pairwise(X, Y).shape for X, Y in (([], None), (["a"], []), ([], ["a"]))]
    assert shapes == [(0, 0), (1, 0), (0, 1)]


def test_workers_and_a_file_of_several_tiles_give_the_same_matrix(tmp_path):
    X = [noise(seed, 200, seed % 23) for seed in range(530)]

    def distinct(data):
        return bytes(set(data))

    streamed = ncdfuzz.pairwise(X, compressor=distinct, jobs=2, out=tmp_path / "m.npy")
    assert (streamed == streamed.T).all()
    assert streamed[3, 520] == ncdfuzz.ncd(X[3], X[520], distinct) > 0
    assert (streamed == ncdfuzz.pairwise(X, compressor=distinct, jobs=1)).all()


def test_a_distance_function_is_made_safe_or_refused():
    def lopsided(x, y):
        return len(x) / len(y) - 1

    assert ncdfuzz.pairwise(["a", "bbbb"], distance=lopsided).tolist() == [[0, 1], [1, 0]]
    raw = ncdfuzz.pairwise(["a"], ["bb", ""], policy="raw", distance=lopsided)
    np.testing.assert_array_equal(raw, [[-0.5, np.nan]])
    with pytest.raises(ncdfuzz.BadInput, match="row 0, column 1"):
        ncdfuzz.pairwise(["a", ""], distance=lopsided)
    assert ncdfuzz.pairwise(["", ""], distance=lopsided).tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("text", "one str"),
        (["a", float("nan")], r"X\[1\] is of type float"),
        (np.arange(3), r"X\[0\] is of type int"),
        (np.array([["a", "b"]]), "one column"),
        ([np.array(["a", None])], "of type ndarray"),
        (["\ud83d"], "no UTF-8"),
    ],
)
def test_what_is_not_a_list_of_texts_is_refused(X, message):
    with pytest.raises(ncdfuzz.BadInput, match=message):
        ncdfuzz.pairwise(X)


def test_the_command_writes_what_the_function_returns(cli, tmp_path):
    texts = list(filter(None, AWKWARD))
    (tmp_path / "a.txt").write_text("\n".join(texts), encoding="utf-8")
    (tmp_path / "b.txt").write_text("aaaa")
    assert cli("matrix", "a.txt", "--out", "m.npy", "--json", status=0).json["symmetric"]
    assert (np.load(tmp_path / "m.npy") == ncdfuzz.pairwise(texts)).all()
    cli("matrix", "a.txt", "b.txt", "--out", "m.npy", "--policy", "raw", status=0)
    assert (np.load(tmp_path / "m.npy") == ncdfuzz.pairwise(texts, ["aaaa"], policy="raw")).all()


def test_a_failed_command_overwrites_nothing(cli, tmp_path):
    (tmp_path / "a.txt").write_text("a\nb")
    (tmp_path / "m.npy").write_text("earlier")
    cli("matrix", "a.txt", "--out", "a.txt", status=2)
    cli("matrix", "a.txt", "--out", "m.npy", "--distance", "operator:truediv", status=2)
    assert {f.name: f.read_text() for f in tmp_path.iterdir()} == {
        "a.txt": "a\nb",
        "m.npy": "earlier",
    }


@pytest.mark.slow
def test_a_cluster_gives_the_same_matrix():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = ncdfuzz.pairwise(AWKWARD, scheduler=cluster.scheduler_address)
    assert (remote == ncdfuzz.pairwise(AWKWARD)).all()


def past_the_window():
    """The cut makes a primed zlib slide its window one byte early."""
    data = bytearray(byte % 64 + 48 for byte in random.Random(6).randbytes(66_000))
    data[65_274:65_524] = data[32_768:33_018]
    return bytes(data[:65_535]), bytes(data[65_535:])


def test_a_matrix_takes_only_exact_shortcuts():
    x, y = past_the_window()
    stray = ncdfuzz.Compressor(
        name="stray", compress=bytes, size=lambda data: len(data) + (len(data) > 2000)
    )
    for compressor in "deflate", stray:
        expected = ncdfuzz.ncd(x, y, compressor, "raw")
        assert ncdfuzz.pairwise([x], [y], compressor, "raw").tolist() == [[expected]]


def test_a_function_gets_what_its_annotation_asks_for_and_may_return_an_array():
    def same_word(x: str, y: str):
        return np.asarray(float(x.lower() != y.lower()), np.float32)

    assert ncdfuzz.pairwise(["Ärger"], ["ärger"], distance=same_word).tolist() == [[0]]
    assert ncdfuzz.pairwise(["Ärger"], ["ärger"], distance=same_word, text=False).tolist() == [[1]]


@pytest.mark.parametrize(
    "command", ["classify items.csv", "matrix items.csv --policy raw --out m.npy"]
)
def test_a_call_that_raised_gives_no_result(cli, tmp_path, command):
    (tmp_path / "items.csv").write_text("label,text\na,one\na,two\nb,three\nb,four\n")
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return {}[y] if x == b'four' else 0")
    done = cli(*command.split(), "--distance", "mine.py:f", status=3)
    assert "raised KeyError" in done.stderr and "(input: 'four', 'one')" in done.stderr


# Longer than gzip's window, very repetitive, an excerpt of the first, and an unrelated item.
LONG = [noise(0, 256, 33_000), noise(0, 2, 5_000), noise(0, 256, 900), noise(1, 256, 900)]


@settings(max_examples=40)
@given(
    st.lists(st.binary(max_size=3) | noises | st.sampled_from(LONG), min_size=2, max_size=4),
    st.sampled_from([None, "gzip"]),
    st.sampled_from(["constrained", "constrained", "clamp", "cdm"]),
    st.sampled_from([{}, {"separator": " "}, {"order": "mean"}, {"order": "min", "strip": 2}]),
)
def test_a_pair_has_one_distance_whichever_call_computes_it(X, compressor, policy, join):
    pytest.importorskip("sklearn")
    how = {"compressor": compressor, "policy": policy, **join}
    expected = np.array([[ncdfuzz.ncd(x, y, **how) for y in X] for x in X])
    np.testing.assert_array_equal(ncdfuzz.pairwise(X, jobs=1, **how), expected)
    np.testing.assert_array_equal(ncdfuzz.pairwise(X[:1], X, jobs=1, **how), expected[:1])
    model = ncdfuzz.NCDClassifier(n_jobs=1, **how).fit(X, [0] * len(X))
    for values, indexes in model.kneighbors(X, len(X)), model.kneighbors(None, len(X) - 1):
        np.testing.assert_array_equal(np.take_along_axis(expected, indexes, 1), values)


def test_only_a_named_compressor_is_blind_to_a_long_item(cli, tmp_path):
    (tmp_path / "items").mkdir()
    for number, item in enumerate(LONG):
        (tmp_path / "items" / str(number)).write_bytes(item)
    done = cli("matrix", "items", "--out", "m.npy", "--jobs", 2, status=0)
    assert np.load(tmp_path / "m.npy").tolist() == [[ncdfuzz.ncd(x, y) for y in LONG] for x in LONG]
    assert "zstd-fixed" in done.stdout and "mean nothing" not in done.stdout + done.stderr
    done = cli("matrix", "items", "--out", "m.npy", "--plugin", "gzip", status=0)
    assert "Distances mean nothing for 1 item (0)" in done.stdout + done.stderr


def test_a_matrix_names_the_items_that_its_compressor_is_blind_to():
    with pytest.warns(ncdfuzz.BlindWarning) as caught:
        ncdfuzz.pairwise(["short", LONG[0]], [gzip.compress(LONG[1])], "gzip")
    first, second = (str(each.message) for each in caught)
    assert "(X[1]). Under gzip" in first and "(Y[0]). Already compressed" in second
    assert caught[0].filename == __file__


def test_rows_of_numbers_count_as_their_bytes():
    rows = np.arange(60, dtype=np.int16).reshape(3, 20) % 7
    expected = [[ncdfuzz.ncd(x, y) for y in rows] for x in rows]
    assert ncdfuzz.pairwise(rows).tolist() == ncdfuzz.pairwise(list(rows)).tolist() == expected


def test_a_similarity_becomes_a_distance_and_the_commands_say_so(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def f(x, y):\n    return 25 * len(set(x) & set(y))\n")
    (tmp_path / "items.csv").write_text("label,text\na,abcd\na,abcx\nb,wxyz\nb,vwyz\n")
    flags = "items.csv", "--similarity", "mine.py:f", "--scale", 100
    written = cli("matrix", *flags, "--out", "m.npy", status=0).stdout
    assert np.load(tmp_path / "m.npy")[1].tolist() == [0.25, 0, 0.75, 1]
    scored = cli("classify", *flags, status=0).stdout
    assert "Accuracy 1.0000" in scored
    assert all("converted to the distance 1 − s / 100" in each for each in (written, scored))


@pytest.mark.parametrize("command", ["classify items.csv", "matrix items.csv --out m.npy"])
def test_empty_items_are_mentioned_once(cli, tmp_path, command):
    (tmp_path / "items.csv").write_text("label,text\na,one\na,\nb,three\nb,four\n")
    assert cli(*command.split(), status=0).stdout.count("1 item(s) are empty") == 1
