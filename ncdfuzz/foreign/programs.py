"""Programs as targets. A program either compresses its standard input or compares two files."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.text import as_bytes, show

_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>"}
_SCRATCH = "ncdfuzz-inputs-{}-"
_LONGEST_COMPLAINT = 200
# A comma between two digits is a decimal comma, and any other comma separates two words.
_BETWEEN_WORDS = re.compile(r"""[\s=:;|()\[\]{}"'\ufeff]|(?<!\d),|,(?!\d)|\.(?!\S)""")
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


class Program:
    """A command line, split as a shell would split it. It runs in `root`, with no shell."""

    def __init__(self, command: str, root: Path) -> None:
        self._words, self._root = _split(command), root
        first = self._words[0]
        file = shutil.which(root.absolute() / first if "/" in first else first)
        if file is None:
            raise BadInput(f"There is no program {first!r}. {_advice(first, root)}")
        # The build also hashes arguments that are files: in `python a.py`, the script matters most.
        digest = sha256()
        for path in filter(os.path.isfile, [Path(file), *(root / w for w in self._words[1:])]):
            with suppress(PermissionError), path.open("rb") as opened:  # it may be execute-only
                file_digest(opened, lambda: digest)
        self.build = f"{Path(file).name} {digest.hexdigest()[:12]}"

    def compress(self, data: bytes) -> bytes:
        return self._run(self._words, data)

    def distance(self, x: str | bytes, y: str | bytes) -> float:
        try:
            with tempfile.TemporaryDirectory(prefix=_SCRATCH.format(os.getpgrp())) as folder:
                words = self._words
                for name, data in (("x", x), ("y", y)):
                    Path(folder, name).write_bytes(as_bytes(data))
                    words = [word.replace(f"{{{name}}}", f"{folder}/{name}") for word in words]
                return read_number(self._run(words, hide=f"{folder}/"))
        except ChildProcessError:
            raise
        except OSError as error:  # our own failure must not be saved as a bug in the program
            raise TargetFault(f"could not be called: {error}") from None

    def _run(self, words: Sequence[str], data: bytes = b"", hide: str = "") -> bytes:
        """Return the program's output without `hide`, a temporary path that differs each time."""
        done = subprocess.run(words, input=data, capture_output=True, cwd=self._root, check=False)
        if done.returncode < 0:
            raise TargetFault(f"crashed with {signal.strsignal(-done.returncode)}")
        if done.returncode:
            said = done.stderr.decode(errors="replace").replace(hide, "")
            complaint = " ".join(said.split())[-_LONGEST_COMPLAINT:]
            raise ChildProcessError(f"exit status {done.returncode}. {complaint}".strip())
        return done.stdout.replace(os.fsencode(hide), b"") if hide else done.stdout


def clear_scratch(group: int) -> None:
    """Remove the files of calls that were still running when this process group was killed."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH.format(group)}*"):
            shutil.rmtree(folder, ignore_errors=True)


def read_number(output: bytes) -> float:
    """Find the number in the output. Several are refused, since a wrong guess could hide a bug."""
    text = output.decode(errors="replace").replace("\N{MINUS SIGN}", "-")
    words = (word.replace(",", ".") for word in _BETWEEN_WORDS.split(text))
    numbers = [word for word in words if _NUMBER.fullmatch(word)]
    if len(numbers) != 1:
        raise TargetFault(
            f"printed {show(output.strip(), 120) if output.strip() else 'nothing'}, and must print "
            "exactly one number on standard output. Wrap it in a script that does"
        )
    return float(numbers[0])


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BadInput(f"Cannot read the command {command!r}: {error}. Check its quotes.") from None
    if not words or "\0" in command:
        raise BadInput("The command is empty or holds a NUL. Give a program and its arguments.")
    if _SHELL_OPERATORS.intersection(words, command.split()):  # a quoted operator is an argument
        raise BadInput(f"{command!r} needs a shell, and none is used. Put it in a script.")
    return words


def _advice(program: str, root: Path) -> str:
    if (root / program).is_file():
        if os.access(root / program, os.X_OK):
            return f"For the file in this folder, write ./{program}."
        return "That file is not executable: use chmod +x, or put its interpreter before it."
    if "=" in program:
        return "No shell is used: to set a variable, put `env` before it."
    return "Install it, or give an executable's path."
