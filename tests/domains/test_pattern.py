"""The automaton against `re` itself."""

import pickle
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.domains.choose import choose_domain
from ncdfuzz.domains.pattern import Pattern

ATOMS = ["a", "b", " ", ".", r"\d", r"\w", r"\s", "[a-c]", "[^a]", "[а-я]", "é", "(?i:K)", "😀"]
sources = st.recursive(
    st.sampled_from(ATOMS),
    lambda parts: (
        st.builds("{}{}".format, parts, parts)
        | st.builds("({}|{})".format, parts, parts)
        | st.builds(
            "(?:{}){}".format, parts, st.sampled_from(["*", "+", "?", "+?", "{2}", "{1,3}"])
        )
    ),
    max_leaves=5,
)
candidates = st.binary(max_size=8) | st.text("ab 1кKé\n", max_size=8).map(str.encode)


@settings(max_examples=300)
@given(sources, candidates)
def test_any_candidate_becomes_a_match_and_a_match_stays(source, candidate):
    repaired = Pattern(source).repair(candidate, 1000)
    assert re.fullmatch(source, repaired.decode())
    assert (repaired == candidate) == Pattern(source).matches(candidate)


@given(sources, candidates, st.integers(0, 6))
def test_it_keeps_to_the_size_whenever_the_shortest_match_does(source, candidate, size):
    pattern = Pattern(source)
    repaired = pattern.repair(candidate, size)
    if len(pattern.repair(b"", 1000)) > size:
        assert repaired is None
    else:
        assert len(repaired) <= size and pattern.matches(repaired)


@given(sources, candidates)
def test_it_keeps_to_an_alphabet(source, candidate):
    repaired = Pattern(source, b"1ab").repair(candidate, 1000)
    assume(repaired is not None)
    assert re.fullmatch(source, repaired.decode()) and set(repaired) <= set(b"1ab")


@pytest.mark.parametrize(
    "source",
    [
        *(r"^\bx[a-z]+\b$", r"(?!a)[ab]+", r"a*+b", r"([a-z]+) \1", r"(?a:\w)+", r"[^\0-\x7f]+"),
        *(r"[a-z]+(?<=ing)", r"[a-z]{5}(?<=ing)", r"(?=.*7)(?=.*Q)\w{8}", r"(?=(www))\w+"),
        r"[ACGT]{16000,17000}",
    ],
)
def test_patterns_with_assertions_backreferences_and_large_counts_give_matches(source):
    samples = choose_domain(regex=source).samples
    assert len(samples) == 3 and all(re.fullmatch(source, each.decode()) for each in samples)


ASSERTIONS = [r"\b", r"\B", "^", "$", r"\Z", "(?m:^)", "(?=a)", "(?!b )", "(?<=a)", "(?i:(?<!k))"]
parts = sources | st.sampled_from(ASSERTIONS)


@settings(max_examples=400)
@given(st.lists(parts, max_size=4), st.sampled_from(["{}", "(?:{})*", "a|{}"]), candidates)
def test_assertions_are_judged_as_re_judges_them(parts, frame, candidate):
    source, text = frame.format("".join(parts)), candidate.decode(errors="ignore")
    pattern = Pattern(source)
    assert pattern.matches(text.encode()) == bool(re.fullmatch(source, text))
    if (repaired := pattern.repair(candidate, 1000)) is not None:
        assert re.fullmatch(source, repaired.decode()) and pattern.matches(repaired)


@pytest.mark.parametrize("source", [r"(\w+ ?)+", r"(\w+\s?)+\b", r"^(a+)+ ?(?<! )$"])
def test_a_pattern_on_which_re_would_backtrack_for_ever_is_repaired(source):
    assert Pattern(source).repair(b"a" * 5000 + b" ", 10_000).startswith(b"a" * 5000)


@pytest.mark.parametrize(
    ("source", "part"), [("[ab]{200000}", "counts in braces"), (r"(.{9000})\1", "backreference")]
)
def test_a_pattern_that_cannot_be_searched_is_refused_with_the_part_at_fault(source, part):
    with pytest.raises(BadInput, match=part):
        choose_domain(regex=source)


def test_the_internals_of_re_are_as_expected():
    """If this fails on a new Python, `ncdfuzz/domains/pattern.py` needs to follow."""
    from re import _compiler, _parser

    tree = _parser.parse(r"^a[^a].[ab](a)(?:ab|c)a*a*?a*+(?>a)(?=a)(?<!a)\1$")
    assert " ".join(kind.name for kind, _ in tree) == (
        "AT LITERAL NOT_LITERAL ANY IN SUBPATTERN BRANCH MAX_REPEAT MIN_REPEAT POSSESSIVE_REPEAT "
        "ATOMIC_GROUP ASSERT ASSERT_NOT GROUPREF AT"
    )
    assert (tree[0][1], tree[-1][1]) == (_parser.AT_BEGINNING, _parser.AT_END)
    assert tree[7][1][:2] == (0, _parser.MAXREPEAT) and tree[12][1][0] == -1
    assert tree.getwidth()[0] == 8 and tree.state.flags == re.UNICODE
    assert _compiler.compile(_parser.SubPattern(tree.state, [tree[4]]), 0).match("b")


def test_more_states_than_are_kept(monkeypatch):
    monkeypatch.setattr("ncdfuzz.domains.pattern._MOST_STATES", 4)
    pattern = pickle.loads(pickle.dumps(Pattern("[ab]*a[ab]{5}")))
    text = b"abbabaaabbbabababbbaaaabbbbb"
    assert pattern.repair(text, 100) == text


def test_a_compiled_pattern_keeps_its_flags():
    domain = choose_domain(regex=re.compile("a.", re.IGNORECASE | re.DOTALL))
    assert domain.admits([b"A\n"]) and not domain.admits([b"b\n"])
    with pytest.raises(BadInput, match="matches text"):
        choose_domain(regex=re.compile(b"a"))
