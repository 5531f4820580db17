"""Experiments that work for any compressor: compress parts of the pair, and compare the sizes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from ncdfuzz.explain.streams import Streams, count
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.text import is_utf8, show
from ncdfuzz.registry.catalog import catalog

SECONDS_PER_QUESTION = 3
TOO_SLOW = "the compressor is too slow to find out"
_MARKER = expand((Segment(Noise(seed=0, period=64, symbols=64, first=48), 64),))
_SHORT_PAIR = 512
"""In a pair of fewer bytes, the literals and matches of the dissected streams explain enough."""


class Experiment(NamedTuple):
    question: str
    answer: str
    in_summary: bool = True


def summary(experiments: Sequence[Experiment]) -> str:
    answers = [each.answer for each in experiments if each.in_summary][:3]
    return "; ".join(answers) + "." if answers else ""


def run_experiments(meter: Meter, streams: Streams, *, all_of_them: bool) -> list[Experiment]:
    """Without `all_of_them`, ask only the questions that a dissection cannot answer."""
    pair = _Pair(meter, streams)
    is_long = len(streams.both.data) > _SHORT_PAIR
    questions: list[tuple[Callable[[], Experiment], object]] = [
        (pair.cost, all_of_them),
        (pair.separator, meter.join.separator),
        (pair.jump, (pair.effect > 0 or pair.shrinks) and (all_of_them or is_long)),
        (pair.part, all_of_them and pair.effect and not pair.shrinks),
        (pair.order, all_of_them and pair.first != pair.second),
    ]
    experiments = []
    for ask in (ask for ask, applies in questions if applies):
        try:
            experiments.append(ask())
        except TargetFault as error:  # some compressors take only whole records
            experiments.append(Experiment("What about parts of the inputs?", str(error), False))
    return experiments


def costs_in_triple(meter: Meter, inputs: dict[str, bytes], check: str) -> list[Experiment]:
    """For a check on three inputs, measure each concatenation that the check compares."""
    experiments = []
    for pair in ("xy", "xz", "zy" if check == "triangle" else "yz"):
        swapped = check == "triangle" and meter.policy.swaps(inputs[pair[0]], inputs[pair[1]])
        first, second = reversed(pair) if swapped else iter(pair)
        cx, cy, cxy = meter.sizes(inputs[first], inputs[second])
        answer = f"{second} costs {count(cxy - cx, 'byte')} after {first}, and {cy:,} alone"
        experiments.append(Experiment(f"What does {second} cost after {first}?", answer))
    return experiments


def reach_short_of(meter: Meter, distance: int, stated: int | None) -> int | None:
    """Return how far back the compressor can find a repeat, if that is less than `distance`.

    Encoders use less than the `stated` window of their format, so the reach is measured: a random
    marker is repeated further and further away, until the repeat no longer saves anything.
    """

    def saving(gap: int) -> int:
        head = _MARKER.ljust(gap)
        return meter.size(head + _MARKER[::-1]) - meter.size(head + _MARKER)

    found, missed = 2 * len(_MARKER), min(distance, stated or distance)
    with suppress(TargetFault):
        enough = saving(found) / 2 if missed > found else 0
        if enough >= len(_MARKER) / 8 and saving(missed) < enough:
            while missed - found > 1:
                gap = (found + missed) // 2
                found, missed = (gap, missed) if saving(gap) >= enough else (found, gap)
            return found
    return stated if stated and stated < distance else None


class _Pair:
    """The experiments on one pair. They look for the cause of `effect`, a number of bytes.

    If appending the second input makes the stream shorter, the effect is that change. Otherwise
    it is how much more the second input costs after the first than alone, not counting headers.
    """

    def __init__(self, meter: Meter, streams: Streams) -> None:
        self.meter, self.streams = meter, streams
        self.first, self.second = streams.first.data, streams.second.data
        self.is_text = is_utf8(self.first) and is_utf8(self.second)
        self.shrinks = streams.both.size < streams.first.size
        self.headers = min(streams.first.size, streams.second.size)
        with suppress(TargetFault):
            self.headers = min(self.headers, max(0, meter.size(b"a") - 1))
        self.effect = self._effect(self.first, self.second)

    def cost(self) -> Experiment:
        first, second = self.streams.first, self.streams.second
        added = self.streams.both.size - first.size
        answer = (
            f"{second.name} shortens the stream of {first.name} by {count(-added, 'byte')}"
            if self.shrinks
            else f"{second.name} costs {count(added, 'byte')} after {first.name}, and alone it "
            f"costs {second.size - self.headers:,} plus {self.headers:,} for headers"
        )
        return Experiment(f"What does {second.name} cost after {first.name}?", answer)

    def order(self) -> Experiment:
        question, both = "Does the order matter?", self.streams.both
        if (other := self._size(self.second, self.first)) == both.size:
            return Experiment(question, "both orders give the same size")
        answer = f"{both.name[::-1]} takes {count(other, 'byte')} and {both.name} {both.size:,}"
        return Experiment(question, answer, 2 * abs(other - both.size) >= abs(self.effect))

    def separator(self) -> Experiment:
        target, named = self.meter.target, self.streams.named
        spec = replace(target.spec, join=replace(target.spec.join, separator=b""))
        without = Meter(replace(target, spec=spec), self.meter.policy)
        value, sizes, *_ = without.read(named["x"].data, named["y"].data)
        assert sizes is not None
        distance = "undefined" if value is None else f"{float(value):.4f}"
        answer = f"the pair takes {count(sizes.xy, 'byte')} and the distance is {distance}"
        return Experiment("Does the separator matter?", f"without the separator {answer}")

    def part(self) -> Experiment:
        """Halve the first input again and again, while one half still has half of the effect."""
        first, second = self.streams.first.name, self.streams.second.name
        whole, deadline = range(len(self.first)), monotonic() + SECONDS_PER_QUESTION
        kept, effect = whole, self.effect
        while len(kept) > 1 and monotonic() < deadline:
            halves = kept[: len(kept) // 2], kept[len(kept) // 2 :]
            effects = {h: self._effect(self.first[h.start : h.stop], self.second) for h in halves}
            best = max(halves, key=lambda half: effects[half] / self.effect)
            if effects[best] / self.effect < 1 / 2:
                break
            kept, effect = best, effects[best]
        verb = "raises" if self.effect > 0 else "lowers"
        question = f"Which part of {first} {verb} the cost of {second}?"
        if kept == whole and monotonic() > deadline:
            return Experiment(question, TOO_SLOW, False)
        if kept == whole:
            return Experiment(question, f"neither half of {first} has even half of the effect")
        return Experiment(
            question,
            f"{show(self.first[kept.start : kept.stop], 12)}, at byte {kept.start:,} of {first}, "
            f"{verb} the cost of {second} by {count(abs(effect), 'byte')}, and the whole of "
            f"{first} {verb} it by {abs(self.effect):,}",
        )

    def jump(self) -> Experiment:
        """Bisect the second input to find one byte that brings a quarter of the effect."""
        question = "Does the size jump at one point?"
        low, high = 0, len(self.second)
        shares = {low: self._effect(self.first, b"") / self.effect, high: 1.0}
        deadline = monotonic() + SECONDS_PER_QUESTION
        while high - low > 1 and shares[high] - shares[low] >= 1 / 4 and monotonic() < deadline:
            middle = (low + high) // 2
            share = shares[middle] = self._effect(self.first, self.second[:middle]) / self.effect
            is_early = share - shares[low] >= shares[high] - share
            low, high = (low, middle) if is_early else (middle, high)
        if high - low > 1 and monotonic() > deadline and 16 * (high - low) > len(self.second):
            return Experiment(question, TOO_SLOW, False)
        start = len(self.streams.both.data) - len(self.second)
        before, after = (self._size(self.first, self.second[:stop]) for stop in (low, high))
        # Any further byte of input may cost up to two bytes of output, which is not a jump.
        if (after - before - 2 * (high - low) * (after > before)) / self.effect < 1 / 4:
            return Experiment(question, "no such point was found", False)
        return Experiment(
            question,
            f"the first {start + low:,} bytes of {self.streams.both.name} compress to {before:,}, "
            f"and the first {start + high:,} to {after:,}{self._limit_near(start + low)}",
        )

    def _limit_near(self, length: int) -> str:
        assert self.meter.target.compressor is not None
        for hints in catalog().hints(self.meter.target.compressor):
            for edge in (*hints.edges, hints.window):
                if edge and abs(edge - length) <= edge // 1000:
                    return f" (the format has a limit at {edge:,} bytes)"
        return ""

    def _effect(self, first: bytes, second: bytes) -> int:
        added = self._size(first, second) - self._size(first)
        return added if self.shrinks or not second else added - self._size(second) + self.headers

    def _size(self, *parts: bytes) -> int:
        if self.is_text:  # a cut may fall inside a character
            parts = tuple(part.decode(errors="ignore").encode() for part in parts)
        return self.meter.size(self.meter.join.separator.join(parts))
