"""Text that matches a regular expression in full.

A candidate is mended, not filtered: it is walked through the pattern's automaton, each character
that has no way on is replaced by one that has, and the shortest ending is added. So a match stays
as it is, repeats stay repeats, and no candidate can make the pattern backtrack.
"""

import heapq
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import is_utf8

_ASCII = "".join(map(chr, range(128)))
_END = 0
_MOST_NODES, _MOST_STATES, _MOST_OF_A_RANGE = 20_000, 20_000, 64


class _Letter(NamedTuple):
    """One place of the pattern, such as `a` or `[^0-9]`."""

    regex: re.Pattern[str]
    examples: str


class _Irregular(Exception):
    """It needs a memory, or more nodes than are worth building."""


class _State(dict[str, tuple[str, "_State"]]):
    """From a candidate's character to the one that is written and the next state."""

    def __init__(self, pattern: "Pattern", nodes: frozenset[int]) -> None:
        self.pattern, self.nodes = pattern, nodes
        self.ways = [(pattern.letters[n], pattern.edges[n][0]) for n in sorted(nodes - {_END})]
        self.examples = "".join(dict.fromkeys("".join(each.examples for each, _ in self.ways)))
        self.ending: str | None = None

    def __missing__(self, char: str) -> tuple[str, "_State"]:
        if not self.ways:
            return "", self
        onward = [node for letter, node in self.ways if letter.regex.match(char)]
        if onward and self.pattern.allows(char):
            self[char] = char, self.pattern.state(onward)
        else:
            self[char] = self[self.examples[ord(char) % len(self.examples)]]
        return self[char]


class Pattern:
    """With an `alphabet`, it also keeps to that."""

    def __init__(self, source: str, alphabet: bytes = b"") -> None:
        self.source, self._alphabet = source, alphabet
        try:
            self._regex, tree = re.compile(source), _parser.parse(source)
        except (re.error, OverflowError, RecursionError) as error:
            raise BadInput(f"{source!r} is not a regular expression: {error}. Mend it.") from None
        self.shortest: int = tree.getwidth()[0]
        self.longest: int = 4 * tree.getwidth()[1]
        self.letters: dict[int, _Letter] = {}
        self.edges: list[list[int]] = [[]]
        self._states: dict[frozenset[int], _State] = {}
        self._known: dict[str, _Letter] = {}
        self._exact = self.regular = True
        try:
            self._first = self._sequence(tree, tree.state.flags, _END)
        except _Irregular:
            self.regular = False
            return
        self._toward_end = self._shortest_ways()
        self._start = self.state([self._first])

    def __reduce__(self) -> tuple[type["Pattern"], tuple[str, bytes]]:
        return Pattern, (self.source, self._alphabet)

    @property
    def symbols(self) -> bytes:
        """The ASCII that it takes. None is singled out if other characters need stand-ins."""
        letters = self._known.values()
        if not all(letter.examples.isascii() for letter in letters):
            return b""
        return self.characters("").encode()

    def characters(self, unusual: str) -> str:
        """The characters that can occur in a match, among ASCII, its own and `unusual`."""
        letters = self._known.values()
        offered = _ASCII + unusual + "".join(letter.examples for letter in letters)
        taken = {char for letter in letters for char in letter.regex.findall(offered)}
        return "".join(sorted(filter(self.allows, taken)))

    def allows(self, char: str) -> bool:
        return not self._alphabet or (char.isascii() and ord(char) in self._alphabet)

    def matches(self, data: bytes) -> bool:
        return is_utf8(data) and self._regex.fullmatch(data.decode()) is not None

    def mend(self, data: bytes, max_size: int) -> bytes | None:
        text = data.decode(errors="ignore")
        while self._start.nodes:
            state, written = self._start, []
            for char in text:
                char, state = state[char]
                written.append(char)
            mended = ("".join(written) + self._ending(state)).encode()
            if (excess := len(mended) - max_size) <= 0:
                return mended if self._exact or self.matches(mended) else None
            if not text:
                break
            text = text[: -max(excess, len(text) // 16)]
        return None

    def state(self, nodes: Iterable[int]) -> _State:
        """The letters that can come next, and the end if it can."""
        reached, queue = set(), list(nodes)
        for node in queue:
            if node not in reached and node in self._toward_end:
                reached.add(node)
                queue += () if node in self.letters else self.edges[node]
        key = frozenset(node for node in reached if node in self.letters or node == _END)
        if key not in self._states:
            if len(self._states) > _MOST_STATES:
                for old in self._states.values():
                    old.clear()
                self._states = {self._start.nodes: self._start}
            self._states[key] = _State(self, key)
        return self._states[key]

    def _ending(self, state: _State) -> str:
        if state.ending is None:
            state.ending, node = "", min(sorted(state.nodes), key=lambda n: self._toward_end[n][0])
            while node != _END:
                state.ending += self.letters[node].examples[0] if node in self.letters else ""
                node = self._toward_end[node][1]
        return state.ending

    def _shortest_ways(self) -> dict[int, tuple[int, int]]:
        """For each node that can reach the end: the bytes that it needs, and its next node."""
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
            raise _Irregular
        self.edges.append(list(onward))
        return len(self.edges) - 1

    def _sequence(self, items: Any, flags: int, onward: int) -> int:
        """Built from its end, so that each part knows the node that follows it."""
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
            raise _Irregular
        # The automaton lets anchors, lookarounds and possessives pass, so `re` has the last word.
        self._exact &= kind in ("MAX_REPEAT", "MIN_REPEAT")
        if kind.endswith("REPEAT"):
            least, most, body = value
            return self._repeat(least, most, body, flags, onward)
        return self._sequence(value, flags, onward) if kind == "ATOMIC_GROUP" else onward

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
            flags &= ~re.UNICODE if flags & re.ASCII else ~0
            regex = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)
            near = filter(self.allows, regex.findall("".join(sorted({*_ASCII, *_named(item)}))))
            found = list(near) or ([] if self._alphabet else _anywhere(regex))
            self._known[key] = _Letter(
                regex, "".join(filter(str.isprintable, found)) or "".join(found)
            )
        return self._known[key]


def _named(item: Any) -> Iterator[str]:
    """Characters that a part spells out, alone or as the start of a range."""
    for kind, value in item[1] if item[0].name == "IN" else [item]:
        if kind.name in ("LITERAL", "RANGE"):
            low, high = (value, value) if kind.name == "LITERAL" else value
            codes = range(low, min(high + 1, low + _MOST_OF_A_RANGE))
            yield from (chr(code) for code in codes if not 0xD800 <= code < 0xE000)


def _anywhere(regex: re.Pattern[str]) -> list[str]:
    return [found[0] for found in islice(regex.finditer(_unicode()), _MOST_OF_A_RANGE)]


@cache
def _unicode() -> str:
    return "".join(map(chr, [*range(0xA0, 0xD800), *range(0xE000, sys.maxunicode + 1)]))
