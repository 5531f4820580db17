"""Write files without losing what the user already has there."""

import os
import re
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import IO, Any

from ncdfuzz.model.errors import BadInput

_TERMINATIONS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_HEAD_BYTES = 1 << 16
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def atomic_write(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a temporary file that becomes the content of `path` only once it is complete.

    Links, devices and pipes are written to, not replaced. A file keeps its mode and its owner.
    """
    with _reporting_errors(path), cleanup_on_termination():
        old = path.stat() if path.exists() else None
        real = Path(os.path.realpath(path))
        folder = Path(tempfile.gettempdir()) if _is_stream(path) else real.parent
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".ncdfuzz-{os.urandom(8).hex()}.tmp"
        try:
            draft.touch(0o600 if old else 0o666, exist_ok=False)
            with draft.open(mode, encoding=None if "b" in mode else "utf-8") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if _is_stream(path) or (old and old.st_nlink > 1):
                with draft.open("rb") as done, path.open("ab" if _is_stream(path) else "wb") as out:
                    shutil.copyfileobj(done, out)
                return
            if old:
                with suppress(PermissionError):  # only root may give a file to another user
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def cleanup_on_termination() -> Iterator[None]:
    """Let the `finally` clauses inside this block run before SIGTERM or SIGHUP ends the process."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not interrupt the cleanup
            raise SystemExit(128 + number)

    # Only the main thread may set handlers. A signal that the program handles is left alone.
    is_main = current_thread() is main_thread()
    fatal = [n for n in _TERMINATIONS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def check_output(path: Path, own: bytes, *, force: bool) -> None:
    """Before any work is done, refuse a path that cannot be written or holds the user's data.

    `own` is a pattern for the start of the command's own earlier output, which may be replaced.
    """
    with _reporting_errors(path):
        if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
            raise OSError(0, "it is a folder" if path.is_dir() else "it is read-only")
        if _is_stream(path):
            return
        check_writable(Path(os.path.realpath(path)).parent)
        if path.exists() and not force:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if head and not re.match(own, head):
                raise BadInput(
                    f"{path} exists, and is not this command's own earlier output. Choose another "
                    "path, or pass --force to replace it."
                )


def check_writable(folder: Path) -> None:
    """Before any work is done, refuse a folder in which the result could not be saved."""
    with _reporting_errors(folder):
        existing = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        with tempfile.TemporaryFile(dir=existing) as file:
            os.write(file.fileno(), b"\n")


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a descriptor such as /dev/stdout (even if redirected)."""
    is_special = path.exists() and not (path.is_file() or path.is_dir())
    return is_special or str(path).startswith(_DESCRIPTORS)


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"Cannot write to {path}: {error.strerror}"
        raise BadInput(f"{problem}. Fix that, or choose another path.") from error
