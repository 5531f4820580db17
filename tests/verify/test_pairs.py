from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.domains.choose import alphabet_from_hex
from ncdfuzz.model.target import escape_separator
from ncdfuzz.verify.pairs import AllPairs, alphabet_from_text


@given(st.binary(min_size=1, max_size=4), st.integers(0, 5), st.integers(1, 200), st.data())
def test_blocks_cover_the_rest_of_the_domain_from_any_rank(alphabet, max_total, most, data):
    domain = AllPairs(alphabet, max_total)
    symbols = sorted(set(alphabet))
    strings = [bytes(s) for n in range(max_total + 1) for s in product(symbols, repeat=n)]
    start = data.draw(st.integers(0, len(strings)))
    blocks = list(domain.blocks(start, domain.strings, most))
    assert [s for block in blocks for s in domain.strings_in(block)] == strings[start:]
    assert all(block.size <= most for block in blocks)
    assert domain.pairs_before(start) == sum(len(s) + 1 for s in strings[:start])


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        ("00ff", b"\0\xff"),
        ("0x61, 0x62", b"ab"),
        ("61-63 0A", b"abc\n"),
        ("00-FF", bytes(range(256))),
    ],
)
def test_hex_alphabets(text, alphabet):
    assert alphabet_from_hex(text) == alphabet


@pytest.mark.parametrize("text", ["6", "616", "zz", "63-61", "61-", "6 1", "61-62-63"])
def test_bad_hex_is_refused(text):
    with pytest.raises(BadInput, match="not a hex alphabet"):
        alphabet_from_hex(text)


@given(st.binary(max_size=20))
def test_any_bytes_can_be_typed_both_ways(alphabet):
    assert alphabet_from_hex(alphabet.hex(" ")) == alphabet
    assert alphabet_from_text(escape_separator(alphabet)) == alphabet


@given(st.text("0189afxXg-, é", max_size=10))
def test_parsers_give_bytes_or_a_clear_error(text):
    for parse in (alphabet_from_hex, alphabet_from_text):
        try:
            assert isinstance(parse(text), bytes)
        except BadInput as error:
            assert repr(text) in str(error)
