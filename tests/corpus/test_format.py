import json
import os
import resource
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncdfuzz import BadInput, Case, load_case
from ncdfuzz.corpus.format import (
    ARITIES,
    FORMAT_VERSION,
    MAX_FILE_SIZE,
    MAX_SEGMENTS,
    MAX_VALUES,
    case_name,
    decode_case,
    dump_case,
)
from ncdfuzz.corpus.store import case_files, save_case
from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.measure.checks import find_check
from ncdfuzz.model.case import Verdict
from ncdfuzz.model.policy import Sizes
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Noise, Segment, expand, length_of, split
from ncdfuzz.model.target import Concatenation, TargetSpec

# Never edit these files: they stand for the corpora that users already have.
GOLDEN = sorted(Path(__file__).with_name("golden").glob("*.v[0-9]"))

literals = st.binary(max_size=12) | st.text(max_size=12).map(str.encode) | st.just(b'{"unit": ')
noises = st.builds(
    Noise, st.integers(0, 2**64), st.integers(1, 9000), st.integers(1, 256), st.integers(0, 255)
)
segments = st.builds(
    Segment, literals.filter(bool) | noises, st.integers(1, 9000), st.integers(0, 9000)
)
recipes = st.lists(segments, max_size=3).map(tuple)
numbers = st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@st.composite
def cases(draw):
    check = draw(st.sampled_from(list(ARITIES)))
    join = Concatenation(
        draw(literals), draw(st.integers(0, 99)), draw(st.sampled_from(["xy", "mean"]))
    )
    sizes = Sizes(draw(st.integers(0, 99)), 3, draw(st.sampled_from([4, 4.5])))
    return Case(
        target=TargetSpec("plugin", draw(st.text(min_size=1)), join),
        build=draw(st.text()),
        policy="raw",
        check=check,
        inputs=tuple(draw(literals | recipes) for _ in range(find_check(check).arity)),
        verdict=Verdict(True, draw(numbers), draw(st.none() | numbers), sizes, draw(st.text())),
        tolerance=draw(st.floats(0, 9)),
        found={"by": draw(st.text())},
    )


def places(document):
    """Every container and key within a document."""
    keys = range(len(document)) if isinstance(document, list) else document
    for key in keys:
        yield document, key
        if isinstance(document[key], dict | list):
            yield from places(document[key])


@given(cases())
def test_a_case_survives_saving(tmp_path_factory, case):
    corpus = tmp_path_factory.mktemp("corpus")
    path = save_case(case, corpus).path
    loaded = load_case(path)
    assert (loaded, loaded.found, loaded.data) == (case, case.found, case.data)
    assert path.parent.parent == corpus


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_every_version_is_read_written_and_named_as_ever(path):
    case = load_case(path)  # which also checks each recipe against its checksum
    assert json.loads(dump_case(case)) == json.loads(path.read_text())
    # An early release left a space at the end of a segment's line.
    assert dump_case(case) == path.read_text().replace(", \n", ",\n")
    assert case_name(case) == f"{path.stem}.json"


def test_golden_files_cover_each_kind_of_target():
    kinds = {load_case(path).target.kind for path in GOLDEN}
    assert kinds == {"plugin", "compressor", "command", "distance"}


def test_golden_files_cover_each_version():
    versions = {json.loads(path.read_text())["ncdfuzz_case"] for path in GOLDEN}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        (Segment(b"abc", 7, 4), b"bcabcab"),
        (Segment(Noise(0, 4, 256, 0), 6), bytes.fromhex("2e044a862e04")),
        (Segment(Noise(7, 5000, 3, 97), 8, 4092), b"ccacbbbc"),
        (Segment(Noise(2**64, 3, 4, 254), 4, 2), bytes.fromhex("0000fe00")),
    ],
)
def test_expansions_never_change(segment, expected):
    assert expand((segment,)) == expected


@given(recipes, st.integers(0, 30000))
def test_splitting_a_recipe_splits_its_bytes(recipe, position):
    data = expand(recipe)
    assert len(data) == length_of(recipe)
    assert tuple(map(expand, split(recipe, position))) == (data[:position], data[position:])


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_any_wrong_field_is_refused_or_harmless(path):
    document = json.loads(path.read_text())
    for container, key in list(places(document)):
        original = container[key]
        for wrong in (None, True, -1, 10**400, 1e999, "\ud800", "", [], {}, [[]] * 3):
            container[key] = wrong
            try:
                case = decode_case(document)
            except ValueError, OverflowError:
                continue
            json.dumps(json.loads(dump_case(case)), allow_nan=False)
            assert case_name(case) and case.target.label and case.target.folder
        container[key] = original


@given(anything | st.binary())
def test_other_content_is_a_named_error(tmp_path, content):
    path = tmp_path / "other.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(BadInput, match=r"other\.json is damaged or is not a case"):
        load_case(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editors_encoding_changes_nothing(tmp_path, encoding):
    for golden in GOLDEN:
        path = tmp_path / golden.name
        path.write_text(golden.read_text(), encoding=encoding, newline="\r\n")
        assert load_case(path) == load_case(golden)


def test_a_build_that_was_stored_as_a_number_opens():
    assert decode_case(json.loads(GOLDEN[0].read_text()) | {"build": 1.5}).build == "1.5"


def test_an_edited_recipe_is_noticed(save):
    path = save(inputs=((Segment(b"a", 4),), b"aaaa"))
    path.write_text(path.read_text().replace('"length": 4', '"length": 5'))
    with pytest.raises(BadInput, match="checksum"):
        load_case(path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_files_past_a_limit_are_refused_under_a_memory_cap(cli, save, tmp_path):
    def recipe(count, length):
        segment = {"unit": {"text": "a"}, "length": length, "start": 0}
        return {"sha256": "", "recipe": [segment] * count}

    save(x=recipe(1, 10**15))
    save("gzip", x=recipe(1000, MAX_INPUT_SIZE))
    save("deflate-raw", x=recipe(1025, 1))
    (tmp_path / "corpus" / "nested.json").write_text("[" * 50_000)
    (tmp_path / "corpus" / "lists.json").write_text("[" + "[]," * 10**7 + "[]]")
    os.mkfifo(tmp_path / "corpus" / "pipe.json")
    with (tmp_path / "corpus" / "huge.json").open("wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)

    cap = (256 << 20,) * 2
    done = cli("replay", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
    assert (done.returncode, done.json["counts"]["error"]) == (2, 7)
    assert done.stdout.count("over the limit") == 4
    assert "more than 1024 segments" in done.stdout


def test_the_largest_cases_are_within_the_limits(tmp_path):
    many = (Segment(Noise(1, 1, 1, 1), 1),) * MAX_SEGMENTS
    case = next(case for case in map(load_case, GOLDEN) if case.z)
    for inputs in ((many,) * 3, (b'",[{\\' * MAX_VALUES, b"", (Segment(b"a", MAX_INPUT_SIZE),))):
        assert load_case(save_case(replace(case, inputs=inputs), tmp_path).path).inputs == inputs


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "kept.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_hidden_files_and_folders_hold_no_cases(save, tmp_path):
    path = save()
    (path.parent / ".checkpoints").mkdir()
    for name in (".checkpoints/copy.json", "._copy.json", "notes.txt"):
        (path.parent / name).write_text("")
    assert case_files([tmp_path / "corpus", path]) == [path]
