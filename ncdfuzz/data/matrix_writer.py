"""Write a distance matrix as a table, in PHYLIP format, or as a NumPy file."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.data.matrix_reader import CORNER, PHYLIP_SUFFIXES
from ncdfuzz.data.pairwise import Matrix
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import printable

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_COUNT_WIDTH = 11  # PHYLIP pads the count to 5. Wider is valid too, and marks the file as ours.
# The start of a file that `matrix` wrote, which it may replace without --force.
_OWN_START = rb'(\xef\xbb\xbf)?"%b"[,\t]|(?=[ \d]{%d}\n) +\d+\n' % (CORNER.encode(), _COUNT_WIDTH)
# A spreadsheet would run a formula, and rewrite 007, 1e5, 3/4 or the gene SEPT2.
_REWRITTEN = re.compile(
    r"(?i) *([=+@'-].*|(?![1-9]\d{,10}$|0$)[\d.$(][\d.,:/ %e()+-]*|true|false"
    r"|(\d+[ -]?)?(jan|feb|march|mar|april|apr|may|june?|july?|aug|sept?|oct|nov|dec)[ -]?\d+)"
)


def write_matrix(
    matrix: Matrix, path: Path, rows: Sequence[str], columns: Sequence[str] | None, *, force: bool
) -> None:
    """The name of `path` chooses the format. Without `columns`, they are the same as the rows."""
    if (suffix := path.suffix.lower()) == ".npy":
        matrix.write(path, force=force)
        return
    strict = path.name == "infile"  # the file that PHYLIP's own programs read
    if not strict and suffix not in (*_DELIMITERS, *PHYLIP_SUFFIXES):
        raise BadInput(f"Cannot tell the format of {path}. End it in .npy, .csv, .tsv or .phy.")
    if columns and suffix not in _DELIMITERS:
        raise BadInput("PHYLIP holds only square matrices. Write a .csv, or leave out EXAMPLES.")
    check_output(path, _OWN_START, force=force)
    # No row is complete until all pairs are measured, so the values wait in a file on disk.
    with (
        atomic_write(path) as file,
        TemporaryDirectory(dir=Path(file.name).parent, prefix=".") as folder,
    ):
        matrix.write(Path(folder, "matrix.npy"))
        values = np.load(Path(folder, "matrix.npy"), mmap_mode="r")
        if suffix in _DELIMITERS:
            _write_table(file, values, rows, columns or rows, _DELIMITERS[suffix])
            return
        file.write(f"{len(rows):{_COUNT_WIDTH}}\n")
        for name, row in zip(_tree_names(rows, strict), values, strict=True):
            file.write(f"{name:10} {' '.join(map(repr, row.tolist()))}\n")


def spreadsheet_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would not show as it is."""
    return f"'{name}" if _REWRITTEN.fullmatch(name := printable(name)) else name


def _write_table(
    file: IO[str], values: Any, rows: Sequence[str], columns: Sequence[str], delimiter: str
) -> None:
    if not all(name.isascii() for name in (*rows, *columns)):
        file.write("\ufeff")  # without this byte order mark, Excel would not read it as UTF-8
    writer = csv.writer(file, "unix", delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([CORNER, *map(spreadsheet_text, columns)])
    for name, row in zip(rows, values, strict=True):
        writer.writerow([spreadsheet_text(name), *row.tolist()])


def _tree_names(names: Iterable[str], strict: bool) -> list[str]:
    """Make the names distinct and safe in a Newick tree. Strict names have ten ASCII characters."""
    taken: dict[str, int] = {}
    for name in names:
        word = re.sub(r"""[\s():;,'"[\]]|^[=+@-]|^(?=\d+\.\d+$)""", "_", printable(name))
        word = unique = re.sub("[^!-~]", "_", word)[:10] if strict else word
        while unique in taken:
            taken[word] += 1
            ending = f"_{taken[word]}"
            unique = (word[: 10 - len(ending)] if strict else word) + ending
        taken[unique] = 1
    return list(taken)
