"""Compare `--edits` with trying all single edits, and with random edits, under gzip.

    python benchmarks/edits.py FILE [--seeds 3] [--time 10]

FILE is the SMS Spam Collection by Almeida and Gómez Hidalgo, with `label<TAB>text` on each line.
Each seed draws 20 messages. The two baselines call gzip directly, and so does the check of every
value that the search reports. Exits with 1 if the search misses a message or loses to the baseline.
"""

import argparse
import gzip
import statistics
import sys
import time
from itertools import cycle
from pathlib import Path
from random import Random

import ncdfuzz
from ncdfuzz.measure.allocator import tune_allocator

MESSAGES, MANY_EDITS, THRESHOLD = 20, 5, 0.3
PRINTABLE = [chr(code) for code in range(32, 127)]


def size(text):
    return len(gzip.compress(text.encode(), mtime=0))


def distance_from(x):
    cx = size(x)

    def distance(y):
        cy = size(y)
        return (size(x + y) - min(cx, cy)) / max(cx, cy)

    return distance


def single_edits(text, characters):
    for at in range(len(text) + 1):
        for new in ["", *characters]:
            yield text[:at] + new + text[at:]
            yield text[:at] + new + text[at + 1 :]


def random_edits(text, characters, rng):
    for _ in range(MANY_EDITS):
        at, new = rng.randrange(len(text) + 1), rng.choice(characters)
        new, removed = rng.choice([(new, 0), (new, 1), ("", 1)])
        text = text[:at] + new + text[at + removed :]
    return text


def search(messages, edits, threshold, seconds, seed):
    """The messages that broke, and the greatest distance that was found."""
    options = {"edits": edits, "threshold": threshold, "time": seconds, "seed": seed, "jobs": 1}
    result = ncdfuzz.fuzz("gzip", stored=messages, checks="threshold", **options)
    worst = result.checks["threshold"].worst
    cases = [*result.stored.findings, *([worst] if worst else [])]
    values = [distance_from(case.x.decode())(case.y.decode()) for case in cases]
    assert all(value > threshold for value in values)
    return {case.data[case.stored_side].decode() for case in cases}, max(values, default=threshold)


def compare_with_all_single_edits(messages, characters, seconds, seed):
    furthest = {m: max(map(distance_from(m), single_edits(m, characters))) for m in messages}
    # Half of the messages can pass the median, many of them with only a few of their edits.
    threshold = round(statistics.median(furthest.values()), 4)
    breakable = {message for message in messages if furthest[message] > threshold}
    broken, _ = search(messages, 1, threshold, seconds, seed)
    print(
        f"seed {seed}, 1 edit, threshold {threshold}: all single edits break {len(breakable)} "
        f"messages, and the search breaks {len(broken & breakable)} of those"
    )
    return breakable <= broken


def compare_with_random_edits(messages, characters, seconds, seed):
    rng, furthest = Random(seed), dict.fromkeys(messages, 0.0)
    end = time.process_time() + seconds
    for message, distance in cycle([(m, distance_from(m)) for m in messages]):
        value = distance(random_edits(message, characters, rng))
        furthest[message] = max(furthest[message], value)
        if time.process_time() > end:
            break
    broken, worst = search(messages, MANY_EDITS, THRESHOLD, seconds, seed)
    by_chance = max(furthest.values())
    print(
        f"seed {seed}, {MANY_EDITS} edits, threshold {THRESHOLD}: random edits break "
        f"{sum(value > THRESHOLD for value in furthest.values())} messages and get "
        f"{by_chance - THRESHOLD:.3f} past it, and the search breaks {len(broken)} and gets "
        f"{worst - THRESHOLD:.3f} past it"
    )
    return worst > by_chance


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", type=float, default=10)
    options = parser.parse_args()
    tune_allocator()
    lines = options.file.read_text(encoding="utf-8").splitlines()
    texts = sorted({line.partition("\t")[2] for line in lines})
    passed = []
    for seed in range(options.seeds):
        messages = Random(seed).sample(texts, MESSAGES)
        characters = sorted({*PRINTABLE, *"".join(messages)})
        for compare in (compare_with_all_single_edits, compare_with_random_edits):
            passed.append(compare(messages, characters, options.time, seed))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
