"""Minimize a case: run passes until none finds simpler inputs that are still bad enough."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from time import monotonic

from ncdfuzz.domains.edits import encoding_of, list_edits
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.recipe import Inputs
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.generate.edits import Edits
from ncdfuzz.search.minimize.byte_passes import BYTE_PASSES, readable_symbols
from ncdfuzz.search.minimize.problem import OutOfBudget, Problem
from ncdfuzz.search.minimize.recipe_passes import RECIPE_PASSES

_REPORT_EVERY_S = 0.05
_OTHER_EDITS_TRIED = 600


def minimize_case(
    probe: Probe, case: Case, depth: float, budget: Budget, report: Callable[[Case], object]
) -> None:
    """Report simpler and simpler confirmed cases that are at least `depth` past the bound."""
    reported, reported_at = probe.allowed.candidates_of(case), monotonic()

    def report_best() -> None:
        nonlocal reported, reported_at
        if problem.best != reported:
            confirmed = probe.confirm(case.check, problem.best)
            # The passes use the compressor's fast size function, which may be approximate.
            if confirmed and confirmed.verdict.violated and confirmed.verdict.depth >= depth:
                report(confirmed)
            reported, reported_at = problem.best, monotonic()

    def bad_enough(inputs: Inputs) -> bool:
        # This process may be ended at any moment, and what it has not reported is then lost.
        if monotonic() - reported_at > _REPORT_EVERY_S:
            report_best()
        verdict = probe.judge(case.check, inputs)
        if verdict is None or verdict.origin != case.verdict.origin:
            return False
        return verdict.violated and verdict.depth >= depth

    real = partial(probe.real, case.check) if probe.allowed.restriction else None
    edited = bool(probe.allowed.edits)
    start = case.data if edited else reported
    problem = Problem(start, bad_enough, budget, case.target.join.separator, real, edited)
    before = None
    with suppress(OutOfBudget):
        while problem.best != before:
            before = problem.best
            if edited:
                _simplify_edits(problem, Edits(probe.allowed), case.data[case.stored_side or 0])
                continue
            is_bytes = all(isinstance(source, bytes) for source in before)
            # Renaming comes first, so that even a very short budget gives readable inputs.
            for run_pass in (readable_symbols, *BYTE_PASSES) if is_bytes else RECIPE_PASSES:
                run_pass(problem)
    report_best()


def _simplify_edits(problem: Problem, edits: Edits, item: bytes) -> None:
    """Undo one edit, or else replace all edits, or one of them, by a more readable edit."""
    for side, other in enumerate(problem.best):
        text = other.decode(codec := encoding_of(item, other))
        undone = [
            (text[:at] + old + text[at + len(new) :]).encode(codec)
            for at, old, new in list_edits(item, other)
        ]
        if not undone or any(problem.attempt_side(side, each) for each in undone):
            continue
        for base in dict.fromkeys([item, *undone]):
            for candidate in islice(edits.single(base), _OTHER_EDITS_TRIED):
                problem.attempt_side(side, candidate)
