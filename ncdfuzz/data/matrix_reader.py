"""Read a distance matrix from a NumPy file, a table, PHYLIP, or CompLearn's named rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ncdfuzz.data.dataset import TEXT_NAMES, filled_lines, plain_name
from ncdfuzz.data.formats import reading_as
from ncdfuzz.data.table import TableRow, sample, split_rows
from ncdfuzz.model.errors import BadInput

CORNER = "ncdfuzz"
"""The top left cell of a table of distances that the `matrix` command wrote."""
PHYLIP_SUFFIXES = (".phy", ".phylip", ".dist")
_NUMBER = re.compile(r"(?i)[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)|#?N/?A")
_FRACTION = re.compile(r"\d[.,]\d")
_BLANK_CELLS = ("", "-")
_BLANK = np.finfo(float).min  # stands for a blank cell, since NaN is a value that a file may hold
# In strict PHYLIP a name fills ten characters. It may hold spaces, and touch the first value.
_STRICT_NAME = re.compile(r"(?!.{0,8}\d[.,]\d)(\S.{,8}$|\S.{8}(\s|.(?=\s|-?\d\.\d|$)))")
_SAMPLE_ROWS, _SAMPLE_LETTERS = 20, 1 << 20


class ReadyMatrix(NamedTuple):
    open: Callable[[], Any]
    """Returns the array. A NumPy file is mapped anew each time, so that its pages can be freed."""
    square: bool
    """Whether the rows and the columns are the same items."""
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    notes: Sequence[str] = ()


class _Values(NamedTuple):
    """A row of numbers. Its first cell may be a name or a value, so it is kept as both."""

    line: int
    first: str
    numbers: Any


def open_npy(path: Path) -> ReadyMatrix:
    reopen = partial(np.lib.format.open_memmap, path, mode="r")
    path.open("rb").close()  # so that a missing file is not reported as a damaged one
    with reading_as("a matrix from numpy.save"):
        matrix = reopen()
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
        found = f"{matrix.dtype} in shape {matrix.shape}"
        raise BadInput(f"it holds {found}. Give a two-dimensional matrix of numbers.")
    return ReadyMatrix(reopen, matrix.shape[0] == matrix.shape[1])


def find_matrix(text: str, delimiter: str | None, *, certain: bool) -> ReadyMatrix | None:
    """Return None if the text holds items. A matrix with a flaw is refused, not taken for items."""
    count = 0
    if stated := re.match(r"\s*+([1-9]\d{0,8})[ \t,;]*\n", text):  # PHYLIP's count of rows
        count, text = int(stated[1]), "\n" * stated[0].count("\n") + text[stated.end() :]
    start = text[:_SAMPLE_LETTERS]
    samples = {each: sample(_rows(start, each), _SAMPLE_ROWS) for each in delimiter or "\t;, "}
    delimiter = max(samples, key=lambda each: sum(map(_count_numbers, samples[each])))
    if not (certain or _looks_like_a_matrix(samples[delimiter], count)):
        return None
    try:
        if count:
            return _read_strict_or_relaxed_phylip(text, delimiter, count)
        return _read_table(_rows(text, delimiter), certain)
    except BadInput as error:
        cells = [cell for row in samples[delimiter] for cell in row.cells]
        has_texts = delimiter != " " and not set(map(plain_name, cells)).isdisjoint(TEXT_NAMES)
        if certain or (any(map(_FRACTION.search, cells)) and not has_texts):
            raise BadInput(
                f"it seems to be a distance matrix, but {error}. Fix it, or give --skip-lines. "
                "If it holds items, give --format lines or --text-column."
            ) from None
        return None


def _rows(text: str, delimiter: str) -> Iterator[TableRow]:
    if delimiter == " ":
        return _spaced_rows(text)
    rows = split_rows(text, delimiter, quotes=True, padded=True)
    stripped = (TableRow(line, [cell.strip() for cell in cells]) for line, cells in rows)
    return (row for row in stripped if any(row.cells))


def _spaced_rows(text: str, *, strict: bool = False) -> Iterator[TableRow]:
    """Split lines at spaces. All the words before a row's numbers together are its name."""
    for number, line in filled_lines(text):
        name = _STRICT_NAME.match(line) if strict else None
        rest = line[name.end() :] if name else line
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', rest)]
        cut = len(words) - len(list(takewhile(_is_value, reversed(words))))
        if name:
            words.insert(0, name[0].strip())
        elif 1 < cut < len(words):
            words[:cut] = [" ".join(words[:cut])]
        yield TableRow(number, words)


def _is_value(cell: str) -> bool:
    return cell in _BLANK_CELLS or bool(_NUMBER.fullmatch(cell))


def _count_numbers(row: TableRow) -> int:
    """Count the numbers after the first cell, or return 0 unless most cells there are numbers."""
    are_numbers = [_is_value(cell) for cell in row.cells[1:] if cell not in _BLANK_CELLS]
    return sum(are_numbers) if 2 * sum(are_numbers) > len(are_numbers) else 0


def _looks_like_a_matrix(rows: list[TableRow], count: int) -> bool:
    widths = list(dropwhile(lambda width: not width, map(_count_numbers, rows)))
    numeric, titles = len(widths) - widths.count(0), len(rows) - len(widths)
    if not numeric or numeric < len(widths) / 2 or titles > len(widths) + 3:
        return False
    if count or rows[0].cells[0] in ("", CORNER):
        return True
    # A list of points or prices also has rows of numbers, but is much longer than it is wide.
    return numeric > 1 and max(widths) > 1 and len(widths) <= 2 * max(widths) + 2


def _values(row: TableRow) -> _Values:
    line, (first, *cells) = row
    if odd := [cell for cell in cells if not _is_value(cell)]:
        raise BadInput(f"line {line} has {odd[0]!r:.40} for a number")
    cells.insert(0, first if _is_value(first) else "nan")
    return _Values(line, first, np.array(list(map(_number, cells))))


def _number(cell: str) -> float:
    if cell in _BLANK_CELLS:
        return float(_BLANK)
    return np.nan if cell[-1] in "Aa" else float(cell.replace(",", ".").replace("−", "-"))


def _read_strict_or_relaxed_phylip(text: str, delimiter: str, count: int) -> ReadyMatrix:
    """`NZ_CP009072.1` is a relaxed name, or the strict name `NZ_CP00907` and the value 2.1.

    Where a file can be read both ways, the strict reading wins only if its diagonal is zero.
    """
    strict = None
    with suppress(BadInput):
        strict = _read_phylip(_spaced_rows(text, strict=True), count) if delimiter == " " else None
    if strict and strict.open().diagonal().any():
        with suppress(BadInput):
            return _read_phylip(_rows(text, delimiter), count)
    return strict or _read_phylip(_rows(text, delimiter), count)


def _read_phylip(lines: Iterable[TableRow], count: int) -> ReadyMatrix:
    rows: list[_Values] = []
    for row in map(_values, lines):
        # A long row continues on the next line, which then starts with a value.
        if rows and _is_value(row.first) and (_FRACTION.search(row.first) or not row.first):
            last, more = rows.pop(), row.numbers if row.first else row.numbers[1:]
            row = last._replace(numbers=np.append(last.numbers, more))
        rows.append(row)
    if len(rows) != count:
        raise BadInput(f"its first line announces {count:,} rows, and it has {len(rows):,}")
    values, notes = _assemble(rows, named=True)
    if values.shape[1] != count:
        raise BadInput(f"its {count:,} rows have {values.shape[1]:,} values each")
    names = [row.first for row in rows]
    return ReadyMatrix(lambda: values, True, names, names, notes)


def _read_table(rows: Iterator[TableRow], certain: bool) -> ReadyMatrix:
    head = list(islice(rows, _SAMPLE_ROWS))
    top = list(takewhile(lambda row: not _count_numbers(row), head))
    if _numbers_are_names(*head[len(top) : len(top) + 2]):
        top.append(head[len(top)])
    body = [_values(row) for row in chain(head[len(top) :], rows)]
    if not body:
        raise BadInput("it has no rows of numbers")
    # The first row of a triangle without its diagonal is a name alone.
    if top and top[-1].filled == 1 and _lacks_diagonal(body):
        body.insert(0, _values(top.pop()))
    header = top[-1].cells if top else []
    header = header[: max((at for at, cell in enumerate(header, 1) if cell), default=0)]
    named = (  # whether the first column holds names
        not all(_is_value(row.first) for row in body)
        or header[:1] in ([""], [CORNER])
        or max(map(_length, body)) == len(body) + 1
    )
    values, notes = _assemble(body, named=named)
    height, width = values.shape
    # `matrix` puts an apostrophe before a name that a spreadsheet would otherwise rewrite.
    columns = [name.removeprefix("'") for name in header[-width:] if 0 <= len(header) - width <= 1]
    names = [row.first.removeprefix("'") for row in body] if named else columns
    keys, column_keys = list(map(_key, names)), list(map(_key, columns))
    if height == width and (not columns or sorted(keys) == sorted(column_keys)):
        if columns and keys != column_keys:  # someone sorted the rows in a spreadsheet
            wanted, found = (np.argsort(each, stable=True) for each in (keys, column_keys))
            values[:, wanted] = values[:, found]
        return ReadyMatrix(lambda: values, True, names, names, notes)
    # If the rows and columns may share a name, this is more likely a square matrix with a flaw.
    apart = header[:1] == [""] and height != width and set(keys).isdisjoint(column_keys)
    if certain or header[:1] == [CORNER] or (apart and set(TEXT_NAMES).isdisjoint(column_keys)):
        note = "Its rows and columns are not the same items."
        return ReadyMatrix(lambda: values, False, names * named, columns, [*notes, note])
    unmatched = set(keys).difference(column_keys) if columns else set()
    example = next((f", such as {name!r:.40}" for name in names if _key(name) in unmatched), "")
    raise BadInput(
        f"its {height:,} rows and {width:,} columns are not the same items{example} "
        "(if that is intended, give --format matrix)"
    )


def _numbers_are_names(first: TableRow | None = None, second: TableRow | None = None) -> bool:
    """Whether the first row of numbers is really a header, in which the items have numbers."""
    if not first or not second or any(map(_FRACTION.search, first.cells)):
        return False
    corner, *names = first.cells
    if corner and _is_value(corner):  # pandas numbers the columns
        counted = first.cells == [str(at) for at in range(len(first.cells))]
        return counted and any(map(_FRACTION.search, second.cells))
    return corner in ("", CORNER) or names[0] == second.cells[0]


def _length(row: _Values) -> int:
    """Count the row's cells, including the first one but not the blank ones at its end."""
    return int(np.flatnonzero(row.numbers != _BLANK).max(initial=0)) + 1


def _lacks_diagonal(rows: list[_Values]) -> bool:
    grows = [_length(row) - 2 for row in rows] == list(range(len(rows)))
    return grows and any(row.numbers[at] for at, row in enumerate(rows, 1))


def _assemble(rows: list[_Values], *, named: bool) -> tuple[Any, list[str]]:
    """Build the whole matrix from full rows or either triangle, with or without the diagonal."""
    size, lengths = len(rows), [_length(row) - named for row in rows]
    triangles = list(range(size)), list(range(1, size + 1))
    lower, upper = lengths in triangles, lengths[::-1] in triangles
    width = size if lower or upper else max(lengths)
    for row in () if lower or upper else rows:
        if len(row.numbers) - named < width or not width:
            found = f"{len(row.numbers) - named:,} value(s)"
            raise BadInput(f"line {row.line} has {found}, and the longest row has {width:,}")
    values = np.full((size, width), _BLANK)
    for at, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        start = width - length if upper else 0
        values[at, start : start + length] = row.numbers[named:][:length]
    notes, blank, below = [], values == _BLANK, np.tri(size, width, -1, bool)
    values[blank] = np.nan
    if size == width > 1:
        if blank[below].all() or blank[below.T].all():
            np.copyto(values, values.T, where=blank)
            notes.append("The file has one triangle of the matrix, so the other is its mirror.")
        if blank.diagonal().all():
            np.fill_diagonal(values, 0)
            notes.append("The file has no diagonal, so each item's distance to itself is 0.")
    return values, notes


def _key(name: str) -> str:
    """Return the form in which names are compared. R writes the row `1 a` as the column `X1.a`."""
    return re.sub(r"^X(?=\d)|\W", "", name).casefold()
