"""Inputs drawn from a Hypothesis strategy. No other module uses the internals of Hypothesis.

A strategy normally makes random choices. Here it reads them from a candidate's bytes, so every
engine can steer it, and minimizing the candidate minimizes the input. A choice takes one byte
where it can, so that a repeat in the candidate becomes a repeat in the input.
"""

import io
import math
import sys
import threading
from functools import lru_cache, partial
from pkgutil import resolve_name
from types import BuiltinFunctionType
from typing import Any, cast

import cloudpickle
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.choice import choice_from_index
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.strategies import SearchStrategy

from ncdfuzz.model.errors import BadInput
from ncdfuzz.registry.importing import locate, running

_ONE_BYTE = 224
"""A byte below this is a number by itself. Any other says how many bytes the number has."""
_WIDTHS = (1, 2, 2, 3, 4, 4, 8, 16)
_BOOKKEEPING = {type(make()): make for make in (threading.local, threading.RLock)}
"""Hypothesis keeps these in a strategy during a draw, so a worker can start with new ones."""


def ignore_local_constants() -> None:
    """Keep Hypothesis from parsing all of the user's modules for literals to try."""
    vars(providers)["is_local_module_file"] = lambda path: False


class Strategy:
    def __init__(self, strategy: object, name: str = "", subject: str = "") -> None:
        self.name = name or repr(strategy)
        self._subject = subject or f"The strategy {self.name}"
        if not isinstance(strategy, SearchStrategy):
            raise BadInput(
                f"{self.name} is a {type(strategy).__name__}, not a Hypothesis strategy. Name one "
                "such as st.text(). A function under @composite must be called first."
            )
        self._strategy = strategy
        self.draw = lru_cache(maxsize=1024)(partial(running, self._subject, self._draw))

    def __reduce__(self) -> tuple[Any, ...]:
        _Pickler(buffer := io.BytesIO()).dump(self._strategy)
        return _unpickle, (buffer.getvalue(), self.name, self._subject)

    def _draw(self, choices: bytes) -> bytes | None:
        """None where the strategy rejects the choices."""
        data = ConjectureData(random=None, provider=_Choices, provider_kw={"choices": choices})
        try:
            with BuildContext(data, wrapped_test=self._draw):
                value = data.draw(self._strategy)
        except StopTest, UnsatisfiedAssumption:
            return None
        except (Exception, SystemExit) as error:
            raise BadInput(f"{self._subject} raised {locate(error)}. Fix it.") from error
        if not isinstance(value, str | bytes):
            raise BadInput(
                f"{self._subject} gave a {type(value).__name__}. Make it give str or "
                "bytes, as with .map(json.dumps)."
            )
        try:
            return value.encode() if isinstance(value, str) else value
        except UnicodeEncodeError:  # half of a surrogate pair
            return None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if make := _BOOKKEEPING.get(type(value)):
            return make, ()
        if isinstance(value, BuiltinFunctionType) and value.__module__ not in (None, *sys.modules):
            # Hypothesis's compiled functions name a module that cannot be imported.
            name = value.__name__
            for home, module in list(sys.modules.items()):
                if home.startswith("hypothesis.") and getattr(module, name, None) is value:
                    return resolve_name, (f"{home}:{name}",)
        return super().reducer_override(value)


def _unpickle(pickled: bytes, *names: str) -> Strategy:
    return Strategy(cloudpickle.loads(pickled), *names)


class _Choices(providers.PrimitiveProvider):
    """Reads choices from bytes. When they run out it reads 0, which is the simplest choice."""

    lifetime = "test_case"

    def __init__(self, data: ConjectureData, /, *, choices: bytes) -> None:
        super().__init__(data)
        self._left, self._bytes = len(choices), iter(choices)

    def draw_boolean(self, p: float = 0.5) -> bool:
        return p >= 1 or (p > 0 and next(self._bytes, 0) >= min(max(256 * (1 - p), 1), 255))

    def draw_integer(
        self,
        min_value: int | None = None,
        max_value: int | None = None,
        *,
        weights: dict[int, float] | None = None,
        shrink_towards: int = 0,
    ) -> int:
        count = math.inf if min_value is None or max_value is None else max_value - min_value + 1
        index = next(self._bytes, 0) if count <= 256 else self._number()
        ends = {"min_value": min_value, "max_value": max_value}
        limits: Any = {**ends, "weights": None, "shrink_towards": shrink_towards}
        if count < math.inf and index >= count:
            index = int(count) - 1 if count > 256 and index % 2 else index % int(count)
        return int(choice_from_index(index, "integer", limits))

    def draw_float(self, **given: Any) -> float:
        number, limits = self._number(), cast("Any", given)
        signed = (number & 1) << 64 | number >> 1 & 2**64 - 1
        return float(choice_from_index(signed, "float", limits))

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = 10**10) -> str:
        def char() -> str:
            code = self._number()
            return chr(
                code if code < 0x110000 and code in intervals else intervals[code % len(intervals)]
            )

        return "".join(
            [char() for _ in range(self._length(min_size, max_size) if intervals else 0)]
        )

    def draw_bytes(self, min_size: int = 0, max_size: int = 10**10) -> bytes:
        return bytes([next(self._bytes, 0) for _ in range(self._length(min_size, max_size))])

    def _number(self) -> int:
        if (first := next(self._bytes, 0)) < _ONE_BYTE:
            return first
        rest = [next(self._bytes, 0) for _ in range(_WIDTHS[first % len(_WIDTHS)])]
        return int.from_bytes(bytes(rest), "little")

    def _length(self, least: int, most: int) -> int:
        """A length that is usually short, and at most about that of the candidate."""
        room = min(most - least, self._left)
        return least + round(math.pow(room + 1, next(self._bytes, 0) / 255)) - 1
