"""Generators mean the same in the expander, in a case file, and in both exported languages."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from struct import pack

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput, load_case
from ncdfuzz.corpus.format import case_name, decode_case, dump_case
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Segment, affordable, expand, split
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.model.units import Column, Lookup, Noise, Numbers, Table, Words, walk
from ncdfuzz.registry.selection import Selection
from ncdfuzz.report.export.files import export_source

# Never edit this file: it stands for the corpora that users already have.
[GOLDEN] = Path(__file__).with_name("golden").glob("*.v2")
CASE = load_case(GOLDEN)

words = st.binary(min_size=1, max_size=6)
integers = st.integers(-3, 300) | st.integers(-(2**64), 2**64)
ends = st.just(0) | st.integers(1, 40) | st.integers(0, 2**64 - 1)


@st.composite
def numbers(draw, parts):
    notation = draw(st.sampled_from(["little", "big", "float", "decimal", "hex"]))
    width = draw(st.sampled_from([4, 8]) if notation == "float" else st.integers(1, 22))
    first, step, gain = draw(integers), draw(integers), draw(st.just(0) | integers)
    jumps = draw(parts) if gain else b"\0"
    return Numbers(notation, width, first, step, gain, jumps, draw(ends), draw(ends))


def generators(parts):
    columns = st.lists(st.builds(Column, parts, st.integers(1, 3)), min_size=1, max_size=3)
    return (
        numbers(parts)
        | st.builds(Table, columns.map(tuple))
        | st.builds(Lookup, parts, parts)
        | st.builds(Words, st.lists(words, min_size=1, max_size=4).map(tuple))
    )


noises = st.builds(Noise, st.integers(0, 9), st.integers(1, 99), st.integers(1, 256), st.just(7))
leaves = words | noises
units = generators(leaves | generators(leaves | generators(leaves)))
segments = st.builds(Segment, units, st.integers(1, 3000), st.integers(0, 300))


def case_of(*recipe, name="deflate"):
    return replace(CASE, target=TargetSpec("plugin", name), inputs=(recipe, b""))


def document_with(unit, length=100, start=0):
    document = json.loads(GOLDEN.read_text())
    document["x"]["recipe"] = [{"unit": unit, "length": length, "start": start}]
    return document


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (Numbers("big", 2, 255), b"\0\xff\1\0\1\1"),
        (Numbers("little", 3, 1, -1), b"\1\0\0\0\0\0\xff\xff\xff"),
        (Numbers("big", 9, -1), b"\0" + b"\xff" * 8 + bytes(9)),
        (Numbers("float", 4, 1500, 250), pack("<2f", 1.5, 1.75)),
        (Numbers("decimal", 2, 9, 45), b"095499144"),
        (Numbers("hex", 1, 14), b"ef1011"),
        (Numbers("decimal", 1, 1, 3, modulus=7), b"14736251"),
        (Numbers("decimal", 1, restart=3), b"0120120"),
        (Numbers("decimal", 1, 0, 0, 2, b"\0\1"), b"002244"),
        (Table((Column(Numbers("decimal", 1, 9)), Column(b"abc", 2))), b"9ab10ca11bc"),
        (Lookup(b"\1\1\4\0", Words((b"to ", b"be", b"?"))), b"bebebeto be"),
    ],
)
def test_expansions_never_change(unit, expected):
    assert expand((Segment(unit, len(expected)),)) == expected


def test_version_2_is_read_written_and_named_as_ever():
    assert json.loads(dump_case(CASE)) == json.loads(GOLDEN.read_text())
    assert case_name(CASE) == f"{GOLDEN.stem}.json"
    parts = [part for recipe in CASE.inputs for s in recipe for _, part in walk(s.unit)]
    assert set(map(type, parts)) == {bytes, Noise, Words, Numbers, Table, Lookup}
    assert len({part.notation for part in parts if isinstance(part, Numbers)}) == 5


def test_only_a_case_with_a_generator_is_version_2():
    plain, generated = (case_of(Segment(unit, 9)) for unit in (b"ab", Words((b"ab",))))
    assert [json.loads(dump_case(c))["ncdfuzz_case"] for c in (plain, generated)] == [1, 2]


@given(segments, st.integers(0, 3000))
def test_a_generator_survives_saving_and_splitting(segment, position):
    assume(affordable((segment,)))
    case = case_of(segment)
    assert decode_case(json.loads(dump_case(case))) == case
    assert len(case.x) == segment.length
    assert b"".join(map(expand, split((segment,), position))) == case.x


@given(segments)
def test_exported_python_gives_the_same_bytes(segment):
    source, names = export_source([case_of(segment)], Selection(), None, None).source, {}
    exec(source, names)
    assert eval(re.search(r"    x = (.*)", source)[1], names) == expand((segment,))


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@settings(max_examples=4)
@given(st.lists(segments, min_size=12, max_size=12))
def test_exported_javascript_gives_the_same_bytes(drawn):
    case = case_of(*drawn, *CASE.inputs[0], *CASE.inputs[1], name="node-deflate")
    source = export_source([case], Selection(), None, None).source
    expression = re.search(r"const x = (.*);", source)[1]
    script = f"{source[: source.index('test(')]}process.stdout.write({expression})"
    printed = subprocess.check_output(["node", "--input-type=module"], input=script.encode())
    assert sha256(printed).digest() == sha256(case.x).digest()


def nested(depth):
    return (
        {"lookup": {"keys": nested(depth - 1), "values": {"text": "a"}}} if depth else {"hex": "00"}
    )


def counter(**changes):
    return {"numbers": Numbers("big", 1)._asdict() | {"jumps": None} | changes}


def wide(unit):
    return {"table": [{"take": MAX_INPUT_SIZE, "of": unit}]}


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (document_with(wide(wide({"text": "a"}))), "bytes of work"),
        (document_with(counter(), start=2 * MAX_INPUT_SIZE), "bytes of work"),
        (document_with({"words": [{"text": "a"}, {"text": "b" * 9999}]}, 10**6), "bytes of work"),
        (document_with(nested(9)), "nested more than 8"),
        (document_with(nested(8)), "checksum"),
        (document_with({"words": []}), "'words' is empty"),
        (document_with({"words": [{"text": ""}]}), "empty unit"),
        (document_with({"words": [7]}), "'text' is missing"),
        (document_with({"table": [{"take": 0, "of": {"text": "a"}}]}), "'take' is 0"),
        (document_with(counter(notation="float")), "not 4 or 8"),
        (document_with(counter(notation="octal")), "notation"),
        (document_with(counter(width=65)), "'width' is 65"),
        (document_with(counter(modulus=2**64)), "'modulus' is"),
        (document_with(counter(gain=1)), "'jumps' must be"),
        (document_with(counter()) | {"ncdfuzz_case": 1}, "'text' is missing"),
    ],
)
def test_a_bad_generator_is_refused(document, reason):
    with pytest.raises(BadInput, match=reason):
        decode_case(document)


def test_numpy_is_loaded_only_for_a_generator():
    script = "import sys, ncdfuzz; ncdfuzz.load_case(sys.argv[1]).x; print('numpy' in sys.modules)"
    files = [next(GOLDEN.parent.glob("identity-*.v1")), GOLDEN]
    loaded = [subprocess.check_output([sys.executable, "-c", script, file]) for file in files]
    assert loaded == [b"False\n", b"True\n"]
