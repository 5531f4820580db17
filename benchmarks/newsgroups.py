"""Reproduce the published gzip-kNN figures on 20 Newsgroups.

    python benchmarks/newsgroups.py count FOLDER           # the count distance; half a minute
    python benchmarks/newsgroups.py measure FOLDER WORK    # two hours of CPU; resumable
    python benchmarks/newsgroups.py figures FOLDER WORK    # gzip, from the rows measured so far
    python benchmarks/newsgroups.py policies FOLDER        # 1-NN by policy on a sample; a minute

FOLDER holds 20news-bydate-train and 20news-bydate-test, as collected by Ken Lang. WORK takes
340 MB: the size of each test post joined to each training post.
"""

import argparse
import time
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import precision_score

from ncdfuzz import NCDClassifier
from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.data.classify import evaluate
from ncdfuzz.data.dataset import Layout
from ncdfuzz.data.neighbours import CountDistance, Neighbours
from ncdfuzz.data.reader import read_dataset
from ncdfuzz.measure.arrays import from_sizes
from ncdfuzz.measure.meter import Meter
from ncdfuzz.registry.targets import make_policy, make_target
from ncdfuzz.workers.choose import open_pool
from ncdfuzz.workers.job import Job

BLOCK_ROWS = 16
LOOP_ROWS = 40
SAMPLE_PER_ROW = 100
SAMPLE = 500, 1500
GZIP = make_target("gzip", separator=" ")
RAW = make_policy("raw")


class Posts(NamedTuple):
    texts: list[bytes]
    labels: np.ndarray


def load(folder, split):
    """In a fixed random order, so that the first rows of the matrix are a fair sample."""
    # The published runs read Latin-1 and compressed UTF-8.
    posts = read_dataset(
        folder / f"20news-bydate-{split}", Layout(encoding="latin-1"), labelled=True
    )
    order = np.random.RandomState(42).permutation(len(posts.items))
    classes = np.unique(posts.labels, return_inverse=True)[1]
    return Posts([posts.items[i] for i in order], classes[order])


def block_file(work, start):
    return work / f"rows-{start:04}.npy"


def measure_block(context, start):
    train, test, work = context.shared
    meter = Meter(GZIP, RAW, fast=True)
    joined = [meter.sizes_after(x, train.texts) for x in test.texts[start : start + BLOCK_ROWS]]
    with atomic_write(block_file(work, start), "wb") as file:
        np.save(file, np.array(joined, dtype=np.uint32))


def measure(train, test, work):
    starts = [s for s in range(0, len(test.texts), BLOCK_ROWS) if not block_file(work, s).exists()]
    with open_pool(Job(GZIP, RAW, shared=(train, test, work)), jobs=None) as pool:
        for done, _ in enumerate(pool.map(measure_block, starts), 1):
            print(f"{done} of {len(starts)} blocks", flush=True)


def print_accuracies(found, train_labels, truth):
    votes = train_labels[found.indexes[:, :2]]
    published = [max(set(labels), key=labels.count) for labels in votes.tolist()]
    precision = precision_score(truth, published, average="weighted", zero_division=0)
    right = votes == truth[:, None]
    print(f"  top-2 (right if either neighbour is; no classifier)  {right.any(axis=1).mean():.4f}")
    print(f"  k = 1                                                {right[:, 0].mean():.4f}")
    print(f"  k = 2, ties at random (expected value)               {right.mean():.4f}")
    print(
        f"  k = 2, max(set(labels), key=labels.count)            {np.mean(published == truth):.4f}"
    )
    print(f"    its weighted precision                             {precision:.4f}")


def count(train, test, work):
    started = time.process_time()
    found = Neighbours.of_blocks(CountDistance(train.texts).blocks(test.texts), 2)
    fast = time.process_time() - started
    print(f"count distance: {fast:.1f} s of CPU, reading the words included")
    print_accuracies(found, train.labels, test.labels)

    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(train.texts)
    known, unknown = (
        [(set(row.indices.tolist()), int(row.sum())) for row in matrix]
        for matrix in (counts, vectorizer.transform(test.texts[:LOOP_ROWS]))
    )
    started = time.process_time()
    looped = [[1 - len(a & b) / max(m, n) for b, n in known] for a, m in unknown]
    slow = (time.process_time() - started) * len(test.texts) / LOOP_ROWS
    assert np.array_equal(np.min(looped, axis=1), found.distances[:LOOP_ROWS, 0])
    print(f"a loop over ready sets of words, scaled from {LOOP_ROWS} rows: {slow:.0f} s")
    print(f"  {slow / fast:.0f} times as long")

    component = TruncatedSVD(1, random_state=0).fit_transform(counts[:, 10_000:])[:, 0]
    print(f"Spearman, class index and SVD: {stats.spearmanr(train.labels, component)[0]:.3f}")
    dropped = vectorizer.get_feature_names_out()[[0, 9_999]]
    print("  the dropped columns run from {!r} to {!r}".format(*dropped))
    rng = np.random.default_rng(0)
    renamed = [stats.spearmanr(rng.permutation(20)[train.labels], component)[0] for _ in range(200)]
    print(f"  with the classes numbered at random: {min(renamed):.3f} to {max(renamed):.3f}")


def figures(train, test, work):
    meter, rng = Meter(GZIP, RAW), np.random.default_rng(0)
    train_sizes = np.array(meter.size_many(train.texts))
    compared = [RAW, make_policy("floor"), make_policy("clamp")]
    parts = {policy.name: [] for policy in compared}
    done, sample, below, above, lowest, highest = [], [], 0, 0, np.inf, -np.inf
    for file in sorted(work.glob("rows-*.npy")):
        for index, joined in enumerate(np.load(file), int(file.stem.removeprefix("rows-"))):
            x, column = test.texts[index], rng.integers(len(joined))
            assert joined[column] == meter.joined_size(x, train.texts[column]), "not the plain call"
            sizes = np.full_like(train_sizes, meter.size(x)), train_sizes, joined
            values = {policy.name: from_sizes(policy, *sizes) for policy in compared}
            for name, distances in values.items():
                parts[name].append(Neighbours.of(distances[None], 2))
            raw = values["raw"]
            below, above = below + np.sum(raw < 0), above + np.sum(raw > 1)
            lowest, highest = min(lowest, raw.min()), max(highest, raw.max())
            sample.append(rng.choice(raw, SAMPLE_PER_ROW, replace=False))
            done.append(index)
    found = {
        name: Neighbours(*map(np.vstack, zip(*rows, strict=True))) for name, rows in parts.items()
    }
    truth = test.labels[done]
    print(f"gzip ({GZIP.build}): {len(done):,} of {len(test.texts):,} rows")
    print_accuracies(found["raw"], train.labels, truth)
    print(f"{len(done) * len(train.texts):,} values from {lowest:.4f} to {highest:.4f}")
    print(f"  {below:,} below 0, {above:,} above 1")
    for effect in evaluate(found["raw"], found, "uniform", train.labels, truth).effects:
        print(f"  k = 2: {effect}")

    ncd = np.concatenate(sample)
    rows = chain.from_iterable(CountDistance(train.texts).blocks([test.texts[i] for i in done]))
    words = np.concatenate([rng.choice(row, SAMPLE_PER_ROW, replace=False) for row in rows])
    print(f"on {SAMPLE_PER_ROW} values of each row (a small p rejects the hypothesis):")
    print(f"  NCD is normal: p = {stats.normaltest(ncd).pvalue:.3g}; skew {stats.skew(ncd):.2f}")
    # Mood's test assumes a common centre, so it is also run with the medians taken off.
    centred = stats.mood(ncd - np.median(ncd), words - np.median(words)).pvalue
    print(f"  equal scale: p = {stats.mood(ncd, words).pvalue:.3g}; centred, p = {centred:.3g}")
    print(f"  standard deviations: NCD {ncd.std():.4f}, count {words.std():.4f}")


def policies(train, test, work):
    rows, columns = SAMPLE
    for policy in "raw", "constrained":
        model = NCDClassifier(separator=" ", policy=policy)
        model.fit(train.texts[:columns], train.labels[:columns])
        accuracy = model.score(test.texts[:rows], test.labels[:rows])
        print(f"{rows} × {columns:,} posts, k = 1, {policy}: {accuracy:.4f}")


if __name__ == "__main__":
    stages = {stage.__name__: stage for stage in (count, measure, figures, policies)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stage", choices=stages)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    given = parser.parse_args()
    if given.stage in ("measure", "figures") and not given.work:
        parser.error(f"{given.stage} needs WORK")
    stages[given.stage](load(given.folder, "train"), load(given.folder, "test"), given.work)
