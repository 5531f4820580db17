"""Share the time among the audits of several targets, and recommend one of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
from statistics import median
from time import monotonic

import numpy as np

from ncdfuzz.data.audit import audit_data
from ncdfuzz.data.audit_result import LEAST_MARGIN, Audit, LengthClass
from ncdfuzz.data.dataset import Dataset
from ncdfuzz.data.sampling import Sample
from ncdfuzz.data.workload import Setup, measure_cost
from ncdfuzz.measure.mechanisms import MechanismOf
from ncdfuzz.measure.sight import stated_window
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.model.errors import BadInput, NcdfuzzError

_PLANNED_SHARE = 0.8  # of the time; the rest allows for starting workers and for a wrong estimate
_LEAST_SHARE = 0.25  # of an even share of the time, which a target gets however slow the others are
_NEARLY_AS_CLEAR, _NEARLY_AS_SMALL, _NEARLY_AS_FAST, _BEARABLY_SLOWER = 0.8, 1.15, 1.5, 10
_QUICK_MATRIX_S = 360


def audit_each(
    setups: Mapping[str, Setup],
    dataset: Dataset,
    seconds: float,
    max_pairs: int | None,
    seed: int,
    named: Collection[str],
    mechanism_of: MechanismOf | None = None,
) -> tuple[list[Audit], dict[str, NcdfuzzError]]:
    """Return the audits, and the reason for each target that has none.

    The default compressor, and any target that the user `named`, is audited however late it is.
    """
    items, end = dataset.items, monotonic() + seconds
    audits: dict[str, Audit] = {}
    left_out: dict[str, NcdfuzzError] = {}
    costs, least = {}, Sample(items, seed).least_seconds
    for label, setup in setups.items():
        try:
            if max_pairs:
                sample = Sample(items, seed).draw(max_pairs // 2)
                audits[label] = audit_data(setup, dataset, sample, mechanism_of, inf)
            else:
                costs[label] = measure_cost(setup, items)
        except NcdfuzzError as error:
            left_out[label] = error
    needs = {label: least(call_seconds) for label, (call_seconds, _) in costs.items()}
    always = *named, DEFAULT_COMPRESSOR, min(needs, key=needs.__getitem__, default="")
    usual = median(map(len, items))
    reaching = {each for each in needs if (stated_window(setups[each].target) or usual) >= usual}
    while needs:
        # Until one target suits the data, those whose window holds a typical item go first, and
        # they may take up to twice the time. An audit without a recommendation helps nobody.
        urgent = set() if recommend(list(audits.values())) else reaching
        label = min(needs, key=lambda each: (each not in urgent, needs[each]))
        need, left = needs.pop(label), end - monotonic()
        if need > left + seconds * (label in urgent) and label not in always:
            left_out[label] = BadInput("There was no time for it. Name it, or raise --time.")
            continue
        # Set aside the least that the later targets need, and share out the rest evenly.
        later = np.cumsum(sorted(needs.values()))
        later = later[later <= _PLANNED_SHARE * left - need]
        share = (_PLANNED_SHARE * left - later.max(initial=0)) / (len(later) + 1)
        share = max(share, _LEAST_SHARE * seconds / len(costs)) / (2 if mechanism_of else 1)
        call_seconds, workers = costs[label]
        try:
            sample = Sample(items, seed).draw_for_time(call_seconds, share * workers)
            audits[label] = audit_data(setups[label], dataset, sample, mechanism_of, share)
        except NcdfuzzError as error:
            left_out[label] = error
    if not audits:
        raise next(iter(left_out.values()))
    return [audits[label] for label in setups if label in audits], left_out


def recommend(audits: Sequence[Audit]) -> Audit | None:
    """Narrow the field by one figure after another. Small differences do not count."""
    fit = [each for each in audits if each.average(lambda row: row.margin) >= LEAST_MARGIN]
    if not (fit := [each for each in fit if each.unusable_items < each.items / 2]):
        return None
    fit = _least(fit, lambda audit: audit.unusable_items)
    fit = _least(fit, lambda audit: -audit.average(_clearness), _NEARLY_AS_CLEAR)
    fit = _least(fit, lambda audit: max(_matrix_seconds(audit), _QUICK_MATRIX_S), _BEARABLY_SLOWER)
    # A compressor that barely shrinks one item also finds little that two items have in common.
    fit = _least(fit, lambda audit: audit.average(_compressed_share), _NEARLY_AS_SMALL)
    # Speed alone is no reason to make the user move away from the default.
    default = [audit for audit in fit if audit.target == DEFAULT_COMPRESSOR]
    return (default or _least(fit, _matrix_seconds, _NEARLY_AS_FAST))[0]


def _least(audits: list[Audit], figure: Callable[[Audit], float], factor: float = 1) -> list[Audit]:
    """Keep the audits within a factor of the lowest figure, and those that lack the figure."""
    figures = list(map(figure, audits))
    limit = factor * np.fmin.reduce(figures)
    return [audit for audit, each in zip(audits, figures, strict=True) if not each > limit]


def _clearness(row: LengthClass) -> float:
    """The margin is relative, because a header scales down all distances of short items alike."""
    return row.margin / row.unrelated if row.unrelated and row.margin > 0 else 0


def _compressed_share(row: LengthClass) -> float | None:
    return row.compressed_share and max(row.compressed_share, 0)


def _matrix_seconds(audit: Audit) -> float:
    each = audit.average(lambda b: (b.shortest + b.longest) / 2 / (b.bytes_per_second or 1))
    return each * audit.items**2
