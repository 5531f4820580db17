import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ncdfuzz.cli.cases import ChosenCases
from ncdfuzz.cli.limit_options import limit_options
from ncdfuzz.cli.options import Command, policy_option, target_options, typed
from ncdfuzz.cli.output import Output
from ncdfuzz.cli.pairs import files_option, read_pair
from ncdfuzz.model.errors import BadInput

if TYPE_CHECKING:
    from ncdfuzz.model.case import Case
    from ncdfuzz.model.policy import Policy
    from ncdfuzz.model.settings import Limits
    from ncdfuzz.registry.selection import Selection
    from ncdfuzz.report.explanation import View
    from ncdfuzz.workers.job import Context


@click.command("explain", cls=Command)
@click.argument("x", metavar="CASE | X")
@click.argument("y", required=False)
@files_option
@target_options
@policy_option("raw")
@limit_options
def command(
    output: Output,
    x: str,
    y: str | None,
    files: bool,
    selection: "Selection",
    policy: "Policy",
    limits: "Limits",
) -> int:
    """Say why a saved case, or a pair, breaks a bound.

    Deflate streams are accounted for bit by bit; other compressors are probed by size. For a pair
    the target is deflate unless you choose one. Exits with 1 if the pair breaks the policy.
    """
    from ncdfuzz.corpus.resolve import policy_for, target_for
    from ncdfuzz.report.explanation import print_explanation
    from ncdfuzz.workers.conformance import samples_of
    from ncdfuzz.workers.job import Job
    from ncdfuzz.workers.pool import LocalPool

    case, inputs = None, tuple[bytes, ...]()
    if y is not None:
        target = selection.open_one(default="deflate")
        inputs = read_pair(output, x, y, files=files)
    elif files:
        raise BadInput("--files takes two files. Give both, or leave it out for a saved case.")
    else:
        case = _load(x, selection)
        target, inputs = target_for(case.target, selection), case.data
        policy = policy if typed("policy") else policy_for(case)
    with LocalPool(Job(target, policy, limits, samples_of(inputs), shared=inputs)) as pool:
        shown, document = pool.call(_explain, case)
    if output.as_json:
        output.document(document)
    else:
        print_explanation(output.console, shown)
    return 1 if document["breaks"] else 0


def _explain(context: "Context", case: "Case | None") -> "tuple[View, dict[str, Any]]":
    from ncdfuzz.explain import explain, explain_case
    from ncdfuzz.report.explanation import explanation_document, view

    target, policy = context.target, context.policy
    if case:
        explanation = explain_case(case, target, policy)
    else:
        explanation = explain(target, *context.shared, policy=policy)  # type: ignore[misc]
    return view(explanation), explanation_document(explanation)


def _load(path: str, selection: "Selection") -> "Case":
    if not os.path.isfile(path):  # noqa: PTH113  (Path raises on a string too long for a name)
        raise BadInput(
            f"There is no case file {path}. Give one, or two strings, or --files and two files."
        )
    chosen = ChosenCases([Path(path)], selection)
    case = next(iter(chosen), None)
    chosen.refuse_unreadable()
    if case is None:
        raise BadInput(f"{chosen.none_found()} Leave the target out, or give two inputs.")
    return case
