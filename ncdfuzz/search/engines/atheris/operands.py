"""Learns the strings and numbers that the target compares its inputs with, or looks for in them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.engines.atheris.internals import Comparisons
from ncdfuzz.search.engines.atheris.mutator import Strings

_MOST_PAIRS = 24
_SPELLINGS: list[Callable[[Any], bytes]] = [
    lambda operand: as_bytes(str(operand) if isinstance(operand, int) else operand),
    partial(int.to_bytes, length=1),
    *(partial(int.to_bytes, length=n, byteorder=end) for n in (2, 4) for end in ("little", "big")),
]
_SEARCHES = (
    *("startswith", "endswith", "removeprefix", "removesuffix", "__contains__"),
    *("find", "rfind", "index", "count", "split", "rsplit", "partition", "rpartition", "replace"),
)
_CHANGES = ("lower", "upper", "strip", "lstrip", "rstrip", "decode", "encode", "__getitem__")


def solutions(inputs: Strings, comparisons: Comparisons) -> Iterator[Strings]:
    """Where one operand stands in an input, put the other there, as Redqueen does."""
    pairs = list(comparisons)
    del pairs[_MOST_PAIRS // 2 : -_MOST_PAIRS // 2]  # the middle ones come from loops
    for first, second in reversed(pairs):
        for spell in _SPELLINGS:
            try:
                spelt = spell(first), spell(second)
            except OverflowError, TypeError, ValueError:
                continue
            for (old, new), (side, data) in product((spelt, spelt[::-1]), enumerate(inputs)):
                if old != new and old in data:
                    for at in dict.fromkeys((data.find(old), data.rfind(old))):
                        solved = data[:at] + new + data[at + len(old) :]
                        yield *inputs[:side], solved, *inputs[side + 1 :]


class StringHook:
    """Calls the target on strings that note what it looks for in them."""

    def __init__(self, target: Target, learn: Callable[[str | bytes], None]) -> None:
        self._target, self._learn = target, learn
        self._spies = {kind: self._spy_class(kind) for kind in (str, bytes)}

    def __call__(self, inputs: Sequence[bytes]) -> None:
        target = self._target
        with suppress(Exception):  # only calls on plain inputs are judged
            x, y = (self._spy(each.decode() if target.spec.text else each) for each in inputs)
            if target.distance:
                target.distance(x, y)
            elif target.compressor:
                target.compressor.compress(x)

    def _spy(self, value: Any) -> Any:
        if type(value) is list:
            return list(map(self._spy, value))
        return self._spies[type(value)](value) if type(value) in self._spies else value

    def _spy_class(self, kind: type) -> type:
        def hooked(name: str) -> Callable[..., Any]:
            def method(string: Any, *arguments: Any, **options: Any) -> Any:
                sought = arguments[0] if arguments and name in _SEARCHES else None
                for each in sought if isinstance(sought, tuple) else (sought,):
                    if type(each) in self._spies:
                        self._learn(each)
                return self._spy(getattr(kind, name)(string, *arguments, **options))

            return method

        methods = {name: hooked(name) for name in (*_SEARCHES, *_CHANGES) if hasattr(kind, name)}
        return type(kind.__name__, (kind,), methods)
