"""Audit the distances between a data set's items, or those in a matrix."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product, takewhile
from math import inf, nan
from random import Random
from time import monotonic, perf_counter
from typing import Any

import numpy as np

from ncdfuzz.data.audit_result import Audit, LengthClass, Mechanism, NamedItem, NamedPair, finite
from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.matrix_reader import ReadyMatrix
from ncdfuzz.data.pairwise import spans
from ncdfuzz.data.readings import REFUSED, measure_pairs
from ncdfuzz.data.sampling import Pairs, Sample
from ncdfuzz.data.summary import Summary, histogram_of_lengths
from ncdfuzz.data.workload import Setup, Workload
from ncdfuzz.measure.arrays import Array, Floats
from ncdfuzz.measure.checks import BOUNDS, judge_case
from ncdfuzz.measure.mechanisms import MechanismCounts, MechanismOf
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, Inconclusive, TargetFault
from ncdfuzz.model.policy import RAW, Policy, Sizes
from ncdfuzz.model.text import is_utf8, show
from ncdfuzz.workers.job import Context
from ncdfuzz.workers.pool import Pool

_CHANGED_SHARE = 0.05  # of the letters of a slightly changed copy
Example = tuple[str, tuple[bytes, bytes]]
"""The name of a check, and a pair that breaks it."""


def audit_data(
    setup: Setup,
    dataset: Dataset,
    sample: Sample,
    mechanism_of: MechanismOf | None = None,
    mechanism_seconds: float = inf,
) -> Audit:
    """With `mechanism_of`, explain violations in random order until `mechanism_seconds` are up."""
    if mechanism_of and not setup.target.compressor:
        raise BadInput("A distance function has no stream to explain. Leave out --mechanisms.")
    chosen, items, weights = sample.items, dataset.items, sample.item_weights()
    slack, spec = Meter(setup.target, setup.policy).slack, setup.target.spec
    summary = Summary((len(items),) * 2, setup.policy, sample.class_of, slack=slack, spec=spec)
    total, violations = 2 * int(sample.counts.sum()) + len(chosen), list[Any]()
    workload = Workload(setup, [items[at] for at in chosen], total, chosen)
    with workload.pool as pool:
        step = max(1, workload.task_pairs // 2)
        copies = (Pairs(chosen[s], chosen[s], weights[s]) for s in spans(len(chosen), step))
        for orders in pool.map(_measure_both_orders, chain(sample.pairs(step), copies)):
            if len(orders) == 2:
                (pairs, there), (_, back) = orders
                summary.compare(there, back, pairs.weights)
            for ordered, values in orders:
                for check, which in summary.add(ordered, values, values != REFUSED).items():
                    if mechanism_of:
                        found = zip(*(each[which].tolist() for each in ordered), strict=True)
                        violations += ((check, *each) for each in found)
            setup.progress(summary.pairs / total)
        audit = summary.audit(lambda index, _: _name(dataset, index), dataset.notes)
        is_constant = audit.lowest == audit.highest and not audit.leaves_bounds
        if is_constant and not setup.target.compressor and len(set(items)) > 1:
            raise Inconclusive(
                f"{spec.label} gave the same result for every pair, so it was not tested. Check "
                "whether it hides an exception, or needs --text or --no-text."
            )
        list(pool.map(_confirm, examples_of(audit, items)))
        workload.find_blind(every=True)
        some = (np.searchsorted(chosen, each[: sample.contrasted]) for each in sample.classes)
        contrasts = [list(pool.map(_measure_contrast, places.tolist())) for places in some]
        if mechanism_of:
            _count_mechanisms(audit, dataset, violations, pool, mechanism_of, mechanism_seconds)
    audit.target, audit.build = spec.label, setup.build
    unusable = weights * [items[at] in setup.blind for at in chosen]
    audit.lengths = list(_describe_classes(sample, summary, unusable, contrasts))
    audit.unusable_items = sum(each.unusable_items for each in audit.lengths)
    audit.warnings = setup.warnings(dataset)
    if setup.blind and audit.skipped_items:
        audit.warnings.append(f"Only {len(chosen):,} items were tested, so more may be affected.")
    audit.histograms["raw_lengths"] = histogram_of_lengths(sample.lengths)
    if (sizes := workload.items.sizes) is not None:
        audit.histograms["compressed_lengths"] = histogram_of_lengths(sizes, weights)
    return audit


def examples_of(audit: Audit, items: Sequence[bytes]) -> list[Example]:
    """List the distinct pairs that the audit gives as examples."""
    found = ((check, pair) for check, each in audit.checks.items() for pair in each.examples)
    return list(dict.fromkeys((check, (items[p.x.index], items[p.y.index])) for check, p in found))


def _name(dataset: Dataset, index: int) -> NamedItem:
    return NamedItem(index, dataset.names[index], show(dataset.items[index]))


def _describe_classes(
    sample: Sample, summary: Summary, unusable: Floats, contrasts: Sequence[Any]
) -> Iterator[LengthClass]:
    for at, members in enumerate(sample.classes):
        lengths, measured = sample.lengths[members], sample.class_of[sample.items] == at
        with warnings.catch_warnings(action="ignore"):  # NumPy warns if a figure is always NaN
            typical = np.nanmedian(contrasts[at], 0)
        counts = len(members), int(measured.sum()), round(unusable[measured].sum())
        figures: Any = *map(finite, typical), *summary.extremes(slice(at, at + 1))
        row = LengthClass(int(lengths.min()), int(lengths.max()), *counts, *figures)
        row.pairs = int(summary.measured[at])
        row.rates = {check: summary.rate(check, slice(at, at + 1)) for check in BOUNDS}
        row.decide_verdict()
        yield row


def _measure_contrast(context: Context, place: int) -> tuple[float, ...]:
    """Return one item's figures for `LengthClass`, from `self_distance` to `bytes_per_second`.

    They contrast a slightly changed copy with an unrelated item. That is this item shuffled,
    because the user's items may all be related.
    """
    item: bytes = context.shared.data[place]
    meter, rng = Meter(context.target, RAW, fast=True), np.random.default_rng(len(item))
    text = is_utf8(item) and not item.isascii()  # move whole characters, so that it stays UTF-8
    wide = item.decode().encode("utf-32-le") if text else item
    letters = np.frombuffer(wide, "<u4" if text else np.uint8)
    near, unrelated, letter = (
        each.tobytes().decode("utf-32-le").encode() if text else each.tobytes()
        for each in (_near_copy(letters, rng), rng.permuted(letters), letters[:1])
    )
    started = perf_counter()
    try:
        *distances, size = _distances_and_size(meter, item, [item, near, unrelated], letter)
    except TargetFault:  # a target that parses its input may rightly refuse a shuffled item
        return (nan,) * 5
    handled = (9 if meter.target.compressor else 6) * len(item)
    return *distances, size / max(len(item), 1), handled / (perf_counter() - started)


def _near_copy(letters: Array, rng: np.random.Generator) -> Array:
    """Replace some letters by other letters that occur in the item."""
    alphabet, changed = np.unique(letters), letters.copy()
    if len(alphabet) > 1:
        count = max(1, round(_CHANGED_SHARE * len(letters)))
        places = rng.choice(len(letters), count, replace=False)
        ranks = np.searchsorted(alphabet, letters[places]) + rng.integers(1, len(alphabet), count)
        changed[places] = alphabet[ranks % len(alphabet)]
    return changed


def _distances_and_size(
    meter: Meter, item: bytes, others: list[bytes], letter: bytes
) -> list[float]:
    """Return the distance to each of `others`, then the compressed size without the header."""
    if meter.target.compressor:
        *sizes, header = meter.size_many([*others, letter])
        joined = (meter.joined_size(item, other) for other in others)
        values = [RAW.value(Sizes(sizes[0], *each)) for each in zip(sizes, joined, strict=True)]
        size: float = sizes[0] - header
    else:
        values, size = [meter.read(item, other).value for other in others], nan
    return [*(nan if value is None else float(value) for value in values), size]


def _count_mechanisms(
    audit: Audit,
    dataset: Dataset,
    violations: list[tuple[str, int, int, float]],
    pool: Pool,
    mechanism_of: MechanismOf,
    seconds: float,
) -> None:
    """Each violation is a check, the indexes of two items, and the weight of that pair."""
    Random(0).shuffle(violations)  # if the time runs out, those explained are a fair sample
    end, counts, weights = monotonic() + seconds, MechanismCounts(), Counter[tuple[str, str]]()
    in_time = takewhile(lambda _: monotonic() < end, violations)
    examples = ((check, (dataset.items[x], dataset.items[y])) for check, x, y, _ in in_time)
    explained = pool.map(partial(_confirm, mechanism_of=mechanism_of), examples)
    for (case, mechanism), (check, x, y, weight) in zip(explained, violations, strict=False):
        counts.add(replace(case, check=check, found={"x": x, "y": y}), mechanism)
        weights[check, mechanism] += round(weight)
    for check, found in audit.checks.items():
        total = sum(weight for (name, _), weight in weights.items() if name == check)
        for mechanism, count, case in counts.of_check(check):
            pair = NamedPair(case.value, *(_name(dataset, int(case.found[at])) for at in "xy"))
            found.mechanisms[mechanism] = Mechanism(count, weights[check, mechanism] / total, pair)


def _confirm(
    context: Context, example: Example, mechanism_of: MechanismOf | None = None
) -> tuple[Case, str]:
    """Measure a violation again with the plain library call, and name its mechanism if asked."""
    check, (x, y) = example
    case = judge_case(Meter(context.target, context.policy), check, (x, y))
    if not case.verdict.violated:
        raise TargetFault(f"{case.target.label} gave another result when called again", (x, y))
    x, y = (y, x) if context.policy.swaps(x, y) else (x, y)
    return case, mechanism_of(context.target, x, y) if mechanism_of else ""


def _measure_both_orders(context: Context, pairs: Pairs) -> list[tuple[Pairs, Floats]]:
    """Items against themselves have only one order."""
    orders = [pairs]
    if pairs.rows[0] != pairs.columns[0]:
        orders.append(Pairs(pairs.columns, pairs.rows, pairs.weights))
    results = []
    for ordered in orders:
        xs, ys = np.searchsorted(context.shared.extra, [ordered.rows, ordered.columns])
        readings = measure_pairs(context, xs, ys, audited=True)
        results.append((ordered, readings.under(context.policy)))
    return results


def audit_matrix(matrix: ReadyMatrix, policy: Policy) -> Audit:
    """The policy gives only the bounds. It does not change the values."""

    def name(index: int, axis: str) -> NamedItem:
        names = matrix.row_names if axis == "row" else matrix.column_names
        return NamedItem(index, names[index] if names else f"{axis} {index}", None)

    height, width = shape = matrix.open().shape
    summary = Summary(shape, policy, np.zeros(max(shape), np.intp), square=matrix.square)
    for down, across in product(spans(height), spans(width)):
        whole = matrix.open()  # a file that stays mapped would fill the memory
        rows, columns = np.meshgrid(range(height)[down], range(width)[across], indexing="ij")
        values, weights = np.array(whole[down, across], float), np.ones(rows.shape)
        summary.add(Pairs(rows.ravel(), columns.ravel(), weights.ravel()), values.ravel())
        if matrix.square and (above := rows < columns).any():
            back = np.array(whole[across, down], float).T
            summary.compare(values[above], back[above], weights[above])
    return summary.audit(name, matrix.notes)
