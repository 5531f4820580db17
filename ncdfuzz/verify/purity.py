"""Decide whether a formula is a pure function of its sizes, so that a proof about it is valid.

The solver only follows values. It cannot see state that lasts between calls, or which object holds
a value. So a formula is accepted only if everything that it uses is known to be free of both.
"""

import builtins
import dis
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise
from types import FunctionType, ModuleType

from ncdfuzz.registry.importing import nested_code

_PURE = (
    *(abs, all, any, bool, divmod, enumerate, float, int, isinstance, len, list, map, max, min),
    *(next, pow, range, reversed, round, sorted, sum, tuple, zip, Fraction),
)
_CONSTANT = int | float | str | bytes | Fraction | None
_STATEFUL = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME")


def impurity(formula: object) -> str | None:
    """Describe the first thing in the formula that the solver cannot model, if there is one."""
    return next(_problems("the formula", formula, (), set()), None)


def _problems(name: str, value: object, names: tuple[str, ...], seen: set[int]) -> Iterator[str]:
    """If `value` is a module, only those of its attributes that are in `names` are looked at."""
    if isinstance(value, FunctionType) and not vars(value):
        if id(value) not in seen:
            seen.add(id(value))
            yield from _in_function(value, seen)
    elif isinstance(value, ModuleType) and (used := vars(value).keys() & names):
        for attribute in sorted(used):
            rest = tuple(other for other in names if other != attribute)
            yield from _problems(f"{name}.{attribute}", vars(value)[attribute], rest, seen)
    elif isinstance(value, partial):
        yield from _problems(name, (value.func, *value.args, *value.keywords.values()), names, seen)
    elif isinstance(value, tuple | frozenset):
        for part in value:
            yield from _problems(name, part, names, seen)
    elif not _is_pure(value):
        yield f"{name} is a {type(value).__name__}, which may keep state between calls"


def _is_pure(value: object) -> bool:
    is_error = isinstance(value, type) and issubclass(value, Exception)
    is_mathematical = getattr(value, "__module__", None) == "math"
    is_listed = any(value is each for each in _PURE)
    return isinstance(value, _CONSTANT) or is_error or is_mathematical or is_listed


def _in_function(function: FunctionType, seen: set[int]) -> Iterator[str]:
    outer = function.__code__.co_freevars
    reached = dict(zip(outer, (c.cell_contents for c in function.__closure__ or ()), strict=True))
    reached["a default"] = (
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
    )
    names: list[str] = []
    for code in nested_code(function.__code__):
        names += code.co_names
        for before, step in pairwise(dis.get_instructions(code)):
            if step.opname in _STATEFUL or (step.opname == "STORE_DEREF" and step.argval in outer):
                yield f"{function.__name__} keeps state in {step.argval}"
            elif step.opname == "IS_OP" and (before.opname, before.argval) != ("LOAD_CONST", None):
                yield f"{function.__name__} compares with `is`, which looks at objects, not values"
            elif step.opname == "LOAD_GLOBAL":
                found = function.__globals__.get(step.argval, vars(builtins).get(step.argval))
                reached[step.argval] = found
            elif step.opname == "LOAD_ATTR" and step.argval.startswith("__"):
                yield f"{function.__name__} reads {step.argval}"
    for name, value in reached.items():
        yield from _problems(name, value, tuple(names), seen)
