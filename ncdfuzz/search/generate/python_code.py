"""The Python code behind a target: what atheris instruments, and the constants it compares with."""

import dis
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

from ncdfuzz.model.target import Target

_MOST_OBJECTS = 3000
_LONGEST_CONSTANT = 64
_NOT_THE_USERS = ("ncdfuzz", "ncdfuzz_plugins", "numpy")


@dataclass(frozen=True)
class PythonCode:
    functions: list[FunctionType]
    constants: list[bytes]
    """Coverage cannot see into `in` or `startswith`, but their arguments make good words."""
    byte_values: list[int]
    """Its integer constants that could be compared with one byte."""
    has_branches: bool

    @classmethod
    def of(cls, target: Target) -> "PythonCode":
        compressor = target.compressor
        root = (compressor.size or compressor.compress) if compressor else target.distance
        reached = list(_reachable(root))
        functions = [item for item in reached if isinstance(item, FunctionType)]
        codes = [code for function in functions for code in _nested(function.__code__)]
        docs = {function.__doc__ for function in functions}
        values = [*reached, *(value for code in codes for value in _flat(code.co_consts))]
        words = [value for value in values if isinstance(value, bytes)]
        if target.spec.text:
            texts = (value for value in values if isinstance(value, str) and value not in docs)
            words += [text.encode(errors="ignore") for text in texts]
        jumps = {*dis.hasjrel, *dis.hasjabs}
        return cls(
            functions,
            sorted({word for word in words if 0 < len(word) <= _LONGEST_CONSTANT}),
            sorted({value for value in values if type(value) is int and 0 <= value < 256}),
            any(jumps.intersection(code.co_code[::2]) for code in codes),
        )


def _reachable(root: object) -> Iterator[object]:
    """What the target's code can get to by name, outside the standard library and ncdfuzz."""
    seen: dict[int, object] = {}
    queue = [root]
    for item in queue:
        if id(item) not in seen and len(seen) < _MOST_OBJECTS:
            seen[id(item)] = item
            if not isinstance(item, FunctionType | type) or _is_users(item):
                yield item
                queue += _neighbours(item)
            elif hasattr(item, "__wrapped__"):
                queue.append(item.__wrapped__)


def _neighbours(item: object) -> list[object]:
    if isinstance(item, FunctionType):
        names = [name for code in _nested(item.__code__) for name in code.co_names]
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
    if isinstance(item, type):
        return [
            *(v for k, v in vars(item).items() if k != "__doc__" and k != "__module__"),
            *item.__bases__,
        ]
    if isinstance(item, tuple | list | dict):
        return list(item)[:_LONGEST_CONSTANT]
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
    package = str(getattr(item, "__module__", None) or "builtins").partition(".")[0]
    return package not in sys.stdlib_module_names and package not in _NOT_THE_USERS


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _flat(constants: tuple[object, ...]) -> Iterator[object]:
    for constant in constants:
        yield from constant if isinstance(constant, tuple | frozenset) else (constant,)
