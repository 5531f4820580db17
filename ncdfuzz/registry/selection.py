"""The targets that the user asked for, by flags or in `[tool.ncdfuzz]`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ncdfuzz.model.errors import BadInput, NcdfuzzError
from ncdfuzz.model.target import FLAGS, Concatenation, Target, TargetSpec, unescape_separator
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import exception_names, open_target


@dataclass(frozen=True)
class Selection:
    specs: tuple[TargetSpec, ...] = ()
    everything: bool = False
    join: Concatenation = Concatenation()
    text: bool | None = None
    """None if the user did not say whether the inputs are text."""
    root: Path = Path()
    accepted: tuple[str, ...] = ()
    """Distance functions that are someone else's, so that their violations are not bugs to fix."""
    allow: tuple[str, ...] = ()
    scale: float | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], root: Path) -> Selection:
        separator = unescape_separator(as_bytes(settings.get("separator", "")))
        join = Concatenation(separator, settings.get("strip", 0), settings.get("order", "xy"))
        text = settings.get("text")
        allow, scale = exception_names(settings.get("allow", ())), settings.get("scale")
        inverses = list(settings.get("decompressor", ()))
        if inverses and len(inverses) != len(settings.get("compressor", ())):
            raise BadInput(
                "Give one --decompressor for each --compressor MODULE:FUNCTION, in the same order."
            )
        shared = {"join": join, "text": bool(text), "allow": allow, "guess_text": text is None}
        specs = []
        for flag in FLAGS:
            for name in settings.get(flag, ()):
                spec = TargetSpec.by_flag(flag, name, **shared)
                if flag == "compressor" and inverses:
                    spec = replace(spec, decompressor=inverses.pop(0))
                if spec.kind == "distance" and scale is not None:
                    spec = replace(spec, scale=float(scale))
                specs.append(spec)
        everything, accepted = settings.get("all", False), tuple(settings.get("accept", ()))
        return cls(tuple(specs), everything, join, text, root, accepted, allow, scale)

    def __bool__(self) -> bool:
        return bool(self.specs) or self.everything

    @property
    def label(self) -> str:
        return self.specs[0].label if self.specs else "The target"

    def open_all(self) -> tuple[list[Target], dict[str, NcdfuzzError]]:
        """The targets, and the error of each compressor that `--all` could not open."""
        if not self:
            raise BadInput(
                "No target was chosen. Give --plugin NAME (see `ncdfuzz plugins`), --all, "
                "--distance, --similarity, --compressor, --command or --distance-command."
            )
        targets = [open_target(spec, self.root) for spec in self.specs]
        left_out: dict[str, NcdfuzzError] = {}
        for name in catalog().compressors.factories if self.everything else ():
            try:
                targets.append(open_target(TargetSpec("plugin", name, self.join, allow=self.allow)))
            except NcdfuzzError as error:
                left_out[name] = error
        return list({target.spec: target for target in targets}.values()), left_out

    def open_one(self, default: str | None = None) -> Target:
        """For a command that takes one target. `default` names a plugin."""
        if not self and default:
            return open_target(TargetSpec("plugin", default, self.join))
        if self.everything or len(self.specs) > 1:
            raise BadInput("This command takes one target. Choose one, as in --plugin deflate.")
        return self.open_all()[0][0]
