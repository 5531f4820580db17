"""Measure the contrast between a slightly changed copy of an item and an unrelated item."""

import time
from math import nan

import numpy as np

from ncdfuzz.measure.arrays import Array
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import RAW, Sizes
from ncdfuzz.model.text import is_utf8
from ncdfuzz.workers.job import Context

_CHANGED_SHARE = 0.05


def measure_contrast(context: Context, place: int) -> tuple[float, ...]:
    """Return one item's figures for `LengthClass`, from `self_distance` to `bytes_per_second`.

    The unrelated item is this item shuffled, because the user's items may all be related.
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
    started = time.perf_counter()
    try:
        *distances, size = _measure(meter, item, [item, near, unrelated], letter)
    except TargetFault:  # a target that parses its input may rightly refuse a shuffled item
        return (nan,) * 5
    handled = (9 if meter.target.compressor else 6) * len(item)
    return *distances, size / max(len(item), 1), handled / (time.perf_counter() - started)


def _near_copy(letters: Array, rng: np.random.Generator) -> Array:
    """Replace some letters by other letters that occur in the item."""
    alphabet, changed = np.unique(letters), letters.copy()
    if len(alphabet) > 1:
        count = max(1, round(_CHANGED_SHARE * len(letters)))
        places = rng.choice(len(letters), count, replace=False)
        ranks = np.searchsorted(alphabet, letters[places]) + rng.integers(1, len(alphabet), count)
        changed[places] = alphabet[ranks % len(alphabet)]
    return changed


def _measure(meter: Meter, item: bytes, others: list[bytes], letter: bytes) -> list[float]:
    """Return the distance to each of `others`, then the compressed size without the header."""
    if meter.target.compressor:
        *sizes, header = meter.size_many([*others, letter])
        joined = (meter.joined_size(item, other) for other in others)
        values = [RAW.value(Sizes(sizes[0], *each)) for each in zip(sizes, joined, strict=True)]
        size: float = sizes[0] - header
    else:
        values, size = [meter.read(item, other).value for other in others], nan
    return [*(nan if value is None else float(value) for value in values), size]
