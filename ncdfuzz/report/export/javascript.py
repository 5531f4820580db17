"""Write cases as a JavaScript test file for `node --test`, vitest or jest."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ncdfuzz import foreign
from ncdfuzz.corpus.format import encode_input
from ncdfuzz.foreign.javascript import steps_as_json
from ncdfuzz.model.errors import Unavailable
from ncdfuzz.model.policy import GUARANTEES
from ncdfuzz.model.reference import parse_reference
from ncdfuzz.report.export.groups import ORDERS, Group, assemble, describe_case, helpers_in

_HEADER = """\
// Violations found by ncdfuzz. Each test fails until its violation is fixed.
// Run this file with `node --test`, vitest or jest, from the folder where you exported it."""
_IMPORT = re.compile(r"import (?:\* as )?(.+) from ([^;]+)")
_NCD = """\
async function distance{n}(x, y) {{
  const [cx, cy] = [await size{n}(x), await size{n}(y)];
  return ((await concatenated{n}(x, y)) - min(cx, cy)) / max(cx, cy);
}}"""


def check_exportable(group: Group) -> None:
    """Raise `Unavailable` if the group cannot be written in JavaScript."""
    if group.language != "javascript":
        raise Unavailable("It is not JavaScript. Use --format pytest.")
    if not group.policy.is_raw:
        raise Unavailable(f"Policy {group.policy.name} is written in Python. Use --format raw.")


def render(groups: list[Group], out: Path) -> str:
    is_module, tests = _is_module(out), [test for group in groups for test in _tests(group)]
    shared = Path(foreign.__file__).with_name("helpers.cjs")
    definitions = helpers_in(shared, Path(__file__).with_name("helpers.mjs.tmpl"))
    for group in groups:
        definitions |= _functions(group, is_module)
    if not is_module:
        definitions["test"] = 'const test = globalThis.test ?? require("node:test");'
    imports, blocks = assemble(definitions, tests)
    if not is_module:
        imports = [_IMPORT.sub(r"const \1 = require(\2)", line) for line in imports]
    header = "// @ts-nocheck\n" * out.suffix.endswith("ts") + _HEADER
    return "\n\n".join([header, "\n".join(imports), *blocks]) + "\n"


def _is_module(out: Path) -> bool:
    """Jest needs a flag to load an ES module, and vitest cannot be imported from CommonJS."""
    packages = (folder / "package.json" for folder in out.absolute().parents)
    if out.suffix == ".js" and (package := next(filter(Path.is_file, packages), None)):
        return bool(re.search(rb'"type"\s*:\s*"module"|"vitest"', package.read_bytes()))
    return out.suffix != ".cjs"


def _functions(group: Group, is_module: bool) -> dict[str, str]:
    spec, join, n, source = group.spec, group.spec.join, group.suffix, group.source
    target = f"(data) => {source.call}" if source else _find(spec.name, group.root, is_module)
    target = f"mayRefuse({target}, {json.dumps(spec.allow)})" if spec.allow else target
    size = f"bytesOf(await compress{n}(data)).length"
    between = [_literal(join.separator)] if join.separator else []
    pairs = ([first, *between, second] for first, second in ("xy", "yx"))
    both = (" + ".join(p) if group.takes_strings else f"concat({', '.join(p)})" for p in pairs)
    xy, yx = (f"await size{n}({each})" for each in both)
    values = {
        "compare" if spec.kind == "distance" else "compress": target,
        "decompress": spec.decompressor and _find(spec.decompressor, group.root, is_module),
        "size": f"async (data) => {f'max(0, {size} - {join.strip})' if join.strip else size}",
        "concatenated": f"async (x, y) => {ORDERS[join.order].format(xy=xy, yx=yx)}",
        "distance": "async (x, y) => " + group.as_distance(f"await compare{n}(x, y)"),
    }
    functions = {name + n: f"const {name}{n} = {value};" for name, value in values.items()}
    if source:
        functions[f"compress{n}"] += f"\n{source.imports}\n"
    return functions if spec.kind == "distance" else functions | {f"distance{n}": _NCD.format(n=n)}


def _find(name: str, root: Path, is_module: bool) -> str:
    """The expression that loads the user's function."""
    place, steps = parse_reference(name)
    if place.startswith("npm:"):
        package, project = _string(place[4:]), _string(str(root / "package.json"))
        module, common = f"await loadPackage({package}, {project})", f"require({package})"
    else:
        file = _string(str(root / place))
        module, common = f"await import(pathToFileURL({file}).href)", f"require(resolve({file}))"
    return f"find({module if is_module else common}, {steps_as_json(steps)[1:-1]})"


def _tests(group: Group) -> Iterator[str]:
    for name, case in group.cases.items():
        lines = ["async () => {"]
        for variable, source in group.inputs(case, _literal).items():
            parts = source if isinstance(source, list) else [_literal(source)]
            value = f"concat({', '.join(parts)})" + ".toString()" * group.takes_strings
            if group.takes_strings and isinstance(source, bytes):
                value = _string(source.decode())
            lines.append(f"const {variable} = {value};")
        lines += ["const y = x;"] * (case.check == "identity")
        message = _string(describe_case(case))
        if case.check in GUARANTEES or case.check == "threshold":  # these are about one pair
            function = ("compare" if group.spec.kind == "distance" else "distance") + group.suffix
            message += f' + ". It now gives " + (await {function}(x, y))'
        lines.append(f"const message = {message};")
        lines += [f"assert.ok({each}, message);" for each in group.assertions(case, "await ")]
        body = "\n  ".join(lines) + "\n}"
        yield f'test("{name}", {f"unlessRefused({body})" if group.spec.allow else body});'


def _literal(data: bytes) -> str:
    ((kind, written),) = encode_input(data).items()
    return f'Buffer.from("{written}", "hex")' if kind == "hex" else _string(written)


def _string(text: str) -> str:
    """Visible characters stay as they are, and all others are escaped."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)
