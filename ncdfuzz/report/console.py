"""What all reports are made of: lines, tables, numbers and progress bars."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import IO, TYPE_CHECKING

from ncdfuzz.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console, ConsoleRenderable
    from rich.progress import Progress
    from rich.table import Table

type Part = str | ConsoleRenderable
"""A part of a report: a line of text, or something that rich lays out, such as a table."""
_PIPED_WIDTH = 200  # a log or a pipe has no edge to wrap at
_REDRAW_EVERY_S, _LOG_EVERY_S = 0.1, 30


def warn(text: str) -> None:
    """Write to standard error. If that has closed, the work goes on."""
    try:
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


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
    """Yields `update`, which draws a bar on a terminal. Elsewhere it writes `log` now and then."""
    bar = _bar(description, total) if sys.stderr.isatty() else None
    shown_at = 0.0 if bar else monotonic()

    def update(completed: float, description: str = description, *, log: str = "") -> None:
        nonlocal shown_at
        if monotonic() - shown_at > (_REDRAW_EVERY_S if bar else _LOG_EVERY_S):
            shown_at, text = monotonic(), printable(description)
            if bar:
                bar.update(bar.task_ids[0], completed=completed, description=text, refresh=True)
            elif log:
                warn(log)

    with bar or nullcontext():
        yield update


def _bar(description: str, total: float) -> Progress:
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = open_console(sys.stderr)
    bar = Progress(
        *(BarColumn(20), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)),
        console=console,
        auto_refresh=False,  # that would start a thread, and workers are forked while the bar is up
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_terminal,
    )
    bar.add_task(printable(description), total=total)
    return bar
