"""Choose the format of an export, and write its files."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ncdfuzz.corpus.format import case_name, dump_case
from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput, Unavailable
from ncdfuzz.registry.selection import Selection
from ncdfuzz.report.export import javascript, python
from ncdfuzz.report.export.groups import group_cases

_WRITERS = {"pytest": python, "node": javascript}
_SUFFIXES = {".py": "pytest"} | dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), "node")


class Export(NamedTuple):
    format: str
    cases: int
    left_out: dict[str, str]
    """For each target whose cases were not exported, the reason."""
    source: str | None = None


def export_source(
    cases: Iterable[Case], selection: Selection, format: str | None, out: Path | None
) -> Export:
    """Without a format, the suffix of `out` decides it, or else the language of the targets."""
    left_out: dict[str, str] = {}
    groups = group_cases(cases, selection, left_out)
    natural = "node" if {group.language for group in groups} == {"javascript"} else "pytest"
    format = format or _SUFFIXES.get(out.suffix if out else "", natural)
    writer, kept = _WRITERS[format], []
    for group in groups:
        try:
            writer.check_exportable(group)
            kept.append(group)
        except Unavailable as error:
            left_out[group.spec.label] = str(error)
    for number, group in enumerate(kept, 1):
        group.suffix = str(number) if len(kept) > 1 else ""
    source = writer.render(kept, out or Path())
    return Export(format, sum(len(group.cases) for group in kept), left_out, source)


def write_exported(path: Path, content: bytes, *, force: bool) -> None:
    """People edit what they export, so a file with other content is replaced only by `force`."""
    check_output(path, b"", force=True)
    if not force and path.is_file() and path.read_bytes() not in (b"", content):
        raise BadInput(f"{path} exists. Pass --force to replace it, or choose another path.")
    with atomic_write(path, "wb") as file:
        file.write(content)


def export_raw(cases: Iterable[Case], out: Path, *, force: bool = False) -> Export:
    """Write a folder for each case, with its inputs, their concatenation and the case itself."""
    count = 0
    for case in cases:
        count += 1
        folder = out / case.target.folder / case_name(case).removesuffix(".json")
        files = {f"{name}.bin": data for name, data in zip("xyz", case.data, strict=False)}
        files["xy.bin"] = case.x + case.target.join.separator + case.y
        # As a .json file inside a corpus, this copy would count as a second case.
        files["case.txt"] = dump_case(case).encode()
        for name, data in files.items():
            write_exported(folder / name, data, force=force)
    return Export("raw", count, {})
