"""Names of functions, with literal arguments."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.reference import Step, is_javascript, parse_reference

LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a.:,()'\"\\ é"),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner, inner),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("text", "place", "names", "javascript"),
    [
        ("pkg.app:Matcher(3).similarity", "pkg.app", ["Matcher", "similarity"], False),
        ("odd:name (1)/app.py:f", "odd:name (1)/app.py", ["f"], False),
        ("app:f('a.js:b')", "app", ["f"], False),
        ("web.mjs", "web.mjs", ["default"], True),
        ("src/ncd.ts:$ncd", "src/ncd.ts", ["$ncd"], True),
        ("npm:leven", "npm:leven", ["default"], True),
        ("npm:@scope/pkg/sub:a.b", "npm:@scope/pkg/sub", ["a", "b"], True),
    ],
)
def test_the_place_and_the_steps(text, place, names, javascript):
    reference = parse_reference(text)
    assert (reference.place, is_javascript(text)) == (place, javascript)
    assert [step.name for step in reference.steps] == names


@given(LITERALS, LITERALS)
def test_literals_come_back_as_written(first, second):
    steps = parse_reference(f"app:Matcher({first!r}, size={second!r}).score").steps
    assert steps == (
        Step("Matcher", (first,), {"size": second}, True),
        Step("score", (), {}, False),
    )


def test_javascript_literals():
    [step] = parse_reference("npm:pkg:f(null, {ignoreCase: true})").steps
    assert step.arguments == (None, {"ignoreCase": True})


@pytest.mark.parametrize(
    "call", ["f(open('x'))", "f(x)", "f(1 + 1)", "f(**{})", "f(1)(2)", "f(1", "f.", "f(a=1, a=2)"]
)
def test_anything_but_literals_is_refused(call):
    with pytest.raises(BadInput):
        parse_reference(f"app:{call}")


@given(st.text("af.:()'\"\\,= {}\0"))
def test_any_text_is_parsed_or_refused(text):
    with suppress(BadInput):
        assert parse_reference(text).steps
