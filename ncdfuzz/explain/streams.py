"""The compressed streams of a pair, dissected where a plugin knows their format."""

from dataclasses import dataclass, replace
from functools import cache

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.dissection import Dissection, Dissector
from ncdfuzz.model.errors import TargetFault
from ncdfuzz.model.policy import Sizes
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import locate

MAX_DISSECTED = 8 * 1024 * 1024
"""Joined inputs longer than this get black-box evidence: their tokens would fill memory."""


@dataclass(frozen=True)
class Stream:
    name: str
    data: bytes
    compressed: bytes
    size: int
    """Less the bytes that the join strips."""
    dissection: Dissection | None = None

    def bits(self, overhead: int = 0) -> dict[str, int]:
        """Parts that sum to 8 × size. `overhead` splits a stream that has no dissection."""
        if self.dissection is None:
            fixed = min(overhead, self.size)
            return {"overhead": 8 * fixed, "content": 8 * (self.size - fixed)}
        stripped = len(self.compressed) - self.size
        return self.dissection.bits | ({"stripped": -8 * stripped} if stripped else {})


@dataclass(frozen=True)
class Streams:
    named: dict[str, Stream]
    """`x`, `y` and `xy`, and `yx` where the join or the check reads it."""
    sizes: Sizes
    joined: Stream
    """The order that decides the verdict."""

    @property
    def first(self) -> Stream:
        return self.named[self.joined.name[0]]

    @property
    def second(self) -> Stream:
        return self.named[self.joined.name[1]]


def read_streams(plain: Meter, x: bytes, y: bytes, *, both_orders: bool = False) -> Streams:
    compressor, join = plain.target.compressor, plain.join
    assert compressor is not None
    # The meter judges the compressor's output and the cache keeps it, so each is made once.
    compress = cache(compressor.compress)
    target = replace(plain.target, compressor=replace(compressor, compress=compress))
    meter = Meter(target, plain.policy)
    inputs = {"x": x, "y": y, "xy": x + join.separator + y}
    if both_orders or join.order != "xy":
        inputs["yx"] = y + join.separator + x
    sizes = {data: meter.size(data) for data in inputs.values()}
    outputs = {data: bytes(compress(data)) for data in sizes}
    found = _dissect_all(compressor, outputs) if len(inputs["xy"]) <= MAX_DISSECTED else {}
    named = {
        name: Stream(name, data, outputs[data], sizes[data], found.get(data))
        for name, data in inputs.items()
    }
    cx, cy, cxy = measured = meter.sizes(x, y)
    orders = [named["xy"]] if join.order == "xy" else [named["xy"], named["yx"]]
    # Where the mean of both orders is out of bounds, so is the more extreme of them.
    extreme = max if join.order == "mean" and cxy > cx + cy else min
    return Streams(named, measured, extreme(orders, key=lambda stream: stream.size))


def _dissect_all(compressor: Compressor, outputs: dict[bytes, bytes]) -> dict[bytes, Dissection]:
    """From the first dissector that reads every stream; empty if none does."""
    for dissector in catalog().dissectors(compressor):
        found = {}
        for data, compressed in outputs.items():
            if (dissection := _dissect(dissector, compressor, data, compressed)) is None:
                break
            found[data] = dissection
        else:
            return found
    return {}


def _dissect(
    dissector: Dissector, compressor: Compressor, data: bytes, compressed: bytes
) -> Dissection | None:
    try:
        dissection = dissector(compressed)
        if dissection is None:
            return None
        if (total := sum(dissection.bits.values())) != 8 * len(compressed):
            raise ValueError(f"its parts sum to {total:,} bits, not {8 * len(compressed):,}")
        if dissection.data == data:
            return dissection
        if compressor.format is None:
            return None  # a chance resemblance, or a function that transforms its input first
        raise ValueError("its tokens do not decode to the input")
    except Exception as error:
        problem = str(error) if isinstance(error, ValueError) else locate(error)
        raise TargetFault(
            f"Cannot dissect the output of {compressor.name}: {problem}. "
            "Check the compressor, the format that it states, and its dissector.",
            (data,),
        ) from error
