import gzip
import io
import random
import runpy
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput, Unavailable
from ncdfuzz.model.dissection import Literals, Match
from ncdfuzz.registry.catalog import catalog
from ncdfuzz_plugins.dissectors.wrappers import dissect, recognize

FUZZER = Path(__file__).with_name("fuzz_dissector.py")
fuzzer = runpy.run_path(str(FUZZER))
WBITS, agrees_with_zlib = fuzzer["WBITS"], fuzzer["agrees_with_zlib"]
STRATEGIES = range(zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED + 1)


def noise(seed, symbols, period, length):
    unit = bytes(random.Random(seed).choices(range(symbols), k=period))
    return (unit * (length // period + 1))[:length]


pieces = st.lists(
    st.binary(max_size=20)
    | st.builds(
        noise, st.integers(0, 9), st.integers(1, 256), st.integers(1, 900), st.integers(0, 1500)
    ),
    max_size=3,
)
MIXED = [noise(0, 256, 400, 400), b"abcabcabc", noise(1, 4, 900, 900)]


def deflate(parts, format, level=6, strategy=0, memlevel=8, flush=zlib.Z_BLOCK):
    stream = zlib.compressobj(level, zlib.DEFLATED, WBITS[format], memlevel, strategy)
    return b"".join(stream.compress(part) + stream.flush(flush) for part in parts) + stream.flush()


def assert_accounts_for(dissection, stream, data):
    assert dissection.data == data
    assert sum(dissection.bits.values()) == 8 * len(stream)


@pytest.mark.parametrize("level", range(10))
@settings(max_examples=10)
@given(
    parts=pieces,
    format=st.sampled_from(list(WBITS)),
    memlevel=st.sampled_from([1, 8]),
    flush=st.sampled_from([zlib.Z_NO_FLUSH, zlib.Z_BLOCK, zlib.Z_SYNC_FLUSH]),
)
def test_reads_zlib_at_every_level_and_strategy(level, parts, format, memlevel, flush):
    for strategy in STRATEGIES:
        stream = deflate(parts, format, level, strategy, memlevel, flush)
        dissection = dissect(stream, format)
        assert_accounts_for(dissection, stream, b"".join(parts))
        assert dissection.bits["framing"] == {"zlib": 48, "gzip": 144, "deflate": 0}[format]


@pytest.mark.parametrize(
    "name", ["libdeflate", "zlib-ng", "isal", "isal:level=0", "zopfli", "node-gzip", "node-deflate"]
)
def test_reads_other_implementations(name):
    try:
        compressor = catalog().compressors.get(name)
    except Unavailable as error:
        pytest.skip(str(error))
    (dissector,) = catalog().dissectors(compressor)

    @settings(max_examples=15)
    @given(pieces.map(b"".join))
    def reads(data):
        stream = compressor.compress(data)
        assert_accounts_for(dissector(stream), stream, data)

    reads()


def test_one_stream_may_hold_every_kind_of_block(stock_zlib):
    blocks = dissect(deflate(MIXED, "zlib"), "zlib").blocks
    assert [(block.kind, block.length) for block in blocks[:3]] == [
        ("stored", 400),
        ("fixed", 9),
        ("dynamic", 900),
    ]
    assert [block.table_bits > 0 for block in blocks[:3]] == [False, False, True]


def test_tokens_cost_what_the_fixed_code_says():
    # 'pewp' at 8 bits each, then length 8 in 7 bits and distance 3 in 5.
    (block,) = dissect(bytes.fromhex("2b482d2f802100"), "deflate").blocks
    assert block.tokens == [Literals(b"pewp", b"\x08" * 4), Match(8, 3, bits=12, extra_bits=0)]


def test_reads_the_longest_distances():
    data = noise(0, 256, 32500, 70000)
    stream = zlib.compress(data, 9)
    dissection = dissect(stream, "zlib")
    assert_accounts_for(dissection, stream, data)
    assert Match(258, 32500, 0)[:2] in [token[:2] for _, token in dissection.placed_tokens()]


def test_gzip_names_and_members_are_framing():
    file = io.BytesIO()
    with gzip.GzipFile("name.txt", "wb", fileobj=file) as member:
        member.write(b"one")
    stream = file.getvalue() + gzip.compress(b"two")
    dissection = dissect(stream, "gzip")
    assert_accounts_for(dissection, stream, b"onetwo")
    assert dissection.bits["framing"] == 8 * (18 + len("name.txt\0") + 18)


@pytest.mark.parametrize("format", WBITS)
def test_every_truncation_is_called_one(format):
    stream = deflate([part[:150] for part in MIXED], format)
    for length in range(len(stream)):
        with pytest.raises(BadInput, match="truncated"):
            dissect(stream[:length], format)


@pytest.mark.parametrize(
    ("stream", "format", "problem"),
    [
        (b"\x07", "deflate", "no block type 3"),
        (b"\x01\x01\x00\x00\x00a", "deflate", "complement"),
        (b"\x03\x02\x00", "deflate", "before the start"),
        (b"\x03\x00\x00", "deflate", "more bytes follow"),
        (zlib.compress(b"abc")[:-1] + b"\0", "zlib", "checksum"),
        (zlib.compress(b"abc"), "gzip", "no gzip header"),
        (b"\x78\xbb\0\0\0\0", "zlib", "preset dictionary"),
    ],
)
def test_corruption_is_named(stream, format, problem):
    with pytest.raises(BadInput, match=problem):
        dissect(stream, format)


@settings(max_examples=300)
@given(st.sampled_from(list(WBITS)), st.integers(0, 2), st.integers(0, 400))
def test_a_flipped_bit_is_refused_exactly_when_zlib_refuses_it(format, part, bit):
    stream = bytearray(deflate([MIXED[part]], format))
    stream[bit // 8 % len(stream)] ^= 1 << bit % 8
    agrees_with_zlib(bytes(stream), format)


@pytest.mark.parametrize("cut", [slice(None), slice(2, None), slice(-4), slice(2, -4)])
def test_recognizes_a_trimmed_wrapper(cut):
    stream = zlib.compress(b"abcabcabc")[cut]
    assert_accounts_for(recognize(stream), stream, b"abcabcabc")


@pytest.mark.slow
def test_atheris_finds_no_disagreement_with_zlib(tmp_path):
    pytest.importorskip("atheris")
    command = [sys.executable, FUZZER, "-runs=5000", "-seed=1", "-len_control=0", "-max_len=200"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "Done 5000" in done.stderr, done.stdout + done.stderr
