"""Write cases as a pytest file."""

import ast
import inspect
import shlex
import textwrap
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType

from ncdfuzz.model.errors import Unavailable
from ncdfuzz.model.policy import LEAST_GAP, Policy, raw_ratio
from ncdfuzz.model.reference import parse_reference
from ncdfuzz.report.export.groups import ORDERS, Group, assemble, describe_case, helpers_in

_HEADER = '''\
"""Violations found by ncdfuzz. Each test fails until its violation is fixed.

Run pytest on this file from the folder where you exported it.
"""'''


def check_exportable(group: Group) -> None:
    """Raise `Unavailable` if the group cannot be written in Python."""
    if group.language != "python":
        raise Unavailable("It is JavaScript. Use --format node.")
    _formula(group.policy)


def render(groups: list[Group], out: Path) -> str:
    definitions = helpers_in(Path(__file__).with_name("helpers.py.tmpl"))
    for group in groups:
        definitions |= {name + group.suffix: code for name, code in _functions(group, group.suffix)}
    imports, blocks = assemble(definitions, [test for group in groups for test in _tests(group)])
    top = "\n\n".join(filter(None, [_HEADER, "\n".join(sorted(imports))]))
    return "\n\n\n".join([top, *blocks]) + "\n"


def _functions(group: Group, n: str) -> Iterator[tuple[str, str]]:
    spec, join, root, policy = group.spec, group.spec.join, group.root, group.policy
    name = "function" if spec.kind == "distance" else "compress"
    if group.source:
        code = f"{group.source.imports}\ndef {name}{n}(data):\n    return {group.source.call}"
    elif spec.kind == "command":
        arguments = f"{shlex.split(spec.name)!r}, input=data, cwd={str(root)!r}"
        code = f"def {name}{n}(data):\n    return subprocess.check_output({arguments})"
    else:
        code = f"{name}{n} = {_load(spec.name, root)}"
    yield name, code + f"\n{name}{n} = may_refuse({name}{n}, {spec.allow!r})" * bool(spec.allow)
    if spec.kind == "distance":
        call = group.as_distance(f"float(function{n}(x, y))")
        sizes, first = f"1, 1, 1 + {call}", ""
        if "separation" in policy.guarantees:  # as in `Policy.sizes_for`
            whole = round(1 / LEAST_GAP)
            sizes = f"{whole}, {whole}, {whole} * (1 + max({call}, {LEAST_GAP}))"
        if policy.equal_at_low:  # as in `Policy.adjust`
            first = f"if {call} == 0:\n    return {float(policy.low)}\n"
        yield "distance", _distance(n, group, sizes, call, first)
        return
    output = f"compress{n}(data)"
    if spec.decompressor:
        output = f"encoded({output})"
        yield "decompress", f"decompress{n} = {_load(spec.decompressor, root)}"
    size = f"max(0, len({output}) - {join.strip})" if join.strip else f"len({output})"
    yield "size", f"def size{n}(data):\n    return {size}"
    plus = f" + {_literal(join.separator, group)} + " if join.separator else " + "
    size = ORDERS[join.order].format(xy=f"size{n}(x{plus}y)", yx=f"size{n}(y{plus}x)")
    yield "concatenated", f"def concatenated{n}(x, y):\n    return {size}"
    each, both = f"size{n}(x), size{n}(y)", f"concatenated{n}(x, y)"
    raw = f"({both} - min({each})) / max({each})"
    yield "distance", _distance(n, group, f"{each}, {both}", raw)


def _load(name: str, root: Path) -> str:
    """The expression that loads the user's function."""
    place, steps = parse_reference(name)
    is_file = place.endswith(".py")
    place, folder = (str(root / place), (root / place).parent) if is_file else (place, root)
    code = f"load({place!r}, {str(folder)!r})"
    for step in steps:
        keywords = (f"{key}={value!r}" for key, value in step.keywords.items())
        code, given = f"{code}.{step.name}", [*map(repr, step.arguments), *keywords]
        if step.called and step is steps[-1]:
            code = f"with_arguments({', '.join([code, *given])})"
        elif step.called:
            code += f"({', '.join(given)})"
    return code


def _distance(n: str, group: Group, sizes: str, raw: str, first: str = "") -> str:
    body, policy = f"return {raw}", group.policy
    if definitions := _formula(policy):
        # The formula is defined inside the function, so that two policies may use the same name.
        ratio = f"numerator, denominator = {policy.formula.__name__}({sizes})"
        body = "\n\n".join([*reversed(definitions), f"{ratio}\nreturn numerator / denominator"])
    body = first + body
    if policy.longer_first:
        x, y = (f"encoded({name})" if group.takes_strings else name for name in "xy")
        body = f"if (len({x}), {x}) < (len({y}), {y}):\n    x, y = y, x\n{body}"
    if policy.equal_at_low:
        body = f"if x == y:\n    return {float(policy.low)}\n{body}"
    return f"def distance{n}(x, y):\n{textwrap.indent(body, '    ')}"


def _tests(group: Group) -> Iterator[str]:
    for name, case in group.cases.items():
        lines = [f"def test_{name}():"]
        for variable, parts in group.inputs(case, repr).items():
            if isinstance(parts, list):
                value = parts[0] if len(parts) == 1 else f"b''.join([{', '.join(parts)}])"
                lines.append(f"{variable} = {value}" + ".decode()" * group.takes_strings)
            else:
                lines.append(f"{variable} = {_literal(parts, group)}")
        lines += ["y = x"] * (case.check == "identity")
        lines.append(f"saved = {describe_case(case)!r}")
        guard = "with suppress(Refused):\n        " * bool(group.spec.allow)
        for assertion in group.assertions(case):
            lines.append(f"{guard}assert {assertion.replace('isFinite', 'math.isfinite')}, saved")
        yield "\n    ".join(lines)


def _literal(data: bytes, group: Group) -> str:
    return repr(data.decode() if group.takes_strings else data)


def _formula(policy: Policy) -> list[str]:
    if policy.formula is raw_ratio:
        return []
    definitions: dict[str, str] = {}
    try:
        _define(getattr(policy.formula, "__name__", ""), policy.formula, definitions)
    except OSError, TypeError:
        raise Unavailable(
            f"The formula of policy {policy.name} cannot be copied as source. Use --format raw."
        ) from None
    return list(definitions.values())


def _define(name: str, value: object, definitions: dict[str, str]) -> None:
    """Add the source code of `value` to `definitions`, with that of the globals that it reads."""
    if name in definitions:
        return
    if isinstance(value, FunctionType) and value.__name__ == name and not value.__closure__:
        function = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
        assert isinstance(function, ast.FunctionDef)
        # Annotations and decorators may name things that the exported file does not have.
        function.returns, function.decorator_list = None, []
        for argument in function.args.args:
            argument.annotation = None
        definitions[name] = ast.unparse(function)
        for other, used in inspect.getclosurevars(value).globals.items():
            _define(other, used, definitions)
    elif isinstance(value, ModuleType):
        definitions[name] = f"import {value.__name__} as {name}"
    elif isinstance(value, BuiltinFunctionType) or value is Fraction:
        definitions[name] = f"from {value.__module__} import {value.__name__} as {name}"
    elif isinstance(value, int | float):
        definitions[name] = f"{name} = {value!r}"
    else:
        raise TypeError(name)
