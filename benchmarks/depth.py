"""How far past the bounds the search gets, beside another installed version of ncdfuzz.

usage: depth.py OTHER_VENV/bin/python [--seconds 3] [--seeds 10] [--keep FILE]

Each search starts from scratch, seeks both bounds, and has one core and the same CPU time. It uses
the `anneal` engine, which gets nearly all the time on a library's compressor. Prints Markdown.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from statistics import geometric_mean, median
from time import thread_time
from types import SimpleNamespace

SHORT, LONG = 256, 256 * 1024
TUNED = [
    *((plugin, SHORT) for plugin in ("deflate", "zstd", "lz4", "snappy", "bz2")),
    *((plugin, LONG) for plugin in ("deflate", "zstd", "lz4", "bz2", "lzma")),
]
HELD_OUT = [("ppmd", SHORT), ("brotli:quality=4", SHORT), ("libdeflate", LONG)]
"""Do not look at these while you change the search."""
BOUNDS = ("lower", "upper")
LEAST_DEPTH = 0.02
"""A bound that held counts as this, so that every ratio exists."""


def search(plugin, max_size, seconds, seed, min_size=0):
    """Runs in either version."""
    import numpy  # noqa: F401 (loaded before the clock starts)

    from ncdfuzz.domains.domain import Domain
    from ncdfuzz.measure.allocator import tune_allocator
    from ncdfuzz.measure.checks import find_checks
    from ncdfuzz.measure.probe import Probe
    from ncdfuzz.model.settings import Settings
    from ncdfuzz.registry.catalog import catalog
    from ncdfuzz.registry.targets import make_policy, make_target
    from ncdfuzz.search.budget import Budget
    from ncdfuzz.search.engines.search import Search

    tune_allocator()
    target, domain, checks = make_target(plugin), Domain(min_size, max_size), find_checks(BOUNDS)
    probe = Probe(target, make_policy("raw"), checks, domain)
    settings = Settings(seed=seed, checks=checks, domain=domain, engine="anneal")
    hints, context = catalog().hints(target.compressor), SimpleNamespace(unwatched=target)
    budget = Budget.until(thread_time() + seconds, thread_time)
    with Search(probe, context, settings, hints, budget, Random(seed)) as running:
        running.run(budget.end)
    best = probe.best if hasattr(probe, "best") else probe.records  # its name in 0.4.0
    worst = {name: best[name].worst for name in BOUNDS}
    depths = {name: case.verdict.depth if case else 0 for name, case in worst.items()}
    return {**depths, "evaluations": probe.evaluations}


def in_process_of(python, job):
    code = f"import json, depth; print(json.dumps(depth.search(*{job!r})))"
    return json.loads(subprocess.check_output([python, "-c", code], cwd=Path(__file__).parent))


def of_other(python, job, file):
    """The other version does not change, so its results may be kept between runs."""
    kept = json.loads(file.read_text()) if file and file.exists() else {}
    if repr(job) not in kept:
        kept[repr(job)] = in_process_of(python, job)
        if file:
            file.write_text(json.dumps(kept))
    return kept[repr(job)]


def print_row(setting, ours, others):
    """Returns the ratio of the median depths, as a geometric mean over the bounds that broke."""
    cells, ratios = [], []
    for bound in BOUNDS:
        new, old = (median(run[bound] for run in runs) for runs in (ours, others))
        cells += [f"{new:.3g}", f"{old:.3g}"]
        if new or old:
            ratios.append(max(new, LEAST_DEPTH) / max(old, LEAST_DEPTH))
    new, old = (median(run["evaluations"] for run in runs) for runs in (ours, others))
    ratio = geometric_mean(ratios or [1])
    name = setting[0] + " (held out)" * (setting in HELD_OUT)
    cells = [name, f"{setting[1]:,}", *cells, f"{ratio:.2f}", f"{new / old:.2f}"]
    print("|", " | ".join(cells), "|", flush=True)
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of the other version")
    parser.add_argument("--seconds", type=float, default=3.0, help="of CPU, for each search")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1, help="searches of this version at once")
    parser.add_argument("--tuned-only", action="store_true", help="skip the held-out settings")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="for the other's results")
    options = parser.parse_args()
    print("| compressor | max size | below 0 | other | above 1 | other | ratio | evaluations |")
    print("|---" + "|--:" * 7 + "|")
    ratios = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for setting in TUNED if options.tuned_only else TUNED + HELD_OUT:
            jobs = [(*setting, options.seconds, seed) for seed in range(1, options.seeds + 1)]
            ours = pool.map(partial(in_process_of, sys.executable), jobs)
            others = [of_other(options.python, job, options.keep) for job in jobs]
            ratios.append(print_row(setting, list(ours), others))
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}")


if __name__ == "__main__":
    main()
