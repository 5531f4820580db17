import csv
import gzip
import textwrap
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncdfuzz
from ncdfuzz import BadInput
from ncdfuzz.data.dataset import Dataset, Layout
from ncdfuzz.data.reader import read_items_or_matrix

NAMES = ["ant", "bee", "cow"]
VALUES = [[0, 1.4, 0.7], [1.4, 0, -0.2], [0.7, -0.2, 0]]
ROWS = "ant,0.0,1.4,0.7\nbee,1.4,0.0,-0.2\ncow,0.7,-0.2,0.0\n"
BARE = "0,1.4,0.7\n1.4,0,-0.2\n0.7,-0.2,0\n"
CSV = ",ant,bee,cow\n" + ROWS
PHYLIP_NAMES = ["t{}", "Strain {}", "Strain {:03}", "{}", "sequence_{:02}", "a_long_name.{}"]
PHYLIP_NAMES += ["NZ_CP0090{:02}.1", "NC_0129{:02}.1", "GCF_0000058{:02}.2"]
SAVED = {
    "complearn": (ROWS.replace(",", " ").replace("\n", " \n"), NAMES),
    "pandas": (CSV, NAMES),
    "named corner": ("document" + CSV, NAMES),
    "r": ('"ant" "bee" "cow"\n' + ROWS.replace(",", " "), NAMES),
    "r's column names": ('"",X1.a,b,c\n1 a,0,1.4,.7\nb,1.4,0,-.2\nc,.7,-.2,0\n', ["1 a", "b", "c"]),
    "decimal commas": (CSV.replace(",", ";").replace(".", ","), NAMES),
    "decimal commas and spaces": (ROWS.replace(",", " ").replace(".", ","), NAMES),
    "excel": ("\ufeffDistances,,,,\n,,,,\n" + CSV.replace("\n", ",\r\n") + ",,,,\r\n", NAMES),
    "sep line": ("sep=;\n" + CSV.replace(",", ";"), NAMES),
    "mash": ("#query" + CSV.replace(",", "\t"), NAMES),
    "typeset minus": (CSV.replace("-", "−"), NAMES),
    "sorted rows": (",cow,ant,bee\nant,.7,0,1.4\nbee,-.2,1.4,0\ncow,0,.7,-.2\n", NAMES),
    "header alone": ("ant,bee,cow\n" + BARE, NAMES),
    "no names": (BARE, []),
    "numbered columns": ("0,1,2\n" + BARE, ["0", "1", "2"]),
    "numbers as names": ("id,7,8,9\n7,0,1.4,.7\n8,1.4,0,-.2\n9,.7,-.2,0\n", ["7", "8", "9"]),
    "numbers as row names": ("7 0 1.4 0.7\n8 1.4 0 -0.2\n9 0.7 -0.2 0\n", ["7", "8", "9"]),
    "lower cells": (",ant,bee,cow\nant,,,\nbee,1.4,,\ncow,0.7,-0.2,\n", NAMES),
    "upper cells": (",ant,bee,cow\nant,-,1.4,0.7\nbee,,-,-0.2\ncow,,,-\n", NAMES),
    "title over a triangle": ("Distances\nant 0\nbee 1.4 0\ncow 0.7 -0.2 0\n", NAMES),
    "accessions": (
        "3\nNZ_CP009072.1\nNZ_CP009073.1 1.4\nNZ_CP009074.1 0.7 -0.2\n",
        ["NZ_CP009072.1", "NZ_CP009073.1", "NZ_CP009074.1"],
    ),
    "touching names in a triangle": (
        "3\nSalmonella0.0\nShigella_b1.4 0.0\nShigella_c0.7 -0.2 0.0\n",
        ["Salmonella", "Shigella_b", "Shigella_c"],
    ),
    "touching names": (
        "3\nSalmonella0.0 1.4 0.7\nE. coli 12 1.4 0 -0.2\ncow 0.7 -0.2 0\n",
        ["Salmonella", "E. coli 12", "cow"],
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="m.txt", **layout):
        (tmp_path / name).write_bytes(content.encode())
        return read_items_or_matrix(tmp_path / name, Layout(**layout))

    return read


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_matrix(read, form):
    content, names = SAVED[form]
    for name in "m.txt", "m.csv":
        matrix = read(content, name)
        assert (matrix.open().tolist(), matrix.row_names, matrix.square) == (VALUES, names, True)


@settings(max_examples=250)
@given(
    st.integers(2, 25),
    st.sampled_from(["full", "lower", "lower and diagonal", "upper", "upper and diagonal"]),
    st.sampled_from(PHYLIP_NAMES),
    st.sampled_from([30, 79, 1000]),
    st.sampled_from(["", " ", "     "]),
    st.sampled_from(["{:.4f}", "{:.3e}", "{!r}"]),
)
def test_phylip_is_read_in_all_its_shapes(read, size, shape, name, width, indent, number):
    values = np.triu(np.random.default_rng(size).integers(1, 1200, (size, size)), 1) / 1000
    values += values.T
    names, lines = [name.format(at) for at in range(size)], [f"{size:5}"]
    for at, row in enumerate(values.tolist()):
        own = "diagonal" in shape
        part = {"f": row, "l": row[: at + own], "u": row[at + 1 - own :]}[shape[0]]
        line = " ".join([names[at].ljust(10), *map(number.format, part)])
        lines += textwrap.wrap(line, width, subsequent_indent=indent, break_on_hyphens=False)
    matrix = read("\n".join(lines))
    assert (matrix.open().tolist(), matrix.row_names) == (values.tolist(), names)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ant 0.0 1.4 0.7\nbee 1.4 0.0\ncow 0.7 0.2 0.0\n", "line 2 has 2 value"),
        (CSV.replace("0.0,-", "O.0,-"), "line 3 has 'O.0'"),
        (CSV.replace("ant,0.0", "ant,#DIV/0!"), "line 2 has '#DIV/0!'"),
        (CSV + "Total,2.1,1.2,0.5\n", "4 rows and 3 columns"),
        (CSV.replace("\nbee", "\nbea"), "not the same items, such as 'bea'"),
        ("4\n" + ROWS.replace(",", " "), "announces 4 rows, and it has 3"),
        ("ant 0.0 1.4 0.7\nbee 1.4 0.0 0.2\n", "--format matrix"),
    ],
)
def test_a_damaged_matrix_is_not_compressed_as_text(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)
    assert len(read(content, format="lines").items) == content.count("\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,a,b\nhello,0.5,0.3\nbye,0.1,0.2\n"),
        ("a.csv", "id,text,a,b\n1,hello,0.5,0.3\n2,bye,0.1,0.2\n"),
        ("a.csv", ",text\n0,007\n1,0.5\n"),
        ("a.csv", "text,label\nhello,0\nbye,1\n"),
        ("a.csv", ",text,label\n0,hello,0\n1,bye,1\n"),
        ("a.txt", "48.1 11.5\n" * 30),
        ("a.txt", "3\n5\n8\n"),
        ("a.txt", "tea 2.50\ncake 3.10\n"),
        ("a.txt", "1 2 3 4\n5 6 7\n"),
        ("a.txt", "see you at 5\nsee you at 6\n"),
    ],
)
def test_items_with_numbers_stay_items(read, name, content):
    assert isinstance(read(content, name), Dataset)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*',;\t \n\n"-a2', "0.5", "1,5", "NA", "2\n", "\n,"]), max_size=25),
    st.sampled_from([None, "matrix"]),
)
def test_any_text_is_read_or_refused(read, pieces, kind):
    with suppress(BadInput):
        found = read("".join(pieces), format=kind)
        if not isinstance(found, Dataset):
            height, width = found.open().shape
            assert height and width and len(found.row_names) in (0, height)
            assert len(found.column_names) in (0, width)


def test_audit_names_the_pairs_of_a_packed_matrix(cli, tmp_path):
    (tmp_path / "m.txt.gz").write_bytes(gzip.compress(ROWS.replace(",", " ").encode()))
    shown = cli("audit", "m.txt.gz", status=1).stdout
    assert "-0.2000  bee with cow" in shown and "1.4000  ant with bee" in shown


@pytest.mark.parametrize("out", ["m.csv", "m.phy"])
def test_matrix_writes_names_that_stay_text_and_read_back(cli, tmp_path, out):
    names = ["=1+1", "007", "SEPT2", "12", "é(a,b)", "é(a;b)"]
    sequences = ["ACGT" * at + "GATTACA" * 3 for at in range(len(names))]
    fasta = "".join(f">{name}\n{each}\n" for name, each in zip(names, sequences, strict=True))
    (tmp_path / "a.fa").write_text(fasta)
    for _ in range(2):  # its own output is replaced
        cli("matrix", "a.fa", "--out", out, "--jobs", 1, status=0)
    matrix = read_items_or_matrix(tmp_path / out, Layout())
    assert (matrix.open() == ncdfuzz.pairwise(sequences)).all()
    if out == "m.csv":
        header, *rows = csv.reader((tmp_path / out).read_text("utf-8-sig").splitlines())
        assert header[1:] == [row[0] for row in rows] == ["'=1+1", "'007", "'SEPT2", *names[3:]]
        assert matrix.row_names == names
    else:
        assert matrix.row_names == ["_1+1", "007", "SEPT2", "12", "é_a_b_", "é_a_b__2"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.fa", out]


def test_an_infile_has_the_ten_character_names_that_phylips_programs_need(cli, tmp_path):
    names = ["NZ_CP009072.1", "NZ_CP009073.1", "é", "NZ_CP009_2"]
    (tmp_path / "a.fa").write_text("".join(f">{name}\nACGT\n" for name in names))
    cli("matrix", "a.fa", "--out", "infile", "--jobs", 1, status=0)
    rows = (tmp_path / "infile").read_bytes().splitlines()[1:]
    assert [row[:10] for row in rows] == [
        b"NZ_CP00907",
        b"NZ_CP009_2",
        b"_" + b" " * 9,
        b"NZ_CP009_3",
    ]
    assert [row[10:].split() for row in rows] == [[b"0.0"] * 4] * 4


def test_matrix_keeps_the_users_table_and_writes_oblong_ones(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text\none\ntwo\nthree\n")
    (tmp_path / "b.txt").write_text("four\n")
    assert "--force" in cli("matrix", "a.csv", "--out", "a.csv", status=2).stderr
    assert "PHYLIP" in cli("matrix", "a.csv", "b.txt", "--out", "m.phy", status=2).stderr
    cli("matrix", "a.csv", "b.txt", "--out", "m.tsv", "--jobs", 1, status=0)
    matrix = read_items_or_matrix(tmp_path / "m.tsv", Layout())
    assert (matrix.open().shape, matrix.column_names) == ((3, 1), ["line 1"])
