"""Throughput beside another release, taking turns: above 1 means that this one is faster.

    python benchmarks/against_release.py OTHER_VENV/bin/python [WORD…]

Each figure is the best of several rounds. With words, only the rows that hold one of them run.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
MINE = """
import zlib

def compress(data):
    return zlib.compress(data)

def distance(x, y):
    cx, cy, cxy = (len(zlib.compress(data)) for data in (x, y, x + y))
    return (cxy - min(cx, cy)) / max(cx, cy)
"""
SCRIPT = """
import random, subprocess, sys, timeit
import ncdfuzz, mine

rng = random.Random(0)
words = [rng.randbytes(rng.randint(1, 5)).hex() for _ in range(500)]
short = [" ".join(rng.choices(words, k=12)) for _ in range(900)]
long = [" ".join(rng.choices(words, k=300)) for _ in range(300)]

def per_second(call, *arguments, **options):
    return 1 / timeit.timeit(lambda: call(*arguments, **options), number=1)

def command(line):
    words = [sys.executable, "-m", "ncdfuzz", *line.split()]
    return per_second(lambda: subprocess.run(words, capture_output=True).returncode < 2 or exit(1))

def search(**options):
    return ncdfuzz.fuzz("deflate", time=4, jobs=1, seed=1, cold=True, **options).evaluations

def repeated(call, *arguments):
    return 1 / min(timeit.repeat(lambda: call(*arguments), number=50, repeat=100))

print({})
"""
VERIFY = "command('verify --alphabet ab --max-total {}')"
ROWS = {
    "run, up to 256 bytes": "search(max_size=256)",
    "run, default sizes": "search()",
    "verify, deflate": VERIFY.format("19 --jobs 1"),
    "verify, deflate, all cores": VERIFY.format(20),
    "verify, lz4": VERIFY.format("21 --jobs 1 --plugin lz4"),
    "verify, a compressor function": VERIFY.format("18 --jobs 1 --compressor mine:compress"),
    "verify, a distance function": VERIFY.format("13 --jobs 1 --distance mine:distance"),
    "pairwise, short items": "per_second(ncdfuzz.pairwise, short[:600], jobs=1)",
    "pairwise, short items, all cores": "per_second(ncdfuzz.pairwise, short)",
    "pairwise, long items, all cores": "per_second(ncdfuzz.pairwise, long, long)",
    "pairwise, a function, all cores": "per_second(ncdfuzz.pairwise, short, None, mine.compress)",
    "pairwise, 5 items": "repeated(ncdfuzz.pairwise, short[:5])",
    "pairwise, 5 items, a function": "per_second(ncdfuzz.pairwise, short[:5], None, mine.compress)",
    "ncd": "repeated(ncdfuzz.ncd, short[0], short[1])",
}


def throughput(python, expression, folder):
    command = [python, "-c", SCRIPT.format(expression)]
    return float(subprocess.check_output(command, cwd=folder))


if __name__ == "__main__":
    other, *words = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(MINE)
        for name, expression in ROWS.items():
            if not words or any(word in name for word in words):
                pythons = sys.executable, Path(other).absolute()
                rounds = [
                    [throughput(p, expression, folder) for p in pythons] for _ in range(ROUNDS)
                ]
                ours, theirs = map(max, zip(*rounds, strict=True))
                print(f"{name}: {ours / theirs:.2f} ({ours:.4g} against {theirs:.4g})", flush=True)
