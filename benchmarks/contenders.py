"""One search by one contender, printed as JSON. `search_power.py` runs it in a fresh process.

usage: contenders.py CONTENDER PLUGIN MIN_SIZE MAX_SIZE SECONDS SEED
Every clock starts after the imports, when the contender is about to try its first pair.
"""

import json
import os
import sys
from pathlib import Path
from random import Random
from time import process_time

from sampler import structured

from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.results import Found
from ncdfuzz.registry.catalog import catalog

ENGINES = {
    "ncdfuzz": "auto",
    "anneal alone": "anneal",
    "atheris alone": "atheris",
    "hypothesis alone": "hypothesis",
    "atheris native": "atheris",
    "ncdfuzz native": "auto",
}


class Referee:
    """Measures a baseline's pairs with the plain call, and ends the process when time is up."""

    def __init__(self, plugin, seconds):
        self.compress, self.seconds = catalog().compressors.get(plugin).compress, seconds
        self.began, self.evaluations = None, 0
        self.trace, self.low, self.high = [], 0.0, 1.0

    def measure(self, x, y):
        self.began = self.began or process_time()
        compress = self.compress
        cx, cy, cxy = len(compress(x)), len(compress(y)), len(compress(x + y))
        value = (cxy - min(cx, cy)) / (max(cx, cy) or 1)
        elapsed = process_time() - self.began
        self.evaluations += 1
        if not self.low <= value <= self.high:
            self.low, self.high = min(self.low, value), max(self.high, value)
            self.trace.append((elapsed, value))
        if elapsed >= self.seconds:
            finish(self.trace, self.evaluations)
        return value


def blind(referee, low, high, seed):
    """Independent draws of an alphabet, a period and a length, with no feedback."""
    rng = Random(seed)

    def draw(length):
        symbols, period = round(256 ** rng.random()), round(max(length, 1) ** rng.random())
        first = rng.randrange(257 - symbols)
        table = (bytes(range(first, first + symbols)) * 256)[:256]
        return (rng.randbytes(period).translate(table) * (length // period + 1))[:length]

    while True:
        first, second = (round(max(low, 1) * (high / max(low, 1)) ** rng.random()) for _ in "xy")
        kind = rng.randrange(3)
        if kind == 0:
            whole = draw(first + second)
            referee.measure(whole[:first], whole[first:])
        else:
            x = draw(first)
            referee.measure(x, x if kind == 1 else draw(second))


def plain_hypothesis(referee, low, high, seed):
    import hypothesis
    from hypothesis import strategies as st

    hypothesis.configuration.set_hypothesis_home_dir(os.devnull)
    strings = st.binary(min_size=low, max_size=high)
    checks = list(hypothesis.HealthCheck)

    # `target()` steers only in the second half of the examples, so the rounds must fit the time.
    @hypothesis.settings(
        max_examples=2000, database=None, deadline=None, suppress_health_check=checks
    )
    @hypothesis.given(strings, strings)
    def search(x, y):
        value = referee.measure(x, y)
        hypothesis.target(value, label="high")
        hypothesis.target(-value, label="low")

    for round_number in range(10**6):
        hypothesis.seed(seed * 10**6 + round_number)(search)()


def plain_atheris(referee, low, high, seed):
    import atheris

    @atheris.instrument_func
    def search(data):
        provider = atheris.FuzzedDataProvider(data)
        x = provider.ConsumeBytes(provider.ConsumeIntInRange(low, high))
        referee.measure(x, provider.ConsumeBytes(high))

    atheris.Setup(["atheris", f"-seed={seed + 1}", f"-max_len={2 * high + 2}"], search)
    atheris.Fuzz()


BASELINES = {
    "blind": blind,
    "structured": structured,
    "plain Hypothesis": plain_hypothesis,
    "plain Atheris": plain_atheris,
}


def with_ncdfuzz(name, plugin, low, high, seconds, seed):
    from ncdfuzz.campaign.run import run_targets
    from ncdfuzz.domains.domain import Domain
    from ncdfuzz.measure.checks import BOUNDS, find_checks
    from ncdfuzz.model.settings import Settings
    from ncdfuzz.registry.targets import make_policy, make_target

    settings = Settings(
        seed=seed,
        checks=find_checks(BOUNDS),
        domain=Domain(low, high),
        seconds=seconds,
        cold=True,
        engine=ENGINES[name],
        native=name.endswith("native"),
    )
    events = []
    [result] = run_targets([make_target(plugin)], make_policy("raw"), settings, events.append)
    if result.error:
        raise result.error
    found = [(e.seconds, e.case) for e in events if isinstance(e, Found)]
    found += [(result.seconds, check.worst) for check in result.checks.values() if check.worst]
    trace = [(at, case.value) for at, case in found if case.value is not None]
    keep(case for check in result.checks.values() for case in check.cases.values())
    finish(trace, result.evaluations, edges=result.edges)


def by_cpu_time(plugin, low, high, seconds, seed):
    """Annealing in this process, on a clock that other work on the machine does not advance."""
    from depth import search

    result = search(plugin, high, seconds, seed, min_size=low)
    finish([(seconds, -result["lower"]), (seconds, 1 + result["upper"])], result["evaluations"])


def keep(cases):
    if folder := os.environ.get("KEEP_CASES"):
        from ncdfuzz.corpus.store import save_case

        for case in cases:
            save_case(case, Path(folder))


def finish(trace, evaluations, **more):
    cpu = sum(os.times()[:4])
    print(json.dumps({"trace": trace, "evaluations": evaluations, "cpu": cpu, **more}), flush=True)
    os._exit(0)  # neither Atheris nor Hypothesis can be asked to stop


if __name__ == "__main__":
    name, plugin, low, high, seconds, seed = sys.argv[1:]
    tune_allocator()
    if name in BASELINES:
        BASELINES[name](Referee(plugin, float(seconds)), int(low), int(high), int(seed))
    if name == "anneal by CPU time":
        by_cpu_time(plugin, int(low), int(high), float(seconds), int(seed))
    with_ncdfuzz(name, plugin, int(low), int(high), float(seconds), int(seed))
