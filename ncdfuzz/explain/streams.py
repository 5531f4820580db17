"""The compressed streams of a pair, dissected where a plugin knows their format."""

from dataclasses import dataclass

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.dissection import MAX_DISSECTED, Dissection
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import Sizes
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import locate


def count(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if abs(number) == 1 else 'es' if noun.endswith('ch') else 's'}"


@dataclass(frozen=True)
class Stream:
    """The compressed form of `data`. Its `size` leaves out the bytes that `--strip` removes."""

    name: str
    data: bytes
    size: int
    dissection: Dissection | None = None
    problem: str = ""
    """Why there is no dissection."""

    @property
    def dissected(self) -> Dissection:
        assert self.dissection is not None
        return self.dissection

    def bits(self) -> dict[str, int]:
        """The bits in each part of the stream. They add up to 8 × size."""
        parts = self.dissection.bits if self.dissection else {"content": 8 * self.size}
        stripped = 8 * self.size - sum(parts.values())
        return parts | ({"stripped": stripped} if stripped else {})


@dataclass(frozen=True)
class Streams:
    named: dict[str, Stream]
    """Always `x` and `y`, and those of `xy`, `yx` and `xx` that the verdict depends on."""
    both: Stream
    """The concatenation of both inputs, in the order that decides the verdict."""
    first: Stream
    second: Stream
    sizes: Sizes


def read_streams(meter: Meter, x: bytes, y: bytes, *wanted: str) -> Streams:
    """Read x, y and the `wanted` concatenations, such as "xy".

    The first of the `wanted` ones is the stream that is to be explained.

    Streams are only compared with each other, so either all of them are dissected or none is.
    """
    order, parts = meter.join.order, {"x": x, "y": y}
    names = ["x", "y", *sorted({*wanted, *([] if order == "xy" else ["xy", "yx"])})]
    inputs = {name: meter.join.separator.join(map(parts.__getitem__, name)) for name in names}
    problem, dissections = "", dict[bytes, Dissection | None]()
    # The longest comes first, because it is the likeliest to fail, which saves dissecting the rest.
    for data in sorted(set(inputs.values()), key=lambda data: (-len(data), data)):
        dissections[data], problem = dissect(meter, data)
        if problem:
            dissections.clear()
            break
    named = {
        name: Stream(name, data, meter.size(data), dissections.get(data), problem)
        for name, data in inputs.items()
    }
    if order == "xy":
        both = named[wanted[0]]
        sizes = Sizes(named["x"].size, named["y"].size, both.size)
    else:
        # If the mean of the two orders breaks a bound, then the more extreme order breaks it too.
        sizes = meter.sizes(x, y)
        extreme = max if order == "mean" and sizes.xy > sizes.x + sizes.y else min
        both = extreme(named["xy"], named["yx"], key=lambda each: each.size)
    return Streams(named, both, named[both.name[0]], named[both.name[1]], sizes)


def dissect(meter: Meter, data: bytes) -> tuple[Dissection | None, str]:
    """Take the stream of `data` apart with the first dissector that can, or say why none can.

    A failure does not show that the stream is damaged, since it may need a preset dictionary.
    """
    compressor, problem = meter.target.compressor, ""
    assert compressor is not None
    if len(data) > MAX_DISSECTED:
        return None, f"the input is longer than {MAX_DISSECTED:,} bytes"
    meter.size(data)  # unlike a direct call, this reports a failing compressor as a `TargetFault`
    for dissector in catalog().dissectors(compressor):
        compressed = bytes(compressor.compress(data))
        try:
            if (dissection := dissector(compressed)) is None:
                continue
            if (total := sum(dissection.bits.values())) != 8 * len(compressed):
                raise ValueError(f"the parts add up to {total:,} bits, not {8 * len(compressed):,}")
            if dissection.data != data:
                raise ValueError("the tokens do not decode to the input")
            return dissection, ""
        except TargetFault:  # it tried to end the process
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, ValueError) else locate(error)
            # Without a stated format the dissector only guessed, so its complaint would mislead.
            if compressor.format or not isinstance(error, ValueError):
                problem = problem or f"the dissector could not read one of them ({reason})"
    return None, problem or "no dissector knows the format of this output"
