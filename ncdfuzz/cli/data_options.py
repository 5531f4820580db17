"""The options that say how to read a data file, and those of the commands that measure one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ncdfuzz.cli.options import (
    jobs_option,
    limit_options,
    policy_option,
    scheduler_option,
    section,
    target_options,
)
from ncdfuzz.data.dataset import Layout
from ncdfuzz.data.formats import FORMATS

if TYPE_CHECKING:
    from ncdfuzz.data.workload import Setup
    from ncdfuzz.registry.selection import Selection

DATA = click.Path(path_type=Path)
Measuring = Callable[[], AbstractContextManager["Setup"]]


def _delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in (r"\t", "tab") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter(r"Give one character, such as ';' or '\t'.")
    return value


_option = partial(click.option, default=None)
_DATA_OPTIONS = section(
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


def data_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for reading a file. The command receives them as one `layout`."""

    @_DATA_OPTIONS
    @wraps(function)
    def with_layout(*args: Any, **kwargs: Any) -> Any:
        layout = Layout(**{field.name: kwargs.pop(field.name) for field in fields(Layout)})
        return function(*args, layout=layout, **kwargs)

    return with_layout


def measuring_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give the command `layout`, and `measuring`, which opens the target and a progress bar."""

    @data_options
    @target_options
    @policy_option("constrained")
    @jobs_option
    @scheduler_option
    @limit_options
    @wraps(function)
    def with_measuring(*args: Any, selection: Selection, **kwargs: Any) -> Any:
        how = [kwargs.pop(name) for name in ("policy", "jobs", "scheduler", "limits")]

        @contextmanager
        def measuring() -> Iterator[Setup]:
            from ncdfuzz.data.workload import Setup
            from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
            from ncdfuzz.report.console import progress_bar

            setup = Setup(selection.open_one(default=DEFAULT_COMPRESSOR), *how)
            with progress_bar(setup.label, 1) as setup.progress:
                yield setup

        return function(*args, measuring=measuring, **kwargs)

    return with_measuring
