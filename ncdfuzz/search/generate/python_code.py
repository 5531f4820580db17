"""The Python code behind a target: what atheris instruments, and the values that it holds."""

import dis
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, AnyStr, NamedTuple

from ncdfuzz.model.check import Check
from ncdfuzz.model.target import Target
from ncdfuzz.registry.importing import is_built_in, nested_code

_MOST_OBJECTS = 3000
_MOST_MEMBERS = 64
_MOST_PARSERS = 80
_PARSERS = {
    *("base64", "configparser", "csv", "email", "gzip", "html", "ipaddress", "json", "plistlib"),
    *("posixpath", "quopri", "shlex", "tarfile", "tomllib", "urllib", "uuid", "wave", "zipfile"),
}
"""Modules of the standard library that read a format in Python, where coverage can see them."""
_NOT_THE_USERS = ("ncdfuzz", "ncdfuzz_plugins", "numpy")


class Name(NamedTuple):
    """An identifier in code, as against a string."""

    text: str


class PythonCode(NamedTuple):
    values: list[Any]
    """Its constants, the objects that it can get to, and the `Name`s that it uses."""
    has_branches: bool


def read_python(target: Target, checks: Sequence[Check] = ()) -> PythonCode:
    values: list[object] = []
    jumps, has_branches = {*dis.hasjrel, *dis.hasjabs}, False
    for item in _reachable(target, checks, _is_users):
        if isinstance(item, FunctionType) and _is_users(item):
            for code in nested_code(item.__code__):
                values += (each for each in _constants(code) if each is not item.__doc__)
                values += map(Name, code.co_names)
                has_branches |= not jumps.isdisjoint(code.co_code[::2])
        elif isinstance(item, ModuleType):
            values += map(Name, getattr(item, "__name__", "").split("."))
        elif isinstance(item, FunctionType | BuiltinFunctionType | type):
            # A library's function may have been imported under any name.
            values += map(Name, f"{getattr(item, '__module__', '')}.{item.__name__}".split("."))
        else:
            values.append(item)
    return PythonCode(values, has_branches)


def functions_to_follow(target: Target, checks: Sequence[Check] = ()) -> list[FunctionType]:
    """The user's own, and the nearest of the standard library's parsers behind them."""
    reached = _reachable(target, checks, _is_users)
    own = [item for item in reached if isinstance(item, FunctionType) and _is_users(item)]
    reached = _reachable(target, checks, lambda item: _is_users(item) or _package(item) in _PARSERS)
    functions = (item for item in reached if isinstance(item, FunctionType))
    parsers = (each for each in functions if _package(each) in _PARSERS)
    return [*own, *islice(parsers, _MOST_PARSERS)]


def compile_pattern[AnyStr: (bytes, str)](
    pattern: AnyStr, flags: int = 0
) -> re.Pattern[AnyStr] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, flags)
    except re.error, OverflowError, RecursionError, ValueError:
        return None


def _reachable(
    target: Target, checks: Sequence[Check], enters: Callable[[FunctionType | type], bool]
) -> Iterator[object]:
    """What they can get to by name, through the functions and classes that this `enters`."""
    compressor = target.compressor
    root: object = (compressor.size or compressor.compress) if compressor else target.distance
    seen: dict[int, object] = {}
    queue = [root, *(check.excess for check in checks if not is_built_in(check.excess))]
    if compressor and any(check.needs == "decompress" for check in checks):
        queue.append(compressor.decompress)
    for item in queue:
        if id(item) not in seen and len(seen) < _MOST_OBJECTS:
            seen[id(item)] = item
            yield item
            if not isinstance(item, FunctionType | type) or enters(item):
                queue += _neighbours(item)
            elif hasattr(item, "__wrapped__"):
                queue.append(item.__wrapped__)


def _neighbours(item: object) -> list[object]:
    if isinstance(item, FunctionType):
        names = [name for code in nested_code(item.__code__) for name in code.co_names]
        found = [item.__globals__.get(name) for name in names]
        found += [*(item.__defaults__ or ()), *_closure(item)]
        modules = [vars(each) for each in found if isinstance(each, ModuleType)]
        return found + [module.get(name) for module in modules for name in names]
    if isinstance(item, MethodType):
        return [item.__func__, item.__self__]
    if isinstance(item, partial):
        return [item.func, *item.args, *item.keywords.values()]
    if isinstance(item, staticmethod | classmethod):
        return [item.__func__]
    if isinstance(item, property):
        return [item.fget]
    if isinstance(item, type):
        return [
            *(v for k, v in vars(item).items() if k != "__doc__" and k != "__module__"),
            *item.__bases__,
        ]
    if isinstance(item, dict):
        return [each for entry in islice(item.items(), _MOST_MEMBERS) for each in entry]
    if isinstance(item, tuple | list | set | frozenset):
        return _members(item)
    if isinstance(item, BuiltinFunctionType):  # such as a pattern's `match`
        return [item.__self__]
    if _is_users(type(item)):
        return [type(item), *getattr(item, "__dict__", {}).values()]
    return [item.__wrapped__] if callable(item) and hasattr(item, "__wrapped__") else []


def _closure(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            continue


def _is_users(item: FunctionType | type) -> bool:
    return _package(item) not in sys.stdlib_module_names and _package(item) not in _NOT_THE_USERS


def _package(item: FunctionType | type) -> str:
    return str(getattr(item, "__module__", None) or "builtins").partition(".")[0]


def _constants(code: CodeType) -> Iterator[object]:
    """Python keeps slices among the constants, and small integers in the instructions."""
    for constant in code.co_consts:
        if isinstance(constant, slice):
            constant = constant.start, constant.stop
        yield from _members(constant) if isinstance(constant, tuple | frozenset) else (constant,)
    instructions = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    yield from (value for op, value in instructions if dis.opname[op] == "LOAD_SMALL_INT")


def _members(items: Collection[object]) -> list[object]:
    """The order of a set changes from one process to the next, and a search must not."""
    if isinstance(items, set | frozenset):
        items = sorted((each for each in items if type(each) in (str, bytes, int)), key=repr)
    return list(islice(items, _MOST_MEMBERS))
