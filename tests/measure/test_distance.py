import bz2
import gzip
import lzma
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput, BlindWarning, Policy, TargetFault, ncd

pytestmark = pytest.mark.usefixtures("stock_zlib")


def test_the_default_is_safe():
    assert ncd("pewpew", "pewpew") == 0
    assert ncd("pewpew", "pewpew", "deflate", policy="raw") == -1 / 14
    assert ncd(b"pewpew", bytearray(b"pewpew"), compressor="gzip", policy="raw") == -1 / 26


def test_a_real_message_is_negative_when_joined_by_a_space():
    assert ncd(":-) :-)", ":-) :-)", "gzip", "raw", separator=" ") == -1 / 27


def test_gzip_stops_seeing_a_copy_past_its_window():
    data = random.Random(0).randbytes(32_507)
    assert ncd(data[:-1], data[:-1], "gzip", "raw") == pytest.approx(0.02, abs=0.01)
    with pytest.warns(BlindWarning, match="Under gzip, even an exact copy"):
        assert ncd(data, data, "gzip", "raw") == pytest.approx(1, abs=0.01)


@given(st.text(), st.text(), st.sampled_from(["xy", "min", "mean"]), st.integers(0, 19))
def test_it_is_the_textbook_formula_with_the_join_applied(x, y, order, strip):
    cx, cy, xy, yx = (
        len(gzip.compress(t.encode())) - strip for t in (x, y, f"{x}é{y}", f"{y}é{x}")
    )
    joined = {"xy": xy, "min": min(xy, yx), "mean": (xy + yx) / 2}[order]
    expected = (joined - min(cx, cy)) / max(cx, cy)
    join = {"separator": "é", "strip": strip, "order": order}
    assert ncd(x, y, "gzip", "raw", **join) == expected
    assert ncd(x, y, "gzip", "clamp", **join) == min(max(expected, 0), 1)


def test_it_takes_a_function_and_a_policy_of_your_own():
    share = Policy(name="share", formula=lambda cx, cy, cxy: (cxy, cx + cy), guarantees=["lower"])
    assert ncd("aaaa", "aaaa", zlib.compress, share) == 11 / 24


def test_two_empty_outputs_are_an_error_only_under_raw():
    assert ncd("", "", bytes) == 0
    with pytest.raises(BadInput, match="policy='constrained'"):
        ncd("", "", bytes, "raw")


def test_a_faulty_function_is_named_with_its_input():
    with pytest.raises(TargetFault, match="len returned int") as caught:
        ncd("b", "a", len)
    assert caught.value.inputs == (b"b",)


def test_a_copy_is_nearest():
    assert ncd("Yup", "Yup", "gzip", separator=" ") < ncd("Yup Yup", "Yup", "gzip", separator=" ")


def dna(length, seed=0):
    return bytes(random.Random(seed).choices(b"ACGT", k=length))


def mutated(sequence):
    """One letter in twenty is drawn anew."""
    rng = random.Random(1)
    return bytes(rng.choice(b"ACGT") if rng.random() < 0.05 else letter for letter in sequence)


def test_blindness_inside_the_stated_window_is_measured():
    x = dna(20_000)
    with pytest.warns(BlindWarning, match=r"2 items \(x, y\)") as caught:
        assert ncd(x, mutated(x), "deflate") > 0.8
    assert caught[0].filename == __file__


@pytest.mark.parametrize("pack", [gzip.compress, zlib.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("compressor", [None, "lzma"])
def test_already_compressed_data_is_named(pack, compressor):
    x = dna(3_000)
    with pytest.warns(BlindWarning, match="Already compressed"):
        ncd(pack(x), pack(mutated(x)), compressor)


@pytest.mark.filterwarnings("error")
def test_random_bytes_and_texts_that_start_like_a_signature_are_not():
    assert ncd(random.Random(0).randbytes(3_000), random.Random(1).randbytes(3_000)) > 0.9
    assert ncd("GIF89a is the format. " * 9, dna(500)) > 0.7


def test_a_changed_excerpt_of_a_long_sequence_is_recognised():
    whole = dna(40_000)
    for start in range(0, 30_000, 6_000):
        assert ncd(whole, mutated(whole[start : start + 8_000])) < 0.9
