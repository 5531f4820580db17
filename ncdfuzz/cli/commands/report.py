from pathlib import Path

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput, TargetFault


@click.command("report", cls=options.Command)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Write one self-contained HTML page to this file.",
)
@click.option(
    "--figures",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Write each chart to this folder as an SVG, with its numbers in a CSV.",
)
@click.option(
    "--audit",
    "audits",
    multiple=True,
    type=options.PATH,
    metavar="FILE.json",
    help="Show an audit that was saved with `ncdfuzz audit --json`. Repeatable.",
)
@click.option(
    "--time",
    type=float,
    default=0.5,
    show_default=True,
    metavar="S",
    help="The seconds to spend on each curve of self-distance against length.",
)
@options.force
@options.cases
@options.limits
def command(
    given: Given,
    out: Path | None,
    figures: Path | None,
    force: bool,
    audits: tuple[Path, ...],
    time: float,
) -> int:
    """Show saved cases and audits as an HTML page, or as figures for a paper.

    With no corpus and no audit, it shows the cases that come with ncdfuzz. It runs your function
    only if a flag or [tool.ncdfuzz] names it. If a target crashes or times out, the status is 3.
    """
    from ncdfuzz.corpus.store import case_files, shipped_corpus
    from ncdfuzz.corpus.writing import atomic_write, check_output, check_writable
    from ncdfuzz.data.audit_result import load_audit
    from ncdfuzz.model.extras import needs_extra
    from ncdfuzz.model.settings import check_seconds
    from ncdfuzz.report.console import progress_bar
    from ncdfuzz.report.page.exhibits import examine
    from ncdfuzz.report.page.extremes import by_target

    check_seconds(time)
    if not out and not figures:
        raise BadInput("Say what to write: --out report.html, --figures DIR, or both.")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{out} is not the name of a page. Give --out a name that ends in .html.")
    if out:
        check_output(out, rb"(?s).{0,400}<title>ncdfuzz report</title>", force=force)
    if figures:
        check_writable(figures)
    cases, audited = given.cases, list(map(load_audit, audits))
    if not given.typed("paths", "corpus") and not case_files(filter(Path.exists, cases.paths)):
        cases.paths = [] if audited else [shipped_corpus()]
    targets = by_target(cases)
    cases.refuse_unreadable()
    if not targets and (cases.passed_over or not audited):
        raise BadInput(f"{cases.none_found()} `ncdfuzz run` saves cases.")
    with needs_extra("report", "ncdfuzz report"):
        from ncdfuzz.report.page.render import render_page, write_figures

    names = ["the shipped corpus" if p == shipped_corpus() else str(p) for p in cases.paths]
    sections = []
    with progress_bar("", len(targets)) as update:
        for done, each in enumerate(targets):
            update(done, each.label)
            sections.append((each, *examine(each.cases, given.selection, given.limits, time)))
    page, charts = render_page(sections, ", ".join(names), audited)
    written = list(map(str, write_figures(charts, figures, force=force))) if figures else []
    if out:
        with atomic_write(out) as file:
            file.write(page)
    exhibits = [exhibit for _, exhibits, _ in sections for exhibit in exhibits]
    problems = {str(each.case.path): str(each.error) for each in exhibits if each.error}
    counts = {"targets": len(targets), "cases": len(exhibits), "audits": len(audits)}
    files = {"out": out and str(out), "figures": written}
    output.result({**files, "source": names, **counts, "unexplained": problems})
    if out:
        output.line(f"Wrote {out}, with {len(exhibits):,} case(s) and {len(audits)} audit(s).")
    if figures:
        output.line(f"Wrote {len(written) // 2} chart(s) to {figures}, each as SVG and CSV.")
    for problem in dict.fromkeys(problems.values()):
        output.line(f"Could not explain a case: {problem}")
    return TargetFault.status if any(isinstance(e.error, TargetFault) for e in exhibits) else 0
