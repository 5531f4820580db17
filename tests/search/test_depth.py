"""How deep annealing goes unaided, as a median over seeds and with budgets in evaluations."""

from statistics import median

import pytest

import ncdfuzz

pytestmark = pytest.mark.slow


def depths(name, check, seeds, **options):
    pytest.importorskip({"snappy": "cramjam", "zstd": "zstandard"}.get(name, "zlib"))
    options |= {"checks": check, "engine": "anneal", "jobs": 1, "cold": True}
    worst = [ncdfuzz.fuzz(name, seed=seed, **options).checks[check].worst for seed in range(seeds)]
    return [case.verdict.depth if case else 0 for case in worst]


@pytest.mark.parametrize(
    ("name", "evals", "check", "at_least"),
    [
        ("deflate", 40_000, "upper", 0.5),
        ("snappy", 150_000, "upper", 3),  # a needle, which 60,000 find only on every other seed
        ("zstd", 30_000, "lower", 0.4),
    ],
)
def test_annealing_goes_deep(name, evals, check, at_least):
    """Each depth is beyond what plain Atheris reaches with millions of evaluations."""
    assert median(depths(name, check, 5, evals=evals, max_size=256)) >= at_least


def test_generators_take_bz2_past_what_noise_and_repeats_reach():
    """Noise and repeats alone take it to about 1.44."""
    assert median(depths("bz2", "upper", 3, evals=1500, min_size=2048, max_size=8192)) >= 1
