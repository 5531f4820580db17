"""Mechanisms behind the other checks than the bounds, such as identity and symmetry."""

from ncdfuzz.explain.experiments import reach_short_of
from ncdfuzz.explain.ledger import Cause, compare
from ncdfuzz.explain.mechanisms import Diagnosis
from ncdfuzz.explain.streams import Stream, Streams, count, read_stream
from ncdfuzz.measure.meter import Meter
from ncdfuzz.measure.sight import stated_window
from ncdfuzz.model.dissection import Match


def beyond_window(meter: Meter, once: Stream, twice: Stream) -> Diagnosis | None:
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


def why_copy_costs(meter: Meter, once: Stream, twice: Stream) -> Diagnosis | None:
    """Say why an input followed by its copy takes more bytes than the input alone."""
    if (window := beyond_window(meter, once, twice)) or twice.dissection is None:
        return window
    ledger, added = compare(twice, once), twice.size - once.size
    bare = read_stream(meter, "the pair without it", 2 * once.data)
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


def why_order_matters(streams: Streams) -> Diagnosis | None:
    xy, yx = streams.named["xy"], streams.named["yx"]
    return Diagnosis("order", f"{_contrast(xy, yx)}.") if xy.dissection else None


def why_nearer(meter: Meter, streams: Streams) -> Diagnosis | None:
    """Say why y is nearer to x than a copy of x is."""
    x, y, xx, xy = streams.named["x"], streams.named["y"], streams.named["xx"], streams.both
    if xx.size <= xy.size and x.size < y.size:
        sentence = (
            f"y adds {count(xy.size - x.size, 'byte')} to x and a copy adds {xx.size - x.size:,}, "
            f"but the formula divides the first by {y.size:,} and the second by {x.size:,}."
        )
        return Diagnosis("larger-divisor", sentence, "experiments")
    if (window := beyond_window(meter, x, xx)) or not xx.dissection or xx.size <= xy.size:
        return window
    return Diagnosis("cost-of-copy", f"A copy costs more than y does: {_contrast(xx, xy)}.")


def why_absorbed(streams: Streams) -> Diagnosis | None:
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
