"""How far and how soon ncdfuzz gets past the bounds, beside other ways of searching.

Every search starts from scratch, has one core and the same time, and runs with the allocator tuned.
The output is Markdown. Set KEEP_CASES to a folder to keep what ncdfuzz finds.
"""

import argparse
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median

SMALL, LARGE, DEFAULT = (0, 256), (16 * 1024, 256 * 1024), (0, 256 * 1024)
# The best that a simple annealer (small) or blind sampling (large) reached in three runs of 20 s
# for each bound: the lowest and the highest value.
REFERENCE = {
    ("deflate", SMALL): (-0.083, 1.726),
    ("gzip", SMALL): (-0.042, 1.436),
    ("deflate-raw", SMALL): (-0.167, 2.026),
    ("brotli", SMALL): (-0.444, 3.269),
    ("bz2", SMALL): (-0.091, 1.263),
    ("lzma", SMALL): (None, None),
    ("zstd", SMALL): (-0.708, 4.214),
    ("lz4", SMALL): (-0.109, 1.773),
    ("snappy", SMALL): (-0.817, 6.130),
    ("ppmd", SMALL): (-0.167, 1.137),
    ("libdeflate", SMALL): (-0.738, 1.713),
    ("deflate", LARGE): (None, 1.221),
    ("bz2", LARGE): (-0.065, 1.180),
    ("zstd", LARGE): (-0.983, 153),
    ("lz4", LARGE): (-0.985, 40.4),
    ("snappy", LARGE): (None, 8.09),
}
TUNED = [plugin for plugin, sizes in REFERENCE if sizes == SMALL]
HELD_OUT = ["isal", "zlib-ng", "zstd:level=9", "brotli:quality=4"]
"""The search was never tuned on these."""
STRUCTURED = ["bz2", "lzma", "libdeflate", "zstd:level=9", "brotli:quality=4"]
OURS = ["ncdfuzz", "anneal alone", "atheris alone", "hypothesis alone"]
EVERYONE = [*OURS, "blind", "plain Atheris", "plain Hypothesis"]
SUITES = {
    "records": (["ncdfuzz"], list(REFERENCE)),
    "structured": (["ncdfuzz", "structured"], [(plugin, DEFAULT) for plugin in STRUCTURED]),
    "compare": (EVERYONE, [(plugin, SMALL) for plugin in [*TUNED, *HELD_OUT]]),
    "native": (
        ["atheris alone", "atheris native"],
        [(p, SMALL) for p in ("brotli", "zlib-ng", "lz4")],
    ),
}


def search(job, seconds, folder):
    """One search, or its result from `folder` if it has been run before."""
    (plugin, sizes), contender, seed = job
    arguments = [contender, plugin, *map(str, (*sizes, seconds, seed))]
    kept = folder and folder / ("_".join(arguments) + ".json")
    if kept and kept.exists():
        return json.loads(kept.read_text())
    script = Path(__file__).with_name("contenders.py")
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    if kept:
        kept.write_text(done.stdout)
    return json.loads(done.stdout)


def depth(run, sign, until=math.inf):
    """How far below 0 (sign -1) or above 1 (sign 1) the run had come."""
    values = [value for at, value in run["trace"] if at <= until]
    return max([0, *(value - 1 if sign > 0 else -value for value in values)])


def first(run, sign):
    times = [at for at, value in run["trace"] if (value > 1 if sign > 0 else value < 0)]
    return min(times, default=math.inf)


def value_text(depth, sign):
    return "–" if not depth else f"{1 + depth:.3f}" if sign > 0 else f"−{depth:.3f}"


def spread(runs, sign):
    depths = sorted(depth(run, sign) for run in runs)
    ends = " to ".join(value_text(each, sign) for each in (depths[0], depths[-1]))
    return value_text(median(depths), sign) + (f" ({ends})" if depths[0] != depths[-1] else "")


def milliseconds(runs, sign):
    seconds = median(first(run, sign) for run in runs)
    return "–" if seconds == math.inf else f"{seconds * 1000:,.{int(seconds < 0.01)}f}"


def table(headings, rows):
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def print_records(results):
    rows = []
    for (setting, _), runs in results.items():
        row = [setting[0], "up to 256 B" if setting[1] == SMALL else "16 to 256 KiB"]
        for sign, reference in zip((-1, 1), REFERENCE[setting], strict=True):
            wanted = reference and (reference - 1 if sign > 0 else -reference)
            reached = round(median(depth(run, sign) for run in runs), 3)
            ratio = f"{reached / wanted:.2f}" if wanted else "–"
            row += [spread(runs, sign), value_text(wanted, sign), ratio]
        rows.append(row)
    sides = ["lowest", "reference", "depth ratio", "highest", "reference", "depth ratio"]
    table(["compressor", "inputs", *sides], rows)


def print_comparison(results, seconds):
    headings = ["compressor", "contender", "lowest", "first, ms", "highest", "first, ms"]
    rows = [
        [
            plugin + " (held out)" * (plugin in HELD_OUT),
            contender,
            *(cell(runs, sign) for sign in (-1, 1) for cell in (spread, milliseconds)),
            f"{median(run['evaluations'] for run in runs) / seconds:,.0f}",
            f"{median(run['cpu'] for run in runs):.1f}",
            f"{median(run.get('edges') or 0 for run in runs):,.0f}",
        ]
        for ((plugin, _), contender), runs in results.items()
    ]
    table([*headings, "evaluations/s", "CPU s", "edges"], rows)


def plot(results, seconds, path):
    import matplotlib.pyplot as plt
    import numpy as np

    settings = list(dict.fromkeys(setting for setting, _ in results))
    times = np.geomspace(0.001, seconds, 80)
    columns = min(5, len(settings))
    blocks = -(-len(settings) // columns)
    size = (2.7 * columns, 4 * blocks + 0.5)
    figure, axes = plt.subplots(
        2 * blocks, columns, figsize=size, squeeze=False, sharex=True, layout="constrained"
    )
    for (setting, contender), runs in results.items():
        block, column = divmod(settings.index(setting), columns)
        for row, (sign, side) in enumerate(((1, "above 1"), (-1, "below 0"))):
            panel = axes[2 * block + row][column]
            medians = [median(depth(run, sign, until) for run in runs) for until in times]
            style = {"linestyle": "-" if contender in OURS else "--", "label": contender}
            panel.semilogx(
                times, medians, linewidth=2.5 if contender == "ncdfuzz" else 1.2, **style
            )
            panel.set_title(f"{setting[0]}, {side}", fontsize=10)
    figure.supxlabel("seconds")
    figure.supylabel("depth past the bound, median of seeds")
    figure.legend(*axes[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=7)
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="searches at once; at most one a core")
    parser.add_argument("--only", nargs="+", metavar="PLUGIN")
    parser.add_argument("--contenders", nargs="+", metavar="NAME", help="not those of the suite")
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="keep each search's result here")
    options = parser.parse_args()
    contenders, settings = SUITES[options.suite]
    settings = [each for each in settings if each[0] in (options.only or each)]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = list(product(settings, options.contenders or contenders, seeds))
    if options.resume:
        options.resume.mkdir(parents=True, exist_ok=True)
    results = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = pool.map(lambda job: search(job, options.seconds, options.resume), jobs)
        for job, run in zip(jobs, runs, strict=True):
            results.setdefault(job[:2], []).append(run)
    if options.suite == "records":
        print_records(results)
    else:
        print_comparison(results, options.seconds)
    if options.plot:
        plot(results, options.seconds, options.plot)


if __name__ == "__main__":
    main()
