"""Hypothesis strategies for what the target's patterns and the standard parsers accept."""

import gzip
import json
import os
import re
import warnings
import zlib
from calendar import monthrange
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import hypothesis
from hypothesis import strategies as st

from ncdfuzz.domains.strategy import ignore_local_constants
from ncdfuzz.model.text import as_bytes
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.python_code import compile_pattern

type Texts = st.SearchStrategy[str]
type Format = Callable[[Texts], st.SearchStrategy[str | bytes]]
"""Made from a strategy for words, so that keys and columns are those that the code names."""

_PLAIN_WORDS = ("a", "b", "name", "Two words", "1", "é", "")
_TIME_FORMAT = re.compile("%[YyHdmb]")


def formats_for(clues: Clues) -> list[Any]:
    """A strategy for pairs of inputs in each format that the code asks for."""
    literals = [word.decode(errors="ignore") for word in clues.words]
    words = st.sampled_from([*literals, *literals, *literals, *_PLAIN_WORDS])
    asked = [*filter(_can_draw, map(matching, clues.patterns))]
    asked += [
        _moments(st.just(UTC)).map(lambda time, form=form: time.strftime(form))  # type: ignore[misc]
        for form in literals
        if _TIME_FORMAT.search(form) and "\0" not in form
    ]
    asked += [_FORMATS[name](words) for name in clues.formats]
    return [st.tuples(each.map(as_bytes), each.map(as_bytes)) for each in asked]


def draw_examples(strategy: st.SearchStrategy[Any], count: int, seed: int) -> list[Any]:
    """Hypothesis calls a test and cannot be paused, so the test only collects its examples."""
    # Even without a database it keeps caches in the working folder. It does without them here.
    hypothesis.configuration.set_hypothesis_home_dir(os.devnull)
    ignore_local_constants()
    drawn: list[Any] = []
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )

    def collect(example: Any) -> None:
        drawn.append(example)

    # Its own thread keeps it apart from a Hypothesis test that the search was started in. If it
    # fails on one of the target's patterns or time formats, there are simply fewer examples.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as thread:
        thread.submit(
            lambda: settings(hypothesis.seed(seed)(hypothesis.given(strategy)(collect)))()
        )
    return drawn


def matching(pattern: str | re.Pattern[Any]) -> st.SearchStrategy[Any]:
    """With `\\d` and `\\w` in ASCII, as parsers behind a pattern expect. Edits bring the rest."""
    pattern = re.compile(pattern)
    if isinstance(pattern.pattern, bytes):
        return st.from_regex(pattern, fullmatch=True)
    narrow = compile_pattern(pattern.pattern, pattern.flags & ~re.UNICODE | re.ASCII)
    # The default alphabet takes a second to work out.
    plain = pattern.pattern.isascii() and not re.search(r"\\[xuUN0-3]", pattern.pattern)
    alphabet = st.characters(max_codepoint=127 if plain else None, exclude_categories=["Cs"])
    choices = [st.from_regex(p, fullmatch=True, alphabet=alphabet) for p in (narrow, pattern) if p]
    return next(filter(_can_draw, choices), choices[-1])


def _can_draw(strategy: st.SearchStrategy[Any]) -> bool:
    try:
        strategy.validate()
    except Exception:  # Hypothesis knows only part of the syntax
        return False
    return True


def _either(*choices: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """`|` would weigh each by the number of its own alternatives."""
    return st.sampled_from(choices).flatmap(lambda chosen: chosen)


def _joined(parts: st.SearchStrategy[Any], separators: str, most: int = 6) -> Texts:
    return st.builds(str.join, st.sampled_from(separators), st.lists(parts, max_size=most))


def _moments(zones: st.SearchStrategy[timezone | None]) -> st.SearchStrategy[datetime]:
    """Half of them on the last day of a month."""
    times = st.datetimes(timezones=zones)
    return times | times.map(lambda time: time.replace(day=monthrange(time.year, time.month)[1]))


def _numbers(words: Texts) -> Texts:
    written = matching(r"[+-]?(0[xb])?\d{1,3}([_./e]-?\d{1,3})?")
    named = matching("-?(inf|Infinity|nan|NaN)")
    number = st.integers().map(str) | st.floats().map(str) | written | named
    return number | _joined(st.integers(-300, 300).map(str), ",, \n;.:") | _joined(number, ", \n")


def _json(words: Texts) -> Texts:
    def nested(inner: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
        return st.dictionaries(words, inner, max_size=3) | st.lists(inner, max_size=3)

    atoms = st.none() | st.booleans() | st.integers() | st.floats() | words
    values = _either(atoms, nested(atoms))
    # The code's own keys together, which independent draws seldom give.
    records = st.dictionaries(words, words | st.integers(-9, 9) | values, min_size=3, max_size=8)
    return _either(values, nested(values), records).map(json.dumps)


def _times(words: Texts) -> Texts:
    offsets = st.integers(-12, 14).map(lambda hours: timezone(timedelta(hours=hours)))
    forms = ("{:%F}", "{:%T}", "{:%FT%T}", "{:%F %T.%f}", "{:%FT%TZ}", "{:%a, %d %b %Y %T %z}")
    times = _moments(st.none() | offsets)
    written = st.builds(str.format, st.sampled_from(forms), times)
    return times.map(datetime.isoformat) | times.map(lambda time: str(time.date())) | written


def _urls(words: Texts) -> Texts:
    start = matching(r"(https?|ftp|file)://(u(:p)?@)?(www\.)?([a-c]\.com|\[::1\]|10\.0\.0\.1)")
    port, part = matching(r"(:\d{1,5})?"), words | matching("%[0-9A-F]{2}")
    query = _joined(st.builds("{}={}".format, words, part), "&", most=3)
    form = st.sampled_from(["{}{}/{}?{}", "{}{}/{}", "{0}{1}?{3}", "{}{}/{}#{}", "{}{}", "{3}"])
    return st.builds(str.format, form, start, port, _joined(part, "/", most=3), query)


def _compressed(words: Texts) -> st.SearchStrategy[bytes]:
    codes: list[Callable[[bytes], bytes]] = [zlib.compress, lambda d: gzip.compress(d, mtime=0)]
    with suppress(ImportError):  # Python may be built without them
        import bz2
        import lzma

        codes.insert(1, bz2.compress)
        codes.append(lambda data: lzma.compress(data, preset=0))
    contents = st.binary() | words.map(as_bytes)
    return st.builds(lambda code, data: code(data), st.sampled_from(codes), contents)


def _addresses(words: Texts) -> Texts:
    return st.builds("{}{}".format, st.ip_addresses(), st.sampled_from(["", "", "/0", "/24"]))


def _uuids(words: Texts) -> Texts:
    return st.uuids(allow_nil=True).map(str)


_FORMATS: dict[str, Format] = {
    "numbers": _numbers,
    "json": _json,
    "times": _times,
    "urls": _urls,
    "compressed": _compressed,
    "addresses": _addresses,
    "uuids": _uuids,
}
