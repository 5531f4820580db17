import shlex
import sys
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ncdfuzz.cli.data_options import data_options
from ncdfuzz.cli.domain_options import restriction_options
from ncdfuzz.cli.options import (
    TARGET_KINDS,
    ByteSize,
    Command,
    OutputPath,
    accept_option,
    corpus_option,
    force_option,
    jobs_option,
    limit_options,
    policy_option,
    scheduler_option,
    section,
    target_options,
    typed,
)
from ncdfuzz.cli.output import Output
from ncdfuzz.model.settings import EngineName

if TYPE_CHECKING:
    from ncdfuzz.model.policy import Policy
    from ncdfuzz.model.results import Event, Result
    from ncdfuzz.model.settings import Settings
    from ncdfuzz.registry.selection import Selection

_PATH = click.Path(path_type=Path)


@click.command("run", cls=Command)
@target_options
@section(
    "What to check",
    click.option(
        "--check",
        "checks",
        multiple=True,
        metavar="NAME,…",
        help="The properties to test, such as symmetry, triangle, threshold or roundtrip. "
        "`ncdfuzz plugins` lists them all.  [default: lower,upper,defined, which test that each "
        "value is a number from 0 to 1]",
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="For the check `threshold`: a distance must stay at or below T, and a similarity at "
        "or above T.",
    ),
    click.option(
        "--tolerance",
        type=float,
        default=0.0,
        help="By how much a check such as symmetry may be missed. It does not widen the bounds.",
    ),
    policy_option("raw"),
)
@restriction_options
@section(
    "Inputs",
    click.option("--min-size", type=ByteSize(), default=0, help="The shortest input to try."),
    click.option(
        "--max-size",
        type=ByteSize(),
        help="The longest input to try, at most 16MiB.  [default: 256KiB, or twice --min-size]",
    ),
    click.option(
        "--stored",
        type=_PATH,
        multiple=True,
        metavar="DATA",
        help="Take one input of each pair from this file or folder, and search for the other.",
    ),
    click.option(
        "--seeds",
        type=_PATH,
        multiple=True,
        metavar="DATA",
        help="Also start from the items in this file or folder.",
    ),
)
@section(
    "Search",
    click.option(
        "--time", type=float, metavar="S", help="Seconds to search each target.  [default: 10]"
    ),
    click.option("--evals", type=int, metavar="N", help="Stop after trying N inputs instead."),
    click.option(
        "--seed",
        type=int,
        help="The random seed. With --evals, --jobs 1 and --cold, it repeats a run exactly.",
    ),
    jobs_option,
    click.option(
        "--engine",
        type=click.Choice(get_args(EngineName)),
        default="auto",
        help="The search method. The default, auto, shares the time among all the others.",
    ),
    click.option(
        "--native",
        is_flag=True,
        help="Use the coverage of the compressor's C code too. Run `ncdfuzz instrument` first.",
    ),
    click.option("--cold", is_flag=True, help="Start from scratch, without any saved case."),
    scheduler_option,
)
@section(
    "Results",
    corpus_option,
    click.option(
        "--save/--no-save",
        help="Save cases in the corpus even if they hold your --stored or --seeds data.",
    ),
    click.option(
        "--fail-on",
        type=click.Choice(["any", "new", "never"]),
        default="any",
        show_default=True,
        help="Which violations give exit status 1. `new` ignores a compressor's violations that "
        "are already in the corpus, but never a violation in your own function.",
    ),
    accept_option,
    click.option("--junit", type=OutputPath(), metavar="FILE", help="Write a JUnit XML report."),
    force_option,
    click.option(
        "--verbose",
        is_flag=True,
        help="Also show the build, the work of each engine, other policies, and the code of the "
        "fix for NCD.",
    ),
)
@limit_options
@section("Reading DATA", data_options)
def command(
    output: Output,
    selection: Selection,
    policy: Policy,
    fail_on: str,
    junit: Path | None,
    force: bool,
    verbose: bool,
    scheduler: str | None,
    **flags: Any,
) -> int:
    """Search for violations, minimize them, and save them as regression tests.

    A violation is an input on which a check fails, such as a pair whose distance is above 1. The
    exit status is 1 if one is found. For example:

    \b
        ncdfuzz run --distance mymodule:distance
        ncdfuzz run --similarity 'app:Matcher().score' --scale 100
        ncdfuzz run --plugin deflate
    """
    from ncdfuzz.campaign.run import run_targets
    from ncdfuzz.corpus.resolve import is_bug
    from ncdfuzz.measure.checks import find_check
    from ncdfuzz.model.errors import Unavailable
    from ncdfuzz.model.results import Finished
    from ncdfuzz.report.advice import advice_lines
    from ncdfuzz.report.junit import check_junit, write_junit
    from ncdfuzz.report.run_documents import junit_tests, result_document
    from ncdfuzz.report.run_progress import RunProgress
    from ncdfuzz.report.run_text import summary_table

    targets, left_out = selection.open_all()
    settings = _settings(selection, **flags)
    if junit:
        check_junit(junit, force=force)
    said: set[str] = set()

    def report(event: Event) -> None:
        progress(event)
        if isinstance(event, Finished):
            _show(output, event.result, policy, settings, said, verbose=verbose)
            said.update(event.result.notes)

    for name, reason in left_out.items():
        output.warn(f"Left out {name}: {reason}")
    with RunProgress(settings, output.warn) as progress:
        results = run_targets(targets, policy, settings, report, scheduler=scheduler)
    if output.as_json:
        output.document(
            {
                "seed": settings.seed,
                "results": list(map(result_document, results)),
                "left_out": {name: str(reason) for name, reason in left_out.items()},
            }
        )
    else:
        if len(results) > 1:
            output.console.print(
                "The worst value of each check, and the bytes in its inputs:",
                summary_table(results),
                "",
            )
        for line in advice_lines(results, policy, verbose=verbose):
            output.line(line)
        if any(result.evaluations or result.violated for result in results):
            _closing_lines(output, results, settings)

    def failing(result: Result) -> list[str]:
        """A saved case excuses a compressor's known violation, but never a bug."""
        checks = {check.name: check for check in (find_check("defined"), *settings.checks)}
        return [
            name
            for name, found in result.checks.items()
            if found.violated and fail_on != "never"
            if fail_on == "any"
            or not found.had_case
            or is_bug(result.target, checks[name], policy, selection)
        ]

    if junit:
        tests = (junit_tests(r, failing(r), private=settings.private) for r in results)
        write_junit(junit, chain.from_iterable(tests))
    if any(result.interrupted for result in results):
        return 130
    errors = [*(r.error for r in results if r.error), *left_out.values()]
    failed = any(map(failing, results))
    return max([int(failed), *(e.status for e in errors if not isinstance(e, Unavailable))])


def _settings(
    selection: Selection,
    *,
    time: float | None,
    evals: int | None,
    min_size: int,
    max_size: int | None,
    restriction: dict[str, Any],
    checks: tuple[str, ...],
    stored: tuple[Path, ...],
    seeds: tuple[Path, ...],
    layout: Any,
    **same_names: Any,
) -> Settings:
    from ncdfuzz.campaign.options import choose_settings
    from ncdfuzz.domains.choose import choose_domain

    def read(paths: tuple[Path, ...]) -> list[bytes]:
        from ncdfuzz.data.reader import read_items

        return [item for path in paths for item in read_items(path, layout)]

    if typed("time") != typed("evals"):  # a budget on the command line replaces a configured one
        time, evals = (time, None) if typed("time") else (None, evals)
    items = read(stored) if stored else None
    domain = choose_domain(
        min_size=min_size, max_size=max_size, text=selection.text, stored=items, **restriction
    )
    return choose_settings(
        checks=checks or None,
        round_trip=any(spec.decompressor for spec in selection.specs),
        time=time,
        evals=evals,
        domain=domain,
        seeds=read(seeds) if seeds else [],
        **same_names,
    )


def _show(
    output: Output,
    result: Result,
    policy: Policy,
    settings: Settings,
    said: set[str],
    *,
    verbose: bool,
) -> None:
    """One target's result, without the notes that were `said` of an earlier one."""
    from ncdfuzz.report.run_text import effort_lines, policy_table, result_lines

    if output.as_json:
        for note in [*result.notes, *([str(result.error)] if result.error else [])]:
            if note not in said:
                output.warn(note)
        return
    for line in [*result_lines(result, policy), *(effort_lines(result) if verbose else ())]:
        if line not in said:
            output.line(line)
    if verbose and (repairs := policy_table(result, policy, settings.limits)):
        output.console.print(repairs)
    output.line()


def _closing_lines(output: Output, results: list[Result], settings: Settings) -> None:
    checks = [check for result in results for check in result.checks.values()]
    saved = (check.smallest for check in checks if check.smallest and check.smallest.path)
    if case := next(saved, None):
        # A case cannot name the code to run; flags must, unless the configuration does.
        needs_flags = case.target.kind != "plugin" and any(map(typed, TARGET_KINDS))
        flags = case.target.arguments() if needs_flags else []
        for file in click.get_current_context().params["load"] if typed("load") else ():
            flags += ["--load", str(file)]
        if case.sizes:  # `explain` needs compressed sizes to find a cause
            words = ["ncdfuzz", "explain", str(case.path), *flags]
            output.line(f"To see why it happens: {shlex.join(words)}")
        else:
            words = ["ncdfuzz", "replay", str(case.path and case.path.parent), *flags]
            output.line(f"To test your fix: {shlex.join(words)}")
    exact = settings.repeatable and not any(r.replayed or r.interrupted for r in results)
    words = ["ncdfuzz", *sys.argv[1:]]
    words += [] if typed("seed") else ["--seed", str(settings.seed)]
    line = shlex.join(words)
    if exact and not settings.cold:
        # The corpus has cases by now, and --cold would also leave out the shipped ones.
        pairs = pairwise(["", *words])
        kept = (word for before, word in pairs if "--corpus" not in (before, word.split("=")[0]))
        line = f'{shlex.join(kept)} --corpus "$(mktemp -d)"'
    output.line(f"To repeat this run {'exactly' if exact else 'roughly'}: {line}")
