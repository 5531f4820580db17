"""Find the literals, patterns and names in JavaScript or TypeScript source text.

The search builds inputs from them. They decide no verdict, so a misreading only costs time.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ncdfuzz.search.generate.characters import character_classes
from ncdfuzz.search.generate.python_code import Name, compile_pattern

_MOST_CHARACTERS = 200_000
_INHERITED_KEYS = ("constructor", "toString", "__proto__")
"""Every object inherits these keys, so they can confuse any code that uses one as a table."""

_ENDINGS = ("", ".js", ".ts", "/index.js", "/index.ts")
_IMPORTING = [Name(word) for word in ("from", "import", "require")]
_NUMBER = r"(?:0[xX][\da-fA-F_]{1,20}|\d[\d_]{0,20}(?:[eE]\d{1,2})?)(?![\w.])"
_TOKEN = re.compile(
    rf"""//.*|/\*(?s:.*?)(?:\*/|\Z)
    |(?P<string>"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?s:\\.|[^`\\])*+`)
    |(?P<name>[A-Za-z_$][\w$]*)
    |(?P<number>{_NUMBER}(?:\ *(?:\*\*?|<<)\ *{_NUMBER}){{0,3}})
    |\d[\w.]*|\S""",
    re.VERBOSE,
)
_REGEX = re.compile(r"/((?:\\.|\[(?:\\.|[^\]\\\n]){0,500}+\]|[^/\\\n\[]){1,1000}+)/([a-z]*)")
_ENDS_A_VALUE = re.compile(r"""(?!(?:return|case|typeof|yield)$)[\w$)\]"'`]""")
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(?s:(.)))")
_CONTROLS = dict(zip("nrtbfv0", "\n\r\t\b\f\v\0", strict=True))
_OWN_SYNTAX = re.compile(
    r"\\[pP]\{[\w=]*\}|\\u\{[\da-fA-F]{1,5}\}|\\k<\w+>|\(\?<(?=\w)|\[\^\]|\\?."
)
_FLAGS = {"i": re.IGNORECASE, "s": re.DOTALL, "m": re.MULTILINE}


def read_javascript(module: str) -> list[object]:
    """The values in the module at a `file:` URL, and in those that it imports by relative paths."""
    address = urlsplit(module)
    if address.scheme != "file":
        return []
    values: list[object] = []
    paths, left = [Path(unquote(address.path))], _MOST_CHARACTERS
    for path in paths:
        with suppress(OSError, ValueError), path.open(encoding="utf-8", errors="replace") as file:
            left -= len(source := file.read(left))
            tokens = list(values_in(source))
            values += (v for before, v in pairwise([None, *tokens]) if not _names_module(before, v))
            paths += [each for each in dict.fromkeys(_imports(path, tokens)) if each not in paths]
    return [*values, *_INHERITED_KEYS]


def values_in(source: str) -> Iterator[object]:
    """Yield the strings, integers, compiled patterns and `Name`s in the source, in order."""
    position, previous = 0, ""
    while token := _TOKEN.search(source, position):
        text = token[0]
        may_be_regex = text == "/" and not _ENDS_A_VALUE.match(previous)
        if may_be_regex and (regex := _REGEX.match(source, token.start())):
            token, text = regex, ")"
            yield _translated(*regex.groups())
        elif token["string"]:
            parts = re.split(r"\$\{[^{}]*\}", text[1:-1]) if text[0] == "`" else [text[1:-1]]
            yield from map(_unescaped, parts)
        elif token["name"]:
            yield Name(text)
        elif token["number"]:
            with suppress(ValueError):
                yield _product(text)
        position, previous = token.end(), previous if text[:2] in ("//", "/*") else text


def _names_module(before: object, token: object) -> bool:
    return isinstance(token, str) and before in _IMPORTING


def _imports(path: Path, tokens: list[object]) -> Iterator[Path]:
    for before, token in pairwise(tokens):
        if _names_module(before, token) and str(token).startswith("."):
            stem = str(token).removesuffix(".js")  # TypeScript writes "./a.js" to mean a.ts
            files = (path.parent / f"{stem}{end}" for end in _ENDINGS)
            yield from (file.resolve() for file in files if file.is_file())


def _unescaped(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        digits = found[1] or found[2] or found[3]
        return chr(int(digits, 16)) if digits else _CONTROLS.get(found[4], found[4])

    units = _ESCAPE.sub(plain, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "ignore")  # this turns each surrogate pair into a character


def _product(text: str) -> int:
    """The value of a number, or of a size such as 64 * 1024, 2 ** 16 or 1 << 16."""
    if "<<" in text:
        value, _, shift = text.rpartition("<<")
        return _product(value) << min(_product(shift), 64)
    if len(factors := re.split(r"(?<!\*)\*(?!\*)", text)) > 1:
        return math.prod(map(_product, factors))
    if "**" in text:
        base, _, power = text.partition("**")
        return int(_product(base) ** min(_product(power), 64))
    return int(text, 16) if "x" in text.lower() else int(float(text))


def _translated(pattern: str, flags: str) -> re.Pattern[str] | None:
    """The pattern in Python's syntax, or None if Python cannot express it."""
    parts, in_class = [], False
    for part in _OWN_SYNTAX.findall(pattern):
        in_class = part == "[" or (in_class and part != "]")
        if part[:3] in (r"\p{", r"\P{"):
            members = _some_members(part[3:-1], wanted=part[1] == "p")
            part = members if in_class else f"[{members}]"
        elif part.startswith(r"\u{"):
            part = re.escape(_unescaped(part))
        elif part.startswith(r"\k<"):
            part = f"(?P={part[3:-1]})"
        parts.append({"(?<": "(?P<", "[^]": r"[\s\S]"}.get(part, part))
    return compile_pattern("".join(parts), sum(_FLAGS.get(flag, 0) for flag in set(flags)))


def _some_members(name: str, *, wanted: bool) -> str:
    """Characters for `\\p{name}`. If that is no general category, take a few of every category."""
    classes = character_classes()
    categories = [each for each in classes if each.startswith(name) == wanted] or list(classes)
    chosen = (members for each in categories for members in classes[each])
    return re.escape("".join(members[:: 1 + len(members) // 8] for members in chosen))
