"""Time a few calls of a target, so that a long job can be planned before it starts."""

import time
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.text import prefix

_LONGEST_TIMED = 1 << 16


class Speed(NamedTuple):
    """Seconds for one call, and for each byte of an item. Both are above zero."""

    per_call: float
    per_byte: float


def measure_speed(meter: Meter, items: Iterable[bytes], enough_s: float = 0.001) -> Speed:
    """Time the first 2, 4, 8 … items, until they take `enough_s` seconds or run out.

    A compressor gets each item alone, and a distance function gets two of the items.
    """
    remaining, batch = iter(items), list[bytes]()
    if meter.target.compressor:
        # A compressor's time grows in step with the length, so the start of an item is enough.
        # A distance function gets whole items, because its time may grow with the square.
        remaining = (prefix(item, _LONGEST_TIMED) for item in remaining)

    def time_batch() -> float:
        started = time.perf_counter()
        if meter.target.compressor:
            meter.size_many(batch)
        else:
            for x, y in zip(batch, reversed(batch), strict=True):
                meter.call_distance(x, y)
        return time.perf_counter() - started

    seconds = 1e-9
    while seconds < enough_s and (more := list(islice(remaining, len(batch) or 2))):
        batch += more
        # The faster of two runs counts, since the first may start a program or load a model.
        seconds = max(1e-9, min(time_batch(), time_batch()))
    return Speed(seconds / max(len(batch), 1), seconds / max(sum(map(len, batch)) + len(batch), 1))
