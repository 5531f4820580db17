"""The search's generators keep to the domain and to what a case file may hold, and they shrink."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.corpus.format import decode_input, encode_input
from ncdfuzz.domains.domain import Domain
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Segment, affordable, expand
from ncdfuzz.model.units import Column, Lookup, Noise, Numbers, Table, Words
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.mutations import ByteMutations
from ncdfuzz.search.generate.unit_mutations import UnitMutations
from ncdfuzz.search.minimize.problem import Problem
from ncdfuzz.search.minimize.recipe_passes import RECIPE_PASSES, simplify_units

seeds = st.integers(0, 2**32)
COUNTER = Numbers("big", 4, 77, 5, 2, Noise(3, 50, 4, 0), 1000, 90)
TABLE = Table((Column(COUNTER), Column(b"xyz", 4), Column(Words((b"one", b"two")))))


@given(seeds, st.sampled_from([Domain(text=True).symbols, b"0123456789", b"xy", b"\xff"]))
def test_generators_write_only_the_symbols_of_a_range(seed, symbols):
    units = UnitMutations(ByteMutations(Dice(seed), [], symbols))
    for kind in units.kinds:
        unit = kind(500)
        for _ in range(6):
            assert set(expand((Segment(unit, 500),))) <= set(symbols)
            unit = units.tune(unit, 500)


@given(seeds, st.sets(st.integers(0, 255), min_size=1).map(sorted).map(bytes))
def test_byte_moves_keep_to_any_symbols(seed, symbols):
    short = ByteMutations(Dice(seed), [], symbols)
    pair = short.start()
    for move in short.moves:
        pair = [data[:256] for data in move(*pair)]
        assert set(b"".join(pair)) <= set(symbols)


@given(seeds)
def test_what_a_long_local_search_makes_is_small_and_is_read_back(spaces_of, seed):
    space = spaces_of(seed, Domain(0, 5000)).of_generators(2)
    inputs = space.start()
    for _ in range(60):
        inputs = space.mutate(inputs)
    for recipe in inputs:
        written = json.dumps(encode_input(recipe))
        assert expand(decode_input(json.loads(written))) == expand(recipe)
        assert len(written) < 16_000


def test_the_longest_inputs_stay_affordable(spaces_of):
    space = spaces_of(0, Domain(MAX_INPUT_SIZE, MAX_INPUT_SIZE)).of_generators(2)
    recipes = [recipe for _ in range(200) for recipe in space.start()]
    assert all(map(affordable, recipes))
    assert any(segment.generated for recipe in recipes for segment in recipe)


@pytest.mark.parametrize("length", [600, 50_000])
def test_single_bytes_are_edited_past_256(spaces_of, length):
    edit = spaces_of(0, Domain()).of_recipes(2).mutations.edit_bytes
    recipe = (Segment(TABLE, length),)
    before, edited = expand(recipe), [expand(edit(recipe, recipe)) for _ in range(1000)]
    changes = [
        [at for at in range(len(e)) if e[at] != before[at]] for e in edited if len(e) == length
    ]
    assert any(len(places) == 1 and places[0] > 256 for places in changes)


@pytest.mark.parametrize(
    ("unit", "simpler"),
    [
        (TABLE, COUNTER),
        (TABLE, Table(TABLE.columns[1:])),
        (TABLE, Table((TABLE.columns[0], Column(b"xyz"), TABLE.columns[2]))),
        (TABLE, Table((*TABLE.columns[:2], Column(Words((b"one",)))))),
        (Words((b"one", b"two")), Words((b"one", b"t"))),
        (Lookup(COUNTER, b"xyz"), Lookup(COUNTER._replace(width=1), b"xyz")),
        (COUNTER, COUNTER._replace(gain=0, jumps=b"\0")),
        (COUNTER, COUNTER._replace(jumps=Noise(0, 50, 4, 0))),
        *((COUNTER, COUNTER._replace(**{name: 0})) for name in ("first", "modulus", "restart")),
        (COUNTER, COUNTER._replace(step=1)),
    ],
)
def test_a_generator_is_simplified_in_both_inputs(unit, simpler):
    start, wanted = (((Segment(each, 900),),) * 2 for each in (unit, simpler))
    problem = Problem(start, wanted.__eq__, Budget.until(math.inf), b"")
    simplify_units(problem)
    assert problem.best == wanted


def test_a_table_shrinks_to_the_column_that_matters():
    def counts_far(inputs):
        return len(set(expand(inputs[0]))) > 200 and len(expand(inputs[0])) > 300

    table = Table((Column(Words((b"id=",))), Column(Numbers("little", 4, 12345, 7)), Column(b"\n")))
    problem = Problem(((Segment(table, 90_000),),), counts_far, Budget.until(math.inf), b"")
    for run_pass in RECIPE_PASSES * 8:
        run_pass(problem)
    assert problem.best == ((Segment(Numbers("little", 1), 301),),)
