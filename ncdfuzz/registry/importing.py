"""Import the Python code that the user named, on the command line or in their configuration."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial, wraps
from hashlib import sha256
from importlib import import_module, util
from itertools import takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ncdfuzz.model.check import signature_of
from ncdfuzz.model.errors import BadInput, TargetFault, describe, unknown_name
from ncdfuzz.model.reference import Step, parse_reference

_STANDARD_LIBRARY = f"{Path(os.__file__).parent}/"
_BUILT_IN = ("ncdfuzz", "ncdfuzz_plugins")
_CALLERS = (*_BUILT_IN, "hypothesis", "importlib", "pluggy")

LOAD_GUARD: ContextVar[Callable[[str, Callable[[], Any]], Any] | None] = ContextVar(
    "load_guard", default=None
)
"""Given a name and a function that loads the user's code, it calls that under the watchdog."""
STEP_GUARD: ContextVar[Callable[..., Any] | None] = ContextVar("step_guard", default=None)
"""In a worker, this tells the watchdog what `running` is about to call."""


def guarded[T](name: str, load: Callable[..., T], *arguments: object) -> T:
    """Call `load`, which imports or constructs the user's code, under the watchdog.

    Anything that it loads in turn is covered by the same guard, and gets no second one.
    """
    guard = LOAD_GUARD.get()
    with LOAD_GUARD.set(None):
        loaded: T = guard(name, partial(load, *arguments)) if guard else load(*arguments)
    return loaded


def running[T](label: str, function: Callable[..., T], *arguments: object) -> T:
    """Call user code other than the target, such as a hook, a strategy or a dissector.

    In a worker the call is timed, and `label` names it if it times out or ends the process.
    """
    guard = STEP_GUARD.get()
    try:
        result: T = guard(label, function, *arguments) if guard else function(*arguments)
    except SystemExit as error:
        raise TargetFault(f"{label} tried to exit with {locate(error)}.") from None
    return result


def is_built_in(function: object) -> bool:
    function = getattr(function, "func", function)  # see through functools.partial
    return str(getattr(function, "__module__", "")).partition(".")[0] in _BUILT_IN


def is_installed(file: str) -> bool:
    """Whether it is part of Python, or of a package that was copied into the environment."""
    return file.startswith(_STANDARD_LIBRARY) or "-packages/" in file


def module_files() -> Iterator[tuple[str, str]]:
    """The name and the file of each imported module that has one."""
    for name, module in sys.modules.copy().items():
        with suppress(AttributeError, KeyError):  # not getattr, which would load a lazy module
            if isinstance(file := object.__getattribute__(module, "__dict__")["__file__"], str):
                yield name, os.path.abspath(file)  # noqa: PTH100


def mapped_libraries() -> set[str]:
    """The shared libraries that this process has loaded, if the system can list them."""
    with suppress(OSError):
        mapped = Path("/proc/self/maps").read_text(errors="ignore")
        return set(re.findall(r" r-xp [^/\n]*(/.*)", mapped))
    return set()


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of each function and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def locate(error: BaseException, longest: int | None = None) -> str:
    """Describe the error, with its innermost line outside the standard library and ncdfuzz."""
    place, step = "", error.__traceback__
    while step:
        file = step.tb_frame.f_code.co_filename
        package = step.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        is_standard = file.startswith((_STANDARD_LIBRARY, "<frozen")) and "-packages/" not in file
        if not is_standard and package not in _CALLERS:
            place = f" ({file.rpartition('/')[2]}, line {step.tb_lineno})"
        step = step.tb_next
    return describe(error)[:longest] + place


@cache
def import_file(path: Path) -> ModuleType:
    return guarded(path.name, _execute_file, path)


def _execute_file(path: Path) -> ModuleType:
    # In a package the file gets a dotted name, so that it can import the rest of its package.
    packages = list(takewhile(_is_package, path.parents))[::-1]
    stem = f"{path.stem.replace('.', '_')}_{sha256(bytes(path)).hexdigest()[:8]}"
    name = ".".join([*(package.name for package in packages), stem])
    spec = util.spec_from_file_location(name, path) if path.is_file() else None
    if spec is None or spec.loader is None:
        raise BadInput(f"There is no Python file {path}. Check the path.")
    module = sys.modules[name] = util.module_from_spec(spec)
    _make_importable(path.parents[len(packages)])
    _make_importable(path.parent)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise TargetFault(f"Loading {path.name} failed with {locate(error)}") from error
    return module


def import_function(reference: str, root: Path, inputs: Sequence[str]) -> Callable[..., Any]:
    """The function that `reference` names, which must take the given inputs.

    If the name ends in a call of a function, the arguments are bound and follow the inputs.
    """
    *path, last = parse_reference(reference).steps
    function = _follow(reference, root, (*path, last._replace(called=False)))
    if last.called and isinstance(function, type):
        function, last = import_named(reference, root), Step(last.name, (), {}, False)
    if not callable(function):
        raise BadInput(f"{reference} is a {type(function).__name__}. Name a function or a method.")
    require_callable_with(reference, function, inputs, last)
    if not last.arguments:
        return partial(function, **last.keywords) if last.keywords else function
    return wraps(function)(lambda *given: function(*given, *last.arguments, **last.keywords))


def require_callable_with(
    name: str, function: Callable[..., Any], inputs: Sequence[str], call: Step | None = None
) -> None:
    """Without this check, a wrong call would be saved as a finding about the function."""
    arguments, keywords = (call.arguments, call.keywords) if call else ((), {})
    try:
        signature = signature_of(function, follow_wrapped=False)
    except TypeError, ValueError:  # a function written in C may have no signature
        return
    try:
        signature.bind(*inputs, *arguments, **keywords)
    except TypeError as error:
        raise BadInput(
            f"{name} cannot be called as f({', '.join(inputs)}): {error}. A compressor takes one "
            "input and a distance two. Give further arguments in the name, as in "
            "app:score(weight=0.5), and construct a class first, as in app:Matcher().score."
        ) from None


def import_named(reference: str, root: Path) -> object:
    """The value of `MODULE:NAME` or `FILE.py:NAME`, which is looked for from `root`."""
    return _follow(reference, root, parse_reference(reference).steps)


def _follow(reference: str, root: Path, steps: Sequence[Step]) -> object:
    place = parse_reference(reference).place
    is_file = place.endswith(".py")
    value: Any = import_file((root / place).resolve()) if is_file else _import_module(place, root)
    for step in steps:
        if not hasattr(value, step.name):
            names = [name for name in dir(value) if not name.startswith("_")]
            raise unknown_name(f"name in {reference}:", step.name, names)
        value = getattr(value, step.name)
        if step.called:
            value = guarded(step.name, _construct, value, step)
    return value


def _construct(maker: Callable[..., object], step: Step) -> object:
    try:
        return maker(*step.arguments, **step.keywords)
    except (Exception, SystemExit) as error:
        blame = BadInput if isinstance(error, TypeError | ValueError) else TargetFault
        raise blame(
            f"Calling {step.name} failed with {locate(error)}. Check its arguments."
        ) from error


def function_build(function: Callable[..., Any]) -> str:
    """A name for this version of the function. It changes with its file and with Python."""
    function = getattr(function, "func", function)  # see through functools.partial
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    file = Path(getattr(module, "__file__", None) or "")
    source = f"source {sha256(file.read_bytes()).hexdigest()[:12]}, " if file.is_file() else ""
    return f"{source}Python {sys.version.split()[0]}"


def _import_module(name: str, root: Path) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise BadInput(
            f"{name!r} is not a module name. Write MODULE:FUNCTION, FILE.py:FUNCTION, "
            "FILE.js:FUNCTION or npm:PACKAGE:FUNCTION."
        )
    _make_importable(root.resolve())
    try:
        is_safe = name in sys.modules or name in sys.stdlib_module_names
        module = import_module(name) if is_safe else guarded(name, import_module, name)
    except TargetFault:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise BadInput(
                f"There is no module {name!r}. Install it beside ncdfuzz, or give FILE.py:FUNCTION."
            ) from None
        raise TargetFault(f"Importing {name} failed with {locate(error)}") from error
    local = (root / f"{name}.py").resolve()
    if local.is_file() and local != Path(getattr(module, "__file__", None) or "").resolve():
        print(
            f"Note: {name} is an installed module. For the file here, write {name}.py:FUNCTION.",
            file=sys.stderr,
        )
    return module


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and (folder / "__init__.py").is_file()


def _make_importable(folder: Path) -> None:
    # Last in the path, so that a user's file never shadows a library that ncdfuzz needs.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
