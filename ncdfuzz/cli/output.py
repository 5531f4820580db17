"""Standard output, kept for the command's result alone."""

import errno
import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ncdfuzz.report.console import Part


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


class Output:
    """A command gives both its lines and its document, and --json decides which are printed."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self._has_document = False
        stream = io.BufferedWriter(_Stream(os.dup(1), "w"))
        self.file = sys.stdout = io.TextIOWrapper(stream, sys.stdout.encoding, "backslashreplace")

    def reserve(self) -> None:
        """From here on, what a target prints goes to standard error, even from C or a child."""
        os.dup2(2, 1)
        sys.stdout = sys.__stdout__

    @cached_property
    def console(self) -> Console:
        from ncdfuzz.report.console import open_console

        return open_console(self.file)

    def line(self, part: Part = "") -> None:
        self.lines([part])

    def lines(self, parts: Iterable[Part]) -> None:
        """A string is never wrapped, so that a path or command in it can be copied."""
        for part in () if self.as_json else parts:
            if isinstance(part, str):
                print(printable(part), file=self.file, flush=True)
            else:
                self.console.print(part)

    def warn(self, text: str) -> None:
        try:
            print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)
        except OSError:  # there is nowhere left to say so
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    def document(self, document: Any) -> None:
        if self.as_json:
            import json

            self._has_document = True
            print(json.dumps(document, indent=2, allow_nan=False), file=self.file, flush=True)

    def error(self, message: str, status: int) -> int:
        if not self._has_document:
            with suppress(BadInput):  # the first error is the one to report
                self.document({"error": message, "status": status})
        return status
