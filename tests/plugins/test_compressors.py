import json
import random
import subprocess
from functools import partial
from importlib import import_module
from operator import attrgetter

import pytest

from ncdfuzz import Unavailable, assert_conforms
from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.meter import Meter
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.conformance import require_conformance, samples_in

# The module, the function and its arguments: none but those that choose the format.
PYTHON = {
    "deflate": ("zlib", "compress", {}),
    "deflate-raw": ("zlib", "compress", {"wbits": -15}),
    "gzip": ("gzip", "compress", {"mtime": 0, "compresslevel": 9}),
    "brotli": ("brotli", "compress", {}),
    "bz2": ("bz2", "compress", {}),
    "lzma": ("lzma", "compress", {}),
    "zstd": ("zstandard", "compress", {}),
    "lz4": ("lz4.frame", "compress", {}),
    "snappy": ("cramjam", "snappy.compress_raw", {}),
    "snappy-framed": ("cramjam", "snappy.compress", {}),
    "ppmd": ("pyppmd", "compress", {}),
    "libdeflate": ("deflate", "zlib_compress", {}),
    "zlib-ng": ("zlib_ng.zlib_ng", "compress", {}),
    "isal": ("isal.isal_zlib", "compress", {}),
    "zopfli": ("zopfli.zlib", "compress", {}),
}
NODE = {"node-gzip": "gzipSync", "node-deflate": "deflateSync", "node-brotli": "brotliCompressSync"}
NAMES = [*PYTHON, *NODE, "zstd-fixed"]
ON_LONG_INPUTS = [pytest.param(n, marks=[pytest.mark.slow] * (n == "zopfli")) for n in NAMES]


def varied_inputs():
    rng = random.Random(0)
    for length, symbols, period in [
        *((length, 2, 3) for length in (0, 1, 7, 31, 32, 260)),
        *((600, symbols, 600) for symbols in (1, 4, 256)),
        (4000, 16, 900),
        (70_000, 256, 500),
    ]:
        unit = bytes(rng.choices(range(symbols), k=period))
        yield (unit * (length // period + 1))[:length]
    # Prose-like input, on which neighbouring levels differ.
    words = [bytes(rng.choices(b"etaoin", k=rng.randint(2, 7))) for _ in range(40)]
    yield b" ".join(rng.choices(words, k=2000))


INPUTS = list(varied_inputs())


def opened(spec):
    try:
        return catalog().compressors.get(spec)
    except Unavailable as error:
        pytest.skip(str(error))


def in_node(imports, call):
    inputs = "JSON.parse(readFileSync(0)).map((hex) => Buffer.from(hex, 'hex'))"
    script = f"""{imports}; import {{ readFileSync }} from "node:fs";
        console.log(JSON.stringify({inputs}.map((data) => {call}.toString("hex"))))"""
    command = ["node", "--input-type=module", "-e", script]
    printed = subprocess.check_output(command, input=json.dumps([d.hex() for d in INPUTS]).encode())
    return list(map(bytes.fromhex, json.loads(printed)))


def extreme_settings():
    for name in NAMES:
        for key, (default, choices) in catalog().compressors.factories[name].parameters.items():
            values = [choices[0], choices[-1]] if isinstance(choices, range) else choices
            # These two would take seconds.
            slow = {("zopfli", 1000), ("lzma", 9)}
            yield from (
                f"{name}:{key}={v}" for v in values if v != default and (name, v) not in slow
            )


def test_every_built_in_is_tested_here():
    providers = catalog().compressors.providers
    assert {name for name in providers if providers[name].startswith("ncdfuzz_plugins.")} == {
        *NAMES
    }


@pytest.mark.parametrize("spec", [*NAMES, *extreme_settings()])
def test_conforms(spec):
    require_conformance(opened(spec), samples_in(Domain()))


@pytest.mark.slow
@pytest.mark.parametrize("spec", [*NAMES, *extreme_settings()])
def test_a_brief_search_finds_no_failing_round_trip(spec):
    assert_conforms(opened(spec))


@pytest.mark.parametrize("name", ON_LONG_INPUTS[:-1])  # no library has zstd-fixed as its default
def test_the_default_gives_the_bytes_of_the_plain_library_call(name):
    ours = list(map(opened(name).compress, INPUTS))
    if name in NODE:
        theirs = in_node("import zlib from 'zlib'", f"zlib.{NODE[name]}(data)")
    else:
        module, function, arguments = PYTHON[name]
        call = partial(attrgetter(function)(import_module(module)), **arguments)
        theirs = [bytes(call(data)) for data in INPUTS]
    if name == "gzip":  # byte 9 names the operating system, which Python's versions disagree on
        ours, theirs = ([data[:9] + data[10:] for data in each] for each in (ours, theirs))
    assert ours == theirs


TUNED = ["deflate:level=0", "deflate:level=1,wbits=9", "gzip:memlevel=1,strategy=rle"]
TUNED += ["lzma:preset=1", "lzma:preset=4", "zstd:level=-5", "node-brotli:lgwin=10,quality=3"]


@pytest.mark.parametrize("spec", [*ON_LONG_INPUTS, *TUNED])
def test_shortcuts_and_exported_source_agree_with_compress(spec):
    compressor = opened(spec)
    outputs = list(map(compressor.compress, INPUTS))
    sizes = list(map(len, outputs))
    fast = Meter(make_target(compressor), make_policy("raw"), fast=True)
    if compressor.size:
        assert list(map(fast.size, INPUTS)) == fast.size_many(INPUTS) == sizes
    if compressor.primed:
        for cut in (300, 3000):
            assert [fast.sizes_after(data[:cut], [data[cut:]])[0] for data in INPUTS] == sizes
    language, imports, call = compressor.source
    if language == "javascript":
        assert in_node(imports, call) == outputs
    else:
        exec(f"{imports}\ndef plain(data): return bytes({call})", scope := {})
        assert list(map(scope["plain"], INPUTS)) == outputs


@pytest.mark.parametrize(
    ("name", "x", "y", "sizes"),
    [
        ("gzip", b"pewpew", b"pewpew", (26, 26, 25)),
        ("deflate", b"pewpew", b"pewpew", (14, 14, 13)),
        ("brotli", b"pewpew", b"pewpew", (10, 10, 13)),
        ("node-gzip", b"pewpew", b"pewpew", (26, 26, 25)),
        ("deflate", b"aaaa", b"aaaa", (12, 12, 11)),
        ("brotli", b"<meta chars", b'et="utf-8">', (15, 15, 10)),
        ("libdeflate", b"a" * 16, b"a" * 16, (27, 27, 11)),
        ("snappy-framed", b"", b"", (0, 0, 0)),
    ],
)
def test_known_sizes(stock_zlib, name, x, y, sizes):
    assert Meter(make_target(opened(name)), make_policy("raw")).sizes(x, y) == sizes


@pytest.mark.parametrize(
    "spec",
    ["gzip", "deflate:wbits=12", "brotli:lgwin=10", "node-gzip", "node-brotli:lgwin=12", "lz4"],
)
def test_a_copy_is_seen_within_the_hinted_window_and_not_past_it(spec):
    compressor = opened(spec)
    (hints,) = catalog().hints(compressor)
    near, far = (random.Random(0).randbytes(n) for n in (hints.window // 2, hints.window + 1))
    assert len(compressor.compress(near * 2)) < 1.5 * len(near)
    assert len(compressor.compress(far * 2)) > 1.9 * len(far)


def test_brotli_hints_are_words_of_its_dictionary():
    (hints,) = catalog().hints(opened("brotli"))
    assert hints.words[0] == b"time"  # the first word in RFC 7932, appendix A
    assert {len(hints.words[index]) for index in range(0, len(hints.words), 997)} == {*range(4, 25)}


def test_without_node_its_compressors_are_unavailable(cli, tmp_path):
    bare = {"PATH": str(tmp_path)}
    listed = cli("plugins", "--json", env=bare).json["compressors"]
    assert {each["status"] for each in listed if each["name"] in NODE} == {"missing"}
    assert "Node.js" in cli("measure", "a", "b", "--plugin", "node-gzip", env=bare, status=2).stderr
