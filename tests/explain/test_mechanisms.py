import zlib
from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import Compressor, TargetFault, Unavailable
from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.corpus.store import load_cases, shipped_corpus
from ncdfuzz.explain import explain, explain_case, mechanism_of
from ncdfuzz.explain.ledger import compare
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.admission import declared_part


def noise(length, symbols=256, first=0, seed=0, period=None):
    return expand((Segment(Noise(seed, period or max(1, length), symbols, first), length),))


def opened(name, **join):
    try:
        return make_target(name, **join)
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("name", "join", "x", "y", "mechanism"),
    [
        ("gzip", {}, b"pewpew", b"pewpew", "short-repeat"),
        ("gzip", {"separator": " "}, b":-) :-)", b":-) :-)", "short-repeat"),
        ("deflate", {}, b"a" * 130, b"a" * 130, "cheaper-matches"),
        ("libdeflate", {}, b"a" * 16, b"a" * 16, "block-switch"),
        ("deflate", {}, noise(250, 16, 0), noise(250, 16, 128), "shared-table"),
        ("deflate", {}, noise(250), noise(100, 16, 128), "block-switch"),
        ("deflate-raw:memlevel=1", {}, noise(49, 1, 200), noise(2589, 256, 200, 1), "block-split"),
        ("libdeflate", {}, *[noise(257, 4, 200, 2, 209)] * 2, "cheaper-table"),
        (
            "libdeflate",
            {},
            noise(633, 4, 97, 2, 400),
            noise(230, 256, 0, 2, 198),
            "wasteful-matches",
        ),
        ("libdeflate", {}, noise(2975, 3, 0, 0, 654), noise(326, 3, 200, 1), "missed-matches"),
        ("deflate", {}, noise(2000, 16), noise(2000, 16, seed=1), "dearer-matches"),
        ("deflate", {"separator": noise(20)}, b"a", b"b", "separator"),
        ("deflate", {"strip": 10}, b"abcdef", b"uvwxyz", "overstripped"),
        ("deflate", {"strip": 10}, b"", b"a", "zero-size"),
        ("gzip", {}, noise(32507), noise(32507), "beyond-window"),
        ("gzip", {}, noise(32506), noise(32506), "none"),
        ("gzip:wbits=9", {}, noise(600, 64), noise(600, 64), "beyond-window"),
        ("gzip:wbits=9", {}, noise(600), noise(600), "block-switch"),
        ("lz4", {}, noise(70000), noise(70000), "beyond-window"),
        ("deflate", {}, b"one", b"two", "none"),
        ("brotli", {}, b"<meta chars", b'et="utf-8">', "unclassified"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_known_pairs(stock_zlib, name, join, x, y, mechanism):
    assert mechanism_of(opened(name, **join), x, y) == mechanism


def encoder(plan):
    """Raw deflate whose `plan` picks the pieces and their settings, to plant a known cause."""

    def compress(data):
        blocks = []
        for piece, strategy in plan(data):
            stream = zlib.compressobj(9, zlib.DEFLATED, -15, 9, strategy)
            blocks.append(stream.compress(piece) + stream.flush(zlib.Z_FULL_FLUSH))
        return b"".join(blocks) + b"\x03\x00"

    return make_target(compress)


TEXT = noise(3000, 16, period=500)


@pytest.mark.parametrize(
    ("alone", "joined", "x", "mechanism"),
    [
        (zlib.Z_DEFAULT_STRATEGY, zlib.Z_HUFFMAN_ONLY, TEXT, "missed-matches"),
        (zlib.Z_HUFFMAN_ONLY, zlib.Z_DEFAULT_STRATEGY, TEXT, "better-matches"),
        (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, noise(3000, 16), "block-switch"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_cause_is_found(alone, joined, x, mechanism):
    target = encoder(lambda data: [(data, joined if len(data) > len(x) else alone)])
    assert mechanism_of(target, x, x[::-1]) == mechanism


def test_planted_block_boundaries_are_found():
    def plan(data):
        step = 500 if len(data) > 3000 else 3000
        return [(data[i : i + step], zlib.Z_HUFFMAN_ONLY) for i in range(0, len(data), step)]

    assert mechanism_of(encoder(plan), noise(3000, 40), noise(3000, 40, seed=1)) == "block-split"


inputs = st.binary(max_size=12) | st.builds(
    noise,
    st.integers(0, 1200),
    st.sampled_from([1, 2, 5, 40, 256]),
    st.integers(0, 255),
    period=st.integers(1, 1200),
)


@settings(max_examples=150)
@given(
    inputs,
    inputs,
    st.sampled_from(["deflate", "deflate-raw:memlevel=1", "gzip:level=1", "deflate:level=0"]),
    st.binary(max_size=3),
    st.sampled_from([0, 0, 2, 12]),
    st.sampled_from(["xy", "min", "mean"]),
)
def test_every_bit_is_booked_under_any_join(x, y, name, separator, strip, order):
    target = make_target(name, separator=separator, strip=strip, order=order)
    result, meter = explain(target, x, y), Meter(target, make_policy("raw"))
    assert result.verdict.sizes == meter.sizes(x, y)
    assert result.mechanism == mechanism_of(target, x, y)
    assert result.check is None or result.mechanism != "none"
    streams = result.streams
    for key, bits in result.bits().items():
        assert sum(bits.values()) == 8 * meter.size(streams[key].data)
    # Framing takes what is left over, so check the tokens without it.
    ledger = compare(streams["xy"], streams["x"], streams["y"])
    blocks = ("block headers", "code tables", "literals", "matches", "end of block")
    for key, data in (("x", x), ("y", y)):
        if data:
            tallies = {id(e.alone): e.alone for e in ledger.entries if e.source == key}.values()
            assert sum(t.bits for t in tallies) == sum(streams[key].bits()[p] for p in blocks)


def test_the_order_that_decides_is_the_one_explained(stock_zlib):
    x, y = b"baaa", b"aaaa"
    for first, second in ((x, y), (y, x)):
        result = explain(make_target("deflate", order="min"), first, second)
        assert (result.check, result.mechanism) == ("lower", "short-repeat")


@pytest.mark.slow
def test_every_negative_pair_over_ab_to_20_bytes_has_a_mechanism(stock_zlib):
    tune_allocator()
    target, sizes, found = make_target("deflate"), {}, Counter()
    for length in range(21):
        for joined in map(bytes, product(b"ab", repeat=length)):
            size = sizes[joined] = len(zlib.compress(joined))
            for cut in range(1, length):
                if size < sizes[joined[:cut]] and size < sizes[joined[cut:]]:
                    found[mechanism_of(target, joined[:cut], joined[cut:])] += 1
    assert found.total() == 176
    assert not {"none", "unclassified"} & found.keys()


@pytest.mark.slow
def test_every_shipped_deflate_case_has_a_mechanism():
    found = {}
    for case in load_cases([shipped_corpus()]):
        try:
            target = target_for(case.target, Selection())
        except Unavailable:
            continue
        if target.compressor.format in (
            "zlib",
            "gzip",
            "deflate",
        ) and target.build == declared_part(case.build):
            found[case.path] = explain_case(case, target, policy_for(case)).mechanism
    if not found:
        pytest.skip("no deflate build here is one that the corpus was made with")
    assert [path for path, name in found.items() if name in ("none", "unclassified")] == []


@pytest.mark.parametrize(
    ("check", "inputs", "mechanism"),
    [
        ("identity", (noise(1000),), "cost-of-copy"),
        ("idempotency", (noise(40000),), "beyond-window"),
        ("symmetry", (b"a", b"baaa"), "order"),
        ("monotonicity", (b"aaaa", b"a"), "short-repeat"),
        ("triangle", (b"aaaa",) * 3, "unclassified"),
    ],
)
def test_cases_of_other_checks(stock_zlib, check, inputs, mechanism):
    target, policy = make_target("deflate"), make_policy("raw")
    case = judge_case(Meter(target, policy), check, inputs, tolerance=0.0)
    result = explain_case(case, target, policy)
    assert result.verdict == case.verdict
    assert (result.check, result.mechanism) == (check, mechanism)


def test_a_function_that_transforms_its_input_is_a_black_box():
    result = explain(make_target(lambda data: zlib.compress(data.upper())), b"aaaa", b"aaaa")
    assert result.blackbox.prefixes == {n: len(zlib.compress(b"A" * n)) for n in range(9)}


def test_a_slow_compressor_is_sampled_evenly(monkeypatch):
    monkeypatch.setattr("ncdfuzz.explain.blackbox.PATIENCE_SECONDS", -1)
    box = explain(make_target("bz2"), b"a" * 100, b"b" * 412).blackbox
    assert box.sampled
    assert list(box.prefixes) == [0, 64, 100, *range(128, 513, 64)]


def test_long_inputs_are_sampled_with_the_seam_included():
    box = explain(make_target("bz2"), b"ab" * 25001, b"c" * 40000).blackbox
    assert box.sampled
    assert {0, 50002, 90002} <= box.prefixes.keys()
    assert len(box.prefixes) < 50


@pytest.mark.parametrize(
    ("compress", "problem"),
    [
        (lambda data: zlib.compress(data)[:-6], "truncated"),
        (lambda data: zlib.compress(data[1:]), "do not decode to the input"),
    ],
)
def test_a_stream_that_belies_its_format_is_a_fault(compress, problem):
    target = make_target(Compressor(name="mine", compress=compress, format="zlib"))
    with pytest.raises(TargetFault, match=problem):
        explain(target, b"abcdef", b"ghi")
