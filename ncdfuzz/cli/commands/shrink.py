import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.cli.inputs import read_inputs
from ncdfuzz.model.errors import BadInput
from ncdfuzz.report.console import warn

if TYPE_CHECKING:
    from ncdfuzz.campaign.minimize import Subject


@click.command("shrink", cls=options.Command)
@click.argument("arguments", nargs=-1, required=True, metavar="CASE... | X Y")
@options.files
@options.target
@options.policy("raw")
@click.option(
    "--keep",
    type=click.Choice(["violation", "depth"]),
    default="violation",
    show_default=True,
    help="What the smaller inputs must keep: any violation, or one that is at least as far past "
    "the bound.",
)
@click.option(
    "--check",
    metavar="NAME",
    help="The check that the pair X Y violates.  [default: the bound that it violates]",
)
@click.option(
    "--tolerance", type=float, default=0.0, help="By how much the pair may miss that check."
)
@click.option(
    "--time",
    type=float,
    default=10,
    show_default=True,
    metavar="S",
    help="The most seconds to spend on each case.",
)
@options.corpus
@click.option(
    "--save",
    is_flag=True,
    help="Save the result in the corpus, although it holds parts of your --files.",
)
@options.restriction
@options.limits
def command(
    given: Given,
    arguments: tuple[str, ...],
    files: bool,
    keep: Literal["violation", "depth"],
    check: str | None,
    tolerance: float,
    time: float,
    corpus: Path,
    save: bool,
) -> int:
    """Minimize saved cases or a pair of inputs, and save the results as new cases.

    CASE is a case file or a folder of them. X and Y are two strings, which are tested with deflate
    unless you choose another target. The exit status is 1 if the inputs violate their check.
    """
    from ncdfuzz.campaign.minimize import minimize_subjects
    from ncdfuzz.model.settings import check_seconds, check_tolerance
    from ncdfuzz.report.cases import minimized_document, minimized_lines

    check_seconds(time)
    check_tolerance(tolerance)
    if files or (len(arguments) == 2 and not any(map(_names_case, arguments))):
        subjects = [_of_pair(given, arguments, files, check, tolerance)]
    else:
        subjects = _of_cases(given, arguments)
    private = files and not (save or given.typed("corpus"))
    folder = None if private else corpus
    results = []
    for result in minimize_subjects(subjects, keep, time, given.limits, folder):
        results.append(result)
        output.lines(minimized_lines(result))
    output.result({"results": list(map(minimized_document, results))})
    if private and results[0].after:
        warn("The case may hold parts of your files. To save it in the corpus, add --save.")
    if results[-1].interrupted:
        return 130
    return max(r.error.status if r.error else int(r.after is not None) for r in results)


def _names_case(argument: str) -> bool:
    # Not Path.exists, which raises on a string too long for a name.
    return argument.endswith(".json") or os.path.exists(argument)  # noqa: PTH110


def _of_pair(
    given: Given, arguments: tuple[str, ...], files: bool, check: str | None, tolerance: float
) -> Subject:
    from ncdfuzz.campaign.minimize import Subject
    from ncdfuzz.domains.choose import choose_domain
    from ncdfuzz.measure.checks import BOUNDS, find_checks
    from ncdfuzz.model.recipe import MAX_INPUT_SIZE
    from ncdfuzz.model.text import is_utf8

    if len(arguments) != 2:
        raise BadInput("--files takes two files. Give both, or leave it out for saved cases.")
    target = given.selection.open_one(default="deflate")
    checks = find_checks([check] if check else BOUNDS)
    if other := next((each for each in checks if each.arity != 2), None):
        raise BadInput(f"{other.name} is not about a pair. Give a case that `run` saved for it.")
    pair = read_inputs(*arguments, files=files)
    text = given.selection.text or target.spec.text or checks[0].text
    if text and not all(map(is_utf8, pair)):
        raise BadInput("The pair is not UTF-8 text. Give text, or use --no-text.")
    if given.typed("strategy"):
        raise BadInput(
            "Nothing tells how a strategy would draw a pair. Give a case that `run` saved."
        )
    given.restriction.pop("strategy", None)
    domain = choose_domain(max_size=MAX_INPUT_SIZE, text=text, **given.restriction)
    if not domain.admits(pair):
        raise BadInput(f"The pair is not {domain.label}. Give one that is, or allow more inputs.")
    found = {key: value for key, value in domain.as_found().items() if key != "max_size"}
    return Subject(target, given.policy, checks, pair, tolerance, domain, {"by": "shrink"} | found)


def _of_cases(given: Given, arguments: tuple[str, ...]) -> list[Subject]:
    from ncdfuzz.campaign.minimize import Subject
    from ncdfuzz.corpus.resolve import check_for, policy_for, target_for
    from ncdfuzz.domains.choose import domain_of

    if flag := next(filter(given.typed, ["policy", "check", "tolerance"]), None):
        raise BadInput(f"A saved case has its own {flag}. Leave out --{flag}, or give a pair.")
    chosen = given.cases_in(list(map(Path, arguments)))
    cases = list(chosen)
    if len(arguments) == 2 and sum(path.suffix != ".json" for path, _ in chosen.unreadable) == 2:
        raise BadInput("Neither file is a saved case. To shrink them as a pair, add --files.")
    chosen.refuse_unreadable()
    if not cases:
        raise BadInput(chosen.none_found())
    subjects = []
    for case in cases:
        target, check = target_for(case.target, given.selection), check_for(case)
        text = given.selection.text or target.spec.text or check.text
        domain = domain_of(case, text=text, **given.restriction)
        if not domain.admits_case(case, check.about_x):
            raise BadInput(
                f"{case.path} is not {domain.label}. Search again, or allow more inputs."
            )
        # Which data its item came from stays as it was noted.
        found = {
            **case.found,
            "by": "shrink",
            **{key: domain.as_found()[key] for key in domain.restriction if key != "stored"},
        }
        about = case.inputs, case.tolerance, domain, found, case.path
        subjects.append(Subject(target, policy_for(case), [check], *about))
    return subjects
