"""The default compressor is one function for every pair, up to the limit on an item's size."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pydoc_data.topics import topics

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ncdfuzz import ncd, pairwise
from ncdfuzz.registry.catalog import catalog

pytestmark = pytest.mark.filterwarnings("error::ncdfuzz.BlindWarning")

LIMIT = 16 << 20


@cache
def prose():
    """The words of Python's own manual."""
    return np.array(" ".join(topics.values()).encode().split(), object)


def units(kind, length, rng):
    """Bases, or words in passages of four. Concatenated, they exceed `length` bytes."""
    if kind == "dna":
        return np.frombuffer(b"ACGT", "S1")[rng.integers(0, 4, length + 1)]
    starts = rng.integers(0, len(prose()) - 4, length // 16 + 9)
    return prose()[(starts[:, None] + np.arange(4)).ravel()]


def family(kind, length, seed):
    """An item, a copy in which one unit in twenty was drawn again, and an unrelated item."""
    rng = np.random.default_rng(seed)
    own, other, noise = (units(kind, length, rng) for _ in range(3))
    each = own, np.where(rng.random(len(own)) < 0.05, noise, own), other
    return [(u.tobytes() if kind == "dna" else b" ".join(u))[:length] for u in each]


def largest_move(kind, length, seed, shorter_by, **how):
    """How far a distance moves when an item of `length` bytes gets three more at either end."""
    longer, *others = family(kind, length + 3, seed)
    moves = []
    for other in (each[: length - shorter_by] for each in others):
        after = ncd(longer, other, **how)
        moves += [abs(ncd(before, other, **how) - after) for before in (longer[:-3], longer[3:])]
    return max(moves)


# zstd sizes its blocks and tables by powers of two. The item crosses one, and so does the pair.
EDGES = [2**power - 1 for power in range(15, 19)]
KINDS = st.sampled_from(["text", "dna"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(KINDS, st.integers(32_000, 200_000) | st.sampled_from(EDGES), st.integers(0, 99))
@example("dna", 32_505, 0)
@example("text", 32_505, 0)
def test_three_more_bytes_hardly_move_a_distance(kind, length, seed):
    assert largest_move(kind, length, seed, shorter_by=1) < 0.01


@pytest.mark.parametrize("kind", ["text", "dna"])
def test_the_mean_of_both_orders_is_steady_where_the_other_item_becomes_the_longer(kind):
    assert largest_move(kind, 40_000, 0, shorter_by=-1, order="mean") < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "dna"])
@pytest.mark.parametrize("length", [2**19 - 1, 2**20 - 1, 2**22 - 1, LIMIT - 3])
def test_three_more_bytes_hardly_move_a_distance_up_to_the_limit(kind, length):
    assert largest_move(kind, length, 0, shorter_by=1) < 0.01


@pytest.mark.parametrize("kind", ["text", "dna"])
@pytest.mark.parametrize(
    "length", [2_000, 20_000, 200_000, pytest.param(LIMIT, marks=pytest.mark.slow)]
)
def test_a_changed_copy_is_found(kind, length):
    item, copy, unrelated = family(kind, length, 0)
    assert ncd(item, copy) < 0.4 and ncd(item, unrelated) > 0.6


def test_each_sequence_is_nearest_to_its_sibling_on_both_sides_of_deflates_window(cli, tmp_path):
    rng = random.Random(0)

    def mutated(sequence, share):
        return "".join(rng.choice("ACGT") if rng.random() < share else base for base in sequence)

    root = mutated("A" * 33_000, 1)
    ancestors = [mutated(root, 0.1)[:length] for length in (32_000, 32_000, 32_000, 33_000)]
    items = [mutated(ancestor, 0.02) for ancestor in ancestors for _ in range(2)]
    (tmp_path / "all.fasta").write_text("".join(f">{n}\n{x}\n" for n, x in enumerate(items)))
    assert cli("matrix", "all.fasta", "--out", "m.npy", "--json").json["target"] == "zstd-fixed"
    matrix = np.load(tmp_path / "m.npy")
    assert (matrix == pairwise(items)).all() and matrix[0, 7] == ncd(
        items[0], items[7], "zstd-fixed"
    )
    assert (matrix + np.eye(8)).argmin(axis=1).tolist() == [1, 0, 3, 2, 5, 4, 7, 6]


def samples():
    rng = random.Random(0)
    words = [bytes(rng.choices(b"etaoinshr", k=rng.randint(2, 8))) for _ in range(500)]
    bases = bytes(rng.choices(b"ACGT", k=150_000))
    texts = [b" ".join(rng.choices(words, k=count)) for count in (0, 8, 40, 500, 60_000)]
    return [*texts, bases[:3_000], bases, bases + bases.replace(b"ACGT", b"ACCT")]


def test_its_sizes_are_pinned():
    """Users' stored distances depend on these. If a library changes them, tell the changelog."""
    compress = catalog().compressors.get("zstd-fixed").compress
    sizes = [len(compress(sample)) for sample in samples()]
    assert sizes == [9, 60, 134, 1232, 117_229, 1023, 49_257, 51_703]


def test_threads_get_the_distances_that_one_thread_gets():
    pairs = [family("dna", 30_000, seed)[:2] for seed in range(4)] * 5
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ncd, *zip(*pairs, strict=True))) == [ncd(*pair) for pair in pairs]
