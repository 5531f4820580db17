"""The probe's shortcuts must keep exactly the cases that judging every pair would."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import Compressor
from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.measure.checks import BOUNDS, find_check, judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.probe import REJECTED, Probe
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.strategies import pairs


def erratic(data):
    """Sizes from 0 to 6 that break every bound often."""
    return bytes((sum(data) + len(data)) % 7)


def probe_of(target, policy, checks=BOUNDS, domain=Domain()):
    return Probe(target, make_policy(policy), [find_check(name) for name in checks], domain)


@given(
    st.lists(pairs(max_size=300), max_size=25),
    st.sampled_from(["raw", "floor", "clamp", "constrained", "epsilon", "cdm", "coss"]),
    st.sampled_from(["xy", "min", "mean"]),
    st.sampled_from([b"", b" "]),
    st.integers(0, 2),
    st.lists(st.sampled_from(BOUNDS), min_size=1, unique=True),
)
def test_best_cases_equal_those_of_judging_every_pair(
    tried, policy, order, separator, strip, checks
):
    target = make_target(erratic, order=order, separator=separator, strip=strip)
    probe, meter = probe_of(target, policy, checks), Meter(target, make_policy(policy))
    expected = {name: BestSoFar() for name in checks}
    for pair in tried * 2:
        probe.goals[0].score(pair)
        for case in (judge_case(meter, name, pair) for name in checks):
            if case.verdict.violated:
                expected[case.check].offer(case)
    assert probe.evaluations == 2 * len(tried)
    for name in checks:
        assert standing(probe.best[name]) == standing(expected[name])


def standing(best):
    kept_cases = best.kept_cases().items()
    return {k: sum(c.lengths) if k == "smallest" else c.verdict.depth for k, c in kept_cases}


@given(pairs())
def test_a_flat_policy_is_steered_by_the_raw_value(pair):
    target = make_target(lambda data: erratic(data) + b"!")
    raw, clamp = ([g.score(pair) for g in probe_of(target, p).goals] for p in ("raw", "clamp"))
    assert all(abs(a - b) < 1e-12 for a, b in zip(raw, clamp, strict=True))


def test_a_ceiling_spares_the_joined_call():
    seen = []
    probe = probe_of(make_target(lambda data: seen.append(data) or data), "raw")
    assert probe.goals[0].score((b"long", b"b"), 3) == REJECTED
    assert seen == [b"long", b"b"]


@pytest.mark.parametrize("order", ["xy", "min"])
def test_only_a_new_best_case_costs_a_plain_call(order):
    def size(data):
        """A pair lies below 0 by a tenth for each z in it."""
        return 10 - data.count(b"z") * (b"x" in data and b"y" in data)

    plain = []
    compressor = Compressor(
        name="toy", compress=lambda data: plain.append(data) or bytes(size(data)), size=size
    )
    probe = probe_of(make_target(compressor, order=order), "raw", ["lower"])

    def confirmed(x):
        plain.clear()
        probe.goals[0].score((x, b"y"))
        return bool(plain)

    long = b"x" * 300
    tried = [long + b"zzzzz", b"xz", b"xzz", long + b"zzz", b"xxz", b"x"]
    assert list(map(confirmed, tried)) == [True, True, True, False, False, False]
    assert probe.best["lower"].worst_small.x == b"xzz"


@pytest.mark.parametrize("pair", [(b"\xff", b"a"), (b"a", b"\xff")])
@pytest.mark.parametrize("check", ["upper", "symmetry"])
def test_inputs_outside_the_domain_never_reach_the_target(check, pair):
    seen = []
    target = make_target(lambda data: seen.append(data) or data)
    probe = probe_of(target, "raw", [check], Domain(text=True))
    assert probe.goals[0].score((b"a", b"b")) > REJECTED
    seen.clear()
    assert probe.goals[0].score(pair) == REJECTED
    assert probe.confirm(check, pair) is None
    assert not seen


def test_the_score_follows_the_policys_order():
    target = make_target(lambda data: data + b"!" * data.startswith(b"long"))
    policy = replace(make_policy("raw"), longer_first=True)
    [goal] = Probe(target, policy, [find_check("upper")], Domain()).goals
    assert goal.score((b"long", b"a")) == goal.score((b"a", b"long"))


def test_equal_inputs_score_as_the_policy_has_them():
    target = make_target(distance=lambda x, y: 0.5)
    [goal] = probe_of(target, "constrained", ["lower"]).goals
    assert (goal.score((b"a", b"a")), goal.score((b"a", b"b"))) == (0, -0.5)


def test_a_compressor_that_takes_batches_gets_a_pair_as_one():
    batches = []
    compressor = Compressor(
        name="toy", compress=bytes, sizes=lambda items: batches.append(items) or map(len, items)
    )
    [goal] = probe_of(make_target(compressor), "raw", ["lower"]).goals
    for x in b"a", b"b":
        goal.score((x, b"c"))
    assert batches == [(b"a", b"c", b"ac"), (b"b", b"c", b"bc")]
