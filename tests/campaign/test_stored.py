"""One input is an item of the user's data."""

import gzip
import subprocess
import sys

import pytest

import ncdfuzz
from ncdfuzz import load_case

MESSAGES = [
    "Are we still on for lunch today?",
    "Running late, see you at the station",
    "Ha ha ha, that was a good one",
    "Ha ha ha, that was a good one",
    "Call me when the parcel is there",
]
NEAREST = ("--plugin", "gzip", "--separator", " ", "--policy", "clamp", "--check", "nearest")


@pytest.fixture
def run(cli, tmp_path):
    (tmp_path / "messages.txt").write_text("\n".join(MESSAGES))

    def run(*flags, evals=6000, status=1):
        data = ("--stored", "messages.txt", "--format", "lines")
        return cli("run", *data, "--evals", evals, "--seed", 1, "--jobs", 1, *flags, status=status)

    return run


def distance(x, y):
    cx, cy, cxy = (len(gzip.compress(t.encode(), 9)) for t in (x, y, f"{x} {y}"))
    return (cxy - min(cx, cy)) / max(cx, cy)


def test_a_printable_text_is_nearer_than_a_copy_and_nothing_is_saved(run, tmp_path):
    [result] = run(*NEAREST, "--json").json["results"]
    findings = result["stored"].pop("findings")
    assert result["stored"] == {"items": 5, "tried": 5, "broken": {"nearest": 5}}
    assert [each["item"]["text"] for each in findings] == list(dict.fromkeys(MESSAGES))
    for each in findings:
        item, other = each["item"]["text"], each["other"]["text"]
        assert each["check"] == "nearest" and distance(item, other) < distance(item, item)
    worst = result["checks"]["nearest"]["worst"]
    item, text = worst["x"]["text"], worst["y"]["text"]
    assert item in MESSAGES and text.isprintable() and worst["path"] is None
    assert distance(item, text) < distance(item, item)
    assert "--save" in result["notes"][0]
    assert [path.name for path in tmp_path.iterdir()] == ["messages.txt"]


def test_saved_cases_replay_shrink_and_export(run, cli, tmp_path):
    printed = run(*NEAREST, "--save", evals=1500).stdout
    assert " of 5 stored items" in printed and "x (stored) = " in printed
    assert cli("replay", "--json", status=0).json["counts"]["reproduced"] >= 1
    cli("shrink", "corpus", "--time", 1, status=1)
    assert all(load_case(p).x.decode() in MESSAGES for p in tmp_path.glob("corpus/*/*.json"))
    run(*NEAREST, "--save", "--fail-on", "new", evals=50, status=0)
    cli("export", "--out", "test_found.py", status=0)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:ncdfuzz", "test_found.py"]
    summary = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert " failed" in summary and " passed" not in summary


def test_the_constrained_policy_holds_for_all(run):
    flags = [word.replace("clamp", "constrained") for word in NEAREST]
    [result] = run(*flags, "--json", evals=1000, status=0).json["results"]
    assert result["stored"]["broken"] == {"nearest": 0}


def test_items_that_were_not_tried_are_no_pass(run):
    assert "of the 5 stored items were judged" in run(*NEAREST, evals=2, status=3).stdout


def second_is_long(x: str, y: str):
    """Breaks only where the long item is second, and the other has a q."""
    assert "item" in (x[:4], y[:4]) and all(set(t) <= {*"pq"} for t in (x, y) if t[:4] != "item")
    return 2 if len(y) > 20 and "q" in x else 0.5


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_item_is_unchanged_on_either_side_and_the_other_is_in_the_domain(jobs):
    items = ["item", "item that is longer than the largest size", "item 3"]
    options = {"alphabet": "pq", "max_size": 8, "evals": 3000, "seed": 1, "jobs": jobs}
    result = ncdfuzz.fuzz(distance=second_is_long, stored=items, **options)
    assert result.stored[:3] == (3, 3, {"lower": 0, "upper": 1, "defined": 0})
    assert result.checks["upper"].smallest.data == (b"q", items[1].encode())


def test_a_check_of_one_input_goes_through_the_items():
    options = {"checks": "identity", "tolerance": 0.1, "evals": 100, "jobs": 1}
    result = ncdfuzz.fuzz("deflate", stored=[b"ab", b"a" * 8], **options)
    far = [abs(ncdfuzz.ncd(x, x, "deflate", "raw")) > 0.1 for x in (b"ab", b"a" * 8)]
    assert result.stored.broken == {"identity": sum(far)} and any(far) and not all(far)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([], "no stored item"),
        ([b"\xff"], "not UTF-8"),
        ({"name": "text"}, "its .values"),
        (["text", None], "missing values"),
    ],
)
def test_unusable_data_is_refused(items, message):
    with pytest.raises(ncdfuzz.BadInput, match=message):
        ncdfuzz.fuzz(distance=second_is_long, stored=items)


def ascii_only(x: str, y: str):
    return float(x.encode("ascii") != y.encode("ascii"))


@pytest.mark.parametrize("check", ["lower", "nearest", "triangle"])
@pytest.mark.parametrize(
    ("items", "message"), [(["да"], "Of .* were rejected"), (["да", "yes"], "Only 1 of the 2")]
)
def test_an_item_that_never_gets_a_number_is_no_pass(check, items, message):
    options = {"checks": check, "stored": items, "evals": 200, "seed": 1, "jobs": 1}
    with pytest.raises(ncdfuzz.TargetFault, match=f"not tested. {message}"):
        ncdfuzz.fuzz(distance=ascii_only, allow=UnicodeError, engine="anneal", **options)


def test_several_files_are_all_used(run, tmp_path):
    (tmp_path / "more.txt").write_text("Where is my parcel\n")
    [result] = run(*NEAREST, "--stored", "more.txt", "--json", evals=1500).json["results"]
    assert result["stored"]["items"] == len(MESSAGES) + 1


def test_each_item_is_shown_where_it_differs(cli, tmp_path):
    items = [f"{'words that fill more than a line ' * 4}{end}" for end in ("one", "two")]
    (tmp_path / "items.txt").write_text("\n".join(items))
    (tmp_path / "mine.py").write_text("def ends(x: str, y: str): return float(x[-3:] == y[-3:])")
    flags = ["--stored", "items.txt", "--edits", 1, "--threshold", 0.5, "--evals", 4000]
    shown = cli("run", "--similarity", "mine.py:ends", *flags, "--seed", 1, status=1).stdout
    assert "threshold: VIOLATED for 2 of 2 stored items" in shown and "s(x, y) >= 0.5" in shown
    listed = shown.partition("for each stored item:")[2]
    assert "line one'" in listed and "line two'" in listed and listed.count("after 1 edit") == 2


def test_a_report_for_ci_holds_no_item_unless_asked(run, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ncdfuzz]\nsave = true\n")
    for flags, is_shown in ((["--no-save"], False), ([], True)):
        run(*NEAREST, "--junit", "report.xml", *flags, evals=1500)
        report = (tmp_path / "report.xml").read_text()
        assert "nearest is violated" in report
        assert any(message in report for message in MESSAGES) == is_shown
        assert (tmp_path / "corpus").exists() == is_shown


def test_a_column_is_named_in_python_and_in_the_configuration(cli, tmp_path):
    (tmp_path / "sms.tsv").write_text("".join(f"ham\t{message}\n" for message in MESSAGES))
    settings = '[tool.ncdfuzz]\nstored = "sms.tsv"\ntext-column = "2"'
    (tmp_path / "pyproject.toml").write_text(settings)
    options = {"stored": tmp_path / "sms.tsv", "text_column": 2, "evals": 20, "jobs": 1}
    worst = ncdfuzz.fuzz("gzip", checks="identity", **options).checks["identity"].worst
    shown = cli("run", "--plugin", "gzip", "--check", "identity", "--evals", 20, status=1).stdout
    assert worst.x.decode() in MESSAGES and worst.x.decode() in shown


def test_the_column_that_was_chosen_is_named(cli, tmp_path):
    rows = (f'{number},"{text}"' for number, text in enumerate(MESSAGES))
    (tmp_path / "sms.csv").write_text("\n".join(["id,text", *rows]))
    done = cli("run", "--stored", "sms.csv", *NEAREST, "--evals", 50, "--jobs", 1, "--json")
    assert "sms.csv: Line 1 is the header. The text is column 2." in done.stderr
    assert done.json["results"][0]["stored"]["items"] == len(MESSAGES)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_generous_limit_still_finds_the_fewest_edits_for_every_item(cli, tmp_path, seed):
    # Of twelve words, one lost space leaves a similarity of 10/13, and two leave 8/14.
    items = (" ".join(f"{letter}word{n}" for letter in "abcdefghijkl") for n in range(10))
    (tmp_path / "items.txt").write_text("\n".join(items))
    (tmp_path / "words.py").write_text(
        "def shared(x: str, y: str):\n"
        "    a, b = set(x.split()), set(y.split())\n"
        "    return len(a & b) / len(a | b)\n"
    )
    flags = "--stored", "items.txt", "--edits", 12, "--threshold", 0.6, "--evals", 20_000
    flags += "--similarity", "words:shared", "--seed", seed, "--jobs", 1, "--json"
    [result] = cli("run", *flags, status=1).json["results"]
    assert [finding["edits"] for finding in result["stored"]["findings"]] == [2] * 10
