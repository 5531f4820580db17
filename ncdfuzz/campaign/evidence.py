"""Decide whether a search that found nothing has really tested its target."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ncdfuzz.campaign.worker import Status
from ncdfuzz.measure.collector import ENOUGH_INPUTS
from ncdfuzz.model.case import Case
from ncdfuzz.model.settings import Settings
from ncdfuzz.model.target import Target

_MOST_REJECTED_PER_INPUT = 10


class Gap(NamedTuple):
    """Why a search is inconclusive, and what the user can do about it."""

    reason: str
    is_about_type: bool = False
    """It may only mean that the function is meant for text and got bytes, or the reverse."""


def evaluations_of(statuses: Iterable[Status]) -> Counter[str]:
    return sum((Counter(status.engines) for status in statuses), Counter[str]())


def find_gap(
    target: Target,
    settings: Settings,
    statuses: Collection[Status],
    violated: Collection[str],
    typical: Sequence[Case],
) -> Gap | None:
    """`violated` names the checks that need no further evidence, since they have a violation."""
    evaluations = evaluations_of(statuses).total()
    rejected, refused = sum(s.rejected for s in statuses), sum(s.refused for s in statuses)
    lost, attempts = rejected + refused, evaluations + rejected
    if not attempts:
        return Gap(
            "The time ran out before its first evaluations were done. Raise --time, or lower "
            "--min-size."
        )
    # Once an engine has found a few valid inputs, it may evaluate those again and again.
    distinct = len({each for status in statuses for each in status.distinct})
    if 2 * lost > attempts and distinct < min(ENOUGH_INPUTS, lost / _MOST_REJECTED_PER_INPUT):
        cause = "the target refused them" if refused > rejected else "they were outside the domain"
        return Gap(
            f"Of {attempts:,} candidates, {lost:,} were rejected because {cause}. "
            "Give a --strategy or a --regex that makes valid inputs directly, or search longer.",
            is_about_type=True,
        )
    undefined = any(status.unjudged for status in statuses)
    step = "Add the check `defined` to see why." if undefined else "Raise --time or --evals."
    step = "Fix the violations of `defined` first." if "defined" in violated else step
    judged = {name for status in statuses for name in status.judged}.union(violated)
    if blank := [check.name for check in settings.checks if check.name not in judged]:
        return Gap(f"No evaluation of {', '.join(blank)} gave a number. {step}")
    if undefined and target.distance and "defined" not in violated:
        return Gap("It gave no number for some inputs, but that did not happen again on them.")
    if stored := settings.domain.stored:
        tried, items = sum(status.tried for status in statuses), stored.copies.total()
        if tried < items:
            return Gap(f"Only {tried:,} of the {items:,} stored items were judged. {step}")
    values = {value for status in statuses for value in status.values}
    typical_values = {case.value for case in typical if case.value is not None}
    shown = typical_values.union(map(target.spec.shown, values))
    if target.distance and len(shown) == 1 and not violated:
        kind, other = ("text", "--no-text") if target.spec.text else ("bytes", "--text")
        return Gap(
            f"Called with {kind}, it returned {shown.pop():g} for every input. Check that it does "
            f"not hide an error, and whether it needs {other} or other kinds of input.",
            is_about_type=True,
        )
    return None
