"""Turn the values of the options that commands share into targets, a policy, cases and so on."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ncdfuzz.cli.inputs import ChosenCases

if TYPE_CHECKING:
    from ncdfuzz.model.settings import Limits
    from ncdfuzz.registry.project import Project
    from ncdfuzz.registry.selection import Selection

TARGET_KINDS = ("plugin", "compressor", "command", "distance", "similarity", "distance_command")
_TARGET_DETAILS = ("text", "separator", "strip", "order", "scale", "decompressor", "allow")


class Given:
    """What the user gave, in flags or in `[tool.ncdfuzz]`.

    A command gets `selection`, `policy`, `cases`, `layout` and `restriction` only if it has their
    options. The values of those options are taken out of `values`, which leaves the command's own.
    """

    def __init__(self, context: click.Context, values: dict[str, Any], limits: Limits) -> None:
        from ncdfuzz.registry.catalog import catalog
        from ncdfuzz.registry.targets import make_policy

        self._context, self.limits = context, limits
        self.project: Project = context.meta["project"]
        self.jobs: int | None = values.pop("jobs", None)
        self.scheduler: str | None = values.pop("scheduler", None)
        self.plugin_files: tuple[Path, ...] = values.pop("load", ())
        for file in self.plugin_files:  # first, since the names below may come from these files
            catalog().load_file(file)
        if "plugin" in values:
            self.selection = self._take_selection(values)
        if "policy" in values:
            self.policy = make_policy(values.pop("policy"))
        if "shipped" in values:
            self.cases = self._take_cases(values)
        if "regex" in values:
            self.restriction = self._take_restriction(values)
        if "sheet" in values:
            from ncdfuzz.data.dataset import Layout

            self.layout = Layout(**{each.name: values.pop(each.name) for each in fields(Layout)})

    def typed(self, *names: str) -> bool:
        """Whether any of these parameters was given on the command line."""
        return ParameterSource.COMMANDLINE in map(self._context.get_parameter_source, names)

    @property
    def has_typed_target(self) -> bool:
        return self.typed(*TARGET_KINDS, "all")

    def cases_in(self, paths: list[Path]) -> ChosenCases:
        """The configuration allows a target to run, but only a flag leaves other targets out."""
        from ncdfuzz.model.target import Concatenation

        wanted = self.selection
        if not self.has_typed_target:
            wanted = replace(wanted, specs=(), everything=False)
        if not self.typed("separator", "strip", "order"):
            wanted = replace(wanted, join=Concatenation())
        return ChosenCases(paths, wanted)

    def _take_selection(self, values: dict[str, Any]) -> Selection:
        from ncdfuzz.registry.selection import Selection

        names = (*TARGET_KINDS, *_TARGET_DETAILS, "all", "accept")
        chosen = {name: values.pop(name) for name in names if name in values}
        if self.has_typed_target:
            # Targets on the command line replace the configured ones. A configured scale or
            # decompressor belongs to those, so it stays only if the same targets were typed.
            replaced = [*TARGET_KINDS, "all"]
            kinds, configured = filter(self.typed, TARGET_KINDS), self.project.settings
            if any(list(chosen[kind]) != configured.get(_key(kind)) for kind in kinds):
                replaced += ["scale", "decompressor"]
            for name in replaced:
                if not self.typed(name):
                    del chosen[name]
        root = Path() if self.has_typed_target else self.project.root
        return Selection.from_settings({_key(name): each for name, each in chosen.items()}, root)

    def _take_cases(self, values: dict[str, Any]) -> ChosenCases:
        from ncdfuzz.corpus.store import shipped_corpus

        paths, corpus = list(values.pop("paths")), values.pop("corpus")
        if values.pop("shipped"):
            paths.append(shipped_corpus())
        if self.typed("corpus") or not paths:
            paths.append(corpus)
        cases = self.cases_in(paths)
        # Correct code never gets a corpus. Anywhere but in a project's own folder, a missing one
        # more likely means a wrong path, which must not pass.
        at_home = self.project.settings and self.project.root == Path()
        if at_home and not self.typed("paths", "corpus") and not os.path.lexists(corpus):
            cases.absent = corpus
        return cases

    def _take_restriction(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return keywords for `choose_domain`."""
        from ncdfuzz.domains.choose import typed_alphabet

        names = ("alphabet", "alphabet_hex", "regex", "strategy", "edits")
        chosen = {name: values.pop(name) for name in names}
        if self.typed("alphabet") != self.typed("alphabet_hex"):  # the other one is only configured
            del chosen["alphabet_hex" if self.typed("alphabet") else "alphabet"]
        chosen = {name: value for name, value in chosen.items() if value is not None}
        if "alphabet" in chosen:
            chosen["alphabet"] = typed_alphabet(chosen["alphabet"])
        if "strategy" in chosen:
            # Hypothesis would leave its caches in the working folder.
            os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.devnull)
            chosen["root"] = Path() if self.typed("strategy") else self.project.root
        return chosen


def _key(name: str) -> str:
    """The key in `[tool.ncdfuzz]` for one of click's parameters."""
    return name.replace("_", "-")
