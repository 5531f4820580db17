"""Assign a cause to every bit by which the stream of a concatenation differs from its parts'.

The input is cut into stretches wherever one of the streams starts a block. If a stretch has other
numbers of literals and matches in the concatenation than alone, the encoder's search for matches
is the cause. If they cost another number of bits each, the code that writes them is the cause.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ncdfuzz.explain.streams import Stream
from ncdfuzz.model.dissection import Dissection, Literals, Match


class Cause(StrEnum):
    TOKENS = "choice of literals and matches"
    MATCH_PRICES = "lengths and distances of matches"
    TABLE = "code table over both inputs"
    BLOCK_TYPE = "change of block type"
    BOUNDARIES = "block boundaries"
    ADDED = "added bytes"
    FRAMING = "framing"
    PADDING = "padding"


@dataclass
class Spending:
    """What one stream spends on one stretch of input. A match counts where it starts."""

    kind: str = ""
    block: range = range(0)
    overhead: int = 0
    literals: int = 0
    literal_bits: int = 0
    matches: int = 0
    """These include the dictionary `words`."""
    words: int = 0
    match_bits: int = 0
    extra_bits: int = 0
    copied: Counter[int] = field(default_factory=Counter)
    """How many bytes the matches copy from each distance."""

    @property
    def bits(self) -> int:
        return self.overhead + self.literal_bits + self.match_bits


class Entry(NamedTuple):
    """The bits that one cause adds to one stretch of the input `source` in the concatenation."""

    cause: Cause
    bits: int
    source: str
    length: int
    alone: Spending
    together: Spending


@dataclass
class Ledger:
    """Compares a concatenation with `parts`. The `totals` add up to the difference in bits."""

    parts: list[Stream]
    totals: Counter[Cause] = field(default_factory=Counter)
    entries: list[Entry] = field(default_factory=list)

    @property
    def against(self) -> str:
        return " + ".join(part.name for part in self.parts)

    def largest(self, cause: Cause) -> Entry:
        """The entry that adds most to the cause's total."""
        entries = (entry for entry in self.entries if entry.cause is cause)
        return max(entries, key=lambda entry: entry.bits * self.totals[cause])

    def tokens_of(self, source: str) -> tuple[Spending, Spending]:
        """Add up one input's tokens outside stored blocks, alone and in the concatenation."""
        sums = Spending(), Spending()
        for entry in self.entries:
            if entry.source == source and entry.cause is Cause.TOKENS:
                for total, each in zip(sums, (entry.alone, entry.together), strict=True):
                    total.literals += each.literals
                    total.literal_bits += each.literal_bits
                    total.matches += each.matches
                    total.words += each.words
                    total.match_bits += each.match_bits
                    total.copied += each.copied
        return sums


def compare(both: Stream, first: Stream, second: Stream | None = None) -> Ledger:
    """The input of `both` begins with that of `first`, and ends with that of `second`."""
    parts = [(0, first), *([(len(both.data) - len(second.data), second)] if second else [])]
    seam = len(first.data)
    placed = [(0, both), *parts]
    starts = {offset + at for offset, part in placed for at, _ in part.dissected.placed_blocks()}
    cuts = sorted({0, seam, *starts})
    together = dict(zip(cuts, _spending(both.dissected, cuts), strict=True))
    ledger = Ledger([part for _, part in parts])
    # If one input loses its own code table, what the other gains from sharing counts against that.
    pooled = second is not None and any(part.bits()["code tables"] for _, part in parts)
    for offset, part in parts:
        own = [cut - offset for cut in cuts if offset <= cut < offset + len(part.data)]
        stops, spent = [*own[1:], len(part.data)], _spending(part.dissected, own) if own else []
        for start, stop, alone in zip(own, stops, spent, strict=False):
            there = together.pop(offset + start)
            for cause, bits in _causes(alone, there, seam, pooled).items():
                ledger.totals[cause] += bits
                ledger.entries.append(Entry(cause, bits, part.name, stop - start, alone, there))
    ledger.totals[Cause.ADDED] += sum(each.bits for each in together.values())
    padding = both.bits()["padding"] - sum(part.bits()["padding"] for _, part in parts)
    ledger.totals[Cause.PADDING] += padding
    difference = 8 * (both.size - sum(part.size for _, part in parts))
    ledger.totals[Cause.FRAMING] += difference - ledger.totals.total()
    return ledger


def _spending(dissection: Dissection, cuts: Sequence[int]) -> list[Spending]:
    """Return one for the stretch from each cut to the next. Every block must start at a cut."""
    spent = [Spending() for _ in cuts]
    stops = [*cuts[1:], 1 << 62]
    for position, block in dissection.placed_blocks():
        index = bisect_right(cuts, position) - 1
        spent[index].overhead += block.header_bits + block.table_bits + block.end_bits
        span = range(position, position + block.length)
        for covered in spent[index : bisect_right(cuts, span.stop - 1)] if span else ():
            covered.kind, covered.block = block.kind, span
        for token in block.tokens:
            while position >= stops[index]:
                index += 1
            current = spent[index]
            if isinstance(token, Literals):
                current.literal_bits += token.header_bits
                # A run of literals may go on into later stretches.
                for later in range(index, bisect_right(cuts, position + token.length - 1)):
                    here = token.widths[max(0, cuts[later] - position) : stops[later] - position]
                    spent[later].literals += len(here)
                    spent[later].literal_bits += sum(here)
            else:
                current.matches += 1
                current.match_bits += token.bits
                if isinstance(token, Match):
                    current.extra_bits += token.extra_bits
                    current.copied[token.distance] += token.length
                else:
                    current.extra_bits += token.bits
                    current.words += 1
            position += token.length
    return spent


def _causes(old: Spending, new: Spending, seam: int, pooled: bool) -> Counter[Cause]:
    """Split the change in one stretch among causes. `seam` is where the first input ends."""
    difference = new.bits - old.bits
    shares_table = new.kind == "dynamic" and new.block.start < seam < new.block.stop
    if shares_table and (old.kind == "dynamic" or pooled):
        code = Cause.TABLE
    else:
        code = Cause.BLOCK_TYPE if old.kind != new.kind else Cause.BOUNDARIES
    if "stored" in (old.kind, new.kind):
        return Counter({code: difference})  # a stored block cannot hold matches

    literals = price_change(old.literals, old.literal_bits, new.literals, new.literal_bits)
    matches = price_change(old.matches, old.match_bits, new.matches, new.match_bits)
    extra = price_change(old.matches, old.extra_bits, new.matches, new.extra_bits)
    if old.kind == new.kind == "fixed":
        # The code is the same in both, so a token can only cost more by being another token.
        literals, extra = 0, matches
    causes = Counter({Cause.MATCH_PRICES: extra})
    causes[code] = new.overhead - old.overhead + literals + matches - extra
    causes[Cause.TOKENS] = difference - causes.total()
    return causes


def price_change(count: int, bits: int, new_count: int, new_bits: int) -> int:
    """The change in the mean bits per token, times the number of tokens that both streams have."""
    common = min(count, new_count)
    return round(common * (new_bits / new_count - bits / count)) if common else 0
