"""`--edits`: no input is further from its stored item than allowed, and the fewest edits win."""

import contextlib
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.domains.choose import choose_domain
from ncdfuzz.measure.order import simplicity, size_of
from ncdfuzz.search.generate.edits import Edits


def levenshtein(a, b):
    """Written out, so that the library is checked against something else."""
    with contextlib.suppress(UnicodeDecodeError):
        a, b = a.decode(), b.decode()
    row = list(range(len(b) + 1))
    for i, old in enumerate(a, 1):
        above, row = row, [i]
        for j, new in enumerate(b):
            row.append(min(above[j] + (old != new), above[j + 1] + 1, row[j] + 1))
    return row[-1]


inputs = st.binary(max_size=12) | st.text("ab é😀", max_size=12).map(str.encode)
restrictions = st.sampled_from([{}, {"text": False}, {"regex": "(?s).*"}, {"max_size": 6}])


@given(st.lists(inputs, min_size=1, max_size=3), inputs, inputs, st.integers(1, 4), restrictions)
def test_any_candidates_become_an_item_and_something_near_it(items, x, y, most, restriction):
    domain = choose_domain(stored=items, edits=most, **restriction)
    if real := domain.realize((x, y)):
        assert set(real) & set(items) and levenshtein(*real) <= most
        assert domain.admits(real)


@given(st.text("ab é", max_size=8), st.text("ab é", max_size=8), st.integers(1, 4))
def test_everything_within_the_limit_is_admitted_and_nothing_else(item, other, most):
    pair = item.encode(), other.encode()
    domain = choose_domain(stored=[item], edits=most, alphabet="ab é")
    assert domain.admits(pair) == (levenshtein(*pair) <= most)
    assert size_of(pair, edited=True) == levenshtein(*pair)


@pytest.mark.parametrize("item", ["", "a", "aB é", "é é aa"])
def test_the_single_edits_are_complete(item):
    letters = "aB é"
    made = set(Edits(choose_domain(stored=[item], alphabet=letters)).single(item.encode()))
    lengths = range(max(len(item) - 1, 0), len(item) + 2)
    texts = ("".join(each).encode() for n in lengths for each in product(letters, repeat=n))
    assert made == {text for text in texts if levenshtein(item.encode(), text) == 1}


@given(inputs, st.integers(1, 4), st.integers(0, 99))
def test_a_local_search_stays_within_the_limit(item, most, seed):
    rng = Random(seed)
    search = Edits(choose_domain(stored=[item], edits=most)).explore(item, rng)
    assert next(search) == item
    for _ in range(200):
        assert levenshtein(item, search.send(rng.random())) <= most


def test_look_alike_and_invisible_characters_need_a_domain_that_allows_them():
    def added(**restriction):
        edits = Edits(choose_domain(stored=["cap é"], edits=1, **restriction))
        return {char for each in edits.single("cap é".encode()) for char in each.decode()}

    assert added() == {*map(chr, range(32, 127)), "é"}
    assert added(regex=".*") >= {"\N{CYRILLIC SMALL LETTER A}", "\N{ZERO WIDTH SPACE}"}


def test_readable_variants_change_case_spacing_and_word_order():
    made = Edits(choose_domain(stored=["Pay me"])).readable(b"Pay me")
    assert {b"pay me", b"PAY ME", b"Pay me ", b"Pay  me", b"me Pay"} <= set(made)
    assert b"Pay me" not in made


def test_fewer_edits_come_first_and_then_more_readable_ones():
    best_first = [b"Pay me", b"pay  me", b"pay, me", b"paz me", b"pa{ me", b"pa\0 me", b"pay "]
    keys = [simplicity((b"pay me", other), edited=True) for other in best_first]
    assert keys == sorted(keys)


def test_an_item_over_the_default_size_can_be_edited():
    item = b"word " * 60_000
    assert choose_domain(stored=[item], edits=1).admits((item, item + b"!"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edits": 1}, "--stored"),
        ({"edits": 0, "stored": ["a"]}, "at least 1"),
        ({"edits": 1.5, "stored": ["a"]}, "whole number"),
        ({"edits": 1, "stored": ["a"], "strategy": st.text()}, "cannot be combined"),
        ({"edits": 1, "stored": ["abc"], "alphabet": "x"}, "none does"),
    ],
)
def test_edits_that_make_no_sense_are_refused(options, message):
    with pytest.raises(BadInput, match=message):
        assert choose_domain(**options).samples
