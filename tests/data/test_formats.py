"""The formats that are read through a library: Parquet, Excel and FASTQ."""

import datetime
import gzip
import io
import random
import sys
import textwrap
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.data.dataset import LIMITS, Layout
from ncdfuzz.data.reader import read_dataset

TEXTS = ["see you at five", "see you at six", "win a free prize", "claim a free prize"]
ROWS = [("label", "data"), *zip([0, 0, 1, 1], TEXTS, strict=True)]


def parquet(rows, **options):
    arrow = pytest.importorskip("pyarrow")
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    file = io.BytesIO()
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), file, **options)
    return file.getvalue()


def workbook(rows, **other_sheets):
    book = pytest.importorskip("openpyxl").Workbook(write_only=True)
    for name, cells in {"First": rows, **other_sheets}.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in cells:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def fastq(reads, width=80, quality="I"):
    pytest.importorskip("Bio")
    lines = []
    for at, read in enumerate(reads):
        scores = textwrap.wrap(quality * len(read), width)
        lines += [f"@read{at} lane 1", *textwrap.wrap(read, width), "+", *scores]
    return "\n".join(lines).encode()


tables = pytest.mark.parametrize(("name", "write"), [("a.parquet", parquet), ("a.xlsx", workbook)])


@pytest.fixture
def read(tmp_path):
    def read(name, content, *, labelled=False, **layout):
        (tmp_path / name).write_bytes(content)
        return read_dataset(tmp_path / name, Layout(**layout), labelled=labelled)

    return read


@tables
def test_classify_reads_the_table(cli, tmp_path, name, write):
    (tmp_path / name).write_bytes(write(ROWS))
    (tmp_path / "a.csv").write_text("".join(f"{label},{text}\n" for label, text in ROWS))
    found, expected = (cli("classify", each, "--json", status=0).json for each in (name, "a.csv"))
    assert found | {"notes": []} == expected | {"notes": []}


@tables
def test_cells_of_every_type_become_the_text_that_they_show(read, name, write):
    day = datetime.date(2026, 1, 2)
    rows = [("label", "text", "day", "yes"), (1.0, "007", day, True), (None, "NA", None, None)]
    rows.append((2.5, None, None, None))
    dataset = read(name, write(rows), labelled=True, text_columns=("text", "day", "yes"))
    assert dataset.items == [b"007 2026-01-02 true", b"NA", b""]
    assert dataset.labels == ["1", "", "2.5"]
    assert "1 item(s) are empty" in dataset.notes[-1]


@tables
def test_a_damaged_table_is_read_or_refused(read, name, write):
    content, rng = write(ROWS), random.Random(1)
    for cut in 0, 10, len(content) // 2:
        with pytest.raises(BadInput, match=r"damaged, or it is not (Parquet|an Excel)"):
            read(name, content[:cut])
    for _ in range(200):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        with suppress(BadInput):
            assert len(read(name, damaged).items) == 4


def test_parquet_checksums_are_verified(read):
    content = parquet(ROWS, compression=None, write_page_checksum=True)
    with pytest.raises(BadInput, match="damaged"):
        read("a.parquet", content.replace(b"win a", b"won a", 1))


@given(st.lists(st.text() | st.binary(), min_size=1), st.booleans())
def test_parquet_gives_back_texts_and_bytes(read, cells, packed):
    content = parquet([("__index_level_0__", "data"), *enumerate(cells)])
    dataset = read("a.pq" + ".gz" * packed, gzip.compress(content) if packed else content)
    assert dataset.items == [cell.encode() if isinstance(cell, str) else cell for cell in cells]


def test_parquet_may_hold_lists_only_in_other_columns(read):
    content = parquet([("text", "tokens"), ("a b", ["a", "b"])])
    assert read("a", content, format="parquet").items == [b"a b"]
    with pytest.raises(BadInput, match="row 1 has several values under 'tokens'"):
        read("a.parquet", content, text_columns=("tokens",))


@tables
def test_a_table_cannot_expand_without_limit(read, monkeypatch, name, write):
    monkeypatch.setitem(LIMITS, "data", 1 << 20)
    with pytest.raises(BadInput, match="limit of 1 MiB"):
        read(name, write([["text"], *[["a" * 1000]] * 2000]))


def test_a_sheet_may_have_a_title_and_a_margin(read):
    rows = [["Inbox, May"], [], *((None, *row) for row in ROWS)]
    dataset = read("a.xlsx", workbook(rows, empty=[], hidden=[["x"]]), labelled=True)
    assert dataset.items == [text.encode() for text in TEXTS]
    assert dataset.names[0] == "line 4"


def test_the_user_chooses_among_several_sheets(read):
    content = workbook([["About this study"]], Messages=ROWS)
    with pytest.raises(BadInput, match="--sheet with one of: 'First', 'Messages'"):
        read("a.xlsx", content)
    with pytest.raises(BadInput, match="Did you mean 'Messages'"):
        read("a.xlsx", content, sheet="Mesages")
    assert len(read("a.xlsx", content, sheet="Messages").items) == 4


@given(
    st.lists(st.text("ACGTNacgt", min_size=1, max_size=40), min_size=1, max_size=4),
    st.integers(1, 50),
    st.sampled_from("I@+>"),
    st.sampled_from([b"\n", b"\r\n"]),
    st.sampled_from(["a.fastq", "a.txt", "a.fq.gz"]),
)
def test_fastq_gives_the_bases_however_it_is_wrapped(read, reads, width, quality, end, name):
    content = fastq(reads, width, quality).replace(b"\n", end)
    dataset = read(name, gzip.compress(content) if "gz" in name else content)
    assert dataset.items == [each.upper().encode() for each in reads]
    assert dataset.names == [f"read{at}" for at in range(len(reads))]


def test_fastq_that_is_cut_short_is_refused(read):
    with pytest.raises(BadInput, match="damaged, or it is not FASTQ"):
        read("a.fastq", fastq(["ACGT", "GGCC"])[:-1])


def test_files_with_the_same_bases_are_at_distance_zero(cli, tmp_path):
    (reads := tmp_path / "reads").mkdir()
    (reads / "a.fastq").write_bytes(fastq(["ACGTTGCA", "GGCC"]))
    (reads / "b.fq.gz").write_bytes(gzip.compress(fastq(["ACGTTGCA", "GGCC"], 3, "#")))
    cli("matrix", "reads", "--out", "m.phy", "--jobs", 1, status=0)
    assert (tmp_path / "m.phy").read_text().split().count("0.0") == 4


@pytest.mark.parametrize(
    ("extra", "module"), [("parquet", "pyarrow.parquet"), ("fastq", "Bio.SeqIO.QualityIO")]
)
def test_a_missing_library_names_the_format_and_its_extra(read, monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BadInput, match=rf"(?i)Reading {extra} needs .*\[{extra}\]"):
        read(f"a.{extra}", b"@")
