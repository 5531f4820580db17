"""Find the target of a case. A file could name any code, so the user must have named it too."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ncdfuzz.model.case import Case
from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import BadInput, Unavailable
from ncdfuzz.model.factory import base_name
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.reference import parse_reference
from ncdfuzz.model.target import Concatenation, Target, TargetSpec
from ncdfuzz.registry.catalog import Section, catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_policy, open_target


class NotNamed(Unavailable):
    """A case's function or program, which the user has not allowed to run."""


def is_bug(spec: TargetSpec, check: Check, policy: Policy, selection: Selection) -> bool:
    """Whether such violations are for the user to fix, and not known violations to keep."""
    if check.bug or check.name in policy.guarantees:
        return True
    accepted = (replace(spec, name=name) for name in selection.accepted)
    return spec.kind == "distance" and not any(same_code(each, spec) for each in accepted)


def target_for(spec: TargetSpec, selection: Selection) -> Target:
    """Open a case's target, if it is a registered plugin or the user has named it.

    Otherwise this raises `Unavailable`, which says how to name it.
    """
    if spec.kind == "plugin":
        _require(catalog().compressors, spec.name)
        return open_target(replace(spec, allow=selection.allow))
    chosen = chosen_spec(spec, selection)
    opened = open_target(chosen, selection.root)
    return replace(opened, spec=replace(chosen, name=spec.name))


def chosen_spec(spec: TargetSpec, selection: Selection) -> TargetSpec:
    """A case's target as the user names it today, with their present `allow` and `scale`.

    Raises `NotNamed` if they have not named it.
    """
    for chosen in selection.specs:
        if same_code(chosen, spec) and (chosen.decompressor or not spec.decompressor):
            return replace(
                spec,
                name=chosen.name,
                decompressor=chosen.decompressor if spec.decompressor else "",
                allow=selection.allow,
                scale=spec.scale if selection.scale is None else chosen.scale,
            )
    if not spec.is_command and ("<" in spec.name or spec.name.startswith("__main__:")):
        raise NotNamed(
            f"{spec.name} has no name to import it by. Move the function to the top level of a "
            "module and search again, and keep these cases out of the corpus."
        )
    named = {spec.flag: spec.name, "decompressor": spec.decompressor}
    keys = " and ".join(f"`{key}`" for key, name in named.items() if name)
    flags = " ".join(f"--{key} {shlex.quote(name)}" for key, name in named.items() if name)
    raise NotNamed(
        f"{spec.name} is not run just because a case names it. If you trust it, list it under "
        f"{keys} in [tool.ncdfuzz] of pyproject.toml, or give ncdfuzz {flags}"
    )


def target_filter(selection: Selection) -> Callable[[TargetSpec], bool]:
    """A test for whether the user has chosen a case's target. With no choice, all are chosen."""
    chosen = [
        replace(spec, name=catalog().compressors.get(spec.name).name)
        if spec.kind == "plugin"
        else spec
        for spec in selection.specs
    ]

    @cache
    def accepts(spec: TargetSpec) -> bool:
        if selection.join not in (Concatenation(), spec.join):
            return False
        if not selection or (selection.everything and spec.kind == "plugin"):
            return True
        return any(same_code(each, spec) for each in chosen)

    return accepts


def policy_for(case: Case) -> Policy:
    _require(catalog().policies, case.policy)
    return make_policy(case.policy)


def check_for(case: Case) -> Check:
    _require(catalog().checks, case.check)
    return catalog().checks.get(case.check)


def same_code(one: TargetSpec, other: TargetSpec) -> bool:
    """Whether two targets name one function or program, however they concatenate their inputs."""
    return one.flag == other.flag and _spelling(one) == _spelling(other)


def _require(section: Section[Any], spec: str) -> None:
    name = base_name(spec)
    if name not in section.factories and name not in section.broken:
        raise Unavailable(
            f"No plugin provides the {section.noun} {name!r}. Install it, or name its file with "
            "--load, or under `load` in [tool.ncdfuzz]."
        )


def _spelling(spec: TargetSpec) -> object:
    """`./pkg/mine.py:f` and `pkg.mine:f` are one function."""
    if spec.kind == "plugin" or spec.is_command:
        return spec.name
    try:
        place, steps = parse_reference(spec.name)
    except BadInput:
        return spec.name
    place = os.path.normpath(place)
    module = place.removesuffix(".py").replace("/", ".") if place.endswith(".py") else place
    return module, steps
