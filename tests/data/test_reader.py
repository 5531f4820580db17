import bz2
import csv
import gzip
import io
import json
import lzma
import textwrap
import tracemalloc
from contextlib import suppress
from functools import partial
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.data.dataset import LIMITS, Layout
from ncdfuzz.data.reader import read_dataset, read_items_or_matrix

TEXTS = ["Hello, you", "NA", "007", "1e5", 'say "hi"; go', "café"]
LABELS = ["ham", "spam"] * 3
ROWS = list(zip(LABELS, TEXTS, strict=True))
PACKERS = {
    ".gz": gzip.compress,
    ".bz2": partial(bz2.compress, compresslevel=1),
    ".xz": partial(lzma.compress, preset=0),
}


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, *, labelled=True, text_column=None, **layout):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = tuple(text_column.split("+")) if text_column else ()
        return read_dataset(path, Layout(text_columns=columns, **layout), labelled=labelled)

    return read


CLEAN = table([("label", "text"), *ROWS])
RECORDS = [{"Label": label, "TEXT": text} for label, text in ROWS]
SAVED = {
    "clean": ("a.csv", CLEAN, {}),
    "bom and crlf": ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "semicolons": ("a.csv", table([("LABEL ", "Text"), *ROWS], delimiter=";"), {}),
    "sep line": ("a.csv", "sep=|\n" + table([("label", "text"), *ROWS], delimiter="|"), {}),
    "titles": ("a.csv", "Export, May\nInbox,\n,\n" + CLEAN + "\n,\n", {"text_column": "TEXT"}),
    "title": ("a.csv", "Inbox,\n\n" + CLEAN, {}),
    "title, no header": ("a.csv", "Inbox,\n" + table(ROWS), {"text_column": "2"}),
    "skipped lines": ("a.csv", 'a,"b\n' + CLEAN, {"skip_lines": 1}),
    "concatenated exports": ("a.csv", CLEAN + "label,text\n", {}),
    "unusual header": ("a.csv", table([("v1", "v2"), *ROWS]), {"text_column": "v2"}),
    "index column": ("a.csv", table([("", "label", "x"), *((9, *r) for r in ROWS)]), {}),
    "last delimiter": ("a.csv", table((*r, "") for r in ROWS), {"text_column": "2"}),
    "padded": ("a.csv", CLEAN.replace("m,", "m, ").replace("l,", "l, "), {}),
    "index saved twice": (
        "a.csv",
        table([("", "Unnamed: 0", "label", "x"), *((9, 9, *r) for r in ROWS)]),
        {},
    ),
    "a question as a name": ("a.csv", table([("Spam?", "Why?"), *ROWS]), {"text_column": "why?"}),
    "one usual name": ("a.csv", table([("first guess", "Review"), *ROWS]), {}),
    "over numbers": (
        "a.csv",
        table([("n", "a", "b"), *((9, *r) for r in ROWS)]),
        {"text_column": "3", "label_column": "2"},
    ),
    "gzip": ("a.CSV.GZ", gzip.compress(CLEAN.encode()), {}),
    "gzip in parts": ("a.csv.gz", b"".join(gzip.compress(bytes([b])) for b in CLEAN.encode()), {}),
    "bzip2": ("a.jsonl.bz2", bz2.compress("\n".join(map(json.dumps, RECORDS)).encode()), {}),
    "xz": ("a.csv.xz", lzma.compress(CLEAN.encode("utf-16")), {}),
    "big-endian": ("a.csv", ("\ufeff" + CLEAN).encode("utf-16-be"), {}),
    "a bom overrules": ("a.csv", "\ufeff" + CLEAN, {"encoding": "cp1252"}),
    "qualtrics": (
        "a.csv",
        table([("Q1", "Q2"), ("Kind", "Say more"), ['{"ImportId":"QID1"}'] * 2, *ROWS]),
        {"text_column": "Q2"},
    ),
    "surveymonkey": (
        "a.csv",
        table([("Kind", "Say more, please"), ("Response", "Open-Ended Response"), *ROWS]),
        {"text_column": "2"},
    ),
    "cp1252": ("a.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": ("a.csv", CLEAN.encode("utf-16"), {}),
    "utf-32": ("a.csv", CLEAN.encode("utf-32"), {}),
    "utf-32, named": ("a.csv", ("\ufeff" + CLEAN).encode("utf-32-be"), {"encoding": "utf-32"}),
    "quoted tsv": ("a.tsv", table(ROWS, delimiter="\t"), {"text_column": "2"}),
    "bare tsv": ("a", "".join(f"{a}\t{b}\n" for a, b in ROWS), {"text_column": "2"}),
    "json lines": ("a.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS)), {}),
    "json arrays": ("a.jsonl", "\n".join(map(json.dumps, ROWS)), {"text_column": "2"}),
    "json": ("a.json", json.dumps(RECORDS, indent=1), {}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_items(read, form):
    name, content, layout = SAVED[form]
    dataset = read(name, content, **layout)
    assert dataset.items == [text.encode() for text in TEXTS]
    assert dataset.labels == LABELS


cells = st.text(st.sampled_from('ab ,;|\t"\n0é\x0c\u2028'), max_size=8)


@settings(max_examples=200)
@given(st.lists(cells, min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_what_a_spreadsheet_writes_is_read_back(read, texts, delimiter, crlf):
    rows = [("label", "text"), *(("x", text) for text in texts)]
    content = table(rows, delimiter=delimiter).replace("\n", "\r\n" if crlf else "\n")
    try:
        dataset = read("a.csv", content)
    except BadInput as error:
        assert delimiter == "\t" and "--quotes" in str(error)
        dataset = read("a.csv", content, quotes=True)
    assert dataset.items == [text.encode() for text in texts]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*',;\t"\n[]{}: 1a>', "text", "label", "sep=", '"text"', "null"])),
    st.sampled_from(["a.csv", "a.tsv", "a.jsonl", "a.txt", "a.fa", "a.phy"]),
    st.sampled_from([None, "1", "2", "text"]),
    st.booleans(),
    st.sampled_from([None, True, False]),
)
def test_any_file_is_read_or_refused(read, pieces, name, column, labelled, header):
    with suppress(BadInput):
        dataset = read(name, "".join(pieces), labelled=labelled, text_column=column, header=header)
        assert len(dataset.names) == len(dataset.items) > 0
        assert len(dataset.labels) == len(dataset.items) * labelled


def test_bare_quotes_in_a_tsv_swallow_no_line(read):
    dataset = read("a.tsv", 'ham\t"open\nham\tsay "x" now\nspam\tshut"\n', text_column="2")
    assert dataset.items == [b'"open', b'say "x" now', b'shut"']


@pytest.mark.parametrize(
    "content",
    [
        "ham\thello\nham\ttext\nspam\tmessage\n",
        "review\tGreat phone, love it\nnews\tElections\nsport\tCity won\nnews\tMarkets fell\n",
        "ham\ttext\nham\thello\n",
        "review\tgood\nnews\tbad\nreview\tfine\n",
        "ham\t\nham\thello\nspam\twin\n",
    ],
)
def test_an_item_is_not_taken_for_a_header_or_title(read, content):
    assert len(read("a.tsv", content, text_column="2").items) == content.count("\n")


@pytest.mark.parametrize(
    "first",
    [
        "v1,v2",
        "0,1",
        "review,Great",
        "topic,Great phone",
        "other,win now",
        "other,Tell us, please!",
    ],
)
def test_a_first_row_that_may_be_either_is_asked_about(read, first):
    content = table([first.split(",", 1), *ROWS])
    with pytest.raises(BadInput, match=r"line 1 .*--header or --no-header"):
        read("a.csv", content, text_column="2")
    for header in False, True:
        assert len(read("a.csv", content, text_column="2", header=header).items) == 7 - header


def test_a_txt_is_lines_unless_a_column_is_named(read):
    prose = "> Please read this, review, and reply\nAbsolutely\nHi Bob, thanks, bye\n"
    assert read("a.txt", prose, labelled=False).items == prose.encode().splitlines()
    content = table([("label", "text"), *ROWS], delimiter="\t")
    dataset = read("a.txt", content, labelled=False, text_column="text")
    assert dataset.items == [text.encode() for text in TEXTS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "label,title,body\nx,Cup won,More soon.\ny,,Rates\n"),
        (
            "a.jsonl",
            '{"body": "More soon.", "label": "x", "title": "Cup won"}\n'
            '{"title": "", "body": "Rates", "label": "y"}',
        ),
    ],
)
def test_several_text_columns_are_concatenated(read, name, content):
    dataset = read(name, content, text_column="title+body")
    assert (dataset.items, dataset.labels) == ([b"Cup won More soon.", b"Rates"], ["x", "y"])


@given(
    st.lists(st.text("ACGT", min_size=10, max_size=90), min_size=1, max_size=4),
    st.integers(10, 80),
    st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\n; a comment\n"]),
    st.sampled_from([str, str.lower, str.title, lambda row: row.replace("AC", "A-C")]),
    st.sampled_from(["a.fa", "a.txt", "a.fna.gz"]),
)
def test_fasta_gives_the_sequences_however_it_is_laid_out(read, sequences, width, end, style, name):
    lines = []
    for at, sequence in enumerate(sequences):
        lines += [f">id{at} E. coli, strain {at}", *map(style, textwrap.wrap(sequence, width))]
    content = end.join(lines).encode()
    dataset = read(name, gzip.compress(content) if "gz" in name else content, labelled=False)
    assert dataset.items == [sequence.encode() for sequence in sequences]
    assert dataset.names == [f"id{at}" for at in range(len(sequences))]


def test_fasta_names_stay_distinct(read):
    names = read("a.fa", ">Homo sapiens\nAC\n>Homo erectus\nAG\n", labelled=False).names
    assert names == ["Homo sapiens", "Homo erectus"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.fa", ">a\nACGT>b\nACGT\n", "line 2 has '>'"),
        ("a.fa", "ACGT\n>b\nACGT\n", "line 1 has no >"),
        ("a.gb", "LOCUS       NC_1   16569 bp\n", "to FASTA"),
        ("a.phy", " 2 10\nant       ACGTACGTAC\nbee       ACGTACGTAA\n", "to FASTA"),
        ("a.txt", "ant 0.0 0.5\nbee 0.5 0.0\n", "distances, not items"),
        ("a.txt.gz", gzip.compress(b"text\n" * 99)[:-9], "damaged, or it is not a .gz"),
        ("a.txt.xz", b"plain text, misnamed", "damaged, or it is not a .xz"),
        ("a.txt", gzip.compress(b"text"), "unpack an archive"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_not_items_is_never_read_as_lines(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content, labelled=False)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_cannot_expand_without_limit(read, monkeypatch, suffix):
    monkeypatch.setitem(LIMITS, "data", 32 << 20)
    bomb = PACKERS[suffix](b"a" * (1 << 20)) * 2000
    tracemalloc.start()
    with pytest.raises(BadInput, match="limit of 32 MiB"):
        read(f"a.txt{suffix}", bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20  # an eighth of the limit
    monkeypatch.setitem(LIMITS, "lines", 1000)
    with pytest.raises(BadInput, match="limit of 1,000 lines"):
        read(f"a.txt{suffix}", PACKERS[suffix](b"a\n" * 1001))


@pytest.mark.parametrize("suffix", PACKERS)
def test_damage_to_any_stream_is_refused_or_harmless(read, suffix):
    parts = [b"first\n" * 9, b"second\n" * 9, b"third\n" * 9]
    streams = list(map(PACKERS[suffix], parts))
    whole, name = b"".join(streams), f"a.txt{suffix}"
    expected = b"".join(parts).split()
    assert read(name, whole + bytes(8), labelled=False).items == expected
    for at in range(len(whole)):
        with suppress(BadInput):  # no checksum covers gzip's time stamp, for example
            flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            assert read(name, flipped, labelled=False).items == expected
    cuts = set(range(1, len(whole))).difference(accumulate(map(len, streams)))
    for damaged in *(whole[:at] for at in cuts), whole + b"x", whole + b"\0\0\0\0garbage":
        with pytest.raises(BadInput, match="damaged"):
            read(name, damaged, labelled=False)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=4), st.sampled_from([".bz2", ".xz"]))
def test_streams_of_any_size_are_unpacked_whole(read, monkeypatch, counts, suffix):
    monkeypatch.setattr("ncdfuzz.data.reader._CHUNK", 16)
    monkeypatch.setitem(LIMITS, "data", 4000)  # the larger files are then unpacked twice
    parts = [b"first\n", *(b"%d\n" % count * count for count in counts)]
    dataset = read(f"a.txt{suffix}", b"".join(map(PACKERS[suffix], parts)), labelled=False)
    assert dataset.items == b"".join(parts).split()


@pytest.mark.parametrize("cell", ["a,", "ab,", '"a",', "0.5,", ","])
def test_a_very_wide_line_is_refused_before_it_is_split(tmp_path, cell):
    (path := tmp_path / "a.csv").write_text(cell * (1 << 20))
    tracemalloc.start()
    with pytest.raises(BadInput, match="line 1 has over 100,000 columns"):
        read_items_or_matrix(path, Layout())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * path.stat().st_size


def test_commas_inside_a_long_text_are_not_columns(read):
    text = "a, " * 150_000
    assert read("a.csv", table([("label", "text"), ("x", text)])).items == [text.encode()]


def test_a_folder_gives_genomes_as_sequences_and_other_packed_files_as_they_are(tmp_path):
    packed = gzip.compress(b">b\nACGT\n")
    (tmp_path / "a.fna").write_text(">one\nac\nG\n>two\nT\n")
    (tmp_path / "b.fna.gz").write_bytes(packed)
    (tmp_path / "c.gz").write_bytes(packed)
    assert read_dataset(tmp_path).items == [b"ACGT", b"ACGT", packed]
    assert read_dataset(tmp_path, Layout(format="lines")).items[1:] == [packed] * 2
    assert read_dataset(tmp_path, Layout(format="fasta")).items == [b"ACGT"] * 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\na,x\nb, \nc,\n"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": "b", "label": null}\n{"text": "c"}'),
    ],
)
def test_a_blank_label_is_handed_over(read, name, content):
    dataset = read(name, content)
    assert (dataset.items, dataset.labels) == ([b"a", b"b", b"c"], ["x", "", ""])


def test_rows_that_pandas_would_keep_are_not_dropped_silently(read):
    dataset = read("a.csv", 'text\na\n""\n\nb\n', labelled=False)
    assert dataset.items == [b"a", b"b"]
    assert "1 empty row(s). The first is line 3" in dataset.notes[-1]


def test_lines_and_json_numbers_stay_as_typed(read):
    dataset = read("a.txt", "\ufeffNA\r\n\r\n a\x0cb \n", labelled=False)
    assert (dataset.items, dataset.names) == ([b"NA", b" a\x0cb "], ["line 1", "line 3"])
    assert read("a.jsonl", '{"text": 1e5, "label": 1.50}').items == [b"1e5"]


def test_a_folder_is_read_as_bytes_without_its_clutter(tmp_path):
    for name in (
        "b/2",
        "a/deep/1",
        "a/.DS_Store",
        ".git/config",
        "README",
        "a/~$doc.docx",
        "b/Icon\r",
        "b/2~",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(b"\xff\r\n")
    dataset = read_dataset(tmp_path, labelled=True)
    assert (dataset.names, dataset.labels) == (["a/deep/1", "b/2"], ["a", "b"])
    assert dataset.items == [b"\xff\r\n"] * 2
    assert "README" in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "layout", "message"),
    [
        ("a.csv", CLEAN.encode("cp1252"), {}, r"a\.csv.* line 7 .*0xe9.*--encoding"),
        ("a.csv", "text\n".encode("utf-16-le"), {}, "NUL.*utf-16"),
        ("a.csv", CLEAN, {"encoding": "rot13"}, "not a text encoding"),
        ("a.csv", CLEAN, {"text_column": "txet"}, "Did you mean 'text'"),
        ("a.csv", CLEAN, {"text_column": "3"}, "one of: 1 label, 2 text"),
        ("a.csv", CLEAN, {"text_column": "label"}, "both text and label"),
        ("a.csv", CLEAN + "ham,one, two\n", {}, "line 8 has 3 cells"),
        ("a.csv", CLEAN + 'ham,"open\nham,x\n', {}, "line 8 .*--no-quotes"),
        ("a.csv", "id,label\n1,ham\n", {}, "--text-column"),
        ("a.csv", table([("v1", "v2"), *ROWS, ("odd", "x")]), {}, "--header or --no-header"),
        ("a.csv", table([("Kind", "Tell us, in a line"), *ROWS]), {}, "--header or --no-header"),
        ("a.csv", "When,Tell us!\n2026/1/2 10:00,a\n2026/1/3 9:00,b\n", {}, "--header or"),
        ("a.csv", table(ROWS), {}, r"one of: 1 \('ham'\), 2 \('Hello, you'\)"),
        ("a.csv", "text\nhello\n", {}, "needs a label"),
        ("a.json", '{"text": {"0": "a"}, "label": {"0": "b"}}', {}, "orient='records'"),
        ("a.tsv", 'ham\t"open\nspam\tshut"\n', {"text_column": "2"}, "--quotes or --no-quotes"),
        ("a.csv", "label,text\n", {}, "no items"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"label": 1}', {}, "line 2 has no text"),
        ("a.jsonl", r'{"text": "\ud83d", "label": 1}', {}, "line 1 .*surrogate"),
        ("a.json", '[\n{"text": "a", "label": 1},\n{"text": b}\n]', {}, "line 3 is not JSON"),
        ("a.jsonl", '["a", 1]\n["b", 2]\n["c"', {"text_column": "1"}, "line 3 is not JSON"),
        ("a.jsonl", "[" * 100_000, {}, "line 1 is not JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(read, name, content, layout, message):
    with pytest.raises(BadInput, match=message):
        read(name, content, **layout)


def test_a_table_takes_little_more_memory_than_its_items(read):
    content = table([("id", "label", "text", "x", "y"), *[(1, "ham", "hi", "ab", "cd")] * 10_000])
    tracemalloc.start()
    dataset = read("a.csv", content)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(dataset.items) == 10_000 and peak < 2 * held


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(BadInput, match="limit of 1,024 MiB"):
        read_dataset(tmp_path / "a.txt")
