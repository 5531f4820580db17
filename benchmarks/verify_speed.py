"""Time `ncdfuzz verify` and `prove`. Run it on a quiet machine.

    python benchmarks/verify_speed.py [MAX_TOTAL]   # deflate over `ab`, against a naive loop
    python benchmarks/verify_speed.py tenfold       # usual sizes, and about ten times those

The naive loop makes three library calls for each pair. It is timed on an even sample and scaled up.
"""

import os
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from random import Random
from typing import NamedTuple

from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.verify.pairs import AllPairs

SAMPLED_STRINGS = 20_000
REPEATS = 3
NCDFUZZ = [sys.executable, "-m", "ncdfuzz"]
STEPS = """
import ncdfuzz

def shared(x, y):
    return len(set(x) & set(y)) / 3

def make(steps):
    def formula(cx, cy, cxy):
        return next((step for step in range(steps) if cxy <= cx + step), steps), steps
    return ncdfuzz.Policy(name=f"steps-{steps}", formula=formula)

@ncdfuzz.hookimpl
def ncdfuzz_policies():
    return [make(4), make(40)]
"""
TENFOLD = {
    "verify --alphabet xyz --max-total {}": (11, 13),
    "verify --alphabet xyz --max-total {} --plugin bz2 --separator , --order mean": (6, 8),
    "verify --alphabet xyz --max-total {} --distance steps.py:shared": (8, 10),
    "verify --alphabet xyz --max-total {} --policy cdm --out all.jsonl --mechanisms": (9, 11),
    "prove --load steps.py --policy steps-{}": (4, 40),
}


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: int

    def __str__(self) -> str:
        return f"{self.cpu:6.2f} s of CPU, {self.mib:4} MiB"


def cost(command: list[str], folder: str) -> Cost:
    """Start-up and workers included. The memory is that of the largest process."""
    started = time.perf_counter()
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), command
    mib = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, mib)


def naive_seconds(domain: AllPairs) -> float:
    random, compress = Random(0), zlib.compress
    ranks = sorted(random.randrange(domain.strings) for _ in range(SAMPLED_STRINGS))
    pairs = [domain.pair(r, cut) for r in ranks for cut in range(domain.length_at(r) + 1)]
    violations, started = 0, time.process_time()
    for x, y in pairs:
        cx, cy, cxy = len(compress(x)), len(compress(y)), len(compress(x + y))
        violations += not min(cx, cy) <= cxy <= cx + cy
    return (time.process_time() - started) * domain.pairs / len(pairs)


def against_naive(domain: AllPairs, folder: str) -> None:
    command = [*NCDFUZZ, *f"verify --alphabet ab --max-total {domain.max_total} --jobs".split()]
    # The commands go first: a child's peak memory starts from this process's.
    one, two = (min(cost([*command, jobs], folder) for _ in range(REPEATS)) for jobs in "12")
    naive = min(naive_seconds(domain) for _ in range(REPEATS))
    print(f"{domain.pairs:,} pairs, best of {REPEATS}")
    print(f"naive             {naive:6.1f} s of CPU")
    print(f"verify            {one}  {naive / one.cpu:.1f} times faster")
    print(f"verify, two cores {two.wall:6.2f} s  {one.cpu / two.wall:.2f} times faster again")


def tenfold(folder: str) -> None:
    Path(folder, "steps.py").write_text(STEPS)
    for line, sizes in TENFOLD.items():
        for size in sizes:
            print(cost([*NCDFUZZ, *line.format(size).split()], folder), line.format(size))


if __name__ == "__main__":
    tune_allocator()
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["tenfold"]:
            tenfold(scratch)
        else:
            against_naive(AllPairs(b"ab", int(sys.argv[1]) if sys.argv[1:] else 20), scratch)
