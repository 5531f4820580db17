from pathlib import Path

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput
from ncdfuzz.report.console import warn


@click.command("export", cls=options.Command)
@options.cases
@click.option(
    "--format",
    type=click.Choice(["pytest", "node", "raw"]),
    help="`node` is for node --test, vitest and jest. `raw` writes the inputs as files.  "
    "[default: by the suffix of --out, or else the target's language]",
)
@click.option(
    "--out",
    type=options.output_path,
    metavar="PATH",
    help="The file to write, or the folder for raw.  [default: standard output]",
)
@click.option("--force", is_flag=True, help="Replace existing files that have other content.")
def command(given: Given, format: str | None, out: Path | None, force: bool) -> int:
    """Write saved cases as Python or JavaScript tests that need no ncdfuzz.

    An exported test fails while its violation is there, and passes once that is fixed.
    """
    from ncdfuzz.report.export.files import export_raw, export_source, write_exported

    cases = given.cases
    if format != "raw":
        export = export_source(cases, given.selection, format, out)
    elif out:
        export = export_raw(cases, out, force=force)
    else:
        raise BadInput("Raw files need a folder. Give --out DIR.")
    cases.refuse_unreadable()
    notes = [f"Left out {target}: {reason}" for target, reason in export.left_out.items()]
    if not export.cases:
        raise BadInput("\n".join(notes) or cases.none_found())
    if out and export.source:
        write_exported(out, export.source.encode(), force=force)
    for note in notes:
        warn(note)
    where = {"out": str(out), "source": None} if out else {"out": None}
    output.result(export._asdict() | where)
    if out:
        output.line(f"Exported {export.cases:,} case{'s' * (export.cases > 1)} to {out}.")
    elif not output.as_json:
        print(export.source, end="", file=output.file())
    return 0
