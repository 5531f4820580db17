from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz.measure.arrays import from_sizes, from_values
from ncdfuzz.model.policy import Sizes
from ncdfuzz.registry.targets import all_policies, make_policy

size = st.integers(0, 3) | st.integers(0, 1 << 26)


@given(st.lists(st.tuples(size, size, size), min_size=1), st.booleans(), st.data())
def test_arrays_give_what_single_pairs_do(triples, halves, data):
    policy = data.draw(st.sampled_from(all_policies()))
    x, y, joined = np.array(triples).T
    joined = joined / 2 if halves else joined
    ratios = map(policy.ratio, map(Sizes, x.tolist(), y.tolist(), joined.tolist(), strict=True))
    expected = [top / bottom if bottom else np.nan for top, bottom in ratios]
    np.testing.assert_allclose(from_sizes(policy, x, y, joined), expected, rtol=1e-12, atol=1e-12)


def test_a_ready_distance_that_is_missing_stays_so():
    values = from_values(make_policy("clamp"), np.array([-1, np.nan, 0.5, 2]))
    np.testing.assert_array_equal(values, [0, np.nan, 0.5, 1])


@given(st.integers(1, 1 << 26), st.integers(-1, 1), st.sampled_from(all_policies()))
def test_a_ratio_beside_a_bound_is_judged_alike_exactly_and_in_an_array(size, step, policy):
    for bound in policy.low, policy.high:
        exact = bound + Fraction(step, size)
        below, above = policy.outside(np.array([float(exact)]))
        assert (below[0], above[0]) == policy.outside(exact)
