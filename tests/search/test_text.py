"""The generators of text."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import expand, length_of
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.characters import character_classes
from ncdfuzz.search.generate.lengths import NamedLengths
from ncdfuzz.search.generate.text import as_text, into_domain


def test_every_character_that_changes_length_is_in_a_class_of_its_like():
    classes = [members for category in character_classes().values() for members in category]
    members_of = {character: members for members in classes for character in members}
    assert len(classes) < 500
    for character in map(chr, range(0x20000)):
        if len(character.upper()) > 1 or len(character.lower()) > 1:
            like = members_of[character][0]
            assert len(like.upper() + like.lower()) == len(character.upper() + character.lower())
    assert {unicodedata.category(each) for each in members_of} == set(character_classes())
    assert "Cs" not in character_classes()


@given(st.integers(0, 2**32), st.binary(), st.integers(0, 40), st.booleans())
def test_any_walk_from_any_bytes_fits_the_domain(spaces_of, seed, data, least, text):
    domain = Domain(least, least + 30, text)
    mutations = spaces_of(seed, domain).text
    pair = as_text(data), mutations.start()[0]
    for _ in range(30):
        pair = tuple(each[:100] for each in mutations.vary(*pair))
        assert domain.admits([into_domain(as_bytes(each), domain, least + 30) for each in pair])


def test_named_lengths_come_alone_and_as_sums_and_stay_text(spaces_of):
    spaces = spaces_of(1, Domain(0, 1500, text=True))
    lengths = NamedLengths(spaces.dice, [1000, 24], spaces.domain, spaces.pace)
    pairs = [lengths.stretch("é€".encode(), b"") for _ in range(10_000)]
    sizes = [tuple(map(length_of, pair)) for pair in pairs]
    assert {999, 1000, 1001, 1024} <= {x for x, _ in sizes}
    assert {999, 1000, 1001} <= {x + y for x, y in sizes if min(x, y) > 100}
    assert max(map(max, sizes)) == 1500
    assert all(expand(source).decode() is not None for pair in pairs for source in pair)


def test_random_draws_are_short_and_long_and_have_few_and_many_symbols(spaces_of):
    space = spaces_of(1, Domain(text=True)).of_text(2)
    pairs = [[each.decode() for each in space.start()] for _ in range(5000)]
    assert sum(max(len(x), len(y)) <= 4 for x, y in pairs) > 200
    long = [(x, y) for x, y in pairs if min(len(x), len(y)) > 200]
    assert any(len(set(x + y)) <= 2 for x, y in long)
    assert any(len(set(x + y)) > 200 for x, y in long)
    assert any(len(set(x.split())) > 50 for x, y in long)
    assert any(x != y and sorted(x) == sorted(y) for x, y in long)
