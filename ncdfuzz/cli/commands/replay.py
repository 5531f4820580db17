from contextlib import closing
from pathlib import Path

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput


@click.command("replay", cls=options.Command)
@options.accept
@options.cases
@click.option("--against", metavar="PLUGIN", help="Try the cases on this compressor instead.")
@click.option("--expect-fixed", is_flag=True, help="Fail on a compressor's known violations too.")
@options.junit
@options.force
@options.limits
def command(
    given: Given, against: str | None, expect_fixed: bool, junit: Path | None, force: bool
) -> int:
    """Run the saved cases again, to see whether their violations are still there.

    With a target flag, only that target's cases are run. For safety, a function or program is
    run only if you name it, with a flag or in [tool.ncdfuzz] of pyproject.toml.

    The exit status is 1 if a bug in your code is still there, if the same version of a compressor
    now gives other sizes, or if a policy breaks one of its guarantees.
    """
    from ncdfuzz.corpus.replay import Outcome, Replayed, Replayer
    from ncdfuzz.registry.catalog import catalog
    from ncdfuzz.report.replay import replay_document, replay_lines

    if junit:
        from ncdfuzz.report.junit import check_junit, replay_test, write_junit

        check_junit(junit, force=force)
    cases = given.cases
    against = catalog().compressors.get(against).name if against else None
    with closing(Replayer(given.selection, against, expect_fixed, given.limits)) as replayer:
        results = list(replayer.replay(cases))
    results += map(Replayed.unreadable, cases.unreadable)
    # A misspelt or re-exported name matches no case, which must not look like a fixed function.
    named_code = any(spec.kind != "plugin" for spec in given.selection.specs)
    if not results and cases.passed_over and named_code:
        raise BadInput(f"{cases.none_found()} Give the function by one of those names.")
    if expect_fixed and all(result.outcome is Outcome.SKIPPED for result in results):
        reason = results[0].message if results else cases.none_found()
        raise BadInput(f"No case was run, so none is shown to be fixed. {reason}")
    lines = replay_lines(results) if results else [cases.none_found()]
    output.result(replay_document(results, against), lines)
    if junit:
        write_junit(junit, map(replay_test, results))
    return max((result.outcome.status for result in results), default=0)
