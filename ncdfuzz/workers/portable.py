"""Send a job to a worker that is no fork: a fresh interpreter, or one on another machine."""

import io
import marshal
import pickle
import sys
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any

from ncdfuzz.model.errors import BadInput, NcdfuzzError, describe
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target, TargetSpec
from ncdfuzz.model.version import __version__
from ncdfuzz.registry.catalog import catalog, plugin_files
from ncdfuzz.registry.importing import is_built_in, is_installed, module_files
from ncdfuzz.registry.targets import open_target
from ncdfuzz.workers.job import Job

_CACHED_FUNCTION: Any = type(lru_cache(len))
_PYTHON = "{}.{}".format(*sys.version_info)


class Unsendable(BadInput):
    def allow_inline(self, allowed: bool) -> None:
        """If `allowed`, warn that the target will run without a worker. Otherwise raise this."""
        if not allowed:
            raise self
        warnings.warn(f"{self} It runs here, on one core and without limits.", stacklevel=4)


class Mismatch(BadInput):
    """The worker has other code than the caller."""


@dataclass(frozen=True)
class PackedJob:
    label: str
    limits: Limits
    bulk: bool
    companion: bool
    pickled: bytes
    """The job, which can be read only once the plugin files are loaded."""
    plugin_files: tuple[Path, ...]
    modules: dict[str, str]
    """The files of the caller's own modules. pytest imports some that are not on `sys.path`."""
    builds: dict[str, str]
    python: str = _PYTHON

    @classmethod
    def of(cls, job: Job) -> PackedJob:
        modules = {name: file for name, file in module_files() if not is_installed(file)}
        about, files = (job.label, job.limits, job.bulk, job.companion), plugin_files()
        return cls(*about, _pickle(job, modules), files, modules, _builds(files, job))

    def open(self) -> Job:
        # A lambda travels as bytecode, which another Python would run as something else.
        if self.python != _PYTHON and b"cloudpickle" in self.pickled:
            raise Mismatch(f"It runs Python {_PYTHON}, but a function needs {self.python}.")
        sys.meta_path.append(self)
        try:
            for file in self.plugin_files:
                catalog().load_file(file)
            job: Job = pickle.loads(self.pickled)
            here = _builds(self.plugin_files, job)
            for name, wanted in self.builds.items():
                _require_same(name, here.get(name, "missing"), wanted)
        except NcdfuzzError as error:
            raise Mismatch(str(error)) from None
        except Exception as error:
            raise Mismatch(f"A worker cannot load {self.label}: {describe(error)}.") from None
        return job

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in self.modules:
            return spec_from_file_location(name, self.modules[name])
        is_folder = any(module.startswith(f"{name}.") for module in self.modules)
        return ModuleSpec(name, None, is_package=True) if is_folder else None


def _pickle(job: Job, own: Collection[str]) -> bytes:
    """A target that was opened by name is sent as that name. Anything else is sent by value."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, Target) and value.opened_from:
                return _reopen, (*value.opened_from, value.spec, value.build)
            if isinstance(value, CodeType):
                if "globals" in value.co_names:  # cloudpickle sends only the globals it names
                    raise pickle.PicklingError(f"{value.co_name} calls globals()")
                return marshal.loads, (marshal.dumps(value),)  # cloudpickle drops the file's name
            is_copied = getattr(value, "__module__", None) in (*homes_by_value, "__main__")
            if is_copied and isinstance(value, _CACHED_FUNCTION):  # it would be sent by name alone
                return _cached, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    def dump() -> bytes:
        Pickler(buffer := io.BytesIO()).dump(job)
        return buffer.getvalue()

    # The user's functions are sent by value first. Sent by name, they would be imported again,
    # and lose whatever the caller has changed in their modules.
    names = _homes(job).intersection(own) - cloudpickle.list_registry_pickle_by_value()
    homes, homes_by_value = [sys.modules[name] for name in names], names
    try:
        for module in homes:
            cloudpickle.register_pickle_by_value(module)
        with suppress(Exception):  # the module holds something that only an import can make
            return dump()
    finally:
        for module in homes:
            cloudpickle.unregister_pickle_by_value(module)
    homes_by_value = set()
    try:
        return dump()
    except Exception as error:
        raise Unsendable(
            f"{job.label} cannot be sent to a worker ({describe(error)}), and a program with "
            "threads cannot fork safely. Give a function that stands at the top "
            "of an importable module, or one that makes such objects itself."
        ) from None


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _homes(job: Job) -> set[str]:
    """The modules that define the job's functions."""
    functions: list[Any] = [job.policy.formula, *(check.excess for check in job.checks)]
    if isinstance(target := job.target, Target) and not target.opened_from:
        functions.append(target.compressor.compress if target.compressor else target.distance)
    functions = [getattr(each, "func", each) for each in functions]  # see through partial
    return {getattr(each, "__module__", "") for each in functions if not is_built_in(each)}


def _reopen(name: TargetSpec, root: Path, spec: TargetSpec, build: str) -> Target:
    target = open_target(name, root).taking(text=spec.text)
    _require_same(spec.label, target.build, build)
    return replace(target, spec=spec)


def _builds(plugins: tuple[Path, ...], job: Job) -> dict[str, str]:
    """Hashes of the plugin files and the policy, which must match between caller and worker."""
    files = {f"plugin {file.name}": file for file in plugins}
    home = getattr(sys.modules.get(getattr(job.policy.formula, "__module__", "")), "__file__", None)
    if home and is_installed(home):  # any other formula travels whole
        files[f"policy {job.policy.name}"] = Path(home)
    digests = {name: sha256(file.read_bytes()).hexdigest()[:12] for name, file in files.items()}
    return {"ncdfuzz": __version__, **digests}


def _require_same(name: str, build: str, wanted: str) -> None:
    if build != wanted:
        raise Mismatch(f"Its build of {name} is {build!r}, but the caller's is {wanted!r}.")
