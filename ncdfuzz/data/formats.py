"""The file formats that hold items. To add one, write its reader and list it in `FORMATS`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO, TextIOWrapper
from typing import Any, NamedTuple

from ncdfuzz.data.dataset import Dataset, Layout, check_size, choose_columns, filled_lines
from ncdfuzz.data.table import TableRow, read_delimited, read_table
from ncdfuzz.model.errors import BadInput, describe, unknown_name
from ncdfuzz.model.extras import needs_extra

_load_json = partial(json.loads, parse_int=str, parse_float=str)  # numbers stay as typed
_FASTA_SUFFIXES = ".fasta .fa .fna .faa .ffn .frn .fas .fsa .mfa .afa"
# A quoted email starts with `>` too, so the next line has to look like a sequence.
_FASTA_START = (
    r"(?m)\s*+(;.*\n\s*+)*+>.*\n\s*+(;.*\n\s*+)*+"
    r"([A-Za-z*-]{30}|([A-Z*-]{4,}+|(?i:[acgtun-]{4,}+))[ \t]*$)"
)


class Format(NamedTuple):
    read: Callable[[Any, Layout, bool], Dataset]
    """Gets the file's text, the layout, and whether labels are wanted."""
    suffixes: str
    binary: bool = False
    """Whether `read` gets the file's bytes instead of its text."""
    sequence_start: str = ""
    """For a format of biological sequences, a pattern that recognizes the start of a file."""


@contextmanager
def reading_as(name: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as bad input."""
    try:
        yield
    except BadInput, MemoryError:
        raise
    except Exception as error:
        raise BadInput(
            f"the file is damaged, or it is not {name} ({describe(error)}). "
            "Get a new copy of it, or correct its suffix or --format."
        ) from None


def _read_lines(text: str, layout: Layout, labelled: bool) -> Dataset:
    note = "Each line that is not blank is an item. If the file is a table, give --text-column."
    dataset = Dataset(notes=[note])
    for number, line in filled_lines(text):
        dataset.add(f"line {number}", line)
    return dataset


def _read_json(text: str, layout: Layout, labelled: bool) -> Dataset:
    dataset = Dataset()
    for name, record in _json_values(text):
        if isinstance(record, list):
            record = {str(place): value for place, value in enumerate(record, 1)}
        elif not isinstance(record, dict):
            record = {"text": record}
        # The keys are chosen once, so a record with other keys cannot shift a column.
        if not dataset.items:
            texts, label = _choose_keys(list(record), layout, labelled)
        found = {key: record.get(key) for key in texts + label}
        if None in found.values():  # this record may spell the key in another letter case
            folded = {key.casefold(): value for key, value in record.items()}
            found = {key: record.get(key, folded.get(key.casefold())) for key in found}
        if missing := [key for key in texts if found[key] is None]:
            raise BadInput(f"{name} has no text under {missing[0]!r}. Add one, or remove it.")
        _add_record(dataset, name, found, texts, label)
    return dataset


def _json_values(text: str) -> Iterator[tuple[str, Any]]:
    number = 0
    try:
        # The file is one array, unless a second array starts on the line after the first.
        if re.match(r"\s*\[(?!.*\][ \t]*\n\s*\[)", text):
            yield from ((f"record {n}", value) for n, value in enumerate(_load_json(text), 1))
        else:
            for number, line in filled_lines(text):
                yield f"line {number}", _load_json(line)
    except (ValueError, RecursionError) as error:
        number, reason = number or getattr(error, "lineno", 1), getattr(error, "msg", "too deep")
        advice = "The file must hold one record on each line, or one array of records."
        raise BadInput(f"line {number} is not JSON ({reason}). {advice}") from None


def _read_parquet(data: bytes, layout: Layout, labelled: bool) -> Dataset:
    with needs_extra("parquet", "Reading Parquet"):
        from pyarrow.parquet import ParquetFile
    dataset = Dataset()
    with reading_as("Parquet"):
        file = ParquetFile(BytesIO(data), page_checksum_verification=True)
        check_size("the file", file.metadata.num_rows, "lines")
        texts, label = _choose_keys(file.schema_arrow.names, layout, labelled)
        # Small batches let the size limit stop a file that unpacks to far more than it seems.
        for batch in file.iter_batches(64, columns=texts + label, use_threads=False):
            for record in batch.to_pylist():
                _add_record(dataset, f"row {len(dataset.items) + 1}", record, texts, label)
    return dataset


def _choose_keys(keys: list[str], layout: Layout, labelled: bool) -> tuple[list[str], list[str]]:
    texts, label = choose_columns(keys, layout, labelled)
    return [keys[at] for at in texts], [] if label is None else [keys[label]]


def _add_record(dataset: Dataset, name: str, row: Any, texts: list[str], label: list[str]) -> None:
    if nested := [key for key, value in row.items() if isinstance(value, dict | list)]:
        raise BadInput(
            f"{name} has several values under {nested[0]!r}. Choose another column. "
            "If pandas wrote this as JSON, save it with orient='records'."
        )
    text = " ".join(filter(None, (_as_text(row[key]) for key in texts)))
    dataset.add(name, text, _as_text(row[label[0]]) if label else None)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # `Dataset.add` restores the same bytes
    if isinstance(value, float | bool):  # Excel stores 1 as 1.0, and pandas a blank as NaN
        return json.dumps(value).removesuffix(".0").replace("NaN", "")
    return "" if value is None else str(value)


def _read_excel(data: bytes, layout: Layout, labelled: bool) -> Dataset:
    from zipfile import ZipFile

    from python_calamine import SheetVisibleEnum, load_workbook

    with reading_as("an Excel workbook"):
        parts = ZipFile(BytesIO(data)).infolist() if data.startswith(b"PK") else []
        check_size("its unpacked content", sum(part.file_size for part in parts))
        # calamine does not verify the checksums, so it would silently lose a damaged row.
        if parts and (damaged := ZipFile(BytesIO(data)).testzip()):
            raise ValueError(f"the checksum of {damaged} is wrong")
        book = load_workbook(BytesIO(data))
        if layout.sheet and layout.sheet not in book.sheet_names:
            raise unknown_name("sheet", layout.sheet, book.sheet_names)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [layout.sheet] if layout.sheet else shown
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        if len(sheets := [sheet for sheet in loaded if sheet.height]) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets)
            raise BadInput(f"several sheets hold data. Give --sheet with one of: {listed}.")
        cells = sheets[0].to_python(skip_empty_area=False) if sheets else []
    rows = (TableRow(n, list(map(_as_text, row))) for n, row in enumerate(cells, 1))
    return read_table((row for row in rows if row.line > layout.skip_lines), layout, labelled)


def _read_fasta(text: str, layout: Layout, labelled: bool) -> Dataset:
    records: list[tuple[str, list[str]]] = []
    for number, line in filled_lines(text):
        if (line := line.strip())[0] == ">":
            records.append((line[1:], []))
        elif line[0] != ";":
            if (odd := re.search(r"[^A-Za-z*?.\s-]", line)) or not records:
                flaw = f"{odd[0]!r} in a sequence" if odd and records else "no > line above it"
                raise BadInput(f"line {number} has {flaw}. Fix it, or give --format lines.")
            records[-1][1].extend(line.split())
    return _sequences("FASTA", [(title, "".join(parts)) for title, parts in records])


def _read_fastq(text: str, layout: Layout, labelled: bool) -> Dataset:
    with needs_extra("fastq", "Reading FASTQ"):
        from Bio.SeqIO.QualityIO import FastqGeneralIterator
    file = TextIOWrapper(BytesIO(text.lstrip().encode()), "utf-8")
    with reading_as("FASTQ"):
        return _sequences("FASTQ", [read[:2] for read in FastqGeneralIterator(file)])


def _sequences(kind: str, records: Iterable[tuple[str, str]]) -> Dataset:
    """Keep only the letters, since gaps and letter case would hide a match from the compressor."""
    dataset = Dataset(notes=[f"Each {kind} sequence is an item, in capitals and without gaps."])
    for number, (title, letters) in enumerate(records, 1):
        dataset.add(title.strip() or f"sequence {number}", re.sub("[-.]", "", letters).upper())
    # By custom a title's first word is the name, but not in ">Homo sapiens" and ">Homo erectus".
    if len(set(first_words := [name.split()[0] for name in dataset.names])) == len(first_words):
        dataset.names = first_words
    return dataset


FORMATS = {
    "csv": Format(read_delimited, ".csv"),
    "tsv": Format(partial(read_delimited, usual="\t"), ".tsv .tab"),
    "jsonl": Format(_read_json, ".jsonl .ndjson .json"),
    "parquet": Format(_read_parquet, ".parquet .pq", binary=True),
    "excel": Format(_read_excel, ".xlsx .xlsm .xlsb .xls .ods", binary=True),
    "fasta": Format(_read_fasta, _FASTA_SUFFIXES, sequence_start=_FASTA_START),
    "fastq": Format(_read_fastq, ".fastq .fq", sequence_start=r"\s*+@.+\n([A-Za-z]+\n)++\+"),
    "lines": Format(_read_lines, ""),
}
