import os
import signal
import sys
import time
import zlib
from functools import partial

import pytest
from hypothesis import Phase, find, given, settings

import ncdfuzz
from ncdfuzz import strategies

QUICK = {"evals": 300, "seed": 1, "jobs": 1, "max_size": 256}


def raw_ncd(x, y):
    cx, cy, cxy = (len(zlib.compress(data)) for data in (x, y, x + y))
    return (cxy - min(cx, cy)) / max(cx, cy)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fuzz_returns_cases_and_leaves_no_trace(tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    result = ncdfuzz.fuzz("deflate", **{**QUICK, "evals": 5000, "jobs": 2})
    worst = result.checks["upper"].worst
    assert result.violated and result.evaluations == 5000
    assert raw_ncd(worst.x, worst.y) == worst.value > 1
    assert worst.path is None and list(tmp_path.iterdir()) == []
    assert signal.getsignal(signal.SIGINT) is handler


def test_fuzz_saves_when_asked(tmp_path):
    result = ncdfuzz.fuzz(lambda data: data, corpus="cases", **QUICK)
    case = result.checks["defined"].smallest
    assert result.saved == (case.path,)
    assert ncdfuzz.load_case(case.path).data == (b"", b"")


def test_a_time_budget_ends_the_search_and_is_used():
    result = ncdfuzz.fuzz("deflate", policy="clamp", time=1.5, jobs=1, max_size=64)
    assert result.evaluations and result.seconds > 1


def test_a_search_that_tested_nothing_does_not_pass():
    with pytest.raises(ncdfuzz.TargetFault, match="was not tested"):
        ncdfuzz.assert_bounded(lambda x, y: 0, time=1e-6, jobs=1)


@pytest.mark.slow
def test_a_slow_function_passes_with_a_warning():
    with pytest.warns(UserWarning, match="too few evaluations"):
        ncdfuzz.assert_bounded(
            lambda x, y: time.sleep(0.02) or float(x != y), jobs=1, engine="anneal"
        )


def test_a_fault_is_raised_with_its_input():
    with pytest.raises(ncdfuzz.TargetFault, match="crashed") as fault:
        ncdfuzz.fuzz(distance=lambda x, y: os.abort() if x and y else 0, **QUICK)
    assert fault.value.inputs == (b"a", b"b")


@pytest.mark.parametrize(
    "wrong",
    [{"engine": "afl"}, {"checks": "lowr"}, {"time": 0}, {"jobs": 0}, {"distance": raw_ncd}],
)
def test_wrong_arguments(wrong):
    with pytest.raises(ncdfuzz.BadInput):
        ncdfuzz.fuzz("deflate", **wrong)


def test_assert_bounded_passes_a_bounded_lambda():
    result = ncdfuzz.assert_bounded(lambda x, y: min(1, max(0, raw_ncd(x, y))), **QUICK)
    assert result.evaluations == 300


def test_assert_bounded_fails_a_closure_with_the_minimized_pair():
    limit = 5

    def distance(x, y):
        return -1 if len(x) > limit else 0

    with pytest.raises(AssertionError, match=r"breaks lower \(seed=1\)") as failure:
        ncdfuzz.assert_bounded(distance, **QUICK)
    assert "x = 'aaaaaa', y = ''" in str(failure.value)


def wordy(x: str, y: str, scale=1.0):
    return scale * (x.encode() != y.encode())


class Wordy:
    def __call__(self, x: str, y: str):
        return wordy(x, y)


@pytest.mark.parametrize("distance", [wordy, Wordy(), partial(wordy, scale=0.5)])
def test_an_annotation_asks_for_text(distance):
    assert ncdfuzz.assert_bounded(distance, **{**QUICK, "evals": 30}).target.text


def test_a_function_that_wants_text_gets_a_hint():
    with pytest.raises(ncdfuzz.BadInput, match="text=True"):
        ncdfuzz.assert_bounded(lambda x, y: wordy(x, y), text=False, **{**QUICK, "evals": 30})


def test_strategies_find_a_negative_pair(stock_zlib):
    patient = settings(max_examples=20_000, phases=[Phase.generate])
    assert raw_ncd(*find(strategies.pairs(), lambda pair: raw_ncd(*pair) < 0, settings=patient)) < 0


@given(
    strategies.pairs(min_size=2, max_size=9),
    strategies.text_pairs(min_size=2, max_size=9),
    strategies.strings(min_size=2, max_size=9),
)
def test_strategies_keep_to_their_sizes(pair, texts, string):
    assert all(2 <= len(each) <= 9 for each in (*pair, *texts, string))
    assert all(isinstance(each, bytes) for each in (*pair, string))
    assert "".join(texts).encode().decode() == "".join(texts)


def test_the_largest_floats_do_not_overflow_an_axiom():
    def distance(x, y):
        return sys.float_info.max if x else -sys.float_info.max

    result = ncdfuzz.fuzz(distance=distance, checks="symmetry,triangle", **QUICK)
    assert result.checks["symmetry"].worst.value == sys.float_info.max
    assert result.checks["triangle"].violated
