"""After a timeout, find out whether the target is merely slow, and which lengths it can afford."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import NcdfuzzError, Refused, Timeout
from ncdfuzz.model.settings import Settings
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool

_SHORT = 64
"""A target that times out on inputs of this many bytes is not usable, however its time grows."""
_STEEPEST_POWER = 4.5
"""A cubic algorithm counts as smooth, with room for noise. An exponential one does not."""
_AFFORDABLE_SHARE = 0.1
"""The share of the timeout that a call may take in the rest of the search."""
_STEP = math.sqrt(2)
_NOTICEABLE_S = 0.01


class Timing(NamedTuple):
    length: int
    seconds: float


class Diagnosis(NamedTuple):
    affordable: int | None
    """The longest input that the target handled in good time. None if there was none."""
    is_smooth: bool
    """The growth of its time with the length is enough to explain the timeout."""


def diagnose(job: Job, timeout: Timeout, stopped: Callable[[], object]) -> Diagnosis:
    """Time ever longer beginnings of the inputs that timed out, in a new worker."""
    timings: list[Timing] = []
    job = replace(job, companion=False, samples_build=False)
    with suppress(NcdfuzzError), LocalPool(job) as pool:
        for message in pool.until(stopped, _time_each, [timeout.inputs]):
            if isinstance(message, Timing):
                timings.append(message)
    longest = max(map(len, timeout.inputs))
    allowed = job.limits.timeout_for(sum(map(len, timeout.inputs)))
    quick = [each.length for each in timings if each.seconds <= allowed * _AFFORDABLE_SHARE]
    is_smooth = longest > _SHORT and _expected_seconds(timings, longest) > allowed / 4
    return Diagnosis(max(quick, default=None), is_smooth and bool(quick))


def _expected_seconds(timings: Sequence[Timing], length: int) -> float:
    """Extend the last timings as a power of the length. Gives 0 if they grow too steeply."""
    if len(timings) < 4:
        return 0.0
    early, last = timings[-3], timings[-1]
    power = math.log(last.seconds / early.seconds, last.length / max(early.length, 0.5))
    return 0.0 if power > _STEEPEST_POWER else last.seconds * (length / last.length) ** power


def _time_each(context: Context, inputs: Sequence[bytes]) -> None:
    settings: Settings = context.shared
    meter = Meter(context.target, context.policy)
    allowed, previous = settings.limits.timeout_for(sum(map(len, inputs))), math.inf
    for shorter in _beginnings(inputs, settings):
        began = perf_counter()
        with suppress(Refused):
            meter.size(*shorter) if context.target.compressor else meter.call_distance(*shorter)
        seconds = perf_counter() - began
        context.send(Timing(max(map(len, shorter)), seconds))
        following = seconds * seconds / previous if seconds > _NOTICEABLE_S else 0
        if seconds > allowed * _AFFORDABLE_SHARE or following > allowed / 2:
            return
        previous = max(seconds, _NOTICEABLE_S / 10)


def _beginnings(inputs: Sequence[bytes], settings: Settings) -> Iterator[list[bytes]]:
    """Ever longer beginnings of the inputs, each of them inside the domain."""
    domain = replace(settings.domain, stored=None, edits=None)
    longest, reached = max(map(len, inputs)), -1
    lengths = (round(_STEP**step) for step in range(-2, int(math.log(longest + 1, _STEP)) + 1))
    for length in lengths:
        kept = (max(-(-len(data) * length // max(longest, 1)), domain.min_size) for data in inputs)
        cut = [data[:count] for data, count in zip(inputs, kept, strict=True)]
        if domain.text:
            cut = [data.decode(errors="ignore").encode() for data in cut]
        if (real := domain.realize(tuple(cut))) and reached < max(map(len, real)) < longest:
            reached = max(map(len, real))
            yield real
