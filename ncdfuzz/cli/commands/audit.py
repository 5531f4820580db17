from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ncdfuzz.cli import data_options, options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput, NcdfuzzError, TargetFault

if TYPE_CHECKING:
    from ncdfuzz.data.workload import Setup


_MINIMIZE_S = 10


@click.command("audit", cls=options.Command)
@click.argument("data", type=options.PATH)
@options.target
@options.policy("raw")
@options.section(
    "Budget",
    click.option(
        "--time",
        "seconds",
        type=click.FloatRange(0, 1e9, min_open=True),
        default=60,
        show_default=True,
        metavar="SECONDS",
        help="Measure as large a random sample of pairs as fits in about this time.",
    ),
    click.option(
        "--max-pairs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Measure N ordered pairs of different items, however long that takes.",
    ),
    click.option("--all-pairs", is_flag=True, help="Measure every pair instead of a sample."),
    click.option(
        "--seed", type=click.IntRange(min=0), default=0, help="Chooses the random sample."
    ),
    options.jobs,
    options.scheduler,
)
@options.section(
    "Violations",
    options.mechanisms,
    click.option(
        "--save", is_flag=True, help="Minimize and save the worst pairs. They may hold your data."
    ),
    options.corpus,
)
@data_options.layout
@options.limits
def command(
    given: Given,
    data: Path,
    seconds: float,
    max_pairs: int | None,
    all_pairs: bool,
    seed: int,
    mechanisms: bool,
    save: bool,
    corpus: Path,
) -> int:
    """See how often your own data breaks the bounds, and which compressor suits it.

    DATA is a file or a folder of items, or a matrix of distances. The compressor is deflate unless
    you choose another. Name several, or give --all, to compare them. The exit status is 1 if a pair
    is out of bounds, or if a compressor cannot tell an item's copy from unrelated items.
    """
    from msgspec import to_builtins

    from ncdfuzz.corpus.writing import check_writable
    from ncdfuzz.data.audit import audit_matrix, examples_of
    from ncdfuzz.data.audit_result import Comparison
    from ncdfuzz.data.comparison import audit_each, recommend
    from ncdfuzz.data.matrix_reader import ReadyMatrix
    from ncdfuzz.data.reader import read_items_or_matrix
    from ncdfuzz.data.workload import Setup
    from ncdfuzz.explain import mechanism_of
    from ncdfuzz.report.audit import audit_lines, comparison_lines
    from ncdfuzz.report.console import progress_bar

    if given.typed("corpus") and not save:
        raise BadInput("An audit writes to a corpus only on request. Add --save.")
    if not seconds > 0:  # NaN passes click's range
        raise BadInput("--time takes a number of seconds.")
    if save:
        check_writable(corpus)
    selection = given.selection
    found = read_items_or_matrix(data, given.layout)
    left_out: dict[str, NcdfuzzError] = {}
    named = {spec.label for spec in selection.specs}
    if isinstance(found, ReadyMatrix):
        if save or mechanisms:
            raise BadInput("A matrix has no items to save or explain. Audit the data behind it.")
        audits, several = [audit_matrix(found, given.policy)], False
    else:
        targets, left_out = selection.open_all() if selection else ([], {})
        targets = targets or [selection.open_one("deflate")]
        max_pairs = len(found.items) ** 2 if all_pairs else max_pairs
        with progress_bar("audit", 1) as update:
            setups = {}
            for target in targets:
                setup = Setup(target, given.policy, given.jobs, given.scheduler, given.limits)
                setup.progress = partial(update, description=setup.label)
                setups[setup.label] = setup
            explain = mechanism_of if mechanisms else None
            audits, errors = audit_each(setups, found, seconds, max_pairs, seed, named, explain)
        left_out |= errors
        several = selection.everything or len(targets) > 1
        for audit in audits if save else ():
            audit.saved = _save(setups[str(audit.target)], examples_of(audit, found.items), corpus)
    for audit in audits:
        audit.source, audit.seed = str(data), seed
    best, reasons = recommend(audits), {name: str(error) for name, error in left_out.items()}
    comparison = Comparison(
        recommended=best.target if best else None, results=audits, left_out=reasons
    )
    lines = comparison_lines(comparison) if several else audit_lines(audits[0])
    output.result(to_builtins(comparison if several else audits[0]), lines)
    # A target that only --all chose may be missing, unsuited or slow without failing the audit.
    failed = [e for name, e in left_out.items() if name in named or isinstance(e, TargetFault)]
    has_findings = any(audit.leaves_bounds or audit.unusable_items for audit in audits)
    return max([int(has_findings), *(error.status for error in failed)])


def _save(
    setup: Setup, examples: list[tuple[str, tuple[bytes, bytes]]], corpus: Path
) -> list[dict[str, Any]]:
    """Minimize each pair, and save it in the corpus."""
    from ncdfuzz.campaign.minimize import Subject, minimize_subjects
    from ncdfuzz.domains.domain import Domain
    from ncdfuzz.measure.checks import find_check
    from ncdfuzz.model.recipe import MAX_INPUT_SIZE
    from ncdfuzz.report.cases import case_document

    if not examples:
        return []
    seconds, domain = _MINIMIZE_S / len(examples), Domain(0, MAX_INPUT_SIZE, setup.target.spec.text)
    subjects = [
        Subject(setup.target, setup.policy, [find_check(check)], pair, 0, domain, {"by": "audit"})
        for check, pair in examples
    ]
    saved = []
    for result in minimize_subjects(subjects, "violation", seconds, setup.limits, corpus):
        if result.error or result.interrupted:
            raise result.error or KeyboardInterrupt
        saved.append(result.after)
    return list(filter(None, map(case_document, dict.fromkeys(saved))))
