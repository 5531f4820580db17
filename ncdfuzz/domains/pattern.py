"""Text that matches a regular expression in full. No other module uses the internals of `re`.

Few random candidates match a pattern, so each is repaired instead of filtered. It is run through
the pattern's automaton, each character that cannot come next is replaced by one that can, and the
shortest ending is added. A match stays as it is, and the automaton never backtracks.
"""

import heapq
import re
import sys
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from itertools import chain, islice
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import is_utf8
from ncdfuzz.registry.importing import running

_ASCII = "".join(map(chr, range(128)))
_END = 0
_MOST_NODES, _MOST_STATES, _MOST_EXAMPLES, _MOST_REPAIRS = 200_000, 20_000, 64, 5


class _Letter(NamedTuple):
    """A part of the pattern that matches one character, such as `a` or `[^0-9]`."""

    regex: re.Pattern[str]
    examples: str


class _Assertion(NamedTuple):
    r"""A part that tests a position and consumes nothing, such as `\b` or `(?<=ing)`."""

    regex: re.Pattern[str]
    wanted: int | None
    """The first node of the text that a positive lookahead or lookbehind asks for."""
    behind: bool


class _Unsupported(Exception):
    """Its message names the part of the pattern for which no automaton is built."""


class _State(dict[str, tuple[str, "_State"]]):
    """Maps a candidate's character to the character that is written and the next state."""

    def __init__(self, pattern: Pattern, entry: tuple[int, ...], nodes: list[int]) -> None:
        self.pattern, self.entry, self.nodes = pattern, entry, nodes
        letters, assertions = pattern.letters, pattern.assertions
        self.ways = [(letters[n], pattern.edges[n][0]) for n in nodes if n in letters]
        self.assertions = [(n, assertions[n].regex.match) for n in nodes if n in assertions]
        self.nearest_end = min(nodes, key=pattern.toward_end.__getitem__, default=None)
        self.examples = "".join(dict.fromkeys("".join(each.examples for each, _ in self.ways)))

    def __missing__(self, char: str) -> tuple[str, _State]:
        if not self.ways:
            return "", self
        onward = {node for letter, node in self.ways if letter.regex.match(char)}
        if onward and self.pattern.allows(char):
            self[char] = char, self.pattern.state(tuple(sorted(onward)))
        else:
            self[char] = self[self.examples[ord(char) % len(self.examples)]]
        return self[char]


class Pattern:
    """With an `alphabet`, the repaired text also keeps to that alphabet."""

    def __init__(self, source: str, alphabet: bytes = b"") -> None:
        self.source, self._alphabet, self._subject = source, alphabet, f"The pattern {source!r}"
        try:
            self._regex, self._tree = re.compile(source), _parser.parse(source)
        except (re.error, OverflowError, RecursionError) as error:
            raise BadInput(f"{source!r} is not a regular expression: {error}. Fix it.") from None
        self.shortest: int = self._tree.getwidth()[0]
        self.longest: int = 4 * self._tree.getwidth()[1]  # a character has up to four bytes
        self.letters: dict[int, _Letter] = {}
        self.assertions: dict[int, _Assertion] = {}
        self.edges: list[list[int]] = [[]]
        self.unsupported = ""
        """The part that keeps it from having an automaton. `repair` cannot be used then."""
        self._states: dict[object, _State] = {}
        self._known: dict[str, _Letter] = {}
        self._needs_re = False
        self._ending = lru_cache(maxsize=1024)(self._shortest_ending)
        try:
            first = self._sequence(_without_outer_anchors(self._tree), self._tree.state.flags, _END)
        except _Unsupported as part:
            self.unsupported = str(part)
            return
        self.toward_end = self._shortest_ways()
        self._start = self.state((first,))

    def __reduce__(self) -> tuple[type[Pattern], tuple[str, bytes]]:
        return Pattern, (self.source, self._alphabet)

    @property
    def symbols(self) -> bytes:
        """The bytes that candidates need, or none if the pattern has characters beyond ASCII."""
        characters = self.characters("")
        return characters.encode() if characters.isascii() else b""

    def characters(self, unusual: str) -> str:
        """The characters that can occur in a match, among ASCII, its own and `unusual`."""
        letters = self._known.values()
        offered = _ASCII + unusual + "".join(letter.examples for letter in letters)
        taken = {char for letter in letters for char in filter(letter.regex.match, offered)}
        return "".join(sorted(filter(self.allows, taken)))

    def allows(self, char: str) -> bool:
        return not self._alphabet or (char.isascii() and ord(char) in self._alphabet)

    def matches(self, data: bytes) -> bool:
        if self.unsupported:
            return is_utf8(data) and self._matches_with_re(data.decode())
        return self.repair(data, len(data)) == data

    def repair(self, data: bytes, max_size: int) -> bytes | None:
        """A match of at most `max_size` bytes that resembles `data`, if one is found."""
        text = data.decode(errors="ignore")
        for _ in range(_MOST_REPAIRS):
            if (written := self._write(text, max_size)) is None:
                break
            failure = None
            if self.assertions:
                failure = running(self._subject, self._failed_assertion, written)
            if not failure:
                accepted = not self._needs_re or self._matches_with_re(written)
                return written.encode() if accepted else None
            text = self._satisfy(written, *failure)
        return None

    def state(self, entry: tuple[int, ...], failed: tuple[int, ...] = ()) -> _State:
        """All that is reached from `entry` without a character or a `failed` assertion."""
        if (entry, failed) not in self._states:
            if len(self._states) > _MOST_STATES:
                for old in self._states.values():
                    old.clear()
                self._states = {(self._start.entry, ()): self._start}
            reached, queue = set(), list(entry)
            for node in queue:
                if node not in reached and node in self.toward_end and node not in failed:
                    reached.add(node)
                    queue += () if node in self.letters else self.edges[node]
            self._states[entry, failed] = _State(self, entry, sorted(reached))
        return self._states[entry, failed]

    def _matches_with_re(self, text: str) -> bool:
        return running(self._subject, self._regex.fullmatch, text) is not None

    def _write(self, text: str, max_size: int) -> str | None:
        """Make the text match, as if every assertion held."""
        while self._start.nodes:
            state, written = self._start, []
            for char in text:
                char, state = state[char]
                written.append(char)
            whole = "".join(written) + self._ending(state.nearest_end)
            if (excess := len(whole.encode()) - max_size) <= 0:
                return whole
            if not text:
                break
            text = text[: -max(excess, len(text) // 16)]
        return None

    def _failed_assertion(self, text: str) -> tuple[int, _Assertion] | None:
        """None if the written text matches, or else the last assertion that failed, and where."""
        state, last = self._start, None
        for at, char in enumerate([*text, ""]):
            if state.assertions and (
                failed := [node for node, holds in state.assertions if not holds(text, at)]
            ):
                last = at, self.assertions[failed[0]]
                state = self.state(state.entry, tuple(failed))
            if char:
                written, state = state[char]
                if written != char:
                    return last
        return None if _END in state.nodes else last

    def _satisfy(self, text: str, at: int, assertion: _Assertion) -> str:
        """Put in the text that the assertion wants, or else delete a character next to it."""
        if assertion.wanted not in self.toward_end:
            return text[: max(at - 1, 0)] + text[max(at, 1) :]
        piece = self._ending(assertion.wanted)
        return text[: max(at - len(piece), 0) if assertion.behind else at] + piece + text[at:]

    def _shortest_ending(self, node: int) -> str:
        written = []
        while node != _END:
            written.append(self.letters[node].examples[0] if node in self.letters else "")
            node = self.toward_end[node][1]
        return "".join(written)

    def _shortest_ways(self) -> dict[int, tuple[int, int]]:
        """For each node that can reach the end: how many bytes that takes, and the next node."""
        before: list[list[int]] = [[] for _ in self.edges]
        for node, onward in enumerate(self.edges):
            for each in onward:
                before[each].append(node)
        ways, queue = {}, [(0, _END, _END)]
        while queue:
            length, node, following = heapq.heappop(queue)
            if node not in ways:
                ways[node] = length, following
                for each in before[node]:
                    letter = self.letters.get(each)
                    if letter is None or letter.examples:
                        more = len(letter.examples[0].encode()) if letter else 0
                        heapq.heappush(queue, (length + more, each, node))
        return ways

    def _node(self, *onward: int) -> int:
        if len(self.edges) > _MOST_NODES:
            raise _Unsupported(f"counts in braces that add up to more than {_MOST_NODES // 2:,}")
        self.edges.append(list(onward))
        return len(self.edges) - 1

    def _sequence(self, items: Any, flags: int, onward: int) -> int:
        """Add the nodes from the last to the first, so that each knows the one that follows."""
        for item in reversed(items):
            onward = self._part(item, flags, onward)
        return onward

    def _part(self, item: Any, flags: int, onward: int) -> int:
        kind, value = item[0].name, item[1]
        if kind in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
            self.letters[node := self._node(onward)] = self._letter(item, flags)
            return node
        if kind == "SUBPATTERN":
            return self._sequence(value[3], (flags | value[1]) & ~value[2], onward)
        if kind == "BRANCH":
            return self._node(*[self._sequence(each, flags, onward) for each in value[1]])
        if kind.startswith("GROUPREF"):
            raise _Unsupported("a backreference")
        # These two forbid some matches that the automaton accepts, so `re` must confirm each.
        self._needs_re |= kind in ("POSSESSIVE_REPEAT", "ATOMIC_GROUP")
        if kind.endswith("REPEAT"):
            least, most, body = value
            return self._repeat(least, most, body, flags, onward)
        if kind == "ATOMIC_GROUP":
            return self._sequence(value, flags, onward)
        inside = self._sequence(value[1], flags, _END) if kind.startswith("ASSERT") else None
        wanted, behind = (inside, value[0] < 0) if kind == "ASSERT" else (None, False)
        node = self._node(onward)
        self.assertions[node] = _Assertion(self._compile(item, flags), wanted, behind)
        return node

    def _repeat(self, least: int, most: int, body: Any, flags: int, onward: int) -> int:
        if most == _parser.MAXREPEAT:
            node = self._node(onward)
            self.edges[node].append(self._sequence(body, flags, node))
        else:
            node = onward
            for _ in range(most - least):
                node = self._node(onward, self._sequence(body, flags, node))
        for _ in range(least):
            node = self._node(self._sequence(body, flags, node))
        return node

    def _letter(self, item: Any, flags: int) -> _Letter:
        if (key := f"{flags}:{item}") not in self._known:
            regex = self._compile(item, flags)
            near = filter(self.allows, filter(regex.match, sorted({*_ASCII, *_named(item)})))
            anywhere = filter(regex.match, _characters(0xA0, sys.maxunicode))
            found = "".join(list(near) or islice(anywhere, 0 if self._alphabet else _MOST_EXAMPLES))
            self._known[key] = _Letter(regex, "".join(filter(str.isprintable, found)) or found)
        return self._known[key]

    def _compile(self, item: Any, flags: int) -> Any:
        """One part as a pattern of its own, with the flags that apply where it stands."""
        state = copy(self._tree.state)
        state.flags = flags & ~re.UNICODE if flags & re.ASCII else flags
        return _compiler.compile(_parser.SubPattern(state, [item]), 0)


def _without_outer_anchors(tree: Any) -> list[Any]:
    """A leading `^` and a final `$` always hold in a full match, and checking them takes time."""
    items = list(tree)
    start = bool(items) and items[0] == (_parser.AT, _parser.AT_BEGINNING)
    end = bool(items) and items[-1] == (_parser.AT, _parser.AT_END)
    return items[start : len(items) - end]


def _named(item: Any) -> Iterator[str]:
    """The characters that a part spells out, alone or at the start of a range."""
    for kind, value in item[1] if item[0].name == "IN" else [item]:
        if kind.name in ("LITERAL", "RANGE"):
            low, high = (value, value) if kind.name == "LITERAL" else value
            yield from islice(_characters(low, high), _MOST_EXAMPLES)


def _characters(low: int, high: int) -> Iterator[str]:
    """Without the surrogates, which UTF-8 cannot encode."""
    return map(chr, chain(range(low, min(high + 1, 0xD800)), range(max(low, 0xE000), high + 1)))
