"""Score ncdfuzz and three baselines on real bugs in public libraries. See README.md."""

import argparse
import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from select import select
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from bugs import CACHE, HERE, prepare, read_bugs
from cpu import cpu_seconds, family, spent

BASELINES = ["blind", "hypothesis", "atheris"]
HARD_S = 0.1
RESOLUTION_S = 0.001
POLL_S = 0.25


def trial(contender, bug, seed, limit, options):
    """Return the CPU seconds that were used, and the inputs if the bug was found."""
    python = options.python if contender == "ncdfuzz" else sys.executable
    entry = asdict(bug) | ({} if contender == "witness" else {"witness": ""})
    reader, writer = os.pipe()
    arguments = [contender, json.dumps(entry), options.seconds * options.slowdown, seed, writer]
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        process = subprocess.Popen(
            [Path(python).absolute(), HERE.absolute() / "trial.py", *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": str(seed)},
            stdout=log,
            stderr=log,
            pass_fds=[writer],
        )
        os.close(writer)
        try:
            with os.fdopen(reader, "rb", buffering=0) as channel:
                result = follow(process, channel, limit)
        finally:
            for pid in family(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()
        if result is None:
            log.seek(0)
            sys.exit(f"{contender} failed on {bug.name}:\n{log.read()[-2000:]}")
    return result


def follow(process, channel, limit):
    """Read a trial's messages until it ends or has used `limit` seconds of CPU time."""
    start, latest = None, {}
    while True:
        if select([channel], [], [], POLL_S)[0]:
            if not (line := channel.readline()):
                return None
            message = json.loads(line)
            clocks = {int(pid): seconds for pid, seconds in message.pop("clocks").items()}
            if "inputs" in message:
                # ncdfuzz can meet the bug while it tries its samples, before the search starts.
                used = spent(start, latest | clocks) if start else 0
                return message | {"used": used} | ({"inputs": None} if used > limit else {})
            start = clocks
        elif start:
            latest |= cpu_seconds(family(process.pid))
            if (used := spent(start, latest)) > limit:
                return {"used": used, "inputs": None}


def collect(bugs, options):
    """Run each trial that is not in its log. Baselines always have a log, ncdfuzz on request."""
    results = {}
    for bug, seed in product(bugs, options.seeds):
        best = options.seconds
        for contender in options.contender:
            limit = options.seconds
            if options.quick and contender in BASELINES:
                limit = best if best > HARD_S else 0
            result = logged_trial(contender, bug, seed, limit, options)
            results.setdefault((bug.name, contender), []).append(result)
            if contender in BASELINES:
                best = min(best, seconds_to_find(result))
        print(".", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return results


def logged_trial(contender, bug, seed, limit, options):
    path = options.log if contender == "ncdfuzz" else options.baselines
    key = [bug.name, bug.fingerprint, contender, seed, options.seconds]
    lines = path.read_text().splitlines() if path and path.exists() else []
    for entry in map(json.loads, lines):
        is_complete = entry["inputs"] or entry["used"] >= limit or contender == "ncdfuzz"
        if entry["trial"] == key and is_complete:
            return entry
    if not limit:
        return {"used": 0, "inputs": None}
    result = {"trial": key, **trial(contender, bug, seed, limit, options)}
    if path:
        with path.open("a") as log:
            print(json.dumps(result), file=log)
    return result


def seconds_to_find(result):
    return max(result["used"], RESOLUTION_S) if result["inputs"] else math.inf


def cell(result, limit):
    if result["inputs"]:
        return f"{seconds_to_find(result):.3f}"
    stopped_early = result["used"] < 0.8 * limit
    return f"– (stopped at {result['used']:.1f})" if stopped_early else "–"


def print_table(results, names, options):
    contenders = options.contender
    print("| bug |", " | ".join(contenders), "|\n" + "|---" * (1 + len(contenders)) + "|")
    for name in names:
        cells = (", ".join(cell(r, options.seconds) for r in results[name, c]) for c in contenders)
        print(f"| {name} |", " | ".join(cells), "|")
    found = []
    for contender in contenders:
        by_seed = zip(*(results[name, contender] for name in names), strict=True)
        counts = ", ".join(str(sum(bool(r["inputs"]) for r in each)) for each in by_seed)
        found.append(f"at least {counts}" if options.quick and contender in BASELINES else counts)
    print(f"| found, of {len(names)} |", " | ".join(found), "|\n")
    for (name, contender), each in results.items():
        for error in {result["error"] for result in each if "error" in result}:
            print(f"{contender} ended with an error on {name}: {error[:200]}")


def print_figures(results, names, options):
    """With several seeds, a contender's time for a bug is its median."""
    times = {key: median(map(seconds_to_find, each)) for key, each in results.items()}
    baselines = [each for each in options.contender if each in BASELINES]
    best = {name: min(times[name, each] for each in baselines) for name in names}
    ours = {name: times[name, "ncdfuzz"] for name in names}
    missed = [name for name in names if best[name] < ours[name] == math.inf]
    print(f"Found by a baseline and not by ncdfuzz: {len(missed)}", *missed)
    hard = [
        name for name in names if best[name] > HARD_S and min(best[name], ours[name]) < math.inf
    ]
    groups = {
        "that ncdfuzz or a baseline finds (a miss counts as the time limit)": hard,
        "that a baseline finds": [name for name in hard if best[name] < math.inf],
    }
    print(f"Speed-up as a geometric mean, where the best baseline takes more than {HARD_S} s:")
    for words, group in groups.items():
        ratios = [min(best[n], options.seconds) / min(ours[n], options.seconds) for n in group]
        mean = f"{geometric_mean(ratios):.2f}" if ratios else "none"
        print(f"  {mean} over the {len(group)} bugs {words}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sealed", action="store_true", help="run the sealed half, which is not for tuning")
    add("--bug", nargs="+", metavar="NAME", help="run only these bugs")
    everyone = ["ncdfuzz", *BASELINES]
    add("--contender", nargs="+", choices=everyone, default=everyone)
    add("--python", default=sys.executable, help="the Python whose ncdfuzz is measured")
    add("--seconds", type=float, default=10, help="the CPU time allowed for each trial")
    add("--seeds", type=int, nargs="+", default=[1])
    add(
        "--slowdown",
        type=float,
        default=1,
        help="on a busy machine, give ncdfuzz this many times --seconds on the wall clock",
    )
    add("--quick", action="store_true", help="stop each baseline once another has done better")
    add("--baselines", type=Path, default=CACHE / "baselines.jsonl", help="the baselines' log")
    add("--log", type=Path, help="keep ncdfuzz's trials here, and skip those that it has")
    add("--witnesses", action="store_true", help="only confirm each bug's witness")
    return parser.parse_args()


def main():
    options = parse_options()
    bugs = read_bugs("sealed" if options.sealed else "open")
    if unknown := set(options.bug or ()) - {bug.name for bug in bugs}:
        sys.exit(f"This half has no bug named {', '.join(sorted(unknown))}.")
    bugs = [bug for bug in bugs if not options.bug or bug.name in options.bug]
    for bug in bugs:
        prepare(bug)
    if options.witnesses:
        failed = [
            bug.name for bug in bugs if not trial("witness", bug, 1, math.inf, options)["inputs"]
        ]
        print(f"{len(bugs) - len(failed)} of {len(bugs)} witnesses break their check.")
        sys.exit(f"These do not: {', '.join(failed)}" if failed else 0)
    results, names = collect(bugs, options), [bug.name for bug in bugs]
    print_table(results, names, options)
    if "ncdfuzz" in options.contender and len(options.contender) > 1:
        print_figures(results, names, options)


if __name__ == "__main__":
    main()
