"""Each kind of target goes from `run` through failing tests to passing ones after its fix."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# Each bug is written <<bug|fix>>. The fixed functions still raise and use their whole scale.
PYTHON = """
def alike(x: str, y: str):
    return 1.0 if x == y else <<1.04|0.9>> if len(x) > len(y) else 0.25
def percent(x: str, y: str):
    return 0 if x == y else <<-3|3>> if len(x) > len(y) else 100
def weighted(x: str, y: str, top, *, weight):
    return (x != y) * (top * weight<< + 1|>>)
class Matcher:
    def __init__(self, least):
        self.least = least
    def score(self, x: str, y: str):
        return 100 if x == y else <<10|self.least>>
def picky(x: str, y: str):
    if len(x) != len(y)<<| or x > y>>:
        raise IndexError("not supported")
    return 2 if x > y else float(x != y)
def pack(text: str):
    return [ord(letter)<< % 256|>> for letter in text]
def unpack(codes):
    return "".join(map(chr, codes))
"""
JAVASCRIPT = r"""
exports.alike = (x, y) => (x === y ? 1 : x.length > y.length ? <<1.04|0.9>> : 0.25);
exports.percent = (x, y) => (x === y ? 0 : x.length > y.length ? <<-3|3>> : 100);
exports.weighted = (x, y, top, { weight }) => (x !== y) * (top * weight<< + 1|>>);
exports.Matcher = class {
  constructor(least) { this.least = least; }
  async score(x, y) { return x === y ? 100 : <<10|this.least>>; }
};
exports.picky = (x, y) => {
  if (x.length !== y.length<<| || x > y>>) throw new RangeError("not supported");
  return x > y ? 2 : Number(x !== y);
};
exports.pack = (text) => "\udc00" + text.<<trim|slice>>();
exports.unpack = (packed) => packed.match(/^\udc00([^]*)/)[1];
"""
TYPESCRIPT = "export const far = (x: string, y: string): number => (x === y ? 0 : <<1.5|1>>);"
KINDS = {
    "similarity": {"similarity": "{}:alike"},
    "scale": {"distance": "{}:percent", "scale": 100},
    "arguments": {"distance": "{}:weighted(4, weight=0.25)"},
    "threshold": {
        "similarity": "{}:Matcher(80).score",
        "scale": 100,
        "check": "threshold",
        "threshold": 80,
    },
    "allow": {"distance": "{}:picky", "allow": ["LookupError", "RangeError"]},
    "decompressor": {"compressor": "{}:pack", "decompressor": "{}:unpack", "check": "roundtrip"},
}


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program} on PATH")


def link(program, folder):
    """Make a tool that is installed elsewhere a package of the project."""
    needs(program)
    parents = Path(shutil.which(program)).resolve().parents
    package = next(each for each in parents if each.parent.name == "node_modules")
    (folder / "node_modules" / program).symlink_to(package)


@pytest.fixture
def write(tmp_path):
    def write(*, fixed):
        files = {
            "mine.py": PYTHON,
            "mine.cjs": JAVASCRIPT,
            "mine.ts": TYPESCRIPT,
            "node_modules/@org/lib/deep/index.js": JAVASCRIPT,
            "node_modules/@org/lib/package.json": '{"version": "1.0.<<0|1>>"}',
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(re.sub(r"<<(.*?)\|(.*?)>>", rf"\{1 + fixed}", text))
        shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)

    write(fixed=False)
    return write


@pytest.fixture
def search(cli, tmp_path):
    def search(settings, place):
        lines = (f"{key} = {json.dumps(v).replace('{}', place)}" for key, v in settings.items())
        (tmp_path / "pyproject.toml").write_text("\n".join(["[tool.ncdfuzz]", *lines]))
        cli("run", "--evals", 400, "--max-size", 32, "--seed", 1, "--jobs", 1, status=1)
        return len(list((tmp_path / "corpus").rglob("*.json")))

    return search


def outcomes(command, folder):
    """How many tests pass and how many fail under a JavaScript test runner."""
    flags = {"NODE_OPTIONS": "--experimental-vm-modules"} if command[-1].endswith(".mjs") else {}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | flags, capture_output=True, text=True
    )
    pattern = r'(?:# {}|"num{}edTests":) ?(\d+)'
    counts = [re.search(pattern.format(w, w.title()), done.stdout) for w in ("pass", "fail")]
    assert all(counts) and not re.search("(Reference|Type|Syntax)Error", done.stdout), done
    return tuple(int(count[1]) for count in counts)


NODE = ["node", "--test", "--test-reporter=tap"]
VITEST = ["vitest", "run", "--reporter=json", "--outputFile=/dev/stdout"]


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        *(
            pytest.param(settings, place, id=f"{kind}-{place}")
            for kind, settings in KINDS.items()
            for place in ("mine.py", "mine.cjs")
        ),
        pytest.param(KINDS["threshold"], "npm:@org/lib/deep", id="npm"),
        pytest.param(KINDS["decompressor"], "npm:@org/lib/deep", id="npm-codec"),
        pytest.param({"distance": "{}:far"}, "mine.ts", id="typescript"),
    ],
)
def test_tests_fail_until_the_fix(cli, write, search, run_pytest, tmp_path, settings, place):
    out, runner = "test_found.py" if place == "mine.py" else "found.test.mjs", NODE
    if place != "mine.py":
        needs("node")
    if place == "mine.ts":
        link("tsx", tmp_path)
        runner = [*NODE, "--import", "tsx"]
    count = search(settings, place)
    assert not cli("export", "--out", out, status=0).stderr
    for fixed, word in enumerate(["failed", "passed"]):
        write(fixed=fixed)
        cli("replay", status=1 - fixed)
        assert f"\n{count} {word} in" in run_pytest("-p", "ncdfuzz.pytest_plugin", "corpus").stdout
        if place == "mine.py":
            shown = run_pytest(out).stdout
            assert f"\n{count} {word} in" in shown and (fixed or "AssertionError: Exp" in shown)
        else:
            assert outcomes([*runner, out], tmp_path) == (count * fixed, count * (1 - fixed))


@pytest.mark.parametrize(
    ("runner", "place", "out"),
    [
        (NODE, "npm:@org/lib/deep", "found.test.js"),
        (VITEST, "npm:@org/lib/deep", "found.test.mjs"),
        (VITEST, "mine.ts", "found.test.ts"),
        (["jest", "--json"], "npm:@org/lib/deep", "found.test.mjs"),
        (["jest", "--json"], "mine.cjs", "found.test.js"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_each_javascript_runner_runs_an_export(cli, write, search, tmp_path, runner, place, out):
    needs(runner[0])
    (tmp_path / "package.json").write_text("{}")
    if runner[0] == "vitest":
        link("vitest", tmp_path)
        link("esbuild", tmp_path)
    count = search({"distance": "{}:far"} if place == "mine.ts" else KINDS["allow"], place)
    cli("export", "--out", out, status=0)
    assert outcomes([*runner, out], tmp_path) == (0, count)
    write(fixed=True)
    assert outcomes([*runner, out], tmp_path) == (count, 0)


def test_the_guide_can_be_followed_in_a_vitest_project(program, tmp_path):
    (tmp_path / "node_modules" / ".bin").mkdir(parents=True)
    (tmp_path / "src").mkdir()
    (tmp_path / "package.json").write_text('{"type": "module"}')
    for tool in ("vitest", "esbuild"):
        link(tool, tmp_path)
    (tmp_path / "node_modules" / ".bin" / "vitest").symlink_to(shutil.which("vitest"))
    guide = (Path(__file__).parents[2] / "docs" / "guides" / "javascript.md").read_text()
    steps = re.findall(r"^```(typescript|bash)\n(.*?)^```", guide, re.DOTALL | re.MULTILINE)
    assert len(steps) == 5
    variables = os.environ | {"PATH": f"{Path(program).parent}:{os.environ['PATH']}"}
    for language, text in steps:
        if language == "typescript":
            (tmp_path / "src" / "ncd.ts").write_text(text)
            continue
        # A budget in evaluations gives the same search on a busy machine.
        for line in text.replace(" run --", " run --evals 600 --seed 1 --jobs 1 --").splitlines():
            done = subprocess.run(
                line, shell=True, cwd=tmp_path, env=variables, capture_output=True
            )
            assert done.returncode == line.endswith("# exit 1"), done
