"""Everything private to atheris that the search relies on. A test fails when one is gone.

Its public hooks cannot be used as they are. Its stand-in for a compiled pattern refuses `pos` and
bytes, and it tells libFuzzer that every integer is eight bytes wide.
"""

import ctypes
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

Comparisons = dict[tuple[Any, Any], int]
"""The two operands of each comparison, with a number for its place in the code."""

_COUNTERS = 4096
_HIT_CLASSES = (1, 2, 3, 4, 8, 16, 32, 128)  # libFuzzer tells these counts of one edge apart


class FakeEdges:
    """Makes libFuzzer keep an input, by showing it an edge that it has never seen."""

    def __init__(self) -> None:
        import atheris

        self._atheris, self._shown = atheris, 0
        # The last id must stay spare.
        self._counters = [atheris._reserve_counter() for _ in range(_COUNTERS + 1)]

    @property
    def count(self) -> int:
        return min(self._shown, _COUNTERS)

    def show_new(self) -> None:
        lap, counter = divmod(self._shown, _COUNTERS)
        self._shown += 1
        for _ in range(_HIT_CLASSES[lap % len(_HIT_CLASSES)]):
            self._atheris._trace_branch(self._counters[counter])


@contextmanager
def noting_comparisons() -> Iterator[Comparisons]:
    """Collect what instrumented code compares meanwhile."""
    import atheris

    trace, seen = atheris._trace_cmp, Comparisons()

    def noted(first: Any, second: Any, operator: int, place: int, *rest: Any) -> Any:
        if isinstance(first, int | str | bytes) and isinstance(second, int | str | bytes):
            seen[first, second] = place
        return trace(first, second, operator, place, *rest)

    atheris._trace_cmp = noted
    try:
        yield seen
    finally:
        atheris._trace_cmp = trace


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


def load_libfuzzer() -> None:
    """Make libFuzzer's symbols global, so that an instrumented C library can report to it."""
    import atheris

    # Under LD_PRELOAD libFuzzer silently never calls a custom mutator. It does when the mutator's
    # symbols are global before libFuzzer loads.
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_GLOBAL)
    import_module("atheris.custom_mutator")
    sys.setdlopenflags(flags)
    ctypes.CDLL(str(Path(atheris.path(), "ubsan_with_fuzzer.so")), os.RTLD_GLOBAL)
