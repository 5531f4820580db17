"""The `[tool.ncdfuzz]` table of the nearest pyproject.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ncdfuzz.model.errors import BadInput, unknown_name
from ncdfuzz.model.settings import Limits, parse_size
from ncdfuzz.model.target import FLAGS

_LISTS = (*FLAGS, "load", "check", "accept", "text-column", "stored", "allow", "decompressor")
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_LISTS, (str, list)),
    **dict.fromkeys(("all", "text", "cold", "native", "save"), (bool,)),
    **dict.fromkeys(("separator", "order", "policy", "engine", "fail-on"), (str,)),
    **dict.fromkeys(("corpus", "junit"), (str,)),
    **dict.fromkeys(("alphabet", "alphabet-hex", "regex", "strategy"), (str,)),
    **dict.fromkeys(("strip", "evals", "seed", "jobs", "edits"), (int,)),
    **dict.fromkeys(("time", "tolerance", "threshold", "scale", "call-timeout"), (int, float)),
    **dict.fromkeys(("min-size", "max-size", "memory-limit"), (int, str)),
}


@dataclass(frozen=True)
class Project:
    root: Path = Path()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keys are named like flags. A repeatable flag has a list, and paths start from `root`."""

    def limits(self) -> Limits:
        memory = parse_size(self.settings.get("memory-limit", Limits.memory))
        return Limits(call_timeout=self.settings.get("call-timeout"), memory=memory)


def find_project(start: Path) -> Project:
    start = start.absolute()
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file():
            root = Path() if folder == Path.cwd() else folder
            return Project(root, _read_settings(file, root))
    return Project()


def _read_settings(file: Path, root: Path) -> dict[str, Any]:
    import tomllib

    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot read {file} as UTF-8 TOML: {error}. Correct the file.") from None
    table = tools.get("ncdfuzz", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise BadInput(f"In {file}, tool.ncdfuzz must be a table: write [tool.ncdfuzz].")
    settings: dict[str, Any] = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key not in _TYPES:
            raise BadInput(f"In {file}: {unknown_name('[tool.ncdfuzz] key', written, _TYPES)}")
        items = value if isinstance(value, list) else []
        if type(value) not in _TYPES[key] or not all(isinstance(item, str) for item in items):
            wanted = " or ".join(kind.__name__ for kind in _TYPES[key])
            raise BadInput(f"In {file}, {written} is {value!r}. Give a value of type {wanted}.")
        settings[key] = [value] if key in _LISTS and isinstance(value, str) else value
    for key in settings.keys() & {"corpus", "junit"}:
        settings[key] = root / settings[key]
    for key in settings.keys() & {"load", "stored"}:
        settings[key] = [root / name for name in settings[key]]
    return settings
