"""What all reports are made of: lines, tables, numbers and progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import IO, TYPE_CHECKING

from ncdfuzz.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console, ConsoleRenderable
    from rich.table import Table

type Part = str | ConsoleRenderable
"""A part of a report: a line of text, or something that rich lays out, such as a table."""
_PIPED_WIDTH = 200  # a log or a pipe has no edge to wrap at


def open_console(file: IO[str]) -> Console:
    """Markup is off, so that users' text stays text."""
    from rich.console import Console

    width = None if file.isatty() else _PIPED_WIDTH
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    from rich.table import Table

    result = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        result.add_column(printable(heading), overflow="fold")
    for row in rows:
        result.add_row(*map(printable, row))
    return result


def number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def grouped[Key, Value](pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """Collect the values of each key, in the order in which they come."""
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[..., None]]:
    """Yields `update(completed, description=None)`, which draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda completed, description=None: None
        return
    from rich import progress

    columns = (
        progress.BarColumn(20),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    console = open_console(sys.stderr)
    # No refresh thread: workers are forked while the bar is up.
    with progress.Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        drawn = 0.0

        def update(completed: float, description: str | None = None) -> None:
            nonlocal drawn
            if monotonic() - drawn > 0.1:
                drawn = monotonic()
                text = description and printable(description)
                bar.update(task, completed=completed, description=text, refresh=True)

        yield update
