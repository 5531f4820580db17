import shlex
import sys
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ncdfuzz.cli import data_options, options, output
from ncdfuzz.cli.given import TARGET_KINDS, Given
from ncdfuzz.model.settings import EngineName, Settings, parse_size
from ncdfuzz.report.console import warn

if TYPE_CHECKING:
    from ncdfuzz.model.results import Event, Result


@click.command("run", cls=options.Command)
@options.target
@options.section(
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
        help="The largest difference that a check such as symmetry still accepts. The checks "
        "lower, upper and threshold ignore it.",
    ),
    options.policy("raw"),
)
@options.restriction
@options.section(
    "Inputs",
    click.option(
        "--min-size", type=parse_size, metavar="BYTES", default=0, help="The shortest input to try."
    ),
    click.option(
        "--max-size",
        type=parse_size,
        metavar="BYTES",
        help="The longest input to try, at most 16MiB.  [default: 256KiB, or twice --min-size]",
    ),
    click.option(
        "--stored",
        type=options.PATH,
        multiple=True,
        metavar="DATA",
        help="Take one input of each pair from this file or folder, and search for the other.",
    ),
    click.option(
        "--seeds",
        type=options.PATH,
        multiple=True,
        metavar="DATA",
        help="Also start from the items in this file or folder.",
    ),
)
@options.section(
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
    options.jobs,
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
    options.scheduler,
)
@options.section(
    "Results",
    options.corpus,
    click.option(
        "--save/--no-save",
        help="Cases that come from --stored or --seeds may hold your data, so by default they "
        "stay out of the corpus. --save puts them there too. Other cases do not need it.",
    ),
    click.option(
        "--fail-on",
        type=click.Choice(["any", "new", "never"]),
        default="any",
        show_default=True,
        help="Which violations give exit status 1. `new` ignores a compressor's violations that "
        "are already in the corpus, but never a violation in your own function.",
    ),
    options.accept,
    options.junit,
    options.force,
    click.option(
        "--verbose",
        is_flag=True,
        help="Also show the build, the work of each engine, other policies, and the code of the "
        "fix for NCD.",
    ),
)
@options.limits
@data_options.layout
def command(
    given: Given, fail_on: str, junit: Path | None, force: bool, verbose: bool, **rest: Any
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
    from ncdfuzz.report.junit import check_junit, search_tests, write_junit
    from ncdfuzz.report.run import result_document, summary_lines
    from ncdfuzz.report.run_progress import RunProgress

    selection, policy = given.selection, given.policy
    targets, left_out = selection.open_all()
    settings = _settings(given, **rest)
    if junit:
        check_junit(junit, force=force)
    said: set[str] = set()

    def report(event: Event) -> None:
        progress(event)
        if isinstance(event, Finished):
            _show(given, event.result, said, verbose=verbose)
            said.update(event.result.notes)

    for name, reason in left_out.items():
        warn(f"Left out {name}: {reason}")
    with RunProgress(settings) as progress:
        results = run_targets(targets, policy, settings, report, scheduler=given.scheduler)
    if output.as_json:
        reasons = {name: str(reason) for name, reason in left_out.items()}
        documents = list(map(result_document, results))
        output.result({"seed": settings.seed, "results": documents, "left_out": reasons})
    if len(results) > 1:
        output.lines(summary_lines(results))
    output.lines(advice_lines(results, policy, verbose=verbose))
    if any(result.evaluations or result.violated for result in results):
        output.lines(_closing_lines(given, results, settings))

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
        tests = (search_tests(r, failing(r), private=settings.private) for r in results)
        write_junit(junit, chain.from_iterable(tests))
    if any(result.interrupted for result in results):
        return 130
    errors = [*(r.error for r in results if r.error), *left_out.values()]
    failed = any(map(failing, results))
    return max([int(failed), *(e.status for e in errors if not isinstance(e, Unavailable))])


def _settings(
    given: Given,
    *,
    time: float | None,
    evals: int | None,
    min_size: int,
    max_size: int | None,
    checks: tuple[str, ...],
    stored: tuple[Path, ...],
    seeds: tuple[Path, ...],
    **same_names: Any,
) -> Settings:
    from ncdfuzz.campaign.options import choose_settings
    from ncdfuzz.domains.choose import choose_domain

    def read(paths: tuple[Path, ...]) -> Iterator[bytes]:
        for path in paths:
            from ncdfuzz.data.reader import read_dataset

            dataset = read_dataset(path, given.layout)
            for note in dataset.notes:
                warn(f"{path}: {note}")
            yield from dataset.items

    if given.typed("time") != given.typed("evals"):  # a typed budget replaces a configured one
        time, evals = (time, None) if given.typed("time") else (None, evals)
    text = given.selection.text
    items = list(read(stored)) if stored else None
    domain = choose_domain(
        min_size=min_size, max_size=max_size, text=text, stored=items, **given.restriction
    )
    return choose_settings(
        checks=checks or None,
        round_trip=any(spec.decompressor for spec in given.selection.specs),
        time=time,
        evals=evals,
        domain=domain,
        seeds=read(seeds),
        jobs=given.jobs,
        limits=given.limits,
        **same_names,
    )


def _show(given: Given, result: Result, said: set[str], *, verbose: bool) -> None:
    """One target's result, without the notes that were `said` of an earlier one."""
    from ncdfuzz.report.run import effort_lines, policy_table, result_lines

    if output.as_json:
        for note in [*result.notes, *([str(result.error)] if result.error else [])]:
            if note not in said:
                warn(note)
        return
    output.lines(line for line in result_lines(result, given.policy) if line not in said)
    if verbose:
        output.lines(effort_lines(result))
        output.lines(policy_table(result, given.policy, given.limits))
    output.line()


def _closing_lines(given: Given, results: list[Result], settings: Settings) -> Iterator[str]:
    checks = [check for result in results for check in result.checks.values()]
    saved = (check.smallest for check in checks if check.smallest and check.smallest.path)
    if case := next(saved, None):
        # A case cannot name the code to run; flags must, unless the configuration does.
        needs_flags = case.target.kind != "plugin" and given.typed(*TARGET_KINDS)
        flags = case.target.arguments() if needs_flags else []
        for file in given.plugin_files if given.typed("load") else ():
            flags += ["--load", str(file)]
        if case.sizes:  # `explain` needs compressed sizes to find a cause
            words = ["ncdfuzz", "explain", str(case.path), *flags]
            yield f"To see why it happens: {shlex.join(words)}"
        else:
            words = ["ncdfuzz", "replay", str(case.path and case.path.parent), *flags]
            yield f"To test your fix: {shlex.join(words)}"
    exact = settings.repeatable and not any(r.replayed or r.interrupted for r in results)
    words = ["ncdfuzz", *sys.argv[1:]]
    words += [] if given.typed("seed") else ["--seed", str(settings.seed)]
    line = shlex.join(words)
    if exact and not settings.cold:
        # The corpus has cases by now, and --cold would also leave out the shipped ones.
        pairs = pairwise(["", *words])
        kept = (word for before, word in pairs if "--corpus" not in (before, word.split("=")[0]))
        line = f'{shlex.join(kept)} --corpus "$(mktemp -d)"'
    yield f"To repeat this run {'exactly' if exact else 'roughly'}: {line}"
