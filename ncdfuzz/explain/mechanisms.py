"""Name the mechanism: the cause that moves the most bits in the direction of the violation."""

from collections.abc import Callable
from typing import NamedTuple

from ncdfuzz.explain.ledger import Cause, Entry, Ledger, Tally, compare
from ncdfuzz.explain.streams import Streams
from ncdfuzz.model.dissection import Literals, Match
from ncdfuzz.model.text import show

UNCLASSIFIED = "unclassified"
_PARSING = (Cause.TOKENS, Cause.MATCH_PRICES)


class Finding(NamedTuple):
    mechanism: str
    sentence: str
    ledger: Ledger | None = None


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def why_smaller(streams: Streams) -> Finding:
    """Why the joined stream is smaller than that of its own first part."""
    return _name(streams, compare(streams.joined, streams.first), -1, _SMALLER)


def why_larger(streams: Streams) -> Finding:
    """Why the joined stream is larger than the two separate ones together."""
    return _name(streams, compare(streams.joined, streams.first, streams.second), 1, _LARGER)


def why_copy_costs(streams: Streams, reach: int | None) -> Finding:
    """Why an input joined to itself is larger than the input alone."""
    first, joined = streams.first, streams.joined
    distance = len(joined.data) - len(first.data)
    cost = f"the second copy adds {count(joined.size - first.size, 'byte')} to {first.size:,}"
    if reach is not None and distance > reach and 2 * joined.size > 3 * first.size:
        return Finding(
            "beyond-window",
            f"The first copy lies {distance:,} bytes back and matches reach {reach:,}, so {cost}.",
        )
    if joined.dissection is None:
        return Finding(UNCLASSIFIED, f"{cost.capitalize()}.")
    ledger = compare(joined, first)
    tokens = [t for at, t in joined.dissection.placed_tokens() if at + t.length > distance]
    matches = count(sum(isinstance(token, Match) for token in tokens), "match", "matches")
    return Finding("cost-of-copy", f"A repeat is not free: with {matches}, {cost}.", ledger)


def why_order_matters(streams: Streams) -> Finding:
    xy, yx = streams.named["xy"], streams.named["yx"]
    sizes = f"xy takes {count(xy.size, 'byte')} and yx {yx.size:,}"
    if xy.dissection is None or xy.size == yx.size:
        return Finding(UNCLASSIFIED, f"{sizes}.")
    there, back = xy.bits(), yx.bits()
    part = max(there, key=lambda part: (there[part] - back[part]) * (xy.size - yx.size))
    return Finding(
        "order",
        f"{sizes}, above all because of {part}: {there[part]:,} bits against {back[part]:,}.",
    )


def _name(streams: Streams, ledger: Ledger, sign: int, namers: dict[Cause, "_Namer"]) -> Finding:
    def weight(cause: Cause) -> tuple[int, int]:
        # Fewer matches are often dearer ones, so only the two together compete with other causes.
        family = _PARSING if cause in _PARSING else (cause,)
        return sign * sum(ledger.totals[each] for each in family), sign * ledger.totals[cause]

    cause = max(namers, key=weight)
    named = namers[cause](streams, ledger, cause) if weight(cause)[0] > 0 else None
    return Finding(*named or (UNCLASSIFIED, "No known mechanism accounts for it."), ledger)


def _block_switch(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    entry = ledger.largest(cause)
    return "block-switch", (
        f"{_stretch(streams, entry)} in a {entry.alone.kind} block alone and in a "
        f"{entry.joined.kind} block in {streams.joined.name}, which {_effect(ledger, cause)}."
    )


def _shared_table(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    entry = ledger.largest(cause)
    alone, joined = entry.alone, entry.joined
    example = ""
    if alone.literals and joined.literals:
        before, after = alone.literal_bits / alone.literals, joined.literal_bits / joined.literals
        if after - before >= 0.05:
            example = f": a literal of {entry.source} takes {after:.1f} bits, not {before:.1f}"
    return "shared-table", (
        f"In {streams.joined.name} one code table serves both inputs, which "
        f"{_effect(ledger, cause)} against coding each on its own{example}."
    )


def _cheaper_table(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    first, joined = streams.first, streams.joined
    return "cheaper-table", (
        f"The added bytes change the code table, which {_effect(ledger, cause)} in all: tables "
        f"take {joined.bits()['code tables']:,} bits in {joined.name} and "
        f"{first.bits()['code tables']:,} in {first.name}."
    )


def _block_split(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    joined = streams.joined
    assert joined.dissection is not None
    return "block-split", (
        f"{joined.name} is cut into {count(len(joined.dissection.blocks), 'block')} at other "
        f"places than {ledger.against}, which {_effect(ledger, cause)} in all."
    )


def _worse_matches(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    source, joined = ledger.largest(cause).source, streams.joined.name
    alone, together = ledger.tokens_of(source)
    change = f"{_tokens(alone)} become {_tokens(together)}, which {_effect(ledger, cause)}"
    # Fewer literals can also come with more and shorter matches, which is a loss of long ones.
    if together.literals < alone.literals - (together.matches - alone.matches):
        return "wasteful-matches", (
            f"In {joined} the encoder takes matches for {source} that cost more than the "
            f"literals they replace: {change}."
        )
    return "missed-matches", (
        f"The encoder finds matches in {source} alone that it misses in {joined}: {change}."
    )


def _better_matches(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    if sentence := _short_repeat(streams, sum(ledger.totals[each] for each in _PARSING)):
        return "short-repeat", sentence
    name = streams.first.name
    alone, together = ledger.tokens_of(name)
    return "better-matches", (
        f"With more input after it, the encoder parses {name} itself better: "
        f"{_tokens(alone)} become {_tokens(together)}, which {_effect(ledger, cause)}."
    )


def _short_repeat(streams: Streams, saving: int) -> str | None:
    """Whether a match over the seam replaces final literals, and gives most of the saving."""
    first, joined = streams.first, streams.joined
    assert first.dissection is not None and joined.dissection is not None
    seam = len(first.data)
    start, match = next(p for p in joined.dissection.placed_tokens() if p[0] + p[1].length >= seam)
    if not isinstance(match, Match) or start + match.length == seam:
        return None
    spelled = 0
    for position, token in first.dissection.placed_tokens():
        if position + token.length > start:
            if not isinstance(token, Literals):
                return None
            spelled += sum(token.widths[max(0, start - position) :])
    if 2 * (match.bits - spelled) > saving:
        return None
    skips_first_byte = start - match.distance == 1 and first.data[start - 1] == first.data[0]
    aside = " (it starts a byte earlier, but the encoder does not copy from byte 0)"
    return (
        f"{first.name} spends {spelled} bits on its last literals, {show(first.data[start:], 16)}, "
        f"a repeat too short to be matched{aside if skips_first_byte else ''}; in {joined.name} "
        f"the repeat runs for {match.length} bytes and is one match of {match.bits} bits."
    )


def _match_prices(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str]:
    source = ledger.largest(cause).source
    word = "cheaper" if ledger.totals[cause] < 0 else "dearer"
    return f"{word}-matches", (
        f"In {streams.joined.name} the matches of {source} have other lengths or distances, whose "
        f"codes are {word}, which {_effect(ledger, cause)}."
    )


def _separator(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str] | None:
    if len(streams.joined.data) == len(streams.first.data) + len(streams.second.data):
        return None
    return "separator", f"The separator, which neither input pays for, {_effect(ledger, cause)}."


def _framing(streams: Streams, ledger: Ledger, cause: Cause) -> tuple[str, str] | None:
    if -streams.joined.bits().get("stripped", 0) <= streams.joined.bits()["framing"]:
        return None
    return "overstripped", (
        "The join strips more than the framing, twice from the separate streams and once from "
        f"the joined one, which {_effect(ledger, cause)}."
    )


def _effect(ledger: Ledger, cause: Cause) -> str:
    bits = ledger.totals[cause]
    return f"{'saves' if bits < 0 else 'costs'} {count(abs(bits), 'bit')}"


def _stretch(streams: Streams, entry: Entry) -> str:
    if entry.length == len(streams.named[entry.source].data):
        return f"{entry.source} is"
    return f"A stretch of {count(entry.length, 'byte')} of {entry.source} is"


def _tokens(tally: Tally) -> str:
    return f"{count(tally.literals, 'literal')} and {count(tally.matches, 'match', 'matches')}"


_Namer = Callable[[Streams, Ledger, Cause], tuple[str, str] | None]
_EITHER: dict[Cause, _Namer] = {
    Cause.BLOCK_TYPE: _block_switch,
    Cause.BOUNDARIES: _block_split,
    Cause.MATCH_PRICES: _match_prices,
}
_SMALLER = {Cause.TOKENS: _better_matches, Cause.TABLE: _cheaper_table, **_EITHER}
_LARGER = {
    Cause.TOKENS: _worse_matches,
    Cause.TABLE: _shared_table,
    **_EITHER,
    Cause.ADDED: _separator,
    Cause.FRAMING: _framing,
}
