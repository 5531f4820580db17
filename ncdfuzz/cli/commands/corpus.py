import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given


@click.group("corpus")
def command() -> None:
    """List the saved cases, or delete those that are no longer needed."""


@command.command("list", cls=options.Command)
@options.cases
def list_cases(given: Given) -> int:
    """Show each saved case, as it was saved. No target is run."""
    from ncdfuzz.report.cases import listing_entry, listing_lines

    cases = given.cases
    entries = [listing_entry(case) for case in cases]
    lines = listing_lines(entries) if entries else [cases.none_found()]
    output.result({"cases": entries, "errors": cases.unreadable_document()}, lines)
    cases.refuse_unreadable()
    return 0


@command.command(cls=options.Command)
@options.cases
@click.option("--drop", is_flag=True, help="Delete every case of one target that is gone.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
def prune(given: Given, drop: bool, dry_run: bool) -> int:
    """Delete the cases that a smaller or a worse case has replaced.

    For each target and check, this keeps the smallest case, the worst case, the worst case with
    short inputs, and one case for each different finding. Published cases and files that cannot
    be read are kept too. No target is run.
    """
    from ncdfuzz.corpus.prune import delete_cases, plan_dropping, plan_pruning

    cases = given.cases
    kept, deleted = plan_dropping(cases) if drop else plan_pruning(cases)
    if not dry_run:
        delete_cases(deleted)
    paths = {"kept": list(map(str, kept)), "deleted": list(map(str, deleted))}
    output.result({"dry_run": dry_run, **paths, "errors": cases.unreadable_document()})
    verb = "Would delete" if dry_run else "Deleted"
    output.lines(f"{verb} {path}" for path in deleted)
    total = f"{verb} {len(deleted)} of {len(kept) + len(deleted)} cases."
    output.line(total if kept or deleted else cases.none_found())
    cases.refuse_unreadable()
    return 0
