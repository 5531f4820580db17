import zlib
from pathlib import Path

import pytest

from ncdfuzz import BadInput, Compressor, TargetFault, fuzz, load_case
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import make_target, open_target

SCORES = """
import functools

def score(x, y, weight, *, offset=0):
    return weight * len(x) + offset

class Scorer:
    def __init__(self, weight):
        self.score = functools.partial(score, weight=weight)

    def __call__(self, x: str, y: str):
        return self.score(x, y)

def make(weight):
    return Scorer(weight)
"""


@pytest.mark.parametrize(
    "name",
    ["score(3)", "score(weight=1, offset=4)", "Scorer(3)", "Scorer(3).score", "make(3).score"],
)
def test_arguments_are_bound_and_classes_are_constructed(tmp_path, name):
    (tmp_path / "scores.py").write_text(SCORES)
    assert (
        open_target(TargetSpec("distance", f"scores.py:{name}"), tmp_path).distance("ab", "") == 6
    )


@pytest.mark.parametrize("name", ["score", "score(1, 2)", "score(1, wrong=2)", "Scorer().score"])
def test_arguments_that_do_not_fit_are_refused(tmp_path, name):
    (tmp_path / "scores.py").write_text(SCORES)
    with pytest.raises(BadInput, match="argument"):
        open_target(TargetSpec("distance", f"scores.py:{name}"), tmp_path)


def test_a_file_may_import_its_neighbours(tmp_path):
    (tmp_path / "a_neighbour.py").write_text("END = b'!'")
    source = "from a_neighbour import END\nclass Codec:\n    pack = lambda data: data + END"
    (tmp_path / "codec.py").write_text(source)
    target = open_target(TargetSpec("compressor", "codec.py:Codec.pack"), tmp_path)
    assert target.compressor.compress(b"a") == b"a!"


@pytest.mark.parametrize("place", [".", "..inner", "src_pkg.inner"])
def test_a_file_in_a_package_may_import_the_rest_of_it(cli, tmp_path, place):
    (inner := tmp_path / "src/src_pkg/inner").mkdir(parents=True)
    (inner.parent / "__init__.py").touch()
    (inner / "__init__.py").write_text("END = b'!'")
    (inner / "codec.py").write_text(f"from {place} import END\npack = lambda data: data + END")
    flags = ["--compressor", "src/src_pkg/inner/codec.py:pack", "--json"]
    assert cli("measure", "a", "b", *flags).json["sizes"] == [2, 2, 3]


def test_a_file_hidden_by_an_installed_module_is_pointed_out(tmp_path, capsys):
    for name in ("lzma", "only_here"):
        (tmp_path / f"{name}.py").write_text("def compress(data): return data")
        open_target(TargetSpec("compressor", f"{name}:compress"), tmp_path)
    [note] = capsys.readouterr().err.splitlines()
    assert "write lzma.py:FUNCTION" in note


def test_a_distance_annotated_with_str_gets_text(tmp_path):
    (tmp_path / "both.py").write_text("def s(x: str, y: str): ...\ndef b(x: bytes, y): ...")
    selection = Selection.from_settings({"distance": ["both.py:s", "both.py:b"]}, tmp_path)
    assert [target.spec.text for target in selection.open_all()[0]] == [True, False]


def test_a_build_given_as_a_number_is_saved_as_text(tmp_path):
    compressor = Compressor(name="mine", compress=lambda data: data, build=2)
    fuzz(compressor, evals=100, engine="anneal", jobs=1, corpus=tmp_path)
    assert {load_case(path).build.split(", ")[0] for path in tmp_path.rglob("*.json")} == {"2"}


def test_the_build_follows_the_source(tmp_path):
    builds = set()
    for name, factor in (("a.py", 1), ("b.py", 1), ("c.py", 2)):
        (tmp_path / name).write_text(f"def pack(data): return data * {factor}")
        builds.add(open_target(TargetSpec("compressor", f"{name}:pack"), tmp_path).build)
    assert len(builds) == 2


@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        ("zlib", BadInput, "MODULE:FUNCTION"),
        ("zlib:compres", BadInput, "Did you mean 'compress'"),
        ("zlib:MAX_WBITS", BadInput, "Name a function"),
        ("a_missing_module:f", BadInput, "no module"),
        ("absent.py:f", BadInput, "no Python file"),
        ("lib/codec.rb:f", BadInput, "is not a module name"),
        ("needy:f", TargetFault, r"a_missing_library' \(needy.py, line 1\)"),
        ("needy.py:f", TargetFault, r"a_missing_library' \(needy.py, line 1\)"),
        ("zlib:compress:level=9", BadInput, "arguments in parentheses"),
        ("zlib:compress(lvl=9)", BadInput, "cannot be called"),
        ("operator:add", BadInput, r"cannot be called as f\(data\)"),
    ],
)
def test_a_wrong_reference_names_its_cause(tmp_path, reference, error, message):
    (tmp_path / "needy.py").write_text("import a_missing_library")
    with pytest.raises(error, match=message):
        open_target(TargetSpec("compressor", reference), tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give a compressor"),
        ({"compressor": zlib.compress, "distance": max}, "Give one of"),
        ({"distance": max, "separator": " "}, "concatenates its inputs itself"),
        ({"distance": lambda x, y, level: 0}, r"cannot be called as f\(x, y\).*level"),
        ({"compressor": "gzip", "order": "yx"}, "Unknown order"),
        ({"compressor": "gzip", "strip": -1}, "0 or more"),
    ],
)
def test_arguments_that_make_no_target_are_refused(arguments, message):
    with pytest.raises(BadInput, match=message):
        make_target(**arguments)


def test_two_spellings_select_one_target():
    selection = Selection.from_settings({"plugin": ["deflate", "deflate:level=6"]}, Path())
    assert [target.spec.name for target in selection.open_all()[0]] == ["deflate"]


def test_all_gives_each_target_the_join():
    selection = Selection.from_settings({"all": True, "separator": r"\t\xff"}, Path())
    targets, _ = selection.open_all()
    assert {"deflate", "brotli", "lzma"} <= {target.spec.name for target in targets}
    assert {target.spec.join.separator for target in targets} == {b"\t\xff"}
