"""Evidence that needs no knowledge of the format: sizes alone."""

from dataclasses import dataclass
from itertools import pairwise
from time import monotonic
from typing import NamedTuple

from ncdfuzz.explain.mechanisms import count
from ncdfuzz.explain.streams import Streams
from ncdfuzz.measure.meter import Meter

MAX_PREFIXES = 1024
MIN_PREFIXES = 8
PREFIX_BUDGET = 1 << 20
"""Input bytes to compress in all. Longer inputs are sampled at even steps."""
PATIENCE_SECONDS = 2
"""After this long, a slow compressor's samples are made no denser."""
_LISTED_STEPS = 3
_STEEP = 4  # times the mean growth
_INCOMPRESSIBLE = 1.05  # bytes out for each byte in, with room for block headers


class Step(NamedTuple):
    """From a prefix of `start` bytes to one of `stop`, the size changes by `change`."""

    start: int
    stop: int
    change: int


@dataclass(frozen=True)
class BlackBox:
    overhead: int
    """The size of the empty input."""
    seam: int
    prefixes: dict[int, int]
    """The size of the joined input's prefixes, by length."""
    drops: list[Step]
    jumps: list[Step]
    """Steps that cost more than the bytes they add, or far more than the others."""
    verbatim: list[str]
    """The streams that hold their input unchanged."""

    @property
    def sampled(self) -> bool:
        return len(self.prefixes) <= max(self.prefixes)


def probe(meter: Meter, streams: Streams) -> BlackBox:
    data, seam = streams.joined.data, len(streams.first.data)
    total = len(data)
    steps = max(MIN_PREFIXES, min(MAX_PREFIXES, 2 * PREFIX_BUDGET // max(total, 1)))
    sizes = {seam: streams.first.size, total: streams.joined.size}
    lengths = sorted({total * step // steps for step in range(steps)})
    deadline = monotonic() + PATIENCE_SECONDS
    for halvings in reversed(range(max(1, len(lengths) // MIN_PREFIXES).bit_length())):
        for length in set(lengths[:: 1 << halvings]) - sizes.keys():
            sizes[length] = meter.size(data[:length])
        if monotonic() > deadline:
            break
    prefixes = dict(sorted(sizes.items()))
    changes = [Step(a, b, prefixes[b] - prefixes[a]) for a, b in pairwise(prefixes)]
    steep = min(_INCOMPRESSIBLE, _STEEP * (prefixes[total] - prefixes[0]) / max(total, 1))
    drops = sorted((step for step in changes if step.change < 0), key=lambda step: step.change)
    jumps = [step for step in changes if step.change > 1 + steep * (step.stop - step.start - 1)]
    jumps.sort(key=lambda step: -step.change)
    return BlackBox(
        overhead=prefixes[0],
        seam=seam,
        prefixes=prefixes,
        drops=drops[:_LISTED_STEPS],
        jumps=jumps[:_LISTED_STEPS],
        # A byte or two would turn up in a stream by chance.
        verbatim=[
            n for n, s in streams.named.items() if len(s.data) > 3 and s.data in s.compressed
        ],
    )


def summarize(streams: Streams) -> str:
    """What the three sizes say, which is no mechanism."""
    first, second, joined = streams.first, streams.second, streams.joined
    change = joined.size - first.size
    if change < 0:
        return (
            f"Appending {second.name} makes the stream of {first.name} "
            f"{count(-change, 'byte')} shorter."
        )
    return (
        f"Appending {second.name} makes the stream of {first.name} {count(change, 'byte')} longer; "
        f"{second.name} alone takes {second.size:,}."
    )
