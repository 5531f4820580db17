"""Describe the data of a case in a few words, so that readers can compare it with their own."""

from collections import Counter

from ncdfuzz.model.case import Case
from ncdfuzz.model.recipe import Input, as_recipe, expand
from ncdfuzz.model.units import Numbers, Table, Words

_GENERATED = {Numbers: "counters", Table: "interleaved columns", Words: "words"}
_WORTH_DESCRIBING = 4  # bytes; a shorter input is left out if the other one is longer


def kind_of_data(case: Case, mechanism: str) -> str:
    if mechanism == "dictionary-word":
        return "dictionary words"
    least = min(max(case.lengths), _WORTH_DESCRIBING)
    sources = [each for each, n in zip(case.inputs, case.lengths, strict=True) if n >= least]
    return " + ".join(dict.fromkeys(map(_kind, sources)))


def _kind(source: Input) -> str:
    data = expand(source)
    if not data:
        return "nothing"
    longest = max(as_recipe(source), key=lambda segment: segment.length)
    counts = Counter(data)
    if max(counts.values()) > 0.8 * len(data):
        return "runs" if len(data) > 1 else "single bytes"
    middle = data[len(data) // 8 : len(data) - len(data) // 8]  # a search often changes the ends
    period = middle.find(middle[: len(middle) // 2], 1)
    if period > 0 and middle[period:] == middle[:-period]:
        return f"period-{period:,} repeats"
    if 2 * longest.length > len(data) and type(longest.unit) in _GENERATED:
        return _GENERATED[type(longest.unit)]
    return f"{len(counts)}-symbol strings"
