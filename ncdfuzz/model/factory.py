"""Compressors and policies that take parameters, or load their library only when chosen.

A user sets the parameters in the name, as in `deflate:level=9,memlevel=1`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ncdfuzz.model.errors import BadInput, unknown_name

Setting = bool | int | float | str
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Parameter(NamedTuple):
    """A setting such as `level` in `deflate:level=9`. It has the type of its default."""

    default: Setting
    choices: Sequence[object] | None = None


@dataclass(frozen=True, kw_only=True)
class Factory[Made]:
    name: str
    make: Callable[..., Made]
    """Called with every parameter by keyword. It may raise ImportError or `Unavailable`."""
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    summary: str = ""
    extra: str | None = None
    """The extra of ncdfuzz that installs what `make` imports."""

    def settings_in(self, spec: str) -> dict[str, Setting]:
        """Every parameter's value: the one in `spec`, or its default."""
        listed = spec.partition(":")[2]
        given: dict[str, Setting] = {}
        for item in listed.split(",") if listed else []:
            key, equals, text = (part.strip() for part in item.partition("="))
            if key not in self.parameters:
                raise unknown_name(f"{self.name} parameter", key, self.parameters)
            if not equals or key in given:
                raise BadInput(f"In {spec!r}, give {key} once, as {key}=VALUE.")
            given[key] = _convert(f"{self.name}:{key}", text, self.parameters[key])
        return {key: given.get(key, each.default) for key, each in self.parameters.items()}

    def name_with(self, settings: Mapping[str, Setting]) -> str:
        """The one standard spelling of these settings, so that all their cases share a folder."""
        changed = [
            f"{key}={spell(value)}"
            for key, value in sorted(settings.items())
            if value != self.parameters[key].default
        ]
        return f"{self.name}:{','.join(changed)}" if changed else self.name


def base_name(spec: str) -> str:
    return spec.partition(":")[0].strip()


def spell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def describe_choices(choices: Sequence[object]) -> str:
    if isinstance(choices, range) and choices.step == 1:
        return f"{choices[0]} to {choices[-1]}"
    return ", ".join(map(spell, choices))


def _convert(label: str, text: str, parameter: Parameter) -> Setting:
    kind = type(parameter.default)
    try:
        value: Setting = _BOOLEANS[text.lower()] if kind is bool else kind(text)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(text)
    except KeyError, ValueError:
        example = spell(parameter.default)
        raise BadInput(f"{label} cannot be {text!r}. Give a value like {example}.") from None
    if parameter.choices is not None and value not in parameter.choices:
        choices = describe_choices(parameter.choices)
        raise BadInput(f"{label} cannot be {text!r}. Choose from {choices}.")
    return value
