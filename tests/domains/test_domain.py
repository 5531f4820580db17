"""What a domain makes of candidates, and what a case records of it."""

from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.domains.choose import alphabet_from_hex, choose_domain, domain_of, typed_alphabet
from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Segment, expand
from ncdfuzz.model.units import Column, Lookup, Noise, Numbers, Table, Words
from ncdfuzz.registry.targets import make_target

units = st.recursive(
    st.binary(min_size=1, max_size=4)
    | st.builds(Noise, st.just(1), st.integers(1, 50), st.integers(1, 256), st.integers(0, 255))
    | st.integers(0, 9).map(lambda first: Numbers("little", 1, first))
    | st.lists(st.binary(min_size=1, max_size=3), min_size=1, max_size=3).map(tuple).map(Words),
    lambda parts: (
        st.builds(Lookup, parts, parts) | st.tuples(parts.map(Column), parts.map(Column)).map(Table)
    ),
    max_leaves=4,
)


def case_in(domain, candidates, about_x=False):
    return Case(
        target=make_target("deflate").spec,
        build="",
        policy="raw",
        check="lower",
        inputs=domain.spell(candidates, domain.realize(candidates, about_x)),
        verdict=Verdict(True, 1, -1, None, ""),
        found={**domain.as_found(), **domain.notes_on(candidates, about_x)},
    )


@given(units, st.integers(0, 9))
def test_a_recipe_over_an_alphabet_is_still_a_recipe(unit, start):
    domain, recipe = choose_domain(alphabet="ACGT"), (Segment(unit, 90, start),)
    [real] = domain.realize([recipe])
    [spelt] = domain.spell([recipe], [real])
    assert set(real) <= set(b"ACGT") and isinstance(spelt, tuple) and expand(spelt) == real


@pytest.mark.parametrize(
    "restriction", [{}, {"alphabet": "ab"}, {"regex": "[ab]*"}, {"strategy": st.text("ab")}]
)
def test_both_ends_of_the_sizes_are_inside_and_no_more(restriction):
    domain = choose_domain(min_size=2, max_size=4, **restriction)
    made = (domain.realize([bytes([b]) * n]) for b, n in product(range(0, 256, 5), range(9)))
    assert {len(real[0]) for real in made if real} == {2, 3, 4}
    if "strategy" not in restriction:
        assert [n for n in range(7) if domain.admits([b"a" * n])] == [2, 3, 4]


@pytest.mark.parametrize(
    ("restriction", "inside", "outside"),
    [
        ({"text": True}, "é".encode(), b"\xff"),
        ({"alphabet_hex": "00,fe-ff"}, b"\0\xfe\xff", b"\1"),
        ({"alphabet": "é]^"}, "é^]".encode(), b"e"),
        ({"regex": "[a-z]+", "alphabet": "ab1"}, b"ab", b"ac"),
    ],
)
def test_only_members_are_admitted(restriction, inside, outside):
    domain = choose_domain(**restriction)
    assert domain.admits([inside, inside]) and not domain.admits([inside, outside])
    assert domain.realize([inside]) == [inside] and domain.realize([outside]) != [outside]


@pytest.mark.parametrize("restriction", [{"alphabet": "ab"}, {"regex": "a*b*"}, {"text": True}])
@given(choices=st.binary(max_size=12))
def test_a_strategy_keeps_to_the_other_restrictions(restriction, choices):
    strategy = st.lists(st.sampled_from([b"a", b"b", b"\xff"])).map(b"".join)
    real = choose_domain(strategy=strategy, **restriction).realize([choices])
    assert real is None or choose_domain(**restriction).admits(real)


@given(st.binary(max_size=9), st.binary(max_size=9), st.booleans())
def test_a_stored_item_is_chosen_by_the_bytes_and_noted(x, y, about_x):
    items = [b"one", b"two", b"three"]
    domain = choose_domain(stored=items, strategy=st.text("ab"))
    case = case_in(domain, (x, y), about_x)
    assert case.data[case.stored_side] in items and not (about_x and case.stored_side)
    assert domain.admits_case(case, about_x)
    recipes = [(Segment(data, len(data)),) if data else () for data in (x, y)]
    assert domain.realize(recipes, about_x) == list(case.data)


def test_candidates_reach_every_item_on_either_side():
    stored = choose_domain(stored=["one", "two"]).stored
    places = {stored.place((b"a" * n, b"b" * m), False) for n, m in product(range(6), repeat=2)}
    assert places == set(product((0, 1), (b"one", b"two")))
    assert stored.place((b"a", b"two"), False) == (1, b"two")
    assert stored.place((b"a", b"two"), True)[0] == 0


def test_a_case_is_shrunk_with_its_own_item_on_its_own_side():
    domain = choose_domain(stored=["one", "two"])
    case = case_in(domain, (b"abc", b"two"))
    for around in (domain.around(case), domain_of(case, text=False)):
        assert around.realize((b"one", b"")) == [b"one", b"two"]


def test_stored_texts_allow_printable_text_and_their_own_characters():
    def allows(data, **options):
        return choose_domain(**options).realize((b"item", data), True) == [b"item", data]

    assert allows("~ é".encode(), stored=["item", "é"])
    assert not allows(b"\0", stored=["item"]) and not allows(b"\x7f", stored=["item"])
    assert allows(b"\0", stored=["item"], text=False) and allows(b"\0", stored=["item", b"\xff"])


def test_the_same_items_in_any_order_are_one_domain():
    first, second, other = (choose_domain(stored=list(t)).restriction for t in ("ab", "bab", "ac"))
    assert first == second != other


@pytest.mark.parametrize(
    "options",
    [{"alphabet_hex": "00ff"}, {"regex": "a+b", "min_size": 2, "max_size": 9}, {"text": True}, {}],
)
def test_a_case_gives_back_its_domain(options):
    domain = choose_domain(**options)
    again = domain_of(case_in(domain, (b"aab", b"ab")), text=False)
    assert again.as_found() == domain.as_found()


def test_notes_that_make_no_sense_are_not_trusted():
    assert Domain.of_found({"min_size": 9, "max_size": 1}) == Domain.of_found({"min_size": "x"})
    domain = choose_domain(strategy=st.text("ab"))
    case = case_in(domain, (b"\xff\1\1", b"\xff\1"))
    assert not domain.admits_case(replace(case, found={**case.found, "choices": "zz"}), False)
    assert not domain.admits(case.inputs)


def test_the_limit_on_sizes_is_exact():
    assert choose_domain(min_size=MAX_INPUT_SIZE).max_size == MAX_INPUT_SIZE
    assert choose_domain(min_size=200_000).max_size == 400_000
    choose_domain(stored=[bytes(MAX_INPUT_SIZE)], text=False)
    for wrong in ({"max_size": MAX_INPUT_SIZE + 1}, {"stored": [bytes(MAX_INPUT_SIZE + 1)]}):
        with pytest.raises(BadInput, match="limit"):
            choose_domain(**wrong)


def test_alphabets_as_people_type_them():
    assert alphabet_from_hex("0x61-63, FF 00-00") == b"abc\xff\0"
    assert [typed_alphabet(typed) for typed in (r"a\n", "é", r"\xc3\xa9")] == [
        b"a\n",
        "é",
        b"\xc3\xa9",
    ]
    for wrong in ("6", "63-61", "gg"):
        with pytest.raises(BadInput, match="hex alphabet"):
            alphabet_from_hex(wrong)


def test_a_domain_is_described_by_its_parts():
    assert choose_domain(alphabet="ba", regex="a*").label == "text over 'ab' matching 'a*'"
    assert choose_domain(stored=["é"]).label == "printable text"
