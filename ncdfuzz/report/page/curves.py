"""Measure the raw NCD of an input against itself, at many lengths and on several kinds of data."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from random import Random
from time import monotonic

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.recipe import Noise, Segment, expand

type Curves = dict[str, dict[int, float]]

PADDED = "padded"
# A compressor's window is a power of two, so it lies halfway between two of these lengths.
LENGTHS = [round(2 ** (power + 0.5)) for power in (5, 7, 9, 11, *range(13, 24))]
_LEAST_SHOWN = 1 << 16
_LOST = 0.9  # at this distance, the compressor no longer detects the copy
_VOCABULARY = 5000


def self_distances(meter: Meter, seconds: float) -> Curves:
    """If time runs out before the window is reached, go on with inputs that are mostly padding."""
    noise = partial(_noise, 128 if meter.target.spec.text else 256)
    kinds: dict[str, Callable[[int], bytes]] = {"text": _text, "DNA": _dna, "noise": noise}
    curves = {name: _curve(meter, make, LENGTHS, seconds) for name, make in kinds.items()}
    if cut_short := [
        max(curve) for curve in curves.values() if curve and curve[max(curve)] < _LOST
    ]:
        rest = [length for length in LENGTHS if length >= max(cut_short)]
        padded = _curve(meter, partial(_padded, noise(1 << 14)), rest, 20 * seconds)
        if max(padded.values(), default=0) >= _LOST:  # otherwise it shows only the padding
            curves[PADDED] = padded
    return {name: curve for name, curve in curves.items() if curve}


def _curve(
    meter: Meter, make: Callable[[int], bytes], lengths: list[int], seconds: float
) -> dict[int, float]:
    values, deadline = {}, monotonic() + seconds
    for length in lengths:
        data = make(length)
        if size := meter.size(data):
            values[length] = (meter.size(data + meter.join.separator + data) - size) / size
        if monotonic() > deadline or (length > _LEAST_SHOWN and values.get(length, 1) >= _LOST):
            break
    return values


def _noise(symbols: int, length: int) -> bytes:
    return expand((Segment(Noise(seed=0, period=length, symbols=symbols, first=0), length),))


def _padded(sample: bytes, length: int) -> bytes:
    """Pad with two bytes in turn, because some compressors shorten a run before anything else."""
    return (sample + b"- " * (length // 2))[:length]


def _dna(length: int) -> bytes:
    return _noise(4, length).translate(b"ACGT".ljust(256))


def _text(length: int) -> bytes:
    """Make up words, and draw them by Zipf's law as in natural text."""
    random, letters = Random(0), b"eeeetttaaaooiinnsshhrrdlcumwfgypb"
    ranks = range(1, min(_VOCABULARY, length) + 1)
    words = [bytes(random.choices(letters, k=2 + rank.bit_length() // 2)) for rank in ranks]
    weights = list(accumulate(1 / rank for rank in ranks))
    return b" ".join(random.choices(words, cum_weights=weights, k=length // 3))[:length]
