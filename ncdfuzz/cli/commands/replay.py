from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli.cases import ChosenCases, case_options
from ncdfuzz.cli.limit_options import limit_options
from ncdfuzz.cli.options import Command
from ncdfuzz.cli.output import Output
from ncdfuzz.model.errors import BadInput

if TYPE_CHECKING:
    from ncdfuzz.model.settings import Limits


@click.command("replay", cls=Command)
@case_options
@click.option("--against", metavar="PLUGIN", help="Show which cases carry over to this plugin.")
@click.option("--expect-fixed", is_flag=True, help="Fail on each case that still breaks its check.")
@click.option("--junit", type=click.Path(path_type=Path), metavar="FILE", help="Write JUnit XML.")
@limit_options
def command(
    output: Output,
    cases: ChosenCases,
    against: str | None,
    expect_fixed: bool,
    junit: Path | None,
    limits: "Limits",
) -> int:
    """Measure saved cases again, and compare with what was saved.

    Target flags choose among the cases. A function or program runs only if a flag or
    [tool.ncdfuzz] names it. Exits with 1 if a build no longer gives its own sizes, or if a policy
    breaks a guarantee.
    """
    from ncdfuzz.campaign.isolate import isolated
    from ncdfuzz.corpus.batches import replay_batches
    from ncdfuzz.corpus.replay import Outcome, Replayed, Replayer
    from ncdfuzz.registry.catalog import catalog
    from ncdfuzz.report.replay import replay_document, replay_lines, replay_tests

    # The plugins load once, before the children are forked.
    compressors = catalog().compressors
    against = compressors.get(against).name if against else None
    replayer = Replayer(cases.selection, against, expect_fixed)
    results = list(replay_batches(cases, replayer, partial(isolated, limits=limits)))
    results += map(Replayed.unreadable, cases.unreadable)
    if expect_fixed and all(result.outcome is Outcome.SKIPPED for result in results):
        reason = results[0].message if results else cases.none_found()
        raise BadInput(f"No case was run, so none is shown to be fixed. {reason}")
    if output.as_json:
        output.document(replay_document(results, against))
    else:
        for line in replay_lines(results) if results else [cases.none_found()]:
            output.line(line)
    if junit:
        from ncdfuzz.report.junit import write_junit

        write_junit(junit, replay_tests(results))
    return max((result.outcome.status for result in results), default=0)
