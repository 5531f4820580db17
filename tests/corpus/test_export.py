import json
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ncdfuzz import load_case
from ncdfuzz.corpus.format import ARITIES
from ncdfuzz.measure.checks import BOUNDS, find_check, judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.target import Concatenation
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import all_policies, make_policy, make_target
from ncdfuzz.report.export.files import export_source

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
RECIPE = (
    Segment(Noise(2**64, 9000, 7, 253), 20000, 8000),
    Segment(b"\xff\x00a", 11, 5),
    Segment(Noise(3, 1 << 24, 256, 0), 40000, 4097),
)
AWKWARD = '"\'\'\'"""`${x}` */ \\\n\r\u2028\x00 é\ud800 isFinite {d}'
FAULTY_JS = """\
const { deflateSync } = require("node:zlib");
exports.ncd = async (x, y) => {
  const [cx, cy, cxy] = [x, y, x + y].map((text) => deflateSync(text).length);
  return (cxy - Math.min(cx, cy)) / Math.max(cx, cy);
};
"""


def verdicts_of_export(cases):
    """Whether each exported Python test fails."""
    names = {}
    exec(export_source(cases, Selection(), "pytest", None).source, names)
    for test in (value for name, value in names.items() if name.startswith("test_")):
        try:
            test()
            yield False
        except AssertionError, ZeroDivisionError:
            yield True


def node_test(folder, name):
    command = ["node", "--test", "--test-reporter=tap", name]
    shown = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return [line == "not ok" for line in re.findall(r"^(ok|not ok) \d+ - \w+_\w{12}", shown, re.M)]


def test_a_pytest_file_fails_until_the_function_is_fixed(cli, save, mine, run_pytest, tmp_path):
    save("mine.py:ncd", kind="distance", working=AWKWARD, build=AWKWARD)
    assert "ncdfuzz --distance mine.py:ncd" in cli("export", status=2).stderr
    cli("export", "--distance", "mine.py:ncd", "--out", "test_found.py", status=0)
    assert not re.search("import.*ncdfuzz|from ncdfuzz", (tmp_path / "test_found.py").read_text())
    assert "\n1 failed in" in run_pytest("test_found.py").stdout
    mine.write_text(mine.read_text().replace("(cxy - min(cx, cy))", "max(0, cxy - min(cx, cy))"))
    assert "\n1 passed in" in run_pytest("test_found.py").stdout


def test_a_file_in_a_package_is_exported_with_its_imports(cli, save, mine, run_pytest, tmp_path):
    package = tmp_path / "src" / "exported_package"
    package.mkdir(parents=True)
    mine.rename(package / "inner.py")
    (package / "__init__.py").touch()
    (package / "outer.py").write_text("from .inner import ncd\n")
    name = "src/exported_package/outer.py:ncd"
    save(name, kind="distance")
    cli("export", "--distance", name, "--out", "test_found.py", status=0)
    assert "\n1 failed in" in run_pytest("test_found.py").stdout


@needs_node
def test_a_node_file_fails_until_the_function_is_fixed(cli, save, tmp_path):
    (tmp_path / "mine.cjs").write_text(FAULTY_JS)
    inputs = (b"pewpew", b"pewpew")
    save("mine.cjs:ncd", inputs, kind="distance", text=True, working=AWKWARD, build=AWKWARD)
    cli("export", "--distance", "mine.cjs:ncd", "--out", "found.mjs", status=0)
    assert node_test(tmp_path, "found.mjs") == [True]
    (tmp_path / "mine.cjs").write_text(FAULTY_JS.replace("return (", "return Math.max(0, "))
    assert node_test(tmp_path, "found.mjs") == [False]


EXPORTED = [name for name in ARITIES if name != "roundtrip"]


@given(
    check=st.sampled_from(EXPORTED),
    policy=st.sampled_from(all_policies()),
    inputs=st.lists(st.sampled_from([b"", b"a", b"aaaa", b"baaa", b"pewpew"]), min_size=3),
    tolerance=st.sampled_from([0.0, 0.05, 0.5]),
    separator=st.sampled_from([b"", b"'\xff"]),
    strip=st.sampled_from([0, 8]),
    order=st.sampled_from(["xy", "min", "mean"]),
)
def test_exported_assertions_agree_with_the_checks(check, policy, inputs, tolerance, **join):
    meter = Meter(make_target("deflate", **join), policy)
    case = judge_case(meter, check, tuple(inputs[: find_check(check).arity]), tolerance)
    assume(check != "separation" or case.x != case.y)
    if case.value is not None or check == "defined":
        assert list(verdicts_of_export([case])) == [is_broken(case, meter)]


def is_broken(case, meter=None):
    """The case of one bound holds its inputs to all three."""
    if case.check not in BOUNDS:
        return case.verdict.violated
    policy = meter.policy if meter else make_policy("raw")
    return policy.broken_by(policy.value(case.sizes, case.x == case.y)) is not None


def edge_cases(target):
    """For each check, inputs with a tolerance just under and just over their excess."""
    meter = Meter(target, make_policy("raw"))
    for name in EXPORTED:
        for inputs in ((b"aaaa", b"b", b"aaaaa"), (b"pewpew",) * 3, (RECIPE, b"a", b"")):
            inputs = inputs[: ARITIES[name]]
            if name == "separation" and inputs[0] == inputs[1]:
                continue  # no such case is ever saved
            excess = max(judge_case(meter, name, inputs).verdict.depth, 0)
            for tolerance in {excess * 0.9, excess * 1.1}:
                yield judge_case(meter, name, inputs, tolerance)


def test_each_check_is_exported_with_its_tolerance():
    cases = list(dict.fromkeys(edge_cases(make_target("deflate"))))
    assert list(verdicts_of_export(cases)) == list(map(is_broken, cases))


@needs_node
@pytest.mark.slow
def test_node_assertions_agree_with_the_checks(tmp_path):
    joined = make_target("node-deflate", separator=b'"\xff', strip=2, order="mean")
    cases = list(dict.fromkeys([*edge_cases(make_target("node-gzip")), *edge_cases(joined)]))
    source = export_source(cases, Selection(), None, None).source
    (tmp_path / "all.mjs").write_text(source)
    assert node_test(tmp_path, "all.mjs") == list(map(is_broken, cases))

    expression = re.search(r"const x = (concat\(repeat.*);", source)[1]
    helpers = source[: source.index("test(")]
    script = ["node", "--input-type=module", "-e", f"{helpers}process.stdout.write({expression})"]
    assert subprocess.check_output(script) == expand(RECIPE)


def test_a_recipe_stays_small_and_expands_alike(save):
    case = load_case(save(inputs=(RECIPE,), check="identity"))
    source, names = export_source([case], Selection(), None, None).source, {}
    assert len(source) < 2000
    exec(source, names)
    assert eval(re.search(r" x = (.*)", source)[1], names) == expand(RECIPE)


@pytest.mark.parametrize("name", catalog().compressors.factories)
def test_a_plugins_source_gives_its_sizes(name):
    try:
        compressor = catalog().compressors.get(name)
    except ValueError as error:
        pytest.skip(str(error))
    if compressor.source and compressor.source.language == "python":
        names = {"data": expand(RECIPE)[19900:20100]}
        exec(f"{compressor.source.imports}\noutput = {compressor.source.call}", names)
        assert len(names["output"]) == len(compressor.compress(names["data"]))


@pytest.mark.parametrize(
    ("kind", "name"), [("command", "gzip -cn"), ("compressor", "zlib:compress")]
)
def test_programs_and_compressor_functions_are_exported(cli, save, kind, name):
    save(name, (b"pewpew", b"pewpew"), kind=kind)
    names = {}
    exec(cli("export", f"--{kind}", name, status=0).stdout, names)
    assert names["distance"](b"pewpew", b"pewpew") < 0


def test_a_parameter_from_a_file_never_becomes_code(cli, save, tmp_path):
    (tmp_path / "loose.py").write_text(
        "import zlib, ncdfuzz\n"
        "def make(level):\n"
        "    source = ncdfuzz.Source('python', 'import zlib', f'zlib.compress(data, {level})')\n"
        "    return ncdfuzz.Compressor(name='loose', compress=zlib.compress, source=source)\n"
        "@ncdfuzz.hookimpl\n"
        "def ncdfuzz_compressors():\n"
        "    parameters = {'level': ncdfuzz.Parameter('6')}\n"
        "    return [ncdfuzz.Factory(name='loose', make=make, parameters=parameters)]\n"
    )
    path = save()
    path.write_text(path.read_text().replace('"deflate"', '"loose:level=print(6)"'))
    assert "not safe to write as code" in cli("export", "--load", "loose.py", status=2).stderr


def test_raw_files_give_the_sizes(cli, save, tmp_path):
    path = save(inputs=(b":-) :-)",) * 2, join=Concatenation(b" "))
    assert cli("export", "--format", "raw", "--out", "raw", "--json", status=0).json["cases"] == 1
    folder = tmp_path / "raw" / path.parent.name / path.stem
    files = [Path(folder, f"{name}.bin").read_bytes() for name in ("x", "y", "xy")]
    assert [len(zlib.compress(data)) for data in files] == json.loads(path.read_text())["sizes"]


def test_export_overwrites_nothing_unasked(cli, save, mine):
    save()
    before = mine.read_text()
    assert "--force" in cli("export", "--out", "mine.py", status=2).stderr
    assert "Use --format pytest" in cli("export", "--out", "found.mjs", status=2).stderr
    assert mine.read_text() == before
    cli("export", "--out", "mine.py", "--force", status=0)
    assert "def test_lower_" in mine.read_text()
