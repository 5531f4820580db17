"""Standard output, kept for the command's result alone.

A command gives its result both as lines and as a document, and --json decides which is printed.
A process has one standard output and runs one command, so the state here is the module's own.
"""

import errno
import io
import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import printable
from ncdfuzz.report.console import Part, open_console

as_json = False
_has_document = False


class _Stream(io.FileIO):
    """If the reader has gone (`| head`, a closed terminal), the work goes on and is saved."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if error.errno in (errno.EPIPE, errno.EIO):
                return len(data)
            raise BadInput(f"Cannot write the result: {error.strerror}.") from None


@cache
def file() -> io.TextIOWrapper:
    """The real standard output, on a descriptor of its own."""
    stream = io.BufferedWriter(_Stream(os.dup(1), "w"))
    return io.TextIOWrapper(stream, sys.stdout.encoding, "backslashreplace")


def reserve() -> None:
    """From here on, what a target prints goes to standard error, even from C or a child."""
    os.dup2(2, 1)
    sys.stdout = sys.__stdout__


def result(document: Any, parts: Iterable[Part] = ()) -> None:
    """Print the document under --json, unless one is out already, and otherwise the parts."""
    global _has_document
    if as_json and not _has_document:
        import json

        _has_document = True
        print(json.dumps(document, indent=2, allow_nan=False), file=file(), flush=True)
    lines(parts)


def line(part: Part = "") -> None:
    lines([part])


def lines(parts: Iterable[Part]) -> None:
    """A string is never wrapped, so that a path or command in it can be copied."""
    for part in () if as_json else parts:
        if isinstance(part, str):
            print(printable(part), file=file(), flush=True)
        else:
            open_console(file()).print(part)
