"""Open a user's file or folder, unpack and decode it, and pass it to the reader for its format."""

import bz2
import gzip
import json
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

from ncdfuzz.data.dataset import LIMITS, Dataset, Layout, check_size
from ncdfuzz.data.formats import FORMATS, reading_as
from ncdfuzz.data.matrix_reader import PHYLIP_SUFFIXES, ReadyMatrix, find_matrix, open_npy
from ncdfuzz.model.errors import BadInput

_CHUNK = 1 << 16
_SEQUENCES = {name: each.sequence_start for name, each in FORMATS.items() if each.sequence_start}
# What systems and editors leave in a folder: hidden files, locks, backups, icons and thumbnails.
_CLUTTER = re.compile(
    r"(?is)(\.|~\$).*|.*~|#.*#|Icon\r|(eh)?thumbs\.db|desktop\.ini|__MACOSX|@eaDir|\$RECYCLE\.BIN"
)
# The starts of GenBank, EMBL, NEXUS, Stockholm, Clustal and PHYLIP alignment files.
_OTHER_SEQUENCES = r"LOCUS {3}|ID {3}\S+;|#NEXUS|# STOCKHOLM|CLUSTAL| *\d+ +\d+ *\n.*[A-Z-]{10}"


def read_dataset(path: Path, layout: Layout = Layout(), *, labelled: bool = False) -> Dataset:
    """Read items. Texts are encoded as UTF-8, and a folder's files are taken as they are."""
    with _naming(path):
        if path.is_dir():
            return _checked(_read_folder(path, layout, labelled))
        content, matrix = _read_content(path, layout), None
        with suppress(BadInput):  # rows of numbers that make no matrix are items like any other
            matrix = None if labelled else _find_matrix(content, path, layout)
        if matrix and matrix.row_names:
            raise BadInput("it holds distances, not items. Audit it, or give --format lines.")
        return _parse(content, path, layout, labelled)


def read_items_or_matrix(path: Path, layout: Layout) -> Dataset | ReadyMatrix:
    if path.is_dir():
        return read_dataset(path, layout)
    with _naming(path):
        if path.suffix.lower() == ".npy":
            return open_npy(path)
        content = _read_content(path, layout)
        return _find_matrix(content, path, layout) or _parse(content, path, layout)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name into any error."""
    try:
        yield
    except OSError as error:
        problem = f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        raise BadInput(problem) from None
    except MemoryError:
        raise BadInput(f"{path} does not fit in memory. Use a part of it.") from None
    except BadInput as error:
        raise type(error)(f"In {path}: {error}") from None


def _stated_format(path: Path, layout: Layout) -> str:
    """Return the format that the user gave, or else the one that the suffix names, if any."""
    suffix = (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()
    by_suffix = (name for name, each in FORMATS.items() if suffix in each.suffixes.split())
    return layout.format or next(by_suffix, "matrix" if suffix in PHYLIP_SUFFIXES else "")


def _find_matrix(content: Any, path: Path, layout: Layout) -> ReadyMatrix | None:
    kind = _stated_format(path, layout)
    holds_items = layout.format or layout.text_columns or kind not in ("", "csv", "tsv")
    if holds_items and kind != "matrix":
        return None
    return find_matrix(content, layout.delimiter, certain=layout.format == "matrix")


def _parse(content: Any, path: Path, layout: Layout, labelled: bool = False) -> Dataset:
    kind = _stated_format(path, layout)
    wants_columns = labelled or layout.text_columns or layout.label_column or layout.delimiter
    if kind == "matrix" or (not kind and re.match(_OTHER_SEQUENCES, content)):
        raise BadInput("no items or distances can be read from it. Convert sequences to FASTA.")
    recognized = (name for name, start in _SEQUENCES.items() if re.match(start, content))
    kind = kind or next(recognized, "csv" if wants_columns else "lines")
    if wants_columns and kind in ("lines", *_SEQUENCES):
        raise BadInput(
            f"the format {kind} has no columns or labels. If the file is a table, give --format. "
            "Otherwise put each item in its own file, in a folder named after its class."
        )
    return _checked(FORMATS[kind].read(content, layout, labelled))


def _checked(dataset: Dataset) -> Dataset:
    if not dataset.items:
        raise BadInput("there are no items. Check the path.")
    if empty := dataset.items.count(b""):
        first = dataset.names[dataset.items.index(b"")]
        dataset.notes.append(f"{empty:,} item(s) are empty. The first is {first}.")
    return dataset


def _read_folder(folder: Path, layout: Layout, labelled: bool) -> Dataset:
    # rglob does not follow a link to a folder, and a class folder may well be a link.
    found = (f for top in folder.iterdir() for f in (top, *top.rglob("*")) if f.is_file())
    files = sorted(file.relative_to(folder) for file in found)
    files = [name for name in files if not any(map(_CLUTTER.fullmatch, name.parts))]
    dataset = Dataset()
    if labelled and (loose := [name for name in files if len(name.parts) == 1]):
        if loose == files:
            raise BadInput("there are no class folders. Put each class's files in a subfolder.")
        dataset.notes.append(f"Left out {len(loose)} file(s) in no subfolder, such as {loose[0]}.")
        files = [name for name in files if len(name.parts) > 1]
    check_size("the folder", sum((folder / name).stat().st_size for name in files))
    sequences = 0
    for name in files:
        with _naming(name):
            if (kind := _stated_format(name, layout)) in _SEQUENCES:
                records = FORMATS[kind].read(_read_content(folder / name, layout), layout, False)
                item, sequences = b"".join(records.items), sequences + 1
            else:  # not unpacked, because a compressed file may be the very thing to compare
                check_size("the file", (folder / name).stat().st_size, "item")
                item = (folder / name).read_bytes()
                item = _decode(item, layout.encoding).encode() if layout.encoding else item
        dataset.add(str(name), item, name.parts[0] if labelled else None)
    if sequences:
        dataset.notes.append(f"In {sequences:,} file(s), only the sequences are compared.")
    return dataset


def _read_content(path: Path, layout: Layout) -> str | bytes:
    if (known := FORMATS.get(_stated_format(path, layout))) and known.binary:
        return _read_bytes(path)
    text = _decode(_read_bytes(path), layout.encoding or "utf-8")
    if "\0" in text:
        raise BadInput(
            "the file holds NUL characters. If it is UTF-16, give --encoding utf-16-le. "
            "To compare binary files, put them in a folder and give the folder."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_size("the file", text.count("\n"), "lines")
    # Skipped lines become blank, so that the other lines keep their numbers.
    return re.sub(r".*\n?", "\n", text, count=layout.skip_lines) if layout.skip_lines else text


def _read_bytes(path: Path) -> bytes:
    check_size("the file", path.stat().st_size)
    unpack, data, size = _UNPACKERS.get(path.suffix.lower(), _chunks), BytesIO(), 0
    with path.open("rb") as file, reading_as(f"a {path.suffix} file"):
        for chunk in unpack(file):
            check_size("its content", size := size + len(chunk))
            # Large content is only counted at first, so that refusing it takes little memory.
            if size < LIMITS["data"] // 16 or not file.seekable():
                data.write(chunk)
        if data.tell() < size:
            file.seek(0)
            data.seek(0)
            data.writelines(unpack(file))
    return data.getvalue()


def _chunks(file: BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


def _unpack_streams(new_stream: Callable[[], Any], file: BufferedIOBase) -> Iterator[bytes]:
    """Unpack every stream. `bz2.open` and `lzma.open` would silently stop at a damaged one."""
    stream = new_stream()
    for packed in _chunks(file):
        while packed or not (stream.eof or stream.needs_input):
            if stream.eof and not (packed := packed.lstrip(b"\0")):  # zeros are only padding
                break
            stream = new_stream() if stream.eof else stream
            yield stream.decompress(packed, _CHUNK)
            packed = stream.unused_data
    if not stream.eof:
        raise EOFError("the data ends in the middle of a compressed stream")


_UNPACKERS: dict[str, Callable[[BufferedIOBase], Iterator[bytes]]] = {
    **dict.fromkeys((".gz", ".bgz"), lambda file: _chunks(gzip.GzipFile(fileobj=file))),
    ".bz2": partial(_unpack_streams, bz2.BZ2Decompressor),
    ".xz": partial(_unpack_streams, lzma.LZMADecompressor),
}


def _decode(data: bytes, encoding: str) -> str:
    """Decode with `encoding`, unless the data starts with a byte order mark that names another."""
    marked = json.detect_encoding(data)  # its answers other than these three are guesses
    try:
        return data.decode(marked if marked in ("utf-8-sig", "utf-16", "utf-32") else encoding)
    except LookupError:
        raise BadInput(f"{encoding!r} is not a text encoding. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(
            f"line {line} is not text ({error}). For a text file, give --encoding, such as cp1252. "
            "Otherwise give --format, or unpack an archive (only .gz, .bz2 and .xz are opened)."
        ) from None
