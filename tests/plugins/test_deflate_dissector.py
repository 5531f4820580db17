import gzip
import io
import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput, Literals, Match
from ncdfuzz_plugins.dissectors import recognize
from ncdfuzz_plugins.dissectors.deflate import dissect

WBITS = {"zlib": 15, "gzip": 31, "deflate": -15}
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
        (zlib.compress(b"abc"), "gzip", "not a valid gzip header"),
        (b"\x78\xbb\0\0\0\0", "zlib", "preset dictionary"),
    ],
)
def test_corruption_is_named(stream, format, problem):
    with pytest.raises(BadInput, match=problem):
        dissect(stream, format)


@pytest.mark.parametrize("cut", [slice(None), slice(2, None), slice(-4), slice(2, -4)])
def test_recognizes_a_trimmed_wrapper(cut):
    stream = zlib.compress(b"abcabcabc")[cut]
    assert_accounts_for(recognize(stream), stream, b"abcabcabc")
