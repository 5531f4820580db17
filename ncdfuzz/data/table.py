"""Find the delimiter, the header and the items in a table, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ncdfuzz.data.dataset import (
    LABEL_NAMES,
    TEXT_NAMES,
    Dataset,
    Layout,
    choose_columns,
    plain_name,
)
from ncdfuzz.model.errors import BadInput

MAX_COLUMNS = 100_000
_TOP_ROWS = 20  # titles and the header are looked for among this many rows
_SAMPLE_ROWS = 200
_USUAL_NAMES = {*TEXT_NAMES, *LABEL_NAMES}
_NUMERIC = re.compile(r"\s*[-+]?\d[\d.,:/ -]*")  # a number or a date
_COLUMN_NAME = re.compile(r"\s*([^\W\d][\w.:/()#?-]{,39}( [\w.:/()#?-]{1,20}){,2})?\s*")
# Qualtrics and SurveyMonkey write further header rows, the last of which has such a cell.
_SURVEY_HEADER = re.compile(r'\{"ImportId":.*|Open-Ended Response')


class TableRow(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_table(rows: Iterator[TableRow], layout: Layout, labelled: bool) -> Dataset:
    empty_lines: list[int] = []

    def filled_rows() -> Iterator[TableRow]:
        for row in rows:
            if any(map(str.strip, row.cells)):
                yield row
            else:
                empty_lines.append(row.line)

    if not (top := list(islice(filled_rows(), _SAMPLE_ROWS))):
        return Dataset()
    start, headers = _find_start(top, layout)
    first, body = top[start], top[start + headers :]
    width = len(first.cells) if headers else _usual_width(body)
    names = [cell.strip() for cell in first.cells] if headers else [""] * _used_width(body)
    example = body[0].cells[: len(names)] if body else ()
    texts_at, label_at = choose_columns(names, layout, labelled, example)
    dataset, needed = Dataset(), max(*texts_at, label_at or 0) + 1
    for line, cells in chain(body, filled_rows()):
        if headers and cells == first.cells and width > 1:
            continue  # the header recurs where several exports were concatenated
        if len(cells) < needed or any(map(str.strip, cells[width:])):
            raise BadInput(
                f"line {line} has {len(cells)} cells, and the table has {width} columns. Put texts "
                "that hold the delimiter in quotes, or give --delimiter, --skip-lines or --format."
            )
        item = " ".join(filter(None, (cells[at] for at in texts_at)))
        dataset.add(f"line {line}", item, None if label_at is None else cells[label_at])
    header = f"Line {first.line} is the header" if headers else "There is no header"
    skipped = f", below {start} skipped title row(s)" if start else ""
    more = f", with {headers - 1} more header row(s)" if headers > 1 else ""
    label = "" if label_at is None else f", and the label is column {label_at + 1}"
    texts = " + ".join(str(at + 1) for at in texts_at)
    dataset.notes.append(f"{header}{more}{skipped}. The text is column {texts}{label}.")
    # pandas keeps empty rows, so its row numbers would differ from those of a matrix.
    if empty := [line for line in empty_lines if line > first.line]:
        dataset.notes.append(f"Left out {len(empty):,} empty row(s). The first is line {empty[0]}.")
    return dataset


def read_delimited(text: str, layout: Layout, labelled: bool, usual: str = ",") -> Dataset:
    """Read CSV or TSV. `usual` is the delimiter that the file's suffix suggests."""
    delimiter, quotes = layout.delimiter, layout.quotes
    if stated := re.match(r"\n*sep=(.)\n", text):  # Excel's way to state the delimiter
        delimiter, text = delimiter or stated[1], text.replace(stated[0].strip("\n"), "", 1)
    delimiter = delimiter or _find_delimiter(text, layout, usual)
    if quotes is None:
        quotes = delimiter != "\t" or _tabs_are_quoted(text)
    # If every second cell starts with a space, the space belongs to the delimiter.
    seconds = [
        row.cells[1] for row in sample(split_rows(text, delimiter, quotes)) if row.filled > 1
    ]
    bare = [cell for cell in seconds if cell and delimiter not in cell and '"' not in cell]
    padded = len(bare) > 1 and all(cell[0] == " " for cell in bare) and delimiter != "\t"
    return read_table(split_rows(text, delimiter, quotes, padded), layout, labelled)


def split_rows(text: str, delimiter: str, quotes: bool, padded: bool = False) -> Iterator[TableRow]:
    escaped = re.escape(delimiter)
    too_wide = re.compile(rf'(?:(?:"[^"]*+"|[^"{escaped}]++)*+{escaped}){{{MAX_COLUMNS}}}+')

    def lines() -> Iterator[str]:  # StringIO would copy the whole text
        for match in re.finditer(r".+\n?|\n", text):
            # This is checked before the line is split, which takes many times its size in memory.
            if match.end() - match.start() > MAX_COLUMNS and too_wide.match(text, *match.span()):
                raise BadInput(f"line {line} has over {MAX_COLUMNS:,} columns. Remove some.")
            yield match[0]

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    line, quote = 1, '"' if quotes else None
    reader = csv.reader(
        lines(), delimiter=delimiter, quotechar=quote, skipinitialspace=padded, strict=True
    )
    try:
        for cells in reader:
            if cells:
                yield TableRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"line {line} has a quote that is not closed as CSV requires ({error}). "
            "If quotes are part of the texts, give --no-quotes."
        ) from None


def sample(rows: Iterator[TableRow], count: int = _SAMPLE_ROWS) -> list[TableRow]:
    """Return the first rows that are not empty, stopping early at one that cannot be read."""
    found: list[TableRow] = []
    with suppress(BadInput):
        found.extend(islice((row for row in rows if any(map(str.strip, row.cells))), count))
    return found


def _find_delimiter(text: str, layout: Layout, usual: str) -> str:
    """Choose the delimiter that reveals a header, or else gives the most rows of equal width."""

    def evidence(delimiter: str) -> tuple[bool, int]:
        rows = sample(split_rows(text, delimiter, delimiter != "\t" and layout.quotes is not False))
        header = next((row for row in rows[:_TOP_ROWS] if _names_a_column(row, rows, layout)), None)
        width = len(header.cells) if header else _usual_width(rows)
        return header is not None, sum(len(row.cells) == width > 1 for row in rows)

    # Tabs and semicolons are rarer in prose than commas, so they come first and win a tie.
    scores = {delimiter: evidence(delimiter) for delimiter in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    has_header, equal_rows = scores[best]
    # Without a header, prose in a TSV may split evenly at its commas by chance.
    return best if equal_rows and (has_header or usual == ",") else usual


def _tabs_are_quoted(text: str) -> bool:
    """Spreadsheets quote a TSV as they do a CSV, but in most other TSV files a quote is text."""
    cell = r'(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)'
    if not re.fullmatch(rf"{cell}(?:[\t\n]{cell})*+", text):
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    spanning = any(line.count('"') % 2 for line in lines)
    if spanning and len({line.count("\t") for line in lines}) == 1 and "\t" in lines[0]:
        raise BadInput("quotes may enclose cells here, or be text. Give --quotes or --no-quotes.")
    return True


def _usual_width(rows: list[TableRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _used_width(rows: list[TableRow]) -> int:
    """Count the columns, without the empty one that a delimiter at each line's end would add."""
    used = (at for row in rows for at, cell in enumerate(row.cells, 1) if cell.strip())
    return min(_usual_width(rows), max(used))


def _find_start(rows: list[TableRow], layout: Layout) -> tuple[int, int]:
    """Return the index of the table's first row, below any titles, and its count of header rows."""
    if layout.header is False:
        return 0, 0
    for place, row in enumerate(rows[1:3], 2):
        if any(map(_SURVEY_HEADER.fullmatch, row.cells)):
            return 0, place
    wide = _usual_width(rows) > 1
    for place, row in enumerate(rows[:_TOP_ROWS]):
        if _names_a_column(row, rows, layout) and (row.filled > 1 or not wide or not place):
            return place, 1
    start = next((place for place, row in enumerate(rows[:_TOP_ROWS]) if row.filled > 1), 0)
    titles, first, rest = rows[:start], rows[start], rows[start + 1 :]
    # A title fills one cell where the table's rows fill several, and is not one of its labels.
    known = {row.cells[0] for row in (first, *rest)}
    if not layout.header and any(title.cells[0] in known for title in titles):
        return 0, 0
    if layout.header or _is_header(first, rest):
        return start, 1
    # With no header, the first rows are titles only if no later row looks like them.
    titled = all(row.filled > 1 for row in rest) or all(len(title.cells) == 1 for title in titles)
    return start if titled else 0, 0


def _names_a_column(row: TableRow, rows: list[TableRow], layout: Layout) -> bool:
    """Whether the row holds a name that the user asked for, or a usual one such as `text`."""
    asked = [name for name in (*layout.text_columns, layout.label_column) if name]
    names = {plain_name(name) for name in asked if not name.isdecimal()}
    if names.intersection(map(plain_name, row.cells)):
        return True
    # A usual name counts only at the top of its column: further down, it is an item's text.
    above = [other for other in rows[:_TOP_ROWS] if other.line < row.line]
    width = len(row.cells)
    if any(len(other.cells) == width and other.filled >= min(row.filled, 2) for other in above):
        return False
    below = [other for other in rows if other.line > row.line and other.cells != row.cells]
    columns = _columns(row, below)
    recurring = {plain_name(name) for name, cells in columns if name.strip() and name in cells}
    usual = [name for name in map(plain_name, row.cells) if name in _USUAL_NAMES - recurring]
    if not usual or not recurring <= _USUAL_NAMES:
        return False
    if len(usual) > 1 or usual[0] in ("text", "label"):
        return True
    # A lone `review` or `topic` could also be the first item's label. It is a header only if it
    # names the label in a row of single words, or names the text above the wordiest column.
    if usual[0] in LABEL_NAMES:
        return not any(" " in cell.strip() for cell in row.cells)
    letters = [sum(map(str.isalpha, "".join(cells)[:10_000])) for _, cells in columns]
    return plain_name(row.cells[letters.index(max(letters))]) == usual[0]


def _columns(first: TableRow, rest: list[TableRow]) -> list[tuple[str, list[str]]]:
    """Pair each cell of the first row with the cells below it."""
    places = enumerate(first.cells)
    return [(name, [row.cells[at] for row in rest if at < len(row.cells)]) for at, name in places]


def _is_header(first: TableRow, rest: list[TableRow]) -> bool:
    """Judge a first row that has no usual column name. If it could be either, ask the user."""
    columns = [(name, cells) for name, cells in _columns(first, rest) if name.strip() and cells]
    over_numbers = [name for name, cells in columns if all(map(_NUMERIC.fullmatch, cells))]
    over_labels = any(len(set(cells)) <= len(cells) / 2 for _, cells in columns)
    recurs = any(name in cells for name, cells in columns)
    wide, like_names = len(first.cells) > 1, all(map(_COLUMN_NAME.fullmatch, first.cells))
    if wide and like_names and over_numbers and not recurs:
        return True
    fits_in = any(map(_NUMERIC.fullmatch, over_numbers)) or (wide and recurs)
    # A survey's questions look like any text, but stand above numbers or repeated labels.
    may_head = columns and (like_names or over_numbers or (wide and over_labels))
    by_pandas = wide and first.cells == [str(at) for at in range(len(first.cells))]
    if by_pandas or (may_head and not fits_in):
        raise BadInput(f"line {first.line} may be a header or data. Give --header or --no-header.")
    return False
