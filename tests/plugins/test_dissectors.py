"""What holds for every format, and the details of brotli, zstd, lz4 and snappy."""

import random
import runpy
import subprocess
import sys
import zlib
from pathlib import Path

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput, Literals, Match, Unavailable, Word
from ncdfuzz.registry.catalog import catalog
from ncdfuzz_plugins.brotli_dictionary import Dictionary, look_up
from ncdfuzz_plugins.dissectors import by_format, recognize
from ncdfuzz_plugins.dissectors.brotli_codes import CONTEXTS

FUZZER = Path(__file__).with_name("fuzz_dissector.py")
fuzzer = runpy.run_path(str(FUZZER))
SETTINGS, agrees_with_library = fuzzer["SETTINGS"], fuzzer["agrees_with_library"]
NAMES = [name for names in SETTINGS.values() for name in names]
DISSECTORS = by_format()
WORDS = Dictionary()


def noise(seed, symbols, period, length):
    unit = bytes(random.Random(seed).choices(range(symbols), k=period))
    return (unit * (length // period + 1))[:length]


def prose(seed, words):
    """Dictionary words in the forms that brotli's transforms give."""
    generator = random.Random(seed)
    chosen = [WORDS[generator.randrange(7 * 2048)] for _ in range(words)]
    forms = [bytes, bytes.upper, bytes.title, lambda word: word[:-1], lambda word: word[2:]]
    ends = [b" ", b", ", b" the ", b'="']
    return b"".join(generator.choice(forms)(word) + generator.choice(ends) for word in chosen)


def counters(step, count):
    return b"".join((step * number).to_bytes(4, "little") for number in range(count))


inputs = st.lists(
    st.binary(max_size=20)
    | st.builds(
        noise, st.integers(0, 9), st.integers(1, 256), st.integers(1, 900), st.integers(0, 1500)
    )
    | st.builds(prose, st.integers(0, 99), st.integers(0, 60))
    | st.builds(counters, st.integers(1, 999), st.integers(0, 400)),
    max_size=3,
).map(b"".join)
SAMPLE = prose(0, 12) + noise(0, 4, 90, 250)


def opened(name):
    try:
        return catalog().compressors.get(name)
    except Unavailable as error:
        pytest.skip(str(error))


def accounted(format, stream, data):
    dissection = DISSECTORS[format](stream)
    assert dissection.data == data
    assert sum(dissection.bits.values()) == 8 * len(stream)
    return dissection


@pytest.mark.parametrize(
    ("pattern", "levels"),
    [
        ("brotli:quality={}", range(12)),
        ("brotli:quality=10,lgwin={}", range(10, 25)),
        ("zstd:level={}", [-100, -20, *range(-5, 23)]),
        ("lz4:level={}", range(17)),
        ("snappy{}", ["", "-framed"]),
        ("libdeflate:level={}", range(13)),
        ("zlib-ng:level={}", range(10)),
        ("isal:level={}", range(4)),
        ("zopfli:iterations={}", [1]),
        ("node-{}", ["gzip", "deflate", "brotli"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reads_each_library_at_all_levels(pattern, levels):
    compressors = [opened(pattern.format(level)) for level in levels]

    @settings(max_examples=15)
    @given(inputs)
    def reads(data):
        for compressor in compressors:
            accounted(compressor.format, compressor.compress(data), data)

    reads()


@pytest.mark.parametrize(
    "name", ["brotli:quality=1", "brotli:quality=9", "zstd:level=7", "lz4", "snappy-framed"]
)
def test_reads_streams_of_several_blocks(name):
    compressor = opened(name)
    data = (prose(1, 1500) + counters(3, 2000) + noise(1, 9, 7000, 60_000)) * 2
    data += bytes(300_000) + random.Random(0).randbytes(140_000) + data[5000:9000]
    accounted(compressor.format, compressor.compress(data), data)


def test_reads_brotli_that_switches_between_tables():
    data = prose(1, 600) + counters(7, 1500) + noise(1, 9, 4000, 4000) + prose(2, 600)
    accounted("brotli", brotli.compress(data, mode=brotli.MODE_FONT), data)


def test_brotlis_contexts_have_the_checksums_that_the_rfc_gives():
    tables = (*CONTEXTS[2], CONTEXTS[3][1])
    assert [zlib.crc32(bytes(table)) for table in tables] == [0x8E91EFB7, 0xD01A32F4, 0x0DD7A0D6]


def test_brotlis_words_are_shown_with_their_entries():
    (block,) = DISSECTORS["brotli"](brotli.compress(b"INTERNATIONAL ")).blocks
    assert [(type(t), t.data, t.entry) for t in block.tokens] == [
        (Word, b"INTERNATIONAL ", b"International ")
    ]
    forms = [look_up(4, transform << 10) for transform in range(122)]
    assert [form and form[0] for form in forms[:5]] == [
        b"time",
        b"time ",
        b" time ",
        b"ime",
        b"Time ",
    ]
    assert (forms[73][0], forms[121]) == (b" the time of the ", None)


@pytest.mark.parametrize(
    ("format", "stream", "tokens"),
    [
        ("snappy", "0900611101", [Literals(b"a", b"\x08", 8), Match(8, 1, 16, 8)]),
        ("snappy", "020061" + "0301000000", [Literals(b"a", b"\x08", 8), Match(1, 1, 40, 32)]),
        ("lz4", "14610100" + "1062", [Literals(b"a", b"\x08"), Match(8, 1, 24, 16)]),
        ("zstd", "28b52ffd2009" + "4b000061", [Literals(b"a", b"\x08"), Match(8, 1, 0)]),
    ],
)
def test_tokens_cost_what_the_format_says(format, stream, tokens):
    (block,) = DISSECTORS[format](bytes.fromhex(stream)).blocks
    assert block.tokens[:2] == tokens


def test_options_of_frames_are_framing():
    lz4, zstandard = pytest.importorskip("lz4.frame"), pytest.importorskip("zstandard")
    skipped = b"\x53\x2a\x4d\x18\x02\0\0\0hi"
    for format, plain, dressed in (
        ("lz4", lz4.compress(SAMPLE), lz4.compress(SAMPLE, content_checksum=True)),
        (
            "zstd",
            zstandard.compress(SAMPLE),
            zstandard.ZstdCompressor(write_checksum=True).compress(SAMPLE),
        ),
    ):
        one = accounted(format, plain, SAMPLE).framing_bits
        both = accounted(format, plain + skipped + dressed, 2 * SAMPLE).framing_bits
        assert both == 2 * one + 8 * len(skipped) + 32
    long = SAMPLE * 400
    accounted("lz4", lz4.compress(long, block_linked=False, block_checksum=True), long)


@pytest.mark.parametrize("name", NAMES)
def test_the_format_is_recognized_where_none_is_stated(name):
    for data in (b"", b"a", SAMPLE):
        assert recognize(opened(name).compress(data)).data == data


@pytest.mark.parametrize("store_size", [True, False])
def test_lz4_without_a_frame_is_recognized(store_size):
    stream = pytest.importorskip("lz4.block").compress(SAMPLE, store_size=store_size)
    assert (recognize(stream).data, recognize(stream).framing_bits) == (SAMPLE, 32 * store_size)


@pytest.mark.parametrize("name", NAMES)
def test_every_truncation_is_called_one(name):
    compressor = opened(name)
    stream = compressor.compress(SAMPLE)
    # Framed snappy has no end mark, and until its fifth byte might be raw.
    for length in range(11 if name == "snappy-framed" else 1, len(stream)):
        with pytest.raises(BadInput, match="truncated"):
            DISSECTORS[compressor.format](stream[:length])


@pytest.mark.parametrize("name", NAMES)
def test_a_flipped_bit_is_refused_or_read_as_the_library_reads_it(name):
    compressor, generator = opened(name), random.Random(0)
    whole = compressor.compress(SAMPLE)
    for bit in generator.sample(range(8 * len(whole)), 120):
        stream = bytearray(whole)
        stream[bit // 8] ^= 1 << bit % 8
        agrees_with_library(bytes(stream), compressor.format)


@pytest.mark.parametrize(
    ("format", "stream", "problem"),
    [
        ("snappy", b"\xff\xff\xff\xff\x0f\x00a", "limit"),
        ("zstd", b"\x28\xb5\x2f\xfd\x00\x58" + b"\x02\x00\x10a" * 100_000, "limit"),
        ("brotli", b"\xf8\xff\xff\x0f", "limit"),
        (
            "lz4",
            b"\x04\x22\x4d\x18\x60\x70\0\x05\0\x01\0\x1fa\x01\0" + b"\xff" * 65536 + b"\0",
            "limit",
        ),
        ("snappy", b"\x05\x00a\x01\x02", "before the start"),
        ("snappy", b"\xff\x06\0\0sNaPpY\x02\x04\0\0abcd", "no chunk type 2"),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x01\x0f\0\0a", "no block type 3"),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x02\x09\0\0a", "length that it states"),
        ("lz4", zlib.compress(b"abc"), "not a valid lz4 frame"),
        ("brotli", b"\x3b\0", "more bytes follow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_and_no_stream_may_stand_for_gigabytes(format, stream, problem):
    with pytest.raises(BadInput, match=problem):
        DISSECTORS[format](stream)


@pytest.mark.slow
@pytest.mark.parametrize("format", SETTINGS)
def test_atheris_finds_no_disagreement_with_the_library(tmp_path, format):
    pytest.importorskip("atheris")
    opened(SETTINGS[format][0])
    flags = ["-runs=2000", "-seed=1", "-len_control=0", "-max_len=200"]
    command = [sys.executable, FUZZER, format, *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "Done 2000" in done.stderr, done.stdout + done.stderr
