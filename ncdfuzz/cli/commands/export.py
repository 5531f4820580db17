from pathlib import Path

import click

from ncdfuzz.cli import options
from ncdfuzz.cli.given import Given
from ncdfuzz.cli.output import Output
from ncdfuzz.model.errors import BadInput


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
    type=options.OutputPath(),
    help="The file to write, or the folder for raw.  [default: standard output]",
)
@click.option("--force", is_flag=True, help="Replace existing files that have other content.")
def command(output: Output, given: Given, format: str | None, out: Path | None, force: bool) -> int:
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
        output.warn(note)
    where = {"out": str(out), "source": None} if out else {"out": None}
    output.document(export._asdict() | where)
    if out:
        output.line(f"Exported {export.cases:,} case{'s' * (export.cases > 1)} to {out}.")
    elif not output.as_json:
        print(export.source, end="", file=output.file)
    return 0
