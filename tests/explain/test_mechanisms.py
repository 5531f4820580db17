import zlib
from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import Compressor, Unavailable
from ncdfuzz.corpus.resolve import policy_for, target_for
from ncdfuzz.corpus.store import load_cases, shipped_corpus
from ncdfuzz.explain import explain, explain_case, mechanism_of
from ncdfuzz.explain.experiments import TOO_SLOW
from ncdfuzz.explain.kinds import kind_of_data
from ncdfuzz.explain.ledger import compare
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.measure.checks import find_check, judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.units import Numbers
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.report.explanation import view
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
        ("gzip:wbits=9", {}, noise(600), noise(600), "beyond-window"),
        ("gzip", {}, bytes(99_000), bytes(99_000), "none"),
        ("lz4", {}, noise(70000), noise(70000), "beyond-window"),
        ("deflate", {}, b"one", b"two", "none"),
        ("gzip:wbits=9", {}, noise(400), noise(400), "beyond-window"),
        ("bz2", {}, b"abbabba", b"bbababb", "unclassified"),
        ("brotli", {}, b"<meta chars", b'et="utf-8">', "dictionary-word"),
        ("brotli:quality=5", {}, b'submit"', b' value="', "dictionary-word"),
        ("brotli", {}, b"abcd" * 9, noise(18), "shared-table"),
        ("brotli:quality=4,lgwin=10", {}, b"abababa", b"bababab", "block-switch"),
        ("lz4", {}, b"a" * 11, b"a" * 11, "block-switch"),
        ("snappy", {}, b"a" * 16, b"a" * 16, "unmatched-tail"),
        ("snappy", {}, noise(20000), noise(2000, seed=1, period=250), "skipped-matches"),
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


def snappy_of(longest):
    """Snappy's format for a run, in copies of at most `longest(length)` bytes."""

    def compress(data):
        step, rest = longest(len(data)), len(data) - 1
        copies = [min(step, rest - done) for done in range(0, rest, step)]
        length = bytes([len(data) % 128 + 128, len(data) // 128])
        return length + b"\0a" + b"".join(bytes([4 * n - 2, 1, 0]) for n in copies)

    return make_target(Compressor(name="mine", compress=compress, format="snappy"))


@pytest.mark.parametrize(
    ("alone", "joined", "mechanism"), [(64, 5, "shorter-matches"), (5, 64, "longer-matches")]
)
def test_planted_lengths_of_matches_are_found(alone, joined, mechanism):
    target = snappy_of(lambda length: joined if length > 300 else alone)
    assert mechanism_of(target, b"a" * 300, b"a" * 300) == mechanism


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
    st.sampled_from(
        [
            "deflate",
            "deflate-raw:memlevel=1",
            "gzip:level=1",
            "deflate:level=0",
            "brotli:quality=5",
            "zstd",
            "lz4",
            "snappy-framed",
        ]
    ),
    st.binary(max_size=3),
    st.sampled_from([0, 0, 2, 12]),
    st.sampled_from(["xy", "min", "mean"]),
)
def test_every_bit_has_a_cause_under_any_settings(x, y, name, separator, strip, order):
    target = opened(name, separator=separator, strip=strip, order=order)
    result, meter = explain(target, x, y), Meter(target, make_policy("raw"))
    assert result.verdict.sizes == meter.sizes(x, y)
    assert result.mechanism == mechanism_of(target, x, y)
    assert result.check is None or result.mechanism != "none"
    streams = result.streams
    for stream in streams.values():
        assert sum(stream.bits().values()) == 8 * meter.size(stream.data)
    # Framing takes what is left over, so check the tokens without it.
    ledger = compare(streams["xy"], streams["x"], streams["y"])
    outside = ("framing", "padding", "stripped")
    for key, data in (("x", x), ("y", y)):
        if data:
            tallies = {id(e.alone): e.alone for e in ledger.entries if e.source == key}.values()
            assert sum(t.bits for t in tallies) == sum(
                n for part, n in streams[key].bits().items() if part not in outside
            )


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
def test_every_shipped_case_has_a_mechanism_or_else_experiments():
    explained = 0
    for case in load_cases([shipped_corpus()]):
        try:
            target = target_for(case.target, Selection())
        except Unavailable:
            continue
        if target.build == declared_part(case.build) and not target.compressor.varies_by_process:
            result, explained = explain_case(case, target, policy_for(case)), explained + 1
            if catalog().dissectors(target.compressor):
                assert result.mechanism not in ("none", "unclassified"), case.path
            else:
                assert len(result.experiments) > 1 and result.diagnosis.sentence, case.path
    if not explained:
        pytest.skip("no build here is one that the corpus was made with")


@pytest.mark.parametrize(
    ("check", "inputs", "mechanism"),
    [
        ("identity", (noise(1000),), "cost-of-copy"),
        ("idempotency", (noise(40000),), "beyond-window"),
        ("symmetry", (b"a", b"baaa"), "order"),
        ("monotonicity", (b"aaaa", b"a"), "short-repeat"),
        ("nearest", (b"ab", b"bbb"), "cost-of-copy"),
        ("nearest", (b"ab", b"abab"), "larger-divisor"),
        ("separation", (b"baa", b"aaa"), "absorbed"),
        ("triangle", (b"aaaa",) * 3, "unclassified"),
    ],
)
def test_cases_of_other_checks(stock_zlib, check, inputs, mechanism):
    target, policy = make_target("deflate"), make_policy("raw")
    case = judge_case(Meter(target, policy), check, inputs)
    result = explain_case(case, target, policy)
    assert result.verdict == case.verdict
    assert (result.check, result.mechanism) == (check, mechanism)


@settings(max_examples=150)
@given(
    st.sampled_from(["deflate", "brotli:quality=4", "bz2"]),
    st.sampled_from(sorted(catalog().checks.factories)),
    st.sampled_from(["raw", "cdm", "constrained"]),
    st.sampled_from([{}, {"separator": "#"}, {"order": "min"}, {"order": "mean", "strip": 9}]),
    st.lists(st.text("ab", max_size=12).map(str.encode), min_size=3, max_size=3),
)
def test_any_check_under_any_policy_gets_its_verdict_and_a_sentence(
    name, check, policy, join, texts
):
    target, policy = make_target(name, **join), make_policy(policy)
    inputs = tuple(texts[: find_check(check).arity])
    result = explain(target, *inputs, policy=policy, check=check)
    assert result.verdict == judge_case(Meter(target, policy), check, inputs).verdict
    assert view(result).findings[0].endswith(".")
    assert result.check is None or result.mechanism != "none"


def test_a_policy_that_puts_y_first_has_that_stream_explained(stock_zlib):
    result = explain(make_target("deflate"), b"aaaa", b"baaaa", policy=make_policy("constrained"))
    assert list(result.streams) == ["x", "y", "yx"]
    assert result.verdict.sizes.xy == result.streams["yx"].size == len(zlib.compress(b"baaaaaaaa"))


def test_a_policy_that_fixes_a_pair_says_what_raw_gives(stock_zlib):
    result = explain(make_target("deflate"), b"baaa", b"aaaa", policy=make_policy("constrained"))
    assert (result.check, result.mechanism) == (None, "short-repeat")
    assert result.notes == ("The raw formula gives -0.0833 on these sizes.",)


def test_a_triangle_is_explained_in_the_policys_order():
    target, policy = make_target("deflate"), make_policy("constrained")
    result = explain(target, b"ab", b"a", b"abc", policy=policy, check="triangle")
    asked = [each.question for each in result.experiments]
    assert asked == [f"What does {b} cost after {a}?" for a, b in ("xy", "zx", "zy")]


@pytest.mark.parametrize(
    ("name", "reach"),
    [
        ("gzip", 32506),
        ("gzip:wbits=9", 250),
        ("libdeflate", 32767),
        ("isal:level=0", 32768),
        ("lz4", 65535),
    ],
)
def test_each_encoder_has_its_own_reach(stock_zlib, name, reach):
    sentence = explain(opened(name), *[noise(reach + 50, 64)] * 2).diagnosis.sentence
    assert (
        f"matches reach {reach:,} in a window of" in sentence or f"reach {reach:,}, so" in sentence
    )


def test_a_copy_within_reach_is_not_beyond_the_window():
    assert mechanism_of(opened("isal:level=3"), *[noise(32700)] * 2) != "beyond-window"


def of_size(size):
    return make_target(lambda data: b"\xff" * size(data))


def answers(target, x, y):
    return {each.question: each.answer for each in explain(target, x, y).experiments}


def test_a_function_that_transforms_its_input_gets_experiments():
    result = explain(make_target(lambda data: zlib.compress(data.upper())), b"aaaa", b"aaaa")
    assert (result.mechanism, result.diagnosis.evidence) == ("unclassified", "experiments")


def test_experiments_find_a_planted_edge():
    target = of_size(lambda data: 5 + len(data) // 10 + 300 * (len(data) > 1234))
    sentence = explain(target, b"x" * 1000, b"y" * 1000).diagnosis.sentence
    assert "y costs 400 bytes after x, and alone it costs 101 plus 4 for headers" in sentence
    assert "the first 1,234 bytes of xy compress to 128, and the first 1,235 to 428" in sentence


def test_experiments_find_a_planted_costly_part_and_order():
    target = of_size(lambda data: 5 + data.partition("é".encode())[2].count(b"y"))
    found = answers(target, ("x" * 40 + "é" + "x" * 22).encode(), b"y" * 100)
    assert found["Which part of x raises the cost of y?"].startswith("'é', at byte 40 of x")
    assert found["Does the order matter?"] == "yx takes 5 bytes and xy 105"
    assert found["Does the size jump at one point?"] == "no such point was found"


def test_experiments_find_the_part_that_helps():
    x = noise(4000)
    found = answers(make_target("lzma:preset=0"), x, x[3000:3250])
    assert "at byte 3,000 of x, lowers" in found["Which part of x lowers the cost of y?"]


def test_a_slow_compressor_gets_coarser_answers(monkeypatch):
    monkeypatch.setattr("ncdfuzz.explain.experiments.SECONDS_PER_QUESTION", -1)
    calls = []
    target = of_size(lambda data: calls.append(data) or 5 + 300 * (len(data) > 1234))
    found = answers(target, b"x" * 1000, b"y" * 1000)
    assert len(calls) < 10
    assert (
        found["Which part of x raises the cost of y?"]
        == found["Does the size jump at one point?"]
        == TOO_SLOW
    )


def test_a_compressor_that_refuses_parts_still_gets_an_explanation():
    target = of_size(lambda data: {0: 1, 8: 4, 16: 20}[len(data)])
    found = answers(target, b"x" * 8, b"y" * 8)
    assert found["What does y cost after x?"].startswith("y costs 16 bytes")
    assert "raised KeyError" in found["What about parts of the inputs?"]


@pytest.mark.parametrize(
    ("x", "y", "kind"),
    [
        (b"a" * 30, b"b", "runs"),
        (b"!" + b"abcde" * 20, noise(50, 4), "period-5 repeats + 4-symbol strings"),
        ((Segment(Numbers("little", 2), 4000),), b"", "counters"),
    ],
)
def test_kinds_of_data(x, y, kind):
    case = judge_case(Meter(make_target("deflate"), make_policy("raw")), "upper", (x, y))
    assert kind_of_data(case, "shared-table") == kind


@pytest.mark.parametrize(
    ("compress", "problem"),
    [
        (lambda data: zlib.compress(data)[:-6], "truncated"),
        (lambda data: zlib.compress(data[1:]), "do not decode to the input"),
    ],
)
def test_a_stream_that_cannot_be_read_gets_experiments_and_a_note(compress, problem):
    target = make_target(Compressor(name="mine", compress=compress, format="zlib"))
    result = explain(target, b"abcdef", b"ghi")
    assert result.diagnosis.evidence == "experiments" and result.experiments
    assert not any(stream.dissection for stream in result.streams.values())
    [note] = result.notes
    assert "Only experiments were used" in note and problem in note
