import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.cli.inputs import read_inputs
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import is_utf8

if TYPE_CHECKING:
    from ncdfuzz.model.case import Case


@click.command("explain", cls=options.Command)
@click.argument("arguments", nargs=-1, required=True, metavar="CASE.json... | X [Y [Z]]")
@options.files
@click.option("--check", metavar="NAME", help="The check to explain.  [default: the bounds]")
@click.option("--tolerance", default=0.0, help="Ignore a violation of --check up to this size.")
@options.target
@options.policy("raw")
@options.limits
def command(
    given: Given, arguments: tuple[str, ...], files: bool, check: str | None, tolerance: float
) -> int:
    """Show why saved cases, or the inputs that you give, violate a check.

    For deflate, brotli, zstd, lz4 and snappy, it shows where each bit of the compressed output
    goes. For other compressors, it compresses parts of the inputs and compares the sizes. The
    target is deflate unless you choose another. The exit status is 1 if there is a violation.
    """
    from ncdfuzz.corpus.resolve import check_for, policy_for, target_for
    from ncdfuzz.model.settings import check_tolerance
    from ncdfuzz.report.console import open_console
    from ncdfuzz.report.explanation import explain_in_worker, print_explanation
    from ncdfuzz.workers.job import Job

    check_tolerance(tolerance)
    selection, limits = given.selection, given.limits
    results = []
    if not files and _are_cases(arguments, check):
        for case in _load(arguments, given):
            policy = given.policy if given.typed("policy") else policy_for(case)
            target = target_for(case.target, selection)
            job = Job(target, policy, limits, shared=case.data, confined=bool(case.restriction))
            allowed = tolerance if given.typed("tolerance") else case.tolerance
            saved = None if check else replace(case, check=check_for(case).name, tolerance=allowed)
            results.append(explain_in_worker(job, check, allowed, saved))
    else:
        inputs = read_inputs(*arguments, files=files)
        target = selection.open_one(default="deflate").taking(text=all(map(is_utf8, inputs)))
        job = Job(target, given.policy, limits, shared=inputs)
        results.append(explain_in_worker(job, check, tolerance))
    documents = [document for _, document in results]
    listed = [{"path": path, **each} for path, each in zip(arguments, documents, strict=False)]
    output.result({"results": listed} if len(results) > 1 else documents[0])
    for argument, (shown, _) in zip(arguments, results, strict=False):
        if len(results) > 1:
            output.lines(["", f"== {argument}"])
        if not output.as_json:
            print_explanation(open_console(output.file()), shown)
    return int(any(document["breaks"] for document in documents))


def _are_cases(arguments: tuple[str, ...], check: str | None) -> bool:
    """Comparing the names of case files as text would answer a question that nobody asked."""
    names = [argument for argument in arguments if argument.endswith(".json")]
    is_alone = len(arguments) == 1 and not check  # some checks take a single input
    return is_alone or len(names) == len(arguments) or any(map(os.path.isfile, names))


def _load(paths: tuple[str, ...], given: Given) -> list[Case]:
    cases = []
    for path in paths:
        if not os.path.isfile(path):  # noqa: PTH113  (Path raises on a string too long for a name)
            raise BadInput(
                f"There is no case file {path}. Give only case files, or two strings, or --files "
                "and two files."
            )
        chosen = given.cases_in([Path(path)])
        cases += (found := list(chosen))
        chosen.refuse_unreadable()
        if not found:
            raise BadInput(f"{chosen.none_found()} Leave the target out, or give two inputs.")
    return cases
