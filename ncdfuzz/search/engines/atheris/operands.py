"""Hooks that learn the patterns and strings that the target builds as it runs.

atheris has hooks of both kinds, which cannot be used as they are. Its stand-in for a compiled
pattern refuses `pos` and bytes, and its instrumenter never calls the hook for strings.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ncdfuzz.model.target import Target

_SEARCHES = (
    *("startswith", "endswith", "removeprefix", "removesuffix", "__contains__", "__eq__"),
    *("find", "rfind", "index", "count", "split", "rsplit", "partition", "rpartition", "replace"),
)
_CHANGES = ("lower", "upper", "strip", "lstrip", "rstrip", "decode", "encode", "__getitem__")


def hook_patterns(learn: Callable[[str | bytes], None]) -> None:
    """From now on, `learn` gets a match of each pattern that this process compiles."""
    import atheris

    # It takes the first of a set's `list`, which differs from run to run.
    vars(atheris.function_hooks)["list"] = sorted
    compile_pattern, known = vars(re)["_compile"], set()

    def hooked(pattern: Any, flags: Any) -> Any:
        if isinstance(pattern, str | bytes) and pattern not in known:
            known.add(pattern)
            with suppress(Exception):  # it knows only part of the syntax
                learn(atheris.gen_match(pattern))
        return compile_pattern(pattern, flags)

    vars(re)["_compile"] = hooked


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
        return type(kind.__name__, (kind,), {**methods, "__hash__": kind.__hash__})
