"""Build a domain from the user's options, or from the notes in a saved case."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ncdfuzz.domains.domain import DEFAULT_MAX_SIZE, MOST_CHOICES, Domain, Stored
from ncdfuzz.model.case import Case
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import MAX_INPUT_SIZE
from ncdfuzz.model.target import unescape_separator
from ncdfuzz.model.text import as_bytes, is_utf8

_PRINTABLE = "".join(map(chr, range(32, 127)))
_FROM_PATTERN = "its pattern"
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x", re.ASCII: "a"}


def choose_domain(
    *,
    min_size: int = 0,
    max_size: int | None = None,
    text: bool | None = None,
    alphabet: str | bytes | None = None,
    alphabet_hex: str | None = None,
    regex: str | re.Pattern[str] | None = None,
    strategy: Any = None,
    stored: Iterable[str | bytes] | None = None,
    edits: int | None = None,
    root: Path = Path(),
) -> Domain:
    """Check the options, without drawing any input. A named `strategy` is imported from `root`."""
    items = None if stored is None else Stored(map(as_bytes, stored))
    if edits is not None and (type(edits) is not int or edits < 1):
        raise BadInput(f"--edits is {edits!r}. Give a whole number of at least 1.")
    if edits and not items:
        raise BadInput("--edits counts the changes to a stored item. Name your data with --stored.")
    if max_size is None:  # the default makes room for a large lower limit, and for edited items
        edited = max(map(len, items.items)) + 4 * edits if items and edits else 0
        max_size = min(max(DEFAULT_MAX_SIZE, 2 * min_size, edited), MAX_INPUT_SIZE)
    if alphabet_hex is not None:
        if alphabet is not None:
            raise BadInput("Give --alphabet or --alphabet-hex, not both.")
        alphabet = alphabet_from_hex(alphabet_hex)
    if not isinstance(alphabet, str | bytes | None):
        raise BadInput(f"The alphabet is a {type(alphabet).__name__}. Give one str or bytes.")
    if alphabet is not None and not alphabet:
        raise BadInput("The alphabet is empty. Give at least one symbol, as in --alphabet ab.")
    unrestricted, title = alphabet is None and regex is None and strategy is None, ""
    if items and unrestricted and text is not False and all(map(is_utf8, items.items)):
        # A service that stores text seldom accepts control characters, so findings avoid them.
        alphabet = _PRINTABLE + "".join({char for item in items.items for char in item.decode()})
        title = "printable text"
    if isinstance(alphabet, str) and not alphabet.isascii():
        if regex is not None:
            raise BadInput("With --regex, --alphabet must be ASCII. Put it into the pattern.")
        regex = f"[{re.escape(''.join(sorted(set(alphabet))))}]*"
        alphabet = None
    symbols = bytes(sorted(set(as_bytes(alphabet or b""))))
    is_text = bool(text) or regex is not None
    domain = Domain(min_size, max_size, is_text, symbols, stored=items, edits=edits, title=title)
    if regex is not None:
        from ncdfuzz.domains.pattern import Pattern

        domain = replace(domain, pattern=(pattern := Pattern(_source_of(regex), symbols)))
        if pattern.shortest > max_size:
            raise BadInput(f"Every match of --regex is over {max_size:,} bytes. Raise --max-size.")
    if strategy is not None or (domain.pattern and domain.pattern.unsupported):
        if edits:
            raise BadInput(
                "--edits cannot be combined with --strategy, or with a --regex that has a "
                "backreference. Use --alphabet or a simpler --regex."
            )
        domain = replace(domain, strategy=_strategy(strategy, domain, root))
    return domain


def typed_alphabet(typed: str) -> str | bytes:
    r"""An alphabet from the command line, with the escapes `\n`, `\t` and `\xNN` resolved."""
    data = unescape_separator(as_bytes(typed))
    return data.decode() if not typed.isascii() and is_utf8(data) else data


def alphabet_from_hex(text: str) -> bytes:
    """Pairs of hex digits, and ranges such as `61-7a`, with optional commas and spaces."""
    item = r"(?:0x)?([0-9a-f]{2})(?:-(?:0x)?([0-9a-f]{2}))?"
    ranges = [(int(a, 16), int(b or a, 16)) for a, b in re.findall(item, text.lower())]
    if re.sub(item, "", text.lower()).strip(", ") or any(low > high for low, high in ranges):
        raise BadInput(f"{text!r} is not a hex alphabet. Write it like 00ff, 00,ff or 00-ff.")
    return b"".join(bytes(range(low, high + 1)) for low, high in ranges)


def domain_of(case: Case, *, text: bool, **given: Any) -> Domain:
    """The domain in which a case was found, with the `given` options replacing its own."""
    noted, sizes = case.restriction, Domain.of_found(case.found)
    if noted.get("strategy", _FROM_PATTERN) == _FROM_PATTERN:
        given.pop("strategy", None)
    elif given.get("strategy") != noted["strategy"]:
        raise BadInput(
            f"{case.path} was drawn from the strategy {noted['strategy']}, which is not run just "
            "because a case names it. If you trust it, give it with --strategy."
        )
    if "alphabet" in noted and "alphabet_hex" not in given:
        given.setdefault("alphabet", noted["alphabet"].encode("latin-1", "ignore"))
    given.setdefault("regex", noted.get("regex"))
    if "stored" in noted and given.setdefault("edits", case.found.get("edits")):
        given["stored"] = Stored.of(case).items
    longest = max(sizes.max_size, *case.lengths)
    domain = choose_domain(
        min_size=sizes.min_size, max_size=longest, text=text or sizes.text, **given
    )
    return replace(domain, stored=Stored.of(case)) if "stored" in noted else domain


def _source_of(regex: str | re.Pattern[str]) -> str:
    """The pattern as text that a case can store, with a compiled pattern's flags written in."""
    source = regex.pattern if isinstance(regex, re.Pattern) else regex
    if not isinstance(source, str):
        raise BadInput("A regex matches text. Give a str, or an alphabet for bytes.")
    added = regex.flags & ~re.compile(source).flags if isinstance(regex, re.Pattern) else 0
    return "".join(f"(?{letter})" for flag, letter in _FLAGS.items() if added & flag) + source


def _strategy(strategy: Any, domain: Domain, root: Path) -> Any:
    from hypothesis.strategies import from_regex

    from ncdfuzz.domains.strategy import Strategy
    from ncdfuzz.registry.importing import import_named

    if isinstance(strategy, str):
        return Strategy(import_named(strategy, root), strategy)
    if strategy is not None or not (pattern := domain.pattern):
        return Strategy(strategy)
    subject = f"The pattern {pattern.source!r}, which has {pattern.unsupported},"
    if pattern.shortest > MOST_CHOICES:
        raise BadInput(
            f"{subject} is supported only for matches of up to {MOST_CHOICES:,} characters. "
            "Simplify it, or give the length with --min-size and --max-size."
        )
    drawn = from_regex(pattern.source, fullmatch=True, alphabet=domain.alphabet.decode() or None)
    return Strategy(drawn, _FROM_PATTERN, subject)
