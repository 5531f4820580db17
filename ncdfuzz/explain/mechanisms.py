"""Name the mechanism behind a violation.

For a bound, that is the cause that moves the most bits towards the violation.
The `seam` is the place in a concatenation where the first input ends.
"""

from typing import Literal, NamedTuple

from ncdfuzz.explain.experiments import reach_short_of
from ncdfuzz.explain.ledger import Cause, Ledger, Spending, compare, price_change
from ncdfuzz.explain.streams import Stream, Streams, count, dissect
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.sight import stated_window
from ncdfuzz.model.dissection import Dissection, Literals, Match, Token, Word
from ncdfuzz.model.text import show

CHECKS_OF_COPIES = ("identity", "idempotency")
_PARSING = (Cause.TOKENS, Cause.MATCH_PRICES)
_CODING = (Cause.TABLE, Cause.BLOCK_TYPE, Cause.BOUNDARIES)
_SHORTEST_MATCH = 4  # bytes; many encoders take no shorter match
_LONG_MATCH = 16  # bytes; any encoder that saw a match this long would take it
_MANY_MISSES = 32  # literals in a row, after which the fastest encoders begin to skip bytes


class Diagnosis(NamedTuple):
    mechanism: str
    sentence: str
    evidence: Literal["streams", "experiments"] | None = "streams"
    ledger: Ledger | None = None


def diagnose(meter: Meter, streams: Streams, broken: str | None) -> Diagnosis | None:
    """A pair whose raw NCD is out of bounds is explained even if the policy brings it back."""
    cx, cy, cxy = streams.sizes
    first, both = streams.first, streams.both
    if cx == cy == 0:
        sentence = "Both inputs compress to 0 bytes, so the formula divides by zero."
        return Diagnosis("zero-size", sentence, None)
    if broken == "symmetry":
        xy, yx = streams.named["xy"], streams.named["yx"]
        return Diagnosis("order", f"{_contrast(xy, yx)}.") if xy.dissection else None
    if cxy < min(cx, cy) or (broken and both.size < first.size and broken != "nearest"):
        return _why_smaller(streams) if both.dissection else None
    if broken == "nearest":
        return _why_nearer(meter, streams)
    if broken == "separation":
        return _why_absorbed(streams)
    if broken in CHECKS_OF_COPIES and cxy > cx:
        return _why_copy_costs(meter, first, both)
    if first.data == streams.second.data and (window := _beyond_window(meter, first, both)):
        return window
    return _why_larger(streams) if cxy > cx + cy and both.dissection else None


def _why_smaller(streams: Streams) -> Diagnosis | None:
    """Say why the concatenation takes fewer bytes than its own first part."""
    ledger = compare(streams.both, streams.first)
    if sentence := _word_at_seam(streams, ledger):
        return Diagnosis("dictionary-word", sentence, ledger=ledger)
    return _main_cause(streams, ledger, -1, [Cause.TOKENS, *_CODING, Cause.MATCH_PRICES])


def _why_larger(streams: Streams) -> Diagnosis | None:
    """Say why the concatenation takes more bytes than its two parts together."""
    causes = [Cause.TOKENS, *_CODING, Cause.MATCH_PRICES, Cause.ADDED, Cause.FRAMING]
    return _main_cause(streams, compare(streams.both, streams.first, streams.second), 1, causes)


def _beyond_window(meter: Meter, once: Stream, twice: Stream) -> Diagnosis | None:
    """Test whether an input is too long for the compressor to see that it comes twice."""
    # A copy that goes unseen about doubles the size. Very repetitive data is cheap either way.
    if not 1.5 * once.size < twice.size < 2.2 * once.size or len(once.data) > 50 * once.size:
        return None
    limits = stated_window(meter.target), twice.dissection.reach if twice.dissection else None
    window, distance = min(filter(None, limits), default=None), len(twice.data) - len(once.data)
    if not (reach := reach_short_of(meter, distance, window)):
        return None
    aside = f" in a window of {window:,}" if window and window != reach else ""
    sentence = (
        f"The first copy lies {distance:,} bytes back and matches reach {reach:,}{aside}, so the "
        f"second adds {count(twice.size - once.size, 'byte')} to the first one's {once.size:,}."
    )
    return Diagnosis("beyond-window", sentence, "experiments")


def _why_copy_costs(meter: Meter, once: Stream, twice: Stream) -> Diagnosis | None:
    """Say why an input followed by its copy takes more bytes than the input alone."""
    if (window := _beyond_window(meter, once, twice)) or twice.dissection is None:
        return window
    ledger, added = compare(twice, once), twice.size - once.size
    doubled = 2 * once.data
    bare = Stream("the pair without it", doubled, meter.size(doubled), *dissect(meter, doubled))
    if bare.dissection and 2 * (twice.size - bare.size) >= added:
        sentence = f"With the separator, {_contrast(twice, bare)}."
        return Diagnosis("separator", sentence, ledger=ledger)
    start = len(twice.data) - len(once.data)
    tokens = [t for at, t in twice.dissection.placed_tokens() if at + t.length > start]
    matches = [token.length for token in tokens if isinstance(token, Match)]
    if 2 * sum(matches) < len(once.data):
        name, how = "missed-matches", "Most of the second copy is written out again as literals"
    else:
        name, how = "cost-of-copy", f"The second copy takes {count(len(matches), 'match')}"
    sentence = f"{how}, and adds {count(added, 'byte')} to the {once.size:,} of the first."
    return Diagnosis(name, sentence, ledger=ledger)


def _why_nearer(meter: Meter, streams: Streams) -> Diagnosis | None:
    """Say why y is nearer to x than a copy of x is."""
    x, y, xx, xy = streams.named["x"], streams.named["y"], streams.named["xx"], streams.both
    if xx.size <= xy.size and x.size < y.size:
        sentence = (
            f"y adds {count(xy.size - x.size, 'byte')} to x and a copy adds {xx.size - x.size:,}, "
            f"but the formula divides the first by {y.size:,} and the second by {x.size:,}."
        )
        return Diagnosis("larger-divisor", sentence, "experiments")
    if (window := _beyond_window(meter, x, xx)) or not xx.dissection or xx.size <= xy.size:
        return window
    return Diagnosis("cost-of-copy", f"A copy costs more than y does: {_contrast(xx, xy)}.")


def _why_absorbed(streams: Streams) -> Diagnosis | None:
    """Say why the concatenation takes no more bytes than its first part."""
    first, both = streams.first, streams.both
    if not both.dissection or both.size != first.size:
        return None
    ledger = compare(both, first)
    bits = -ledger.totals[Cause.PADDING]
    cost = f"{bits:+} bits, which the padding makes up for" if bits else "0 bits in total"
    sentence = f"Appending {streams.second.name} changes the stream of {first.name} by {cost}."
    return Diagnosis("absorbed", sentence, ledger=ledger)


def _contrast(one: Stream, other: Stream) -> str:
    """Compare two sizes, and name the two parts of the streams that add most to the gap."""
    sizes = f"{one.name} takes {count(one.size, 'byte')} and {other.name} takes {other.size:,}"
    here, there = one.bits(), other.bits()
    gaps = {part: (here[part] - there[part]) * (one.size - other.size) for part in here}
    largest = sorted((part for part in gaps if gaps[part] > 0), key=lambda part: -gaps[part])[:2]
    terms = (f"{part} ({here[part]:,} bits against {there[part]:,})" for part in largest)
    return f"{sizes}, mostly because of {' and '.join(terms)}"


def _main_cause(
    streams: Streams, ledger: Ledger, sign: int, causes: list[Cause]
) -> Diagnosis | None:
    def weight(cause: Cause) -> tuple[int, int]:
        # Fewer matches often cost more each, so the two causes in _PARSING are weighed as one.
        family = _PARSING if cause in _PARSING else (cause,)
        return sign * sum(ledger.totals[each] for each in family), sign * ledger.totals[cause]

    cause = max(causes, key=weight)
    described = _describe(streams, ledger, cause, saves=sign < 0) if weight(cause)[0] > 0 else None
    return described and Diagnosis(*described, ledger=ledger)


def _describe(
    streams: Streams, ledger: Ledger, cause: Cause, *, saves: bool
) -> tuple[str, str] | None:
    """Return the name of the mechanism and a sentence about it."""
    both, effect = streams.both, _effect(ledger, cause)
    match cause:
        case Cause.TOKENS:
            return _better_matches(streams, ledger) if saves else _worse_matches(streams, ledger)
        case Cause.BLOCK_TYPE:
            return "block-switch", _block_switch(streams, ledger)
        case Cause.TABLE:
            name, what = "shared-table", f"In {both.name} both inputs share one block's code tables"
            if saves:
                name, what = "cheaper-table", "The added bytes change the code tables"
            return name, f"{what}, which {effect}: {_largest_change(streams, ledger, cause)}."
        case Cause.BOUNDARIES:
            return "block-split", (
                f"{both.name} is cut into {count(len(both.dissected.blocks), 'block')} at other "
                f"places than {ledger.against}, which {effect} in total."
            )
        case Cause.MATCH_PRICES:
            return "cheaper-matches" if saves else "dearer-matches", (
                f"In {both.name} the matches of {ledger.largest(cause).source} have other lengths "
                f"or distances, with {'shorter' if saves else 'longer'} codes, which {effect}."
            )
        case Cause.ADDED if len(both.data) > len(streams.first.data) + len(streams.second.data):
            return "separator", f"The separator, which is in neither input alone, {effect}."
        case Cause.FRAMING if -both.bits().get("stripped", 0) > both.bits()["framing"]:
            return "overstripped", (
                "--strip removes more than the format's framing. That happens twice for the "
                f"separate inputs but only once for {both.name}, which {effect}."
            )
    return None


def _block_switch(streams: Streams, ledger: Ledger) -> str:
    cause, _, source, length, alone, together = ledger.largest(Cause.BLOCK_TYPE)
    is_whole = length == len(streams.named[source].data)
    stretch = "" if is_whole else f"A stretch of {count(length, 'byte')} of "
    if "stored" in (alone.kind, together.kind):
        detail = f"compressed, it is {_tokens(together if alone.kind == 'stored' else alone)}"
    else:
        detail = _largest_change(streams, ledger, cause)
    return (
        f"{stretch}{source} is in a {alone.kind} block alone and in a {together.kind} block "
        f"in {streams.both.name}, which {_effect(ledger, cause)}: {detail}."
    )


def _largest_change(streams: Streams, ledger: Ledger, cause: Cause) -> str:
    """Another code changes the cost of the tables, of literals and of matches. Name the largest."""
    after = streams.both.bits()["code tables"]
    before = sum(part.bits()["code tables"] for part in ledger.parts)
    changes = [(after - before, f"the tables take {after:,} bits, not {before:,}")]
    for *_, source, _, old, new in (entry for entry in ledger.entries if entry.cause is cause):
        for noun, was, now in (
            ("literal", (old.literals, old.literal_bits), (new.literals, new.literal_bits)),
            ("match", (old.matches, old.match_bits), (new.matches, new.match_bits)),
        ):
            if bits := price_change(*was, *now):
                prices = f"{now[1] / now[0]:.2f} bits, not {was[1] / was[0]:.2f}"
                changes.append((bits, f"a {noun} of {source} takes {prices}"))
    return max(changes, key=lambda change: change[0] * ledger.totals[cause])[1]


def _worse_matches(streams: Streams, ledger: Ledger) -> tuple[str, str]:
    source, both = ledger.largest(Cause.TOKENS).source, streams.both.name
    alone, together = ledger.tokens_of(source)
    change = f"{_tokens(alone)} become {_tokens(together)}, which {_effect(ledger, Cause.TOKENS)}"
    # Breaking long matches into short ones can also save a literal for each, so allow for that.
    if together.literals < alone.literals - (together.matches - alone.matches):
        return "wasteful-matches", (
            f"In {both} the encoder takes matches for {source} that cost more than the "
            f"literals they replace: {change}."
        )
    if _has_shorter_matches(together, alone):
        return "shorter-matches", _other_matches(streams, ledger, source, "settles for shorter")
    lost = together.literals - alone.literals
    if source == streams.second.name and (run := _skipped(streams, lost)):
        return "skipped-matches", f"{run}, as if the encoder had begun to skip bytes: {change}."
    return "missed-matches", (
        f"The encoder finds matches in {source} alone that it misses in {both}: {change}."
    )


def _better_matches(streams: Streams, ledger: Ledger) -> tuple[str, str]:
    if named := _match_at_seam(streams, -sum(ledger.totals[each] for each in _PARSING)):
        return named
    name = streams.first.name
    alone, together = ledger.tokens_of(name)
    if _has_shorter_matches(alone, together):
        return "longer-matches", _other_matches(streams, ledger, name, "finds longer")
    return "better-matches", (
        f"When more input follows, the encoder finds better matches in {name} itself: "
        f"{_tokens(alone)} become {_tokens(together)}, which {_effect(ledger, Cause.TOKENS)}."
    )


def _has_shorter_matches(worse: Spending, better: Spending) -> bool:
    """Whether `worse` has far more matches, or loses more bits on them than on literals."""
    more_literals = worse.literal_bits - better.literal_bits
    return 0 < better.matches < worse.matches and (
        worse.matches >= 4 * better.matches or worse.match_bits - better.match_bits > more_literals
    )


def _other_matches(streams: Streams, ledger: Ledger, source: str, verb: str) -> str:
    alone, together = (
        count(each.matches, "match")
        + "".join(f", mostly from {far:,} bytes back" for far, _ in each.copied.most_common(1))
        for each in ledger.tokens_of(source)
    )
    return (
        f"In {streams.both.name} the encoder {verb} matches, which "
        f"{_effect(ledger, Cause.TOKENS)}: {source} has {together}, and alone it has {alone}."
    )


def _skipped(streams: Streams, lost: int) -> str | None:
    """Describe a long run of literals across the seam, if it covers most of the `lost` bytes."""
    both, second = streams.both, streams.second
    seam = len(both.data) - len(second.data)
    matches = [(at, t) for at, t in both.dissected.placed_tokens() if not isinstance(t, Literals)]
    start = max((at + match.length for at, match in matches if at < seam), default=0)
    stop = min((at for at, _ in matches if at >= seam), default=len(both.data))
    passed = [
        range(seam + at, min(stop, seam + at + token.length))
        for at, token in second.dissected.placed_tokens()
        if isinstance(token, Match) and token.length >= _LONG_MATCH and seam + at < stop
    ]
    total = sum(map(len, passed))
    if not passed or 2 * total < lost or start >= seam or passed[0].start - start < _MANY_MISSES:
        return None
    return (
        f"In {both.name} a run of literals begins {count(seam - start, 'byte')} before "
        f"{second.name} and covers {total:,} bytes that are long matches in {second.name} alone"
    )


def _word_at_seam(streams: Streams, ledger: Ledger) -> str | None:
    """Describe a dictionary word at the end of the first input, if it gives most of the saving."""
    first, both = streams.first, streams.both
    if not first.data:
        return None
    start, word = _token_at(both.dissected, len(first.data) - 1)
    if not isinstance(word, Word):
        return None
    if isinstance(alone := _token_at(first.dissected, start)[1], Word) and alone.data == word.data:
        return None
    # The literals that the word replaces also had their share of the code tables.
    before, after = first.bits()["code tables"], both.bits()["code tables"]
    tables = before * (len(first.data) - start) / len(first.data)
    spent = _bits_from(first.dissected, start)
    if 2 * (spent + tables - word.bits) < -ledger.totals.total():
        return None
    aside = f", and {before - after:,} more on code tables" if before > after else ""
    verb = "completes" if start + word.length > len(first.data) else "lets the encoder find"
    return (
        f"{streams.second.name} {verb} {show(word.data)}, a word of the format's dictionary, which "
        f"takes {count(word.bits, 'bit')} in {both.name}. Alone, {first.name} spends {spent} bits "
        f"on {show(first.data[start:])}{aside}."
    )


def _match_at_seam(streams: Streams, saving: int) -> tuple[str, str] | None:
    """Describe a match across the seam, if it replaces literals and gives most of the saving."""
    first, both, seam = streams.first, streams.both, len(streams.first.data)
    start, match = _token_at(both.dissected, seam - 1)
    if not isinstance(match, Match) or start + match.length == seam:
        return None
    tail = (token for at, token in first.dissected.placed_tokens() if at + token.length > start)
    spent = _bits_from(first.dissected, start)
    if 2 * (spent - match.bits) < saving or not all(isinstance(t, Literals) for t in tail):
        return None
    name, why = "unmatched-tail", "although they repeat earlier bytes"
    if seam - start < _SHORTEST_MATCH:
        name, why = "short-repeat", "a repeat that is too short to become a match"
        if start - match.distance == 1 and first.data[start - 1] == first.data[0]:
            why += " (it starts a byte earlier, but the encoder does not copy from byte 0)"
    return name, (
        f"{first.name} spends {spent:,} bits on its last literals, {show(first.data[start:], 16)}, "
        f"{why}. In {both.name} the repeat runs for {match.length:,} bytes and is one match of "
        f"{count(match.bits, 'bit')}."
    )


def _token_at(dissection: Dissection, position: int) -> tuple[int, Token]:
    return next((at, t) for at, t in dissection.placed_tokens() if at + t.length > position)


def _bits_from(dissection: Dissection, start: int) -> int:
    """Add up the bits of the tokens from a position on. A match counts where it starts."""
    bits = 0
    for at, token in dissection.placed_tokens():
        if at >= start:
            bits += token.bits
        elif isinstance(token, Literals):
            bits += sum(token.widths[start - at :])
    return bits


def _effect(ledger: Ledger, cause: Cause) -> str:
    bits = ledger.totals[cause]
    return f"{'saves' if bits < 0 else 'costs'} {count(abs(bits), 'bit')}"


def _tokens(spending: Spending) -> str:
    words = f", {count(spending.words, 'dictionary word')}" if spending.words else ""
    matches = count(spending.matches - spending.words, "match")
    return f"{count(spending.literals, 'literal')}{words} and {matches}"
