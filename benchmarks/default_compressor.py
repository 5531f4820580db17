"""The default compressor's accuracy, speed and steadiness on public data.

    python benchmarks/default_compressor.py accuracy SMS.tsv POSTS
    python benchmarks/default_compressor.py speed SMS.tsv POSTS --other OTHER_VENV/bin/python
    python benchmarks/default_compressor.py steadiness SMS.tsv POSTS

SMS.tsv is the SMS Spam Collection, and POSTS is the folder 20news-bydate-train. `accuracy` compares
1-NN with deflate's. `speed` compares the CPU time of `pairwise` with another release's.
`steadiness` shows how far three more bytes move a distance, on the posts and on random DNA.
"""

import argparse
import pickle
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from ncdfuzz import NCDClassifier, ncd
from ncdfuzz.data.dataset import Layout
from ncdfuzz.data.reader import read_dataset

SPLITS = {"messages": [(1000, 800), (4574, 1000)], "posts": [(500, 300)]}
"""How many training items and how many test items each sample has."""
SEEDS = 3
TIMED_ITEMS = {"messages": 700, "posts": 250}
TIMING = """
import ncdfuzz, pickle, sys, time
items = pickle.load(sys.stdin.buffer)
ncdfuzz.pairwise(items[:2])
started = time.process_time()
ncdfuzz.pairwise(items, jobs=1)
print(time.process_time() - started)
"""


def accuracy(sets, given):
    for name, data in sets.items():
        rows = list(zip(data.items, data.labels, strict=True))
        for train, test in SPLITS[name]:
            scores = {"zstd-fixed": [], "deflate": []}
            for seed in range(SEEDS):
                X, y = zip(*random.Random(seed).sample(rows, train + test), strict=True)
                for compressor, found in scores.items():
                    model = NCDClassifier(compressor=compressor, n_jobs=1).fit(X[:train], y[:train])
                    found.append(model.score(X[train:], y[train:]))
            for compressor, found in scores.items():
                split = f"{name}, {train:,} training and {test:,} test"
                print(
                    f"{split}, {compressor}: {np.mean(found):.4f}", np.round(found, 3), flush=True
                )


def speed(sets, given):
    def seconds(python, items):
        # An empty folder keeps the other Python from importing this checkout.
        with tempfile.TemporaryDirectory() as folder:
            command = [python, "-c", TIMING]
            return float(subprocess.check_output(command, input=pickle.dumps(items), cwd=folder))

    for name, data in sets.items():
        items = random.Random(0).sample(data.items, TIMED_ITEMS[name])
        pythons = sys.executable, given.other.absolute()
        rounds = [[seconds(python, items) for python in pythons] for _ in range(3)]
        ours, theirs = np.min(rounds, axis=0)
        print(f"{len(items)} {name}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.2f} ×")


def steadiness(sets, given):
    rng = np.random.default_rng(0)
    words = np.array(b"".join(sets["posts"].items).split(b" "), object)
    bases = np.frombuffer(b"ACGT", "S1")[rng.integers(0, 4, 17 << 20)]
    print("kind, bytes, distance to a copy with 5% redrawn, largest move, move if the order swaps")
    for kind, units in ("text", words), ("DNA", bases):
        changed = np.where(rng.random(len(units)) < 0.05, rng.permutation(units), units)
        whole, copy = (b" ".join(u) if kind == "text" else u.tobytes() for u in (units, changed))
        for length in (2**power - 1 for power in (10, 12, 13, 14, 15, 17, 20, 24)):
            moves, swaps = [], []
            for start in range(0, min(20, 2**21 // length + 1) * 9_999, 9_999):
                x, y = (each[start : start + length + 3] for each in (whole, copy))
                distance = ncd(x, y[:-4])
                moves += [abs(ncd(cut, y[:-4]) - distance) for cut in (x[:-3], x[3:])]
                swaps.append(abs(ncd(x, y[:-2]) - ncd(x[:-3], y[:-2])))
            print(f"{kind} {length:>12,} {distance:.3f} {max(moves):.4f} {max(swaps):.4f}")


if __name__ == "__main__":
    stages = {stage.__name__: stage for stage in (accuracy, speed, steadiness)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stage", choices=stages)
    parser.add_argument("messages", type=Path)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--other", type=Path, help="the Python of the release to compare with")
    given = parser.parse_args()
    if given.stage == "speed" and not given.other:
        parser.error("speed needs --other")
    layouts = {"messages": Layout(text_columns=("2",)), "posts": Layout(encoding="latin-1")}
    sets = {n: read_dataset(getattr(given, n), each, labelled=True) for n, each in layouts.items()}
    stages[given.stage](sets, given)
