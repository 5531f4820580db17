from functools import partial
from typing import Any

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput
from ncdfuzz.report.console import warn

_folder_option = partial(click.option, type=options.PATH, metavar="DIR")


@click.command("verify", cls=options.Command)
@click.option("--alphabet", metavar="TEXT", help=r"The bytes to use, such as ab or a\n\x00.")
@click.option("--alphabet-hex", metavar="HEX", help="The same in hex, such as 6162 or 00-ff.")
@click.option(
    "--max-total", type=int, required=True, metavar="N", help="The most bytes in x and y together."
)
@options.target
@options.policy("raw")
@click.option(
    "--out", type=options.output_path, metavar="FILE", help="Write all violations as JSON Lines."
)
@options.force
@options.mechanisms
@_folder_option("--save", "save_in", help="Save the shortest and worst violations in this corpus.")
@options.jobs
@options.scheduler
@click.option("--max-hours", default=24.0, show_default=True, help="Refuse a job of more hours.")
@_folder_option("--state", "state_in", default=".", help="The folder in which to keep progress.")
@click.option("--restart", is_flag=True, help="Discard the progress of an earlier, unfinished run.")
@options.limits
def command(
    given: Given,
    alphabet: str | None,
    alphabet_hex: str | None,
    max_total: int,
    mechanisms: bool,
    **rest: Any,
) -> int:
    """Check the bounds on every pair of short strings over an alphabet.

    The target is deflate unless you choose another. To resume an interrupted run, give the same
    command again. The exit status is 1 if there is a violation, and 3 if nothing was tested.
    """
    from ncdfuzz.domains.choose import alphabet_from_hex
    from ncdfuzz.report.verification import show_progress, verification_document, verification_lines
    from ncdfuzz.verify.exhaustive import verify
    from ncdfuzz.verify.pairs import AllPairs, alphabet_from_text
    from ncdfuzz.workers.choose import open_pool

    if (alphabet is None) == (alphabet_hex is None):
        raise BadInput("Give one alphabet, as in --alphabet ab or --alphabet-hex 00-ff.")
    symbols = alphabet_from_text(alphabet) if alphabet else alphabet_from_hex(alphabet_hex or "")
    domain, target = AllPairs(symbols, max_total), given.selection.open_one(default="deflate")
    if mechanisms:
        from ncdfuzz.explain import mechanism_of

        rest["mechanism_of"] = mechanism_of
    pool_for = partial(open_pool, jobs=given.jobs, scheduler=given.scheduler)
    try:
        result = verify(
            target,
            given.policy,
            domain,
            limits=given.limits,
            pool_for=pool_for,
            progress=show_progress,
            **rest,
        )
    except KeyboardInterrupt:
        warn("\nInterrupted." + " Run the same command to resume." * bool(target.files))
        raise
    violations = result.count("lower", "upper", "defined")
    output.result(verification_document(result), verification_lines(result))
    if rest["out"]:
        output.line(f"Violations written to {rest['out']}: {violations:,}")
    for path in dict.fromkeys(case.path for case in result.cases.values() if case.path):
        output.line(f"Saved {path}")
    return 3 if result.why_inconclusive() else int(violations > 0)
