"""Similarities, scales, round trips, and findings of one check that differ from each other."""

import zlib
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncdfuzz
from ncdfuzz.measure.variety import classes_needed
from ncdfuzz.model.target import TargetSpec

QUICK = {"evals": 1500, "seed": 1, "jobs": 1, "max_size": 64}


def jaccard(x: str, y: str):
    a, b = set(x), set(y)
    return len(a & b) / len(a | b) if a | b else 1.0


@given(st.integers(-300, 300), st.booleans(), st.sampled_from([1, 100, 0.5, 255]))
def test_a_value_is_shown_as_the_function_gave_it(hundredths, similarity, scale):
    spec = TargetSpec("distance", "f", similarity=similarity, scale=scale)
    assert spec.shown(spec.as_distance(hundredths / 100)) == hundredths / 100


@pytest.mark.parametrize("scale", [1, 100])
def test_a_correct_similarity_passes_the_bounds_and_the_axioms(scale):
    checks = "lower,upper,identity,nearest,symmetry,triangle"
    scaled = lambda x, y: jaccard(x, y) * scale  # noqa: E731
    ncdfuzz.assert_bounded(similarity=scaled, scale=scale, checks=checks, text=True, **QUICK)


@pytest.mark.parametrize(
    ("value", "check", "other"), [(104, "upper", "lower"), (-3, "lower", "upper")]
)
def test_bounds_are_those_of_the_similarity_itself(value, check, other, tmp_path):
    def similarity(x: str, y: str):
        return value if len(x) == 3 else 100 * jaccard(x, y)

    result = ncdfuzz.fuzz(similarity=similarity, scale=100, corpus=tmp_path, **QUICK)
    case = ncdfuzz.load_case(result.checks[check].smallest.path)
    assert (case.value, case.verdict.working) == (value, f"s(x, y) = {value}.0")
    assert (case.target.similarity, case.target.scale) == (True, 100)
    assert not result.checks[other].violated


def test_a_tolerance_is_in_the_functions_own_units():
    def lopsided(x: str, y: str):
        return 100.0 if x == y else 50.0 + 3 * (x < y)

    options = {"similarity": lopsided, "scale": 100, "checks": "symmetry", **QUICK}
    assert not ncdfuzz.fuzz(tolerance=3, **options).violated
    assert ncdfuzz.fuzz(tolerance=2.9, **options).checks["symmetry"].worst.value == pytest.approx(3)


@pytest.mark.parametrize(
    ("kind", "holds", "breaks"), [("similarity", 0.2, 0.21), ("distance", 0.9, 0.89)]
)
def test_a_value_at_the_threshold_passes(kind, holds, breaks):
    options = {kind: lambda x, y: 0.9 if len(x) % 2 else 0.2, **QUICK, "evals": 200}
    assert not ncdfuzz.fuzz(threshold=holds, **options).violated
    assert ncdfuzz.fuzz(threshold=breaks, **options).checks["threshold"].worst.value == holds


def encode_runs(text):
    runs = ("".join(group) for _, group in groupby(text))
    return "".join(f"{len(run)}{run[0]}" for run in runs)


def decode_runs(packed):
    return "".join(int(packed[at]) * packed[at + 1] for at in range(0, len(packed), 2))


def test_a_codec_of_strings_is_found_out_and_searched():
    result = ncdfuzz.fuzz(encode_runs, decompressor=decode_runs, **QUICK)
    assert list(result.checks) == ["roundtrip"] and result.input_types == ("text",)
    assert result.checks["roundtrip"].smallest.x == b"a" * 10


def test_a_correct_codec_passes_whatever_it_returns():
    assert not ncdfuzz.fuzz(zlib.compress, decompressor=zlib.decompress, **QUICK).violated
    assert not ncdfuzz.fuzz("zlib:compress(1)", decompressor="zlib:decompress", **QUICK).violated
    codes = {"decompressor": lambda codes: "".join(map(chr, codes)), **QUICK}
    assert not ncdfuzz.fuzz(lambda text: list(map(ord, text)), **codes).violated


def test_an_exception_of_the_compressor_is_a_finding_of_the_round_trip():
    def headed(data: bytes):
        return bytes([data[0]]) + data

    result = ncdfuzz.fuzz(headed, decompressor=lambda data: data[1:], **QUICK)
    assert "compress raised IndexError" in result.checks["roundtrip"].smallest.verdict.working
    allowed = {"decompressor": lambda data: data[1:], "allow": IndexError}
    assert not ncdfuzz.fuzz(headed, **allowed, **QUICK).violated


def test_one_bug_does_not_hide_the_next():
    def lossy(data: bytes):
        return data.lower().replace(b"\0", b"").replace(b"77", b"7")

    result = ncdfuzz.fuzz(lossy, decompressor=bytes, **{**QUICK, "evals": 20_000})
    check = result.checks["roundtrip"]
    assert {case.x for case in (check.smallest, *check.other_findings)} == {b"A", b"\0", b"77"}


def test_bugs_that_raise_at_one_line_are_told_apart():
    def fragile(data: bytes):
        assert b"\0" not in data and b"Q" not in data
        return data

    check = ncdfuzz.fuzz(bytes, decompressor=fragile, text=False, **QUICK).checks["roundtrip"]
    assert {case.x for case in (check.smallest, *check.other_findings)} == {b"Q", b"\0"}


def test_one_bug_is_shown_once():
    result = ncdfuzz.fuzz(distance=lambda x, y: 2.0 * (len(x) > 3), text=True, **QUICK)
    assert result.violated and not result.checks["upper"].other_findings


@given(st.text(max_size=5), st.text(max_size=5))
def test_only_the_classes_that_matter_are_named(before, after):
    inputs = [f"{before}7{after}".encode()]
    assert classes_needed(inputs, lambda data: b"7" in data[0], text=True) == "digits"
