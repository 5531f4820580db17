"""Read a user's items from a table, JSON Lines, a text file or a folder."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ncdfuzz.data.dataset import TEXT_NAMES, Dataset, Layout, choose_columns, plain_name
from ncdfuzz.data.table import read_table
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import MAX_INPUT_SIZE

MAX_DATA_SIZE = 1 << 30
_SUFFIXES = {"csv": "csv", "tsv": "tsv", "tab": "tsv"} | dict.fromkeys(
    ("jsonl", "ndjson", "json"), "jsonl"
)
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")
_AS_FOUND = Layout()
_load_json = partial(json.loads, parse_int=str, parse_float=str)  # numbers stay as typed


def read_items(path: Path, layout: Layout = _AS_FOUND) -> list[bytes]:
    return read_dataset(path, layout).items


def read_dataset(path: Path, layout: Layout = _AS_FOUND, *, labelled: bool = False) -> Dataset:
    """Texts become their UTF-8. A folder's files stay bytes, unless an encoding is given."""
    try:
        dataset = (_read_folder if path.is_dir() else _read_file)(path, layout, labelled)
        if not dataset.items:
            raise BadInput("there are no items. Check the path.")
        for name, item in zip(dataset.names, dataset.items, strict=True):
            _check_size(name, len(item), MAX_INPUT_SIZE)
    except OSError as error:
        problem = f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        raise BadInput(problem) from None
    except MemoryError:
        raise BadInput(f"{path} does not fit in memory. Use a part of it.") from None
    except BadInput as error:
        raise BadInput(f"In {path}: {error}") from None
    return dataset


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadInput(f"{name} is over the limit of {limit >> 20:,} MiB. Use a part of it.")


def _read_folder(folder: Path, layout: Layout, labelled: bool) -> Dataset:
    # rglob follows no link to a folder, and a class folder may well be one.
    found = (f for top in folder.iterdir() for f in (top, *top.rglob("*")) if f.is_file())
    files = [
        name
        for name in sorted(file.relative_to(folder) for file in found)
        if not any(part.startswith(".") or part in _CLUTTER for part in name.parts)
    ]
    dataset = Dataset()
    if labelled and (loose := [name for name in files if len(name.parts) == 1]):
        if loose == files:
            raise BadInput("there are no class folders. Put each file in a folder named for it.")
        dataset.notes.append(f"Left out {len(loose)} file(s) in no class folder, as {loose[0]}.")
        files = [name for name in files if len(name.parts) > 1]
    sizes = [(folder / name).stat().st_size for name in files]
    _check_size("the folder", sum(sizes), MAX_DATA_SIZE)
    for name, size in zip(files, sizes, strict=True):
        _check_size(str(name), size, MAX_INPUT_SIZE)
        data = (folder / name).read_bytes()
        item = _decode(data, layout.encoding, str(name)) if layout.encoding else data
        dataset.add(str(name), item, name.parts[0] if labelled else None)
    return dataset


def _read_file(path: Path, layout: Layout, labelled: bool) -> Dataset:
    _check_size("the file", path.stat().st_size, MAX_DATA_SIZE)
    with path.open("rb") as file:
        data = file.read() if path.is_file() else file.read(MAX_DATA_SIZE + 1)  # a pipe has no size
    _check_size("the file", len(data), MAX_DATA_SIZE)
    text = _decode(data, layout.encoding or "utf-8", "the file")
    del data  # or it would be held beside the items
    if "\0" in text:
        raise BadInput(
            "the file holds NUL characters. If it is UTF-16, give --encoding utf-16-le; "
            "put binary files in a folder, and give the folder."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if layout.skip_lines:  # blanked, so that the other lines keep their numbers
        parts = text.split("\n", layout.skip_lines)
        text = "\n" * layout.skip_lines + parts[-1] if len(parts) > layout.skip_lines else ""
    has_columns = labelled or layout.text_column or layout.label_column or layout.delimiter
    kind = layout.format or _SUFFIXES.get(
        path.suffix[1:].lower(), "csv" if has_columns or _has_header(text) else "lines"
    )
    if kind == "jsonl":
        return _read_json_lines(text, layout, labelled)
    if kind != "lines":
        return read_table(text, layout, tabs=kind == "tsv", labelled=labelled)
    if has_columns:
        raise BadInput("plain lines have no columns or labels. Give --format csv, tsv or jsonl.")
    dataset = Dataset(
        notes=["Each line that is not blank is an item. For a table, give --text-column."]
    )
    for name, line in _lines(text):
        dataset.add(name, line)
    return dataset


def _has_header(text: str) -> bool:
    """Excel saves a table with tabs as .txt, and a pipe has no suffix."""
    cells = re.split("[\t,;]", text[:1000].partition("\n")[0])
    return len(cells) > 1 and any(plain_name(cell.strip('"')) in TEXT_NAMES for cell in cells)


def _decode(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise BadInput(f"{encoding!r} is no text encoding. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(
            f"{name} is not {encoding} text at line {line} ({error}). Give --encoding, such as "
            "cp1252 or utf-16. Unpack an archive, and save a workbook as CSV."
        ) from None


def _lines(text: str) -> Iterator[tuple[str, str]]:
    # splitlines would also cut at form feeds and Unicode's separators, which texts may hold.
    numbered = enumerate(text.split("\n"), 1)
    return ((f"line {number}", line) for number, line in numbered if line.strip())


def _read_json_lines(text: str, layout: Layout, labelled: bool) -> Dataset:
    dataset = Dataset()
    keys: list[str] = []
    for name, value in _values(text):
        record = _record(value)
        # Chosen once, so that neither a missing key nor another order of keys shifts a column.
        if not keys:
            places = choose_columns(list(record), layout, labelled=labelled)
            keys = [list(record)[place] for place in places if place is not None]
        dataset.add(name, *(_field(name, record, key) for key in keys))
    return dataset


def _values(text: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # else each line is an array
            yield from ((f"record {n}", value) for n, value in enumerate(_load_json(text), 1))
            return
    for name, line in _lines(text):
        try:
            yield name, _load_json(line)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
            raise BadInput(f"{name} is not JSON ({problem}). Write a record a line.") from None


def _record(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {str(place): value for place, value in enumerate(record, 1)}
    return record if isinstance(record, dict) else {"text": record}


def _field(name: str, record: dict[str, Any], key: str) -> str:
    if key not in record:
        record, key = {each.casefold(): value for each, value in record.items()}, key.casefold()
    value = record.get(key)
    if not isinstance(value, str | bool):
        hint = " From pandas, save with orient='records'." * isinstance(value, dict | list)
        raise BadInput(f"{name} has no text or number under {key!r}. Mend or remove it.{hint}")
    return json.dumps(value) if isinstance(value, bool) else value
