"""The name of a user's function, such as `app:Matcher(3).similarity` or `npm:leven:default`.

A name is only parsed here. Its arguments must be literals, so no part of it ever runs as code.
"""

import ast
import re
from pathlib import Path
from typing import Any, NamedTuple

from ncdfuzz.model.errors import BadInput

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_JAVASCRIPT_LITERALS = {"true": True, "false": False, "null": None}
_LONGEST_REFERENCE = 4096
_NAME = r"[\w$]+"
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# The last colon before the first call ends the place, since a path or an argument may hold one too.
_PARTS = re.compile(rf"(.+?):({_NAME}(?:\.{_NAME})*(?:\(.*)?)", re.DOTALL)
_STEP = re.compile(rf"({_NAME})(?:\(((?:{_STRING}|[^'\"])*?)\))?(?:\.(?!\Z)|\Z)", re.DOTALL)


class Step(NamedTuple):
    """One attribute, with the arguments that it is called with, if any."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    called: bool


class Reference(NamedTuple):
    place: str
    """A module, a file, or `npm:PACKAGE`."""
    steps: tuple[Step, ...]


def parse_reference(text: str) -> Reference:
    """A JavaScript file or an npm package without a function means its default export."""
    if len(text) > _LONGEST_REFERENCE:
        raise BadInput(f"A function's name is limited to {_LONGEST_REFERENCE:,} characters.")
    is_bare_package = text.startswith("npm:") and text.count(":") == 1
    if is_bare_package or (text.endswith(_JAVASCRIPT) and ":" not in Path(text).name):
        return Reference(text, (Step("default", (), {}, False),))
    if not (parts := _PARTS.fullmatch(text)):
        raise BadInput(
            f"{text!r} does not name a function. Write MODULE:FUNCTION or FILE.py:FUNCTION, with "
            "any arguments in parentheses, as in app:Matcher(3).similarity."
        )
    place, rest = parts.groups()
    steps = []
    while rest:
        if not (step := _STEP.match(rest)):
            raise BadInput(f"Cannot read {rest!r} in {text!r}. Check its parentheses and quotes.")
        name, arguments = step.groups()
        steps.append(Step(name, *_literals(arguments or "", text), arguments is not None))
        rest = rest[step.end() :]
    return Reference(place, tuple(steps))


def is_javascript(text: str) -> bool:
    place = parse_reference(text).place
    return place.startswith("npm:") or place.endswith(_JAVASCRIPT)


def _literals(source: str, text: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    try:
        call = _JavaScriptLiterals().visit(ast.parse(f"f({source})", mode="eval")).body
        names = [keyword.arg for keyword in call.keywords]
        if not isinstance(call.func, ast.Name) or None in names or len(set(names)) < len(names):
            raise ValueError(source)
        keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        return tuple(map(ast.literal_eval, call.args)), keywords
    except SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError:
        raise BadInput(
            f"The arguments ({source}) in {text!r} are not plain values. Give only literals, such "
            "as 4, weight=0.5 or 'word'. For anything else, name a function that passes it."
        ) from None


class _JavaScriptLiterals(ast.NodeTransformer):
    """Accepts `true`, `false`, `null` and `{key: 1}` as JavaScript programmers write them."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        known = node.id in _JAVASCRIPT_LITERALS
        return ast.Constant(_JAVASCRIPT_LITERALS[node.id]) if known else node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        node.keys = [ast.Constant(k.id) if isinstance(k, ast.Name) else k for k in node.keys]
        return self.generic_visit(node)
