"""What is read from a target's code, in Python and in JavaScript."""

import json
import re
import shutil
import subprocess
from functools import partial
from json import loads as parse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.registry.targets import make_target
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.javascript_code import read_javascript, values_in
from ncdfuzz.search.generate.python_code import Name

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
is_code = re.compile("[A-Z]{3}").fullmatch
UNITS = {"kg": {"stone", "ounce"}}


def test_python_code_gives_its_literals_patterns_and_parsers():
    def distance(x, y):
        """Not a literal."""
        return is_code(x) or re.match(r"\d+-\d", y) or parse(x) in UNITS or len(x) > 3 * 1024

    clues = Clues.of(make_target(distance=distance))
    assert set(clues.words) == {rb"\d+-\d", b"kg", b"stone", b"ounce"}
    assert {pattern.pattern for pattern in clues.patterns} == {"[A-Z]{3}", r"\d+-\d"}
    assert clues.numbers == [3072]
    assert clues.formats == ["json"]


class Measure:
    def __init__(self, unit):
        self.unit = unit

    def between(self, x, y, scale="metres"):
        return self.unit in x or "inside" in y

    __call__ = between


@pytest.mark.parametrize(
    "distance",
    [Measure("held").between, Measure("held"), partial(Measure.between, Measure("held"))],
    ids=["bound method", "instance", "partial"],
)
def test_clues_come_from_any_kind_of_callable(distance):
    assert {b"held", b"inside", b"metres"} <= set(Clues.of(make_target(distance=distance)).words)


def test_a_round_trip_gets_clues_from_both_functions(cli, tmp_path):
    (tmp_path / "codec.py").write_text(
        "def pack(data): return data\n"
        "def unpack(data): return data.replace(b'<only in unpack>', b'')"
    )
    flags = ["--compressor", "codec.py:pack", "--decompressor", "codec.py:unpack", "--jobs", 1]
    done = cli("run", *flags, "--check", "roundtrip", "--evals", 1000, status=1)
    assert "<only in unpack>" in done.stdout


def test_a_branch_in_a_built_in_plugin_is_not_the_targets_code():
    clues = Clues.of(make_target("lzma", separator=" "))
    assert (clues.reads_inputs, clues.words) == (False, [b" "])


def test_javascript_gives_its_literals_and_tells_division_from_patterns():
    source = r"""
        // 'not this' /nor this/
        const half = a / 2 / b, most = 64 * 1024, bits = 1 << 4, big = 2 ** 10 * 0x2, part = 0.75;
        if (/^(?<n>\d+)[/]\k<n>$/i.test(x)) return `to ${x}\u{1F600}` + 'it\'s'; /* "no" */
    """
    values = [value for value in values_in(source) if not isinstance(value, Name)]
    pattern = re.compile(r"^(?P<n>\d+)[/](?P=n)$", re.IGNORECASE)
    assert values == [2, 65536, 16, 2048, pattern, "to ", "\U0001f600", "it's"]


@given(st.text(), st.booleans())
def test_any_string_literal_is_read_back(text, escaped):
    assert list(values_in(f"f({json.dumps(text, ensure_ascii=escaped)})")) == [Name("f"), text]


@given(
    st.lists(st.sampled_from([*"/\\'\"`[](){}*<$\n 1xe_.", r"\p{L}", r"\u{zz}", "(?<", "**", "<<"]))
)
def test_any_source_text_is_read_without_error(parts):
    for value in values_in("".join(parts)):
        assert isinstance(value, str | int | re.Pattern | Name | None)


@needs_node
def test_what_a_translated_pattern_matches_the_original_matches():
    from ncdfuzz.search.generate.formats import matching

    drawn = []
    for source in [r"/^\p{Lu}[\p{Nd}_]+$/u", r"/^(?<a>x|y)\k<a>[^]\u{1F600}$/u", r"/^\P{L}$/u"]:

        @given(matching(next(values_in(source))))
        def collect(text):
            drawn.append(f"{source}.test({json.dumps(text)})")  # noqa: B023

        collect()
    script = f"console.log([{', '.join(drawn)}].every(Boolean))"
    assert len(drawn) > 100
    assert subprocess.check_output(["node", "-e", script], text=True) == "true\n"


def test_relative_imports_are_followed_once(tmp_path):
    (tmp_path / "a.mjs").write_text('import { f } from "./b.js"; import "./gone.js"; f("one")')
    (tmp_path / "b.js").write_text('require("./a.mjs"); f("two")')
    strings = [v for v in read_javascript((tmp_path / "a.mjs").as_uri()) if isinstance(v, str)]
    assert strings[:2] == ["one", "two"]
    assert strings.count("one") == 1
