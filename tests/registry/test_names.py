from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput, Factory, Parameter
from ncdfuzz.model.factory import spell
from ncdfuzz.registry.targets import make_policy, make_target

PARAMETERS = {
    "level": Parameter(6, range(-5, 10)),
    "ratio": Parameter(0.5),
    "fast": Parameter(False),
    "mode": Parameter("text", ["text", "font"]),
}
CODEC = Factory(name="codec", make=dict, parameters=PARAMETERS)
DEFAULTS = {name: parameter.default for name, parameter in PARAMETERS.items()}
some_settings = st.fixed_dictionaries(
    {},
    optional={
        "level": st.integers(-5, 9),
        "ratio": st.floats(allow_nan=False, allow_infinity=False),
        "fast": st.booleans(),
        "mode": st.sampled_from(["text", "font"]),
    },
)


@given(some_settings, st.randoms(), st.sampled_from(["", " "]))
def test_every_spelling_has_one_canonical_name_that_reads_back(chosen, random, gap):
    items = [f"{gap}{key}{gap}={gap}{spell(value)}" for key, value in chosen.items()]
    random.shuffle(items)
    settings = CODEC.settings_in("codec:" + ",".join(items))
    assert settings == DEFAULTS | chosen
    name = CODEC.name_with(settings)
    assert CODEC.settings_in(name) == settings
    assert (name == "codec") == (settings == DEFAULTS)


@given(
    st.lists(st.tuples(st.sampled_from([*PARAMETERS, ""]), st.text("019-.e=,naif \0٣", max_size=4)))
)
def test_any_text_gives_valid_settings_or_a_clear_error(items):
    with suppress(BadInput):
        settings = CODEC.settings_in("codec:" + ",".join(map("=".join, items)))
        assert list(map(type, settings.values())) == list(map(type, DEFAULTS.values()))
        assert -5 <= settings["level"] <= 9


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        ("deflate:level=6", "deflate"),
        ("gzip:level=6", "gzip:level=6"),
        ("deflate:memlevel=1, level=09", "deflate:level=9,memlevel=1"),
    ],
)
def test_a_target_takes_the_canonical_name(spec, canonical):
    assert make_target(spec).spec.name == canonical


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("defalte", "Did you mean 'deflate'"),
        ("GZIP", "Did you mean 'gzip'"),
        ("deflate:levle=1", "Did you mean 'level'"),
        ("deflate:9", "Choose from: level, "),
        ("deflate:level", "level=VALUE"),
        ("deflate:level=1,level=2", "give level once"),
        ("deflate:level=10", "Choose from 0 to 9"),
        ("deflate:level=best", "a value like 6"),
        ("deflate:strategy=best", "default, filtered"),
        ("deflate:level=" + "9" * 5000, "cannot be"),
    ],
    ids=lambda text: text[:25],
)
def test_a_wrong_name_says_what_is_right(spec, message):
    with pytest.raises(BadInput, match=message):
        make_target(spec)


@pytest.mark.parametrize("epsilon", ["-1", "nan", "inf"])
def test_a_value_that_the_plugin_refuses_is_bad_input(epsilon):
    with pytest.raises(BadInput, match="epsilon"):
        make_policy(f"epsilon:epsilon={epsilon}")
