import zlib

from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import find_check
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.compressor import Hints
from ncdfuzz.model.recipe import expand, length_of, split
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.search.engines.anneal.sweeps import byte_pairs, find_window
from ncdfuzz.search.generate.recipe_mutations import repeating, resize, tidy
from ncdfuzz.strategies import strings

seeds = st.integers(0, 2**32)
HINTS = [Hints(edges=(300, 1000), words=[b"", b"word", b"\xff" * 500])]


@given(seeds, st.integers(0, 1500), st.integers(0, 3000), st.integers(1, 3), st.booleans())
def test_every_move_keeps_the_sizes_of_the_domain(spaces_of, seed, low, more, arity, text):
    domain = Domain(low * (seed % 2), low + more, text)
    spaces = spaces_of(seed, domain, HINTS)
    for space in (make() for make in [*spaces.makers(arity), lambda: spaces.of_text(arity)]):
        inputs = space.start()
        for move in dict.fromkeys(move for style in space.styles for move in style.moves):
            inputs = space.fit(*move(*inputs))
            assert len(inputs) == arity
            assert Domain(domain.min_size, domain.max_size).admits(inputs)
            assert all(len(expand(source)) == length_of(source) for source in inputs)


@given(seeds, st.integers(0, 3000))
def test_rewriting_a_recipe_keeps_its_bytes(spaces_of, seed, position):
    space = spaces_of(seed, Domain(0, 3000)).of_recipes(2)
    recipe = space.mutate(space.mutate(space.start()))[0]
    data, (head, tail) = expand(recipe), split(recipe, position)
    assert (expand(head), expand(tail)) == (data[:position], data[position:])
    assert expand(tidy(head + tail)) == data
    assert len(tidy(head + tail)) <= len(recipe)
    assert expand(resize(recipe, position)).startswith(data[:position])


@given(strings())
def test_bytes_become_a_recipe_of_the_same_bytes(data):
    assert expand(repeating(data)) == data


def probe_of(compress, domain):
    return Probe(make_target(compress), make_policy("raw"), [find_check("lower")], domain)


def test_a_window_is_discovered_without_a_hint(spaces_of):
    domain = Domain(0, 20_000)
    spaces = spaces_of(0, domain)
    list(find_window(probe_of(lambda data: zlib.compress(data, 6, 12), domain), spaces))
    assert spaces.edges == [4096 - 262]  # zlib keeps 262 bytes of its window in reserve


def test_the_sweep_of_single_bytes_misses_no_pair():
    seen = set()
    probe = probe_of(lambda data: seen.add(data) or data, Domain(0, 1))
    list(byte_pairs(probe, probe.goals[0]))
    assert len(seen) == 256 + 256**2
