import csv
import io
import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncdfuzz import BadInput
from ncdfuzz.data.dataset import Layout
from ncdfuzz.data.reader import read_dataset

TEXTS = ["Hello, you", "NA", "007", "1e5", 'say "hi"; go', "café"]
LABELS = ["ham", "spam"] * 3
ROWS = list(zip(LABELS, TEXTS, strict=True))


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, *, labelled=True, **layout):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, Layout(**layout), labelled=labelled)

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
    "joined exports": ("a.csv", CLEAN + "label,text\n", {}),
    "unusual header": ("a.csv", table([("v1", "v2"), *ROWS]), {"text_column": "2"}),
    "index column": ("a.csv", table([("", "label", "x"), *((9, *r) for r in ROWS)]), {}),
    "last delimiter": ("a.csv", table((*r, "") for r in ROWS), {"text_column": "2"}),
    "padded": ("a.csv", CLEAN.replace("m,", "m, ").replace("l,", "l, "), {}),
    "index saved twice": (
        "a.csv",
        table([("", "Unnamed: 0", "label", "x"), *((9, 9, *r) for r in ROWS)]),
        {},
    ),
    "a question as a name": ("a.csv", table([("Spam?", "Why?"), *ROWS]), {"text_column": "2"}),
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
    "utf-16": ("a.csv", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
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
    st.lists(st.sampled_from([*',;\t"\n[]{}: 1a', "text", "label", "sep=", '"text"', "null"])),
    st.sampled_from(["a.csv", "a.tsv", "a.jsonl", "a.txt"]),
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
        "spam\twin now\nham\ta\nham\tb\nham\tc\nham\td\n",
        "review\tgood\nnews\tbad\nreview\tfine\n",
        "ham\t\nham\thello\nspam\twin\n",
    ],
)
def test_an_item_is_not_taken_for_a_header_or_title(read, content):
    assert len(read("a.tsv", content, text_column="2").items) == content.count("\n")


def test_a_table_saved_as_txt_is_known_by_its_header(read):
    content = table([("label", "text"), *ROWS], delimiter="\t")
    assert read("a.txt", content, labelled=False).items == [text.encode() for text in TEXTS]
    assert len(read("a.txt", content, labelled=False, format="lines").items) == len(ROWS) + 1


def test_rows_that_pandas_would_keep_are_not_dropped_silently(read):
    dataset = read("a.csv", 'text\na\n""\n\nb\n', labelled=False)
    assert dataset.items == [b"a", b"b"]
    assert "1 row(s) of empty cells, as line 3" in dataset.notes[-1]


def test_lines_and_json_numbers_stay_as_typed(read):
    dataset = read("a.txt", "\ufeffNA\r\n\r\n a\x0cb \n", labelled=False)
    assert (dataset.items, dataset.names) == ([b"NA", b" a\x0cb "], ["line 1", "line 3"])
    assert read("a.jsonl", '{"text": 1e5, "label": 1.50}').items == [b"1e5"]


def test_a_folder_is_read_as_bytes_without_its_clutter(tmp_path):
    for name in "b/2", "a/deep/1", "a/.DS_Store", ".git/config", "README":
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
        ("a.csv", CLEAN, {"encoding": "rot13"}, "no text encoding"),
        ("a.csv", CLEAN, {"text_column": "txet"}, "Did you mean 'text'"),
        ("a.csv", CLEAN, {"text_column": "3"}, "one of: 1 label, 2 text"),
        ("a.csv", CLEAN, {"text_column": "label"}, "both text and label"),
        ("a.csv", CLEAN + "ham,one, two\n", {}, "line 8 has 3 cells"),
        ("a.csv", CLEAN + 'ham,"open\nham,x\n', {}, "line 8 .*--no-quotes"),
        ("a.csv", CLEAN + ",x\n", {}, "line 8 has no label"),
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
