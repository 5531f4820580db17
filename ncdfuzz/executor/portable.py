"""A context by name, for a process that cannot inherit it."""

import pickle
import platform
import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ncdfuzz.executor.pool import Context
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.model.version import __version__
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import function_build
from ncdfuzz.registry.targets import open_target

_PYTHON = "{}.{}".format(*sys.version_info)


@dataclass(frozen=True)
class PortableContext:
    specs: tuple[TargetSpec, ...]
    root: Path
    plugin_files: tuple[Path, ...]
    pickled: bytes
    """The policy and the shared data, which can be read only once the plugin files are loaded."""
    builds: dict[str, str]
    python: str = _PYTHON

    @classmethod
    def of(cls, context: Context, root: Path) -> "PortableContext":
        import cloudpickle

        return cls(
            tuple(target.spec for target in context.targets),
            root.resolve(),
            tuple(catalog().files),
            cloudpickle.dumps((context.policy, context.shared)),
            builds(context),
        )

    def open(self) -> Context:
        # A lambda travels as bytecode, which another Python would run as something else.
        if self.python != _PYTHON and b"cloudpickle" in self.pickled:
            raise BadInput(f"It runs Python {_PYTHON}, but a policy needs {self.python}.")
        for file in self.plugin_files:
            catalog().load_file(file)
        targets = tuple(open_target(spec, self.root) for spec in self.specs)
        context = Context(targets, *pickle.loads(self.pickled))
        here = builds(context)
        for name, wanted in self.builds.items():
            if (found := here.get(name, "missing")) != wanted:
                raise BadInput(f"Its build of {name} is {found!r}, but the caller's is {wanted!r}.")
        return context


def builds(context: Context) -> dict[str, str]:
    """All that must be the same, by name, for results of two processes to belong together."""
    policy = context.policy
    return {
        "ncdfuzz": __version__,
        **{target.spec.label: target.build for target in context.targets},
        f"policy {policy.name}": _policy_build(policy),
        **{f"plugin {file.name}": _digest(file) for file in catalog().files},
    }


def _policy_build(policy: Policy) -> str:
    # Integer arithmetic is the same in every Python.
    source = function_build(policy.formula).removesuffix(f"Python {platform.python_version()}")
    return f"{source}bounds {policy.low} to {policy.high}"


def _digest(file: Path) -> str:
    """A plugin being written seldom changes its `build` with each edit."""
    return sha256(file.read_bytes()).hexdigest()[:12]
