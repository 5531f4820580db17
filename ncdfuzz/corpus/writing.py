"""Writing files without losing what the user has there."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ncdfuzz.model.errors import BadInput

_HEAD_BYTES = 1 << 16
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def atomic_write(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A draft that becomes the content of `path` only once it is complete.

    Links, devices and pipes are written through, and a file keeps its mode and its owner.
    """
    try:
        old = path.stat() if path.exists() else None
        through = _is_stream(path) or (old is not None and old.st_nlink > 1)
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
            if through:
                with draft.open("rb") as done, path.open("ab" if _is_stream(path) else "wb") as out:
                    shutil.copyfileobj(done, out)
                return
            if old:
                with suppress(PermissionError):  # only root may give a file away
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from error


def check_output(path: Path, own: bytes, *, force: bool) -> None:
    """Refuse, before the work, a file that would be lost or cannot be written.

    `own` is a pattern for the start of the command's own earlier output.
    """
    try:
        if path.is_dir():
            raise _unwritable(path, "it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise _unwritable(path, "it is read-only")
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
    except OSError as error:
        raise _unwritable(path, error.strerror) from error


def check_writable(folder: Path) -> None:
    """Refuse a folder before work that would be lost, and leave nothing behind."""
    try:
        existing = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        with tempfile.TemporaryFile(dir=existing) as file:
            os.write(file.fileno(), b"\n")
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error


def _is_stream(path: Path) -> bool:
    """An open descriptor counts even if a shell has pointed it at a file."""
    is_special = path.exists() and not (path.is_file() or path.is_dir())
    return is_special or str(path).startswith(_DESCRIPTORS)


def _unwritable(path: Path, reason: str | None) -> BadInput:
    return BadInput(f"Cannot write to {path}: {reason}. Mend that, or choose another path.")
