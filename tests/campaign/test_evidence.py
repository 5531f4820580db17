"""A search passes only if it has really tested the function, and slow is not the same as hung."""

import time

import pytest
from hypothesis import strategies as st

import ncdfuzz

QUICK = {"evals": 400, "seed": 1, "jobs": 1, "max_size": 64}


def wrong_for_text(x, y):
    return 2.0 if x[:1] == "a" else float(x != y)


def wrong_for_bytes(x, y):
    return 2.0 if x[:1] == b"a" else float(x != y)


def hides_errors(x, y):
    try:
        return float(x.encode() != y.encode())
    except AttributeError:
        return 1.0


@pytest.mark.parametrize(("distance", "text"), [(wrong_for_text, True), (wrong_for_bytes, False)])
def test_a_function_without_annotations_gets_both_types(distance, text):
    result = ncdfuzz.fuzz(distance=distance, corpus=None, **QUICK)
    assert result.input_types == ("text", "bytes") and result.evaluations == QUICK["evals"]
    assert result.checks["upper"].smallest.target.text is text
    assert not ncdfuzz.fuzz(distance=distance, text=not text, **QUICK).violated


def test_cases_of_either_type_are_replayed_with_that_type(tmp_path):
    first = ncdfuzz.fuzz(distance=wrong_for_bytes, corpus=tmp_path, **QUICK)
    again = ncdfuzz.fuzz(distance=wrong_for_bytes, corpus=tmp_path, **QUICK)
    assert {case.path for case in again.replayed} == set(first.saved) != set()
    assert all(case.verdict.violated for case in again.replayed) and not again.saved


@pytest.mark.parametrize("check", ["upper", "identity"])
def test_one_value_for_everything_is_no_pass(check):
    assert ncdfuzz.assert_bounded(hides_errors, checks=check, **QUICK).input_types == ("text",)
    with pytest.raises(ncdfuzz.TargetFault, match=r"not tested.*returned 0 for every input"):
        ncdfuzz.assert_bounded(lambda x, y: 0, checks=check, **QUICK)


@pytest.mark.parametrize("empty", ["", b""])
def test_a_guard_for_the_empty_input_of_one_type_is_not_blamed(empty):
    def distance(x, y):
        return 0.0 if x == y == empty else abs(len(x) - len(y)) / max(len(x), len(y))

    assert ncdfuzz.assert_bounded(distance, **QUICK).refused


def test_a_matrix_gets_the_type_that_the_function_is_meant_for():
    values = ncdfuzz.pairwise(["a", "b"], distance=hides_errors, policy="raw")
    assert values.tolist() == [[0, 1], [1, 0]]


def short_only(x: str, y: str):
    if len(x) + len(y) > 6:
        raise KeyError(x)
    return float(x != y)


@pytest.mark.parametrize("check", ["lower", "symmetry", "triangle"])
def test_an_exception_is_a_finding_unless_it_is_allowed(check):
    with pytest.raises(AssertionError, match=r"(?s)breaks defined.*raised KeyError"):
        ncdfuzz.assert_bounded(short_only, checks=check, **QUICK)
    for allow in (KeyError, "LookupError", ["ValueError", "builtins.KeyError"]):
        assert ncdfuzz.assert_bounded(short_only, checks=check, allow=allow, **QUICK).refused


def test_an_exception_on_a_pair_that_a_check_makes_up_is_a_finding():
    check = ncdfuzz.Check(name="long", statement="", excess=lambda t, x: t.distance(x, "q" * 7))
    result = ncdfuzz.fuzz(distance=short_only, checks=check, **QUICK)
    assert "raised KeyError" in result.checks["defined"].smallest.verdict.working
    assert not result.checks["long"].tested


def test_a_compressor_may_refuse_inputs():
    result = ncdfuzz.fuzz(lambda data: b"#" + data.decode().encode(), allow=UnicodeError, **QUICK)
    assert 0 < result.refused < result.evaluations


def test_an_exception_is_placed_at_its_innermost_line_outside_python(run, module, tmp_path):
    (tmp_path / "library.py").write_text(
        "import statistics\ndef score(x, y):\n    1 / len(x)\n    return statistics.mean(y) * 0\n"
    )
    module("import library\ndef wrapper(x: bytes, y: bytes):\n    return library.score(x, y)\n")
    shown = run("--distance", "mine.py:wrapper", status=1).stdout
    assert "(library.py, line 3)" in shown and "(library.py, line 4)" in shown


def test_rejected_candidates_are_not_evaluations(tmp_path):
    def logged(x: str, y: str):
        with (tmp_path / "calls").open("a") as log:
            log.write(".")
        return float(x != y)

    draws = iter(range(3))
    dries_up = st.text(min_size=1).filter(lambda text: next(draws, None) is not None)
    finished = []
    with pytest.raises(ncdfuzz.TargetFault, match=r"not tested.*were rejected"):
        ncdfuzz.fuzz(distance=logged, strategy=dries_up, on_event=finished.append, **QUICK)
    result = finished[-1].result
    assert result.evaluations <= len((tmp_path / "calls").read_text()) < result.rejected


def patient(seconds_for):
    """It breaks `upper` on one short pair, and takes as long as `seconds_for` its longer input."""

    def distance(x: str, y: str):
        time.sleep(seconds_for(max(len(x), len(y))))
        return 2.0 if (len(x), len(y)) == (1, 2) else float(x != y)

    return distance


@pytest.mark.slow
def test_time_that_grows_smoothly_lowers_the_limit():
    # Only this seed is costly, so the search cannot foresee that from other inputs.
    def quadratic_in_one_letter(x: str, y: str):
        time.sleep((x.count("§") / 1000) ** 2)
        return float(x != y)

    options = {"seeds": ["§" * 5000], "call_timeout": 1, "time": 5, "jobs": 1, "seed": 1}
    result = ncdfuzz.assert_bounded(quadratic_in_one_letter, **options)
    assert result.evaluations > 100
    assert result.longest < 10_000 or "grows steadily" in result.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "seconds_for",
    [lambda n: 600 * (n > 20), lambda n: 2.0 ** min(n - 20, 9)],
    ids=["jump", "steep"],
)
def test_a_timeout_is_an_error_that_hides_no_other_finding(seconds_for):
    finished = []
    with pytest.raises(ncdfuzz.TargetFault, match="timed out") as failure:
        ncdfuzz.fuzz(
            distance=patient(seconds_for), call_timeout=1, on_event=finished.append, **QUICK
        )
    assert max(map(len, failure.value.inputs)) > 20
    assert finished[-1].result.checks["upper"].smallest.lengths == (1, 2)
