"""Improve the shipped cases: try each on every other compressor, search from them, and prune.

Run it in a checkout with every compressor installed, and then run atlas.py.
"""

import argparse
import json
import pickle
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import ncdfuzz
from ncdfuzz.corpus.prune import delete_cases, plan_pruning
from ncdfuzz.corpus.store import load_cases, save_case, shipped_corpus
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.measure.best import BestSoFar
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.admission import sampled_build

FRESH_PROCESSES = 100
MEASURE_AFRESH = """
import pickle, sys
source, strings = pickle.load(sys.stdin.buffer)
exec(source[0])
print([len(eval(source[1])) for data in strings])
"""


@cache
def meter_of(name):
    target, policy = make_target(name), make_policy("raw")
    meter = Meter(replace(target, build=sampled_build(target, policy)), policy)
    meter.size = cache(meter.size)
    return meter


def credit(case):
    """Without the sizes that it was searched in, for which pruning would keep it."""
    return {key: value for key, value in case.found.items() if not key.endswith("_size")}


def steady(name, cases):
    """Those of the cases whose sizes are the same in every one of many new processes."""
    compressor = meter_of(name).target.compressor
    if not cases or not compressor.varies_by_process:
        return cases
    strings = [data for case in cases for data in (case.x, case.y, case.x + case.y)]
    request = pickle.dumps(((compressor.source.imports, compressor.source.call), strings))
    command = [sys.executable, "-c", MEASURE_AFRESH]
    answers = {subprocess.check_output(command, input=request) for _ in range(FRESH_PROCESSES)}
    sizes = [json.loads(answer) for answer in answers]
    return [
        case
        for index, case in enumerate(cases)
        if all(each[3 * index : 3 * index + 3] == list(case.sizes) for each in sizes)
    ]


def challengers(name, kept_cases, cases):
    """The cases, as measured on this compressor, that beat one of its kept cases."""
    records = defaultdict(BestSoFar)
    for case in kept_cases:
        records[case.check].offer(case)
    winners = []
    for case in {case.inputs: case for case in cases}.values():
        for check in ("lower", "upper"):
            origin = {"by": "records", "from": case.target.label}
            found = credit(case) if case.target.name == name else origin
            tried = judge_case(meter_of(name), check, case.inputs, **found)
            if tried.verdict.violated and replace(records[check]).offer(tried):
                winners.append(tried)
    return steady(name, winners)


def held_by(name):
    return load_cases([shipped_corpus() / name])


def remeasure(name):
    """Give each case this build's name and sizes. One that no longer holds, or varies, goes."""
    old = held_by(name)
    new = [judge_case(meter_of(name), case.check, case.inputs, **credit(case)) for case in old]
    kept = steady(name, [case for case in new if case.verdict.violated])
    delete_cases(case.path for case in old)
    for case in [*kept, *(case for case in old if case.published)]:  # the first of a name stays
        save_case(case, shipped_corpus())


def admit(name, cases):
    for case in challengers(name, held_by(name), cases):
        save_case(case, shipped_corpus())
    delete_cases(plan_pruning(held_by(name)).beaten)


def exchange(names):
    cases = load_cases([shipped_corpus()])
    for name in names:
        admit(name, cases)


def search_on(name, seconds, seed):
    """Without `cold`, a run starts from every shipped case."""
    for max_size in (SMALL_SIZE, None):
        try:
            options = {"max_size": max_size, "time": seconds / 2, "seed": seed, "jobs": 1}
            ncdfuzz.fuzz(name, corpus=shipped_corpus(), **options)
        except ncdfuzz.TargetFault as fault:  # what it found until then is saved
            print(fault, file=sys.stderr)
    remeasure(name)
    delete_cases(plan_pruning(held_by(name)).beaten)


def main():
    everyone = sorted(folder.name for folder in shipped_corpus().iterdir() if folder.is_dir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("more", nargs="*", type=Path, metavar="CASES", help="new finds to admit")
    parser.add_argument("--seconds", type=float, default=60, help="for each compressor's search")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--only", nargs="+", metavar="PLUGIN", choices=everyone, default=everyone)
    options = parser.parse_args()
    tune_allocator()
    more = load_cases(options.more)
    for name in options.only:
        remeasure(name)
        admit(name, [case for case in more if case.target.name == name])
    exchange(options.only)
    if options.seconds:
        for name in options.only:
            search_on(name, options.seconds, options.seed)
            print(name, *sorted(f"{case.value:.3f}" for case in held_by(name) if case.value))
        exchange(options.only)


if __name__ == "__main__":
    main()
