"""npm packages, TypeScript, arguments and codecs. The tests write the packages themselves."""

import json
import shutil
from pathlib import Path

import pytest

from ncdfuzz import BadInput
from ncdfuzz.foreign.javascript import open_javascript
from ncdfuzz.foreign.node import JavaScriptError
from ncdfuzz.measure.checks import find_check
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.search.generate.clues import Clues

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


@pytest.fixture
def install(write):
    def install(package, files, **about):
        about = {"name": package, "version": "1.2.3", **about}
        for name, text in {**files, "package.json": json.dumps(about)}.items():
            write(f"node_modules/{package}/{name}", text)

    return install


@pytest.fixture
def distance(tmp_path):
    return lambda name, root=tmp_path: open_javascript(TargetSpec("distance", name), root)


@pytest.fixture
def codec(write, tmp_path):
    def codec(compress, decompress="", **said):
        write(
            "c.cjs",
            f"const z = require('zlib'); exports.f = {compress}; exports.g = {decompress or 0}",
        )
        named = {"decompressor": decompress and "c.cjs:g", "guess_text": not said}
        return open_javascript(TargetSpec("compressor", "c.cjs:f", **named, **said), tmp_path)

    return codec


COMMON, MODULE = "exports.f = (x) => x.length", "export const f = (x) => x.length"


@pytest.mark.parametrize(
    ("package", "name", "files", "about"),
    [
        ("lib", "lib:f", {"index.js": COMMON}, {}),
        ("lib", "lib", {"index.js": "module.exports = (x) => x.length"}, {}),
        ("lib", "lib/deep/part:f", {"deep/part.js": COMMON}, {}),
        ("@org/lib", "@org/lib/deep:f", {"deep/index.js": COMMON}, {}),
        ("lib", "lib:f", {"a.js": f"await 0; {MODULE}"}, {"type": "module", "main": "a.js"}),
        (
            "@org/lib",
            "@org/lib/b:f",
            {"a.mjs": MODULE},
            {"exports": {"./b": {"import": "./a.mjs"}}},
        ),
    ],
)
def test_each_kind_of_package_is_found(install, distance, tmp_path, package, name, files, about):
    install(package, files, **about)
    (tmp_path / "src").mkdir()
    target = distance(f"npm:{name}", tmp_path / "src")
    assert target.distance("abc", "") == 3
    assert target.build.startswith(f"{package} 1.2.3, node ")


def test_an_upgraded_package_is_a_new_build_with_new_code(install, distance):
    for version in (1, 2):
        install("lib", {"index.js": f"exports.f = () => {version}"}, version=f"{version}.0.0")
        assert distance("npm:lib:f").distance("", "") == version


CLASSES = """
exports.Modern = class {
  constructor(a, o) { this.n = a + o.b }
  get(x, y, c = 0) { return this.n + c }
};
exports.Old = function (a) { this.n = a };
exports.Old.prototype.get = function () { return this.n };
exports.make = (a) => ({ get: () => a });
exports.plain = (x, y, a, o) => a + (o?.b ?? 0) + (o?.on === true);
"""


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Modern(4, b=1).get", 5),
        ("Modern(4, {b: 1}).get(2)", 7),
        ("Old(4).get", 4),
        ("make(4).get", 4),
        ("plain(0.5)", 0.5),
        ("plain(0.5, b=2, on=true)", 3.5),
    ],
)
def test_arguments_construct_a_class_or_follow_the_inputs(install, distance, name, value):
    install("lib", {"index.js": CLASSES})
    assert distance(f"npm:lib:{name}").distance("", "") == value


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("npm:@org/absent/part:f", "Run `npm install @org/absent`"),
        ("npm:lib:plian", "Did you mean 'plain'"),
        ("npm:lib:Modern(4, b=1).gte", "Choose from: get"),
        ("npm:lib:Modern(4)", "Name one of its methods"),
        ("npm:lib:plain(process.exit())", "not plain values"),
        ("npm:lib:plain(b'a')", "must fit in JSON"),
    ],
)
def test_a_wrong_name_says_what_to_do(install, distance, name, message):
    install("lib", {"index.js": CLASSES})
    with pytest.raises(BadInput, match=message):
        distance(name)


def test_an_exception_has_its_type_and_its_innermost_line_outside_node(install, write, distance):
    install("lib", {"index.js": "\n\nexports.f = () => Buffer.alloc(-1)"})
    write("wrapper.cjs", "module.exports = () => require('lib').f()")
    with pytest.raises(JavaScriptError, match=r"\(index.js, line 3\)$") as caught:
        distance("wrapper.cjs").distance("", "")
    assert type(caught.value).__name__ == "RangeError"
    assert "Error" in [each.__name__ for each in type(caught.value).__mro__]


DECODE = "(d) => z.deflateSync(new TextEncoder().encode(d))"
AS_BYTES = "(d) => Uint8Array.from(d)"  # every letter of a string becomes 0


@pytest.mark.parametrize(
    ("compress", "decompress", "said", "takes_strings"),
    [
        ("(d) => z.deflateSync(d)", "", {}, False),
        ("(d) => z.deflateSync(d)", "(d) => z.inflateSync(d)", {}, False),
        ("(d) => z.deflateSync(d)", "(d) => z.inflateSync(d).toString()", {}, True),
        ("(d) => z.deflateSync(d).toString('base64')", "", {}, False),
        ("(d) => d.toUpperCase()", "", {}, True),
        ("(d) => [...JSON.stringify(d)].map((c) => c.charCodeAt())", "", {}, True),
        ("(d) => d.subarray(1)", "", {}, False),
        ("(d) => d.slice(1)", "", {}, False),
        (DECODE, "", {}, True),
        (DECODE, "", {"text": False}, False),
        (AS_BYTES, "", {}, False),
        (AS_BYTES, "", {"text": True}, False),
        ("(d) => z.deflateSync(d)", "", {"text": True}, True),
    ],
)
def test_a_compressor_gets_the_type_it_takes(codec, compress, decompress, said, takes_strings):
    target = codec(compress, decompress, **said)
    assert target.spec.text == target.compressor.text_only == takes_strings


@pytest.mark.parametrize(
    ("compress", "decompress"),
    [
        (r"(s) => '\udc00' + s + '\ud800'", r"(s) => s.match(/^\udc00([^]*)\ud800$/)[1]"),
        ("(s) => [...s].map((c) => c.codePointAt())", "(a) => String.fromCodePoint(...a)"),
        ("async (b) => new Uint8Array(b).buffer", "async (a) => [...new Uint8Array(a.slice())]"),
    ],
)
def test_the_decompressor_gets_the_compressed_value_as_it_is(codec, compress, decompress):
    compressor = codec(compress, decompress).compressor
    for data in (b"", "\ufeffa\0é😀".encode()):
        assert compressor.decompress(compressor.compress(data)) == data


@pytest.mark.parametrize(
    ("text", "result"), [("null", "null"), ("1", "1"), ("", "undefined"), ("\ufffd", r"'\ud800'")]
)
def test_a_result_of_another_type_never_equals_the_input(codec, text, result):
    compressor = codec("(s) => s.trim()", f"() => {result}").compressor
    assert compressor.decompress(compressor.compress(text.encode())) != text.encode()


def test_clues_come_from_the_files_that_define_both_functions(install, tmp_path):
    files = {
        "index.js": "for (const part of ['a', 'b', 'c']) exports[part] = require(`./${part}`)",
        "a.js": "module.exports = (s) => s.replace('packs', require('./table').mark)",
        "b.js": "module.exports = (s) => s.replace('unpacks', '')",
        "c.js": "module.exports = 'unrelated'",
        "table.js": "exports.mark = 'imported'",
    }
    install("lib", files)
    target = open_javascript(
        TargetSpec("compressor", "npm:lib:a", decompressor="npm:lib:b"), tmp_path
    )
    words = set(Clues.of(target, [find_check("roundtrip")]).words)
    assert {b"packs", b"unpacks", b"imported"} <= words and b"unrelated" not in words


@pytest.fixture(params=["node", "tsx", "esbuild"])
def suffix(request, tmp_path):
    """Sets up one way of running TypeScript, and gives the suffix that its imports need."""
    if request.param == "node":
        return ".ts"
    if not (program := shutil.which(request.param)):
        pytest.skip(f"needs {request.param} on PATH")
    folders = Path(program).resolve().parents
    package = next(each for each in folders if each.parent.name == "node_modules")
    (tmp_path / "node_modules").mkdir(exist_ok=True)
    (tmp_path / "node_modules" / request.param).symlink_to(package)
    return ""


@pytest.mark.slow
@pytest.mark.parametrize("package", ['{"type": "module"}', "{}"])
def test_typescript_runs_with_its_imports_and_lines(install, write, distance, suffix, package):
    install("lib", {"index.js": COMMON})
    write("package.json", package)
    write(
        "src/part.ts",
        "interface Unused {\n}\nexport function check(x: string): void {\n"
        "  if (x === 'magic') throw new RangeError('no');\n}",
    )
    write(
        "src/main.ts",
        f"import {{ f }} from 'lib';\nimport {{ check }} from './part{suffix}';\n"
        "export const d = async (x: string, y: string): Promise<number> => (check(y), f(x));",
    )
    target = distance("src/main.ts:d")
    assert target.distance("abc", "") == 3
    with pytest.raises(JavaScriptError, match=r"no \(part.ts, line 4\)"):
        target.distance("", "magic")
    assert "part.ts" in {Path(file).name for file in target.files()}
    assert b"magic" in Clues.of(target).words


def test_typescript_without_a_compiler_says_what_to_install(write, distance):
    write("a.ts", "enum E { A }\nexport default (): number => E.A")
    with pytest.raises(BadInput, match="npm install --save-dev tsx"):
        distance("a.ts")
