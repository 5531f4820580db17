"""Call a target, and turn what it gives into sizes and distances under a policy."""

import math
import re
import struct
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from numbers import Number
from typing import Any, NamedTuple

from ncdfuzz.model.errors import BadInput, NcdfuzzError, Refused, TargetFault
from ncdfuzz.model.policy import Policy, Sizes
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.model.text import is_utf8, show
from ncdfuzz.registry.importing import locate

ROUNDING = 1e-9
"""A distance function's result may pass a bound by this much: that is float rounding."""
SINGLE_ROUNDING = 1e-5
"""The same allowance for a result that was computed in single precision."""
_LONGEST_MESSAGE = 250
_SHORT_LENGTH, _CACHED_SIZES = 4096, 4096
_NAMES_A_TYPE = re.compile(r"\b(str|strings?|bytes)\b", re.IGNORECASE)


class Refusal(str):
    """Why a function gave no number, where that only means that the pair is not its kind."""


def is_single_precision(value: float) -> bool:
    """Whether a float32 can hold the value. `float()` hides that type, but not its rounding."""
    [single] = struct.unpack("f", struct.pack("f", value)) if abs(value) < 1e38 else [0]
    return math.isclose(single, value, rel_tol=1e-13)


class Reading(NamedTuple):
    value: Fraction | None
    """None where the distance is undefined, for the reason in `problem`."""
    sizes: Sizes | None = None
    problem: str = ""
    spec: TargetSpec | None = None
    """Set for a user's function, whose own values may be similarities or have another scale."""

    @property
    def shown(self) -> float | None:
        """The value in the function's own terms."""
        if self.value is None:
            return None
        return self.spec.shown(self.value) if self.spec else float(self.value)

    def breaks(self, policy: Policy) -> str | None:
        """Which of `lower`, `upper` and `defined` it violates, under the policy that it used."""
        if isinstance(self.problem, Refusal):
            return None
        broken = policy.broken_by(self.value, 0 if self.sizes else ROUNDING)
        return self.spec.bound_name(broken) if broken and self.spec else broken

    def under(self, policy: Policy, equal: bool = False) -> Fraction | None:
        """Convert a reading that was taken under `raw` to another policy, without measuring."""
        if self.sizes:
            return policy.value(self.sizes, equal)
        return policy.adjust(self.value, equal)


def readings_under(policies: Sequence[Policy], target: Target, x: bytes, y: bytes) -> list[Reading]:
    """Measure one pair under each policy. Results are cached, so the target repeats no work."""
    if compressor := target.compressor:
        target = replace(
            target, compressor=replace(compressor, compress=cache(compressor.compress))
        )
    elif target.distance:
        target = replace(target, distance=cache(target.distance))
    return [Meter(target, policy).read(x, y) for policy in policies]


class Meter:
    """Measures with a target. With `fast`, it uses a plugin's shortcuts in place of `compress`."""

    def __init__(self, target: Target, policy: Policy, *, fast: bool = False) -> None:
        self.target = target
        self.policy = policy
        self.join = target.spec.join
        self.both_orders = self.join.order != "xy" or policy.longer_first
        """Whether a pair may need C(yx)."""
        self.slack = 0.0 if target.compressor else ROUNDING
        self._converts = target.spec.similarity or target.spec.scale != 1
        compressor = target.compressor
        self._shortcut = compressor.size if fast and compressor else None
        self._batch = compressor.sizes if fast and compressor else None
        self._primed = compressor.primed if fast and compressor else None

    def size(self, data: bytes) -> int:
        """C(data), less the stripped header."""
        compressor = self.target.compressor
        if compressor is None:
            raise BadInput(f"{self.target.spec.label} gives no sizes. Choose a compressor.")
        if compressor.text_only and not is_utf8(data):
            raise BadInput(f"{compressor.name} takes only UTF-8 text, which {show(data)} is not.")
        try:
            if self._shortcut:
                return max(0, self._shortcut(data) - self.join.strip)
            output: object = compressor.compress(data)
        except (Exception, SystemExit) as error:
            raise self._fault(error, data) from error
        if not isinstance(output, bytes | bytearray):
            problem = f"returned {type(output).__name__}, not bytes"
            raise TargetFault(f"{self.target.spec.label} {problem}", (data,))
        return max(0, len(output) - self.join.strip)

    def size_many(self, items: Sequence[bytes]) -> list[int]:
        """The size of each item. It is faster than a loop if the plugin has a shortcut."""
        try:
            if self._batch:
                return self._stripped(list(self._batch(items)))
            if self._shortcut:
                return self._stripped(list(map(self._shortcut, items)))
        except Exception:
            pass  # the loop below names the input at fault
        return [self.size(item) for item in items]

    def sizes_after(self, x: bytes, others: Sequence[bytes]) -> list[int]:
        """C(xy) for each y in `others`, always with x first."""
        prefix = x + self.join.separator
        if self._primed:
            try:
                return self._stripped(list(map(self._primed(prefix), others)))
            except Exception as error:
                raise self._fault(error, x) from error
        return self.size_many([prefix + y for y in others])

    def joined_size(self, x: bytes, y: bytes) -> float:
        separator, order = self.join.separator, self.join.order
        xy = self.size(x + separator + y)
        if order == "xy":
            return xy
        yx = self.size(y + separator + x)
        if order == "min":
            return min(xy, yx)
        return (xy + yx) / 2 if (xy + yx) % 2 else (xy + yx) // 2  # halves are exact as floats

    def sizes(self, x: bytes, y: bytes) -> Sizes:
        if self._batch and self.join.order == "xy":
            return Sizes(*self.size_many((x, y, x + self.join.separator + y)))
        return Sizes(self.size(x), self.size(y), self.joined_size(x, y))

    def ordered_sizes(self, x: bytes, y: bytes) -> Sizes:
        """C(x), C(y), and the size of their concatenation in the policy's order."""
        if not self.policy.swaps(x, y):
            return self.sizes(x, y)
        cy, cx, joined = self.sizes(y, x)
        return Sizes(cx, cy, joined)

    def read(self, x: bytes, y: bytes) -> Reading:
        """The distance under the policy, for either kind of target."""
        equal = x == y
        if self.target.compressor:
            sizes = self.ordered_sizes(x, y)
            value = self.policy.value(sizes, equal)
            return Reading(value, sizes, "" if value is not None else "division by zero")
        result = self.call_distance(x, y)
        raw, problem = (None, result) if isinstance(result, str) else (result, "")
        value = self.policy.adjust(raw, equal)
        return Reading(value, None, problem if value is None else "", self.target.spec)

    def call_distance(self, x: bytes, y: bytes) -> float | str:
        """The function's result as a distance, before any policy, or the reason for having none."""
        assert self.target.distance is not None
        if self.policy.longer_first and self.policy.swaps(x, y):  # the first test saves a call
            x, y = y, x
        try:
            arguments = (x.decode(), y.decode()) if self.target.spec.text else (x, y)
        except UnicodeDecodeError as error:
            raise BadInput(f"{show(error.object)} is not UTF-8 text. Use --no-text.") from None
        try:
            result: Any = self.target.distance(*arguments)
        except (MemoryError, SystemExit, TargetFault) as error:
            raise self._fault(error, x, y) from error
        except Exception as error:
            problem = f"raised {locate(error, _LONGEST_MESSAGE)}"
            refused = self.is_allowed(error) or self._wants_other_type(error, x, y)
            return Refusal(problem) if refused else problem
        own = result if result.__class__ is float else self._to_float(result, x, y)
        value = self.target.spec.as_distance(own) if self._converts else own
        if 0.0 <= value <= 1.0:
            return value
        if not math.isfinite(value):
            return f"returned {own}"
        bound = float(value > 1)
        if abs(value - bound) > SINGLE_ROUNDING:
            return value
        is_single = is_single_precision(own) or is_single_precision(own / self.target.spec.scale)
        return bound if is_single else value

    def is_allowed(self, error: BaseException) -> bool:
        return any(kind.__name__ in self.target.spec.allow for kind in type(error).__mro__)

    def _wants_other_type(self, error: Exception, *inputs: bytes) -> bool:
        """Whether the error only says that ncdfuzz guessed wrongly between `str` and `bytes`."""
        names_type = isinstance(error, TypeError | AttributeError) and _NAMES_A_TYPE.search(
            str(error)
        )
        # A guard such as `if x == ""` does not catch the empty input of the other type.
        is_blank = not all(data.strip() for data in inputs)
        if not ((other := self.target.other_type) and (names_type or is_blank)):
            return False
        texts = (data.decode(errors="replace").encode() for data in inputs)
        return not isinstance(Meter(other, self.policy).call_distance(*texts), str)

    def _to_float(self, result: Any, *inputs: bytes) -> float:
        number = result.item() if getattr(result, "shape", None) == () else result  # an array
        if isinstance(number, bool | complex) or not isinstance(number, Number):
            problem = f"returned {type(result).__name__}, not a number"
            raise TargetFault(f"{self.target.spec.label} {problem}", inputs)
        try:
            return float(number)  # type: ignore[arg-type]
        except OverflowError:
            return math.inf

    def _stripped(self, sizes: list[int]) -> list[int]:
        strip = self.join.strip
        return [size - strip if size > strip else 0 for size in sizes] if strip else sizes

    def _fault(self, error: BaseException, *inputs: bytes) -> TargetFault:
        if isinstance(error, MemoryError):
            problem = "ran out of memory"
        else:
            problem = (
                error.args[0] if isinstance(error, NcdfuzzError) else f"raised {locate(error)}"
            )
        kind = Refused if self.is_allowed(error) else TargetFault
        return kind(f"{self.target.spec.label} {problem}", inputs)


class CachingMeter(Meter):
    """For a search, which changes one input at a time and so meets the other again and again."""

    def __init__(self, target: Target, policy: Policy) -> None:
        super().__init__(target, policy, fast=True)
        direct = None if self.join.strip else self._shortcut
        self.short = lru_cache(maxsize=2048)(direct or super().size)
        self._long_sizes: dict[tuple[int, int], int] = {}
        self.values: set[float] = set()
        """The first two different distances that `read` gave."""

    def read(self, x: bytes, y: bytes) -> Reading:
        reading = super().read(x, y)
        if len(self.values) < 2 and reading.value is not None:
            self.values.add(float(reading.value))
        return reading

    def size(self, data: bytes) -> int:
        try:
            return self.short(data) if len(data) <= _SHORT_LENGTH else self._long(data)
        except Exception:
            return super().size(data)  # this raises the error again, with the target and the input

    def _long(self, data: bytes) -> int:
        """Kept by hash, so that thousands of long inputs cost no memory."""
        key, known = (len(data), hash(data)), self._long_sizes
        if key not in known:
            if len(known) >= _CACHED_SIZES:
                del known[next(iter(known))]
            known[key] = super().size(data)
        return known[key]
