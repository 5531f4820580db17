"""The options for data files. They are kept apart, since listing the formats takes an import."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli import options
from ncdfuzz.cli.given import Given
from ncdfuzz.data.formats import FORMATS

if TYPE_CHECKING:
    from ncdfuzz.data.workload import Setup


def _delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in (r"\t", "tab") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter(r"Give one character, such as ';' or '\t'.")
    return value


_option = partial(click.option, default=None)
layout = options.section(
    "Data files",
    click.option(
        "--text-column",
        "text_columns",
        multiple=True,
        metavar="COLUMN",
        help="The column with the texts, by name or by number from 1. Repeat it to use several.",
    ),
    _option("--label-column", metavar="COLUMN", help="The column with each text's class."),
    _option("--sheet", metavar="NAME", help="The sheet to read from an Excel workbook."),
    _option("--encoding", metavar="NAME", help="The encoding of a text file.  [default: utf-8]"),
    _option(
        "--format",
        type=click.Choice([*FORMATS, "matrix"]),
        help="The file's format, if its suffix does not show it.",
    ),
    _option("--delimiter", metavar="C", callback=_delimiter, help="The character between cells."),
    _option("--header/--no-header", help="Whether a table starts with a row of column names."),
    _option("--quotes/--no-quotes", help="Whether double quotes enclose cells, as in CSV."),
    click.option(
        "--skip-lines",
        type=click.IntRange(0, 10**6),
        default=0,
        metavar="N",
        help="The number of lines to ignore at the top of the file.",
    ),
)
measuring = options.section(
    "Options",
    layout,
    options.target,
    options.policy("constrained"),
    options.jobs,
    options.scheduler,
    options.limits,
)


@contextmanager
def open_setup(given: Given) -> Iterator[Setup]:
    """Open the target and a progress bar, for a command that has the options in `measuring`."""
    from ncdfuzz.data.workload import Setup
    from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
    from ncdfuzz.report.console import progress_bar

    target = given.selection.open_one(default=DEFAULT_COMPRESSOR)
    setup = Setup(target, given.policy, given.jobs, given.scheduler, given.limits)
    with progress_bar(setup.label, 1) as setup.progress:
        yield setup
