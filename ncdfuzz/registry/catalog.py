"""Plugin discovery. A broken plugin is set aside with its reason, and the others load."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import entry_points
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from ncdfuzz import hooks
from ncdfuzz.model.check import Check
from ncdfuzz.model.compressor import Compressor, Hints
from ncdfuzz.model.errors import BadInput, NcdfuzzError, TargetFault, Unavailable, unknown_name
from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.factory import Factory, Parameter, Setting, base_name
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.text import printable
from ncdfuzz.registry.importing import guarded, import_file, is_built_in, locate, running

if TYPE_CHECKING:
    from ncdfuzz.model.dissection import Dissector

_HOOK_NAMES = [name for name in vars(hooks) if name.startswith("ncdfuzz_")]
_SECTION_HOOKS = ("ncdfuzz_compressors", "ncdfuzz_policies", "ncdfuzz_checks")


@dataclass
class Section[Entry: (Compressor, Policy, Check)]:
    """The compressors, the policies or the checks, by name."""

    noun: str
    kind: type[Entry]
    broken: dict[str, str]
    factories: dict[str, Factory[Entry]] = field(default_factory=dict)
    providers: dict[str, str] = field(default_factory=dict)
    _made: dict[str, Entry] = field(default_factory=dict)

    def get(self, spec: str) -> Entry:
        """Look up `name` or `name:key=value,…`. The result's name is the canonical spelling."""
        if spec not in self._made:
            self._made[spec] = self.make(spec)
        return self._made[spec]

    def make(self, spec: str) -> Entry:
        """Like `get`, but always a new copy."""
        name = base_name(spec)
        if name not in self.factories:
            raise _missing(self.noun, name, self.factories, self.broken)
        factory = self.factories[name]
        settings = factory.settings_in(spec)
        canonical = factory.name_with(settings)
        try:
            with needs_extra(factory.extra, name) if factory.extra else nullcontext():
                make = partial(factory.make, **settings)
                made = make() if is_built_in(make.func) else guarded(name, make)
            if not isinstance(made, self.kind):
                raise TypeError(f"make returned {type(made).__name__}, not a {self.kind.__name__}")
            if isinstance(made, Check):
                return replace(made, name=canonical)
            return replace(made, name=canonical, summary=factory.summary or made.summary)
        except NcdfuzzError:
            raise
        except ImportError as error:
            raise Unavailable(f"{name} cannot import what it needs: {error}") from error
        except (Exception, SystemExit) as error:
            blame = BadInput if canonical != name and isinstance(error, ValueError) else TargetFault
            raise blame(f"Setting up {canonical} failed with {locate(error)}") from error

    def withdraw(self, provider: str) -> None:
        for name in [name for name, owner in self.providers.items() if owner == provider]:
            del self.factories[name], self.providers[name]
            self._made.clear()

    def accept(self, offered: Iterable[object]) -> dict[str, Factory[Entry]]:
        """Validate what one plugin's hooks returned."""
        accepted: dict[str, Factory[Entry]] = {}
        for item in offered:
            if isinstance(item, self.kind):
                item = Factory(name=item.name, make=_constant(item), summary=item.summary)
            if not isinstance(item, Factory):
                raise BadInput(
                    f"its hook returned {item!r}; wrap that in ncdfuzz.{self.kind.__name__}(…)."
                )
            if not item.name or base_name(item.name) != item.name:
                raise BadInput(f"{item.name!r} cannot name a {self.noun}; use a word with no ':'.")
            if item.name in self.factories or item.name in accepted:
                owner = self.providers.get(item.name, "the same plugin")
                raise BadInput(
                    f"duplicate {self.noun} name {item.name!r}, taken by {owner}; choose another."
                )
            for key, parameter in item.parameters.items():
                if not (isinstance(parameter, Parameter) and isinstance(parameter[0], Setting)):
                    raise BadInput(
                        f"the parameter {key} of {item.name} is {parameter!r}; give "
                        "ncdfuzz.Parameter(default), with a bool, int, float or str."
                    )
            accepted[item.name] = item
        return accepted


class Catalog:
    def __init__(self) -> None:
        self.broken: dict[str, str] = {}
        self.files: list[Path] = []
        self._hooks: list[tuple[str, pluggy.HookRelay]] = []  # two files may share a name
        self.compressors = Section("compressor", Compressor, self.broken)
        self.policies = Section("policy", Policy, self.broken)
        self.checks = Section("check", Check, self.broken)
        self._sections: list[Section[Any]] = [self.compressors, self.policies, self.checks]
        # Built-in plugins go first, so that a duplicate name is blamed on the other plugin. The
        # rest are sorted by name, since importlib.metadata gives them in no fixed order.
        self._points = sorted(
            entry_points(group="ncdfuzz"),
            key=lambda point: (not point.value.startswith("ncdfuzz_plugins."), point.name),
        )
        for point in self._points:
            try:
                load = partial(_open_plugin, point.load)
                is_ours = point.value.startswith("ncdfuzz_plugins.")
                self._register(point.value, *(load() if is_ours else guarded(point.name, load)))
            except (Exception, SystemExit) as error:
                self.broken[point.name] = _reason(error)

    def load_file(self, path: Path) -> None:
        """Register a plugin file. The user asked for it, so it is an error if it is broken.

        It replaces an installed plugin module of the same name, which is usually an older copy.
        """
        path = path.resolve()
        if path in self.files:
            return
        try:
            opened = guarded(path.name, _open_plugin, partial(import_file, path))
            for point in self._points:
                if point.value == path.stem:
                    self.broken.pop(point.name, None)
            self._hooks = [(name, relay) for name, relay in self._hooks if name != path.stem]
            for section in self._sections:
                section.withdraw(path.stem)
            self._register(path.name, *opened)
        except _Unusable as error:
            raise TargetFault(f"Plugin {path.name} is broken: {error}") from error
        self.files.append(path)

    def _register(self, provider: str, relay: pluggy.HookRelay, offers: list[list[object]]) -> None:
        """Add all that the plugin offers, or nothing."""
        with _breaking():
            accepted = [s.accept(offer) for s, offer in zip(self._sections, offers, strict=True)]
        self._hooks.append((provider, relay))
        for section, factories in zip(self._sections, accepted, strict=True):
            section.factories |= factories
            section.providers |= dict.fromkeys(factories, provider)

    def loaded_names(self) -> list[str]:
        """The compressors and policies that came from `load_file`."""
        providers = self.compressors.providers | self.policies.providers
        files = {file.name for file in self.files}
        return [name for name, provider in providers.items() if provider in files]

    def lookup(self, spec: str) -> list[Compressor | Policy]:
        """The compressor or the policy with that name, or both if they share it."""
        name, sections = base_name(spec), (self.compressors, self.policies)
        if found := [section.get(spec) for section in sections if name in section.factories]:
            return found
        names = [*self.compressors.factories, *self.policies.factories]
        raise _missing("compressor or policy", name, names, self.broken)

    def hints(self, compressor: Compressor) -> list[Hints]:
        return [hints for _, hints in self._ask("ncdfuzz_hints", compressor, _checked_hints)]

    def dissectors(self, compressor: Compressor) -> list[Dissector]:
        offers = self._ask("ncdfuzz_dissector", compressor, lambda dissector: dissector)
        return [partial(running, f"The dissector of {plugin}", each) for plugin, each in offers]

    def _ask[T](
        self, hook: str, compressor: Compressor, check: Callable[[Any], T]
    ) -> list[tuple[str, T]]:
        """Each plugin with its answer, the last registered first. One that raises is left out."""
        answers: list[tuple[str, T]] = []
        for provider, relay in reversed(self._hooks):
            call = partial(getattr(relay, hook), compressor=compressor)
            try:
                given = running(f"The hook {hook} of {provider}", call)
                answers += [(provider, check(answer)) for answer in given]
            except TargetFault:
                raise
            except Exception as error:
                _warn_once(f"Plugin {provider}: {hook} is ignored: {_reason(error)}")
        return answers


@cache
def catalog() -> Catalog:
    """The plugins of this process."""
    return Catalog()


def plugin_files() -> tuple[Path, ...]:
    """The files that were given with `--load`. This does not start plugin discovery."""
    return tuple(catalog().files) if catalog.cache_info().currsize else ()


class _Unusable(NcdfuzzError):
    """The plugin was imported, but cannot be used."""


@contextmanager
def _breaking() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise _Unusable(_reason(error)) from error


def _open_plugin(load: Callable[[], object]) -> tuple[pluggy.HookRelay, list[list[object]]]:
    """Load a plugin, and return its hooks with the compressors, policies and checks that it offers.

    Each plugin has a plugin manager of its own, so that a broken one cannot affect the others.
    """
    plugin, manager = load(), pluggy.PluginManager("ncdfuzz")
    manager.add_hookspecs(hooks)
    with _breaking():
        manager.register(plugin)
        _check_hook_names(manager, plugin)
        return manager.hook, [_offered(getattr(manager.hook, name)) for name in _SECTION_HOOKS]


def _offered(hook: pluggy.HookCaller) -> list[object]:
    """A hook may return one item in place of a list."""
    return [each for got in hook() for each in (got if isinstance(got, Iterable) else [got])]


def _check_hook_names(manager: pluggy.PluginManager, plugin: object) -> None:
    # pluggy is silent about both a misspelt hook and a forgotten decorator.
    for name in (name for name in dir(plugin) if name.startswith("ncdfuzz_")):
        if callable(getattr(plugin, name)) and manager.parse_hookimpl_opts(plugin, name) is None:
            raise BadInput(f"{name} is no hook; give it @ncdfuzz.hookimpl as its only decorator.")
    marked = manager.get_hookcallers(plugin) or []
    for hook in marked:
        for each in hook.get_hookimpls():
            if each.wrapper or each.hookwrapper:
                raise BadInput(
                    f"{hook.name} is a wrapper, and each plugin's hooks are called alone."
                )
            if not (hook.has_spec() or each.optionalhook):
                raise unknown_name("hook", hook.name, _HOOK_NAMES)
    if not marked:
        raise BadInput(
            f"it has no hook; implement one of {', '.join(_HOOK_NAMES)}. "
            "A plain function needs none: give --compressor FILE.py:FUNCTION."
        )


def _missing(noun: str, name: str, names: Iterable[str], broken: dict[str, str]) -> NcdfuzzError:
    if name in broken:
        return TargetFault(f"Plugin {name} is broken: {broken[name]}")
    if name.endswith(".py"):
        return BadInput(
            f"{name} is a file, not the name of a {noun}. For a function in it give "
            f"--compressor {name}:FUNCTION, and for a plugin --load {name}."
        )
    reasons = [f" Plugin {plugin} is broken: {why}" for plugin, why in broken.items()]
    return BadInput(f"{unknown_name(noun, name, names)}{''.join(reasons)}")


def _checked_hints(hints: object) -> Hints:
    if not (
        isinstance(hints, Hints)
        and isinstance(hints.window, Integral | None)
        and isinstance(hints.edges, Collection)
        and all(isinstance(edge, Integral) for edge in hints.edges)
        # Other sequences may be lazy, and slow to read.
        and not (isinstance(hints.words, list | tuple) and str in map(type, hints.words))
    ):
        raise BadInput("it must return one ncdfuzz.Hints, with integer lengths and words as bytes.")
    return hints


@cache
def _warn_once(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _constant[Entry: (Compressor, Policy, Check)](entry: Entry) -> Callable[[], Entry]:
    return lambda: entry


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, NcdfuzzError) else locate(error)
