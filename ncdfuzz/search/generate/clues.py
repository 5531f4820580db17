"""What a target's own code reveals about the inputs that it treats specially."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ncdfuzz.foreign.javascript import Function
from ncdfuzz.model.check import Check
from ncdfuzz.model.target import Target
from ncdfuzz.registry.importing import is_built_in
from ncdfuzz.search.generate.javascript_code import read_javascript
from ncdfuzz.search.generate.python_code import Name, compile_pattern, read_python

_LONGEST_WORD, _LONGEST_PATTERN = 64, 1000
_MOST_WORDS, _MOST_NUMBERS, _MOST_PATTERNS = 200, 48, 16
_PARSERS = {
    "numbers": "int float complex Decimal Fraction isdigit Number parseInt parseFloat BigInt",
    "json": "json JSON orjson ujson yaml literal_eval",
    "times": "datetime fromisoformat strptime dateutil parsedate_to_datetime Date Temporal",
    "urls": "urllib urlparse urlsplit URL URLSearchParams decodeURI decodeURIComponent",
    "compressed": "decompress GzipFile gunzipSync inflateSync unzipSync",
    "addresses": "ipaddress inet_aton inet_pton isIP",
    "uuids": "uuid",
}
"""For each format in `formats.py`, the Python and JavaScript names of what reads it."""
_REGEX_NAMES = {"re", "regex", "RegExp"}
_REGEX_SYNTAX = re.compile(r"\\[A-Za-z.]|\[.+\]|\(.+\)|.[*+?|]|\{\d|^\^.|.\$$")


@dataclass(frozen=True)
class Clues:
    """Each list is in the order found, so what is nearest to the target comes first."""

    words: list[bytes]
    """Its string and bytes literals."""
    numbers: list[int]
    patterns: list[re.Pattern[Any]]
    formats: list[str]
    """The formats whose parsers it uses."""
    has_branches: bool
    """In Python, where atheris can follow them."""
    reads_inputs: bool
    """False for a compressor that hands its input straight to a library."""
    separator: bytes = b""
    """What stands between x and y when they are concatenated."""

    @classmethod
    def of(cls, target: Target, checks: Sequence[Check] = ()) -> Clues:
        code = read_python(target, checks)
        values = code.values
        scripts = [value.module for value in values if isinstance(value, Function)]
        from_scripts = [value for module in scripts for value in read_javascript(module)]
        values = [*values, *from_scripts]
        names: set[str] = {value.text for value in values if isinstance(value, Name)}
        literals = [value for value in values if type(value) in (str, bytes)]
        patterns = [value for value in values if isinstance(value, re.Pattern)]
        if names & _REGEX_NAMES:
            patterns += filter(None, map(_as_pattern, literals))
        reads_inputs = bool(target.distance or code.has_branches or from_scripts)
        own_checks = not all(is_built_in(check.excess) for check in checks)
        words = [
            each if isinstance(each, bytes) else each.encode(errors="ignore")
            for each in (target.spec.join.separator, *literals)
            if reads_inputs or own_checks or isinstance(each, bytes)
        ]
        return cls(
            _first(_MOST_WORDS, (word for word in words if 0 < len(word) <= _LONGEST_WORD)),
            _first(_MOST_NUMBERS, (v for v in values if type(v) is int and 0 < v < 2**64)),
            _first(_MOST_PATTERNS, patterns),
            [form for form, parsers in _PARSERS.items() if names.intersection(parsers.split())],
            code.has_branches,
            reads_inputs,
            target.spec.join.separator,
        )


def _as_pattern(literal: Any) -> re.Pattern[Any] | None:
    """A literal is taken for a pattern if it looks like one and compiles."""
    text = literal if isinstance(literal, str) else literal.decode("latin-1")
    is_like_one = len(text) <= _LONGEST_PATTERN and _REGEX_SYNTAX.search(text)
    return compile_pattern(literal) if is_like_one else None


def _first[T](count: int, items: Iterable[T]) -> list[T]:
    return list(islice(dict.fromkeys(items), count))
