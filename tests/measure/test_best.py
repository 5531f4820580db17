from dataclasses import replace

from ncdfuzz import Case
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.model.case import SMALL_SIZE, Verdict
from ncdfuzz.model.target import TargetSpec


def case(depth, *lengths, letter=b"a"):
    return Case(
        target=TargetSpec("plugin", "any"),
        build="any",
        policy="raw",
        check="lower",
        inputs=tuple(letter * length for length in lengths),
        verdict=Verdict(True, depth, -depth, None, ""),
    )


def kept_cases(*cases):
    best = BestSoFar()
    for each in cases:
        best.offer(each)
    return best.kept_cases()


def test_each_title_goes_to_its_own_case_in_any_order():
    titled = {
        "smallest": case(0.1, 1, 2),
        "worst": case(0.9, 1, SMALL_SIZE + 1),
        "worst_small": case(0.5, SMALL_SIZE, SMALL_SIZE),
    }
    cases = [*titled.values(), case(0.4, 2, 2)]
    assert kept_cases(*cases) == kept_cases(*reversed(cases)) == titled


def test_a_tie_replaces_no_case():
    best = BestSoFar()
    assert best.offer(case(0.5, 2, 2))
    assert not best.offer(case(0.5, 1, 3, letter=b"b"))
    assert list(best.kept_cases().values()) == [case(0.5, 2, 2)] * 3


def test_of_two_equally_bad_cases_the_shorter_is_the_worst():
    assert kept_cases(case(0.5, 3, 3), case(0.5, 2, 3))["worst"].lengths == (2, 3)


def test_a_title_without_a_holder_is_left_out():
    assert kept_cases() == {}
    assert list(kept_cases(case(0.5, 999))) == ["smallest", "worst"]


def test_the_smallest_cases_error_is_not_listed_again():
    first, second = (
        replace(case(0, length), verdict=Verdict(True, 0, None, None, f"raised {error}: why"))
        for length, error in ((1, "KeyError"), (2, "OSError"))
    )
    assert BestSoFar.of([second, first]).other_errors == (second,)
