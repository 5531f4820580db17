"""Searches with `--edits`, from the first call of the target to the saved case."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import ncdfuzz

NOTES = [
    "The meeting room on the third floor needs a new projector cable",
    "Could you move my delivery from Friday to the following Monday",
]
APP = """
def shared_phrases(x: str, y: str):
    a, b = (set(zip(w, w[1:], w[2:])) for w in (x.lower().split(), y.lower().split()))
    return len(a & b) / len(a | b)

def same(x: str, y: str):
    return float(x == y)

def ignores_case(x: str, y: str):
    return float(x.lower() != y.lower())
"""
BUDGET = ("--evals", 1500, "--seed", 1, "--jobs", 1, "--json")
THRESHOLD = ("--check", "threshold", "--threshold", 0.8)


@pytest.fixture(autouse=True)
def service(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "notes.txt").write_text("\n".join(NOTES))


def run(cli, *flags):
    return cli("run", "--stored", "notes.txt", *flags, *BUDGET, status=1).json["results"][0]


class Guard:
    """Counts the edits, and ends its process when it gets a pair from outside the domain."""

    def __init__(self, items, most):
        self.items, self.most = items, most

    def __call__(self, x: str, y: str):
        edits = Levenshtein.distance(x, y)
        if edits > self.most or not {x, y} & set(self.items):
            raise SystemExit(f"{x!r} {y!r}")
        return 2.0 if edits == self.most else edits / 10


@pytest.mark.slow
@settings(max_examples=16)
@given(
    items=st.lists(st.text("ab é", min_size=1, max_size=30), min_size=1, max_size=3),
    most=st.integers(1, 4),
    engine=st.sampled_from(["auto", "anneal", "atheris", "hypothesis"]),
    regex=st.sampled_from([None, "(?s).*"]),
)
def test_every_engine_and_the_shrinker_stay_within_the_edits(items, most, engine, regex):
    if engine == "atheris":
        pytest.importorskip("atheris")
    options = {"engine": engine, "regex": regex, "evals": 2000, "seed": 0, "jobs": 1}
    result = ncdfuzz.fuzz(distance=Guard(items, most), stored=items, edits=most, **options)
    smallest = result.checks["upper"].smallest
    assert Levenshtein.distance(smallest.x.decode(), smallest.y.decode()) == most
    assert smallest.found["edits"] == most and not result.checks["defined"].violated


@pytest.mark.parametrize("edits", [1, 4])
def test_one_edit_is_reported_for_each_item_when_one_is_enough(cli, edits):
    result = run(cli, "--similarity", "app.py:shared_phrases", "--edits", edits, *THRESHOLD)
    findings = result["stored"]["findings"]
    assert len(findings) == len(NOTES) and all(each["value"] < 0.8 for each in findings)
    smallest = result["checks"]["threshold"]["smallest"]
    assert Levenshtein.distance(smallest["x"]["text"], smallest["y"]["text"]) == 1


def test_a_saved_case_is_minimized_to_a_change_of_case(cli, tmp_path):
    target = ("--similarity", "app.py:same")
    saved = run(cli, *target, "--edits", 3, *THRESHOLD, "--save")["saved"]
    for path in saved:
        after = cli("shrink", path, *target, "--json", status=1).json["results"][0]["after"]
        x, y = after["x"]["text"], after["y"]["text"]
        assert Levenshtein.distance(x, y) == 1 and x.lower() == y.lower()
        assert after["found"]["edits"] == 3
    assert saved


def test_a_function_that_ignores_case_is_caught_without_edits(cli):
    result = run(cli, "--distance", "app.py:ignores_case", "--check", "separation")
    assert len(result["stored"]["findings"]) == len(NOTES)


def test_an_edit_that_breaks_one_item_is_tried_on_the_others():
    def similarity(x: str, y: str):
        return 0.0 if y == "^" + x else 1 - (x != y) / 10

    # Only the short item's single edits can all be tried within this budget.
    items = ["ab", *(f"{number} words that go on and on, " * 8 for number in range(3))]
    options = {"edits": 1, "threshold": 0.5, "evals": 20_000, "seed": 1, "jobs": 1}
    result = ncdfuzz.fuzz(similarity=similarity, stored=items, **options)
    assert result.stored.broken["threshold"] == len(items)
