"""The progress that `verify` keeps on disk, so that it can go on after being killed.

The folder holds `sizes` (the compressed size of each string), `places` (each violating pair, if
they are to be listed) and `state.json`. That file is written last and atomically. It says how much
of the other two is valid, and which code gave the results, so that an edit makes a run start over.
"""

import fcntl
import json
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import numpy as np

from ncdfuzz.corpus.writing import atomic_write
from ncdfuzz.measure.arrays import Array
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.target import Target
from ncdfuzz.registry.importing import mapped_libraries, module_files
from ncdfuzz.verify.census import Census

SIZE_TYPE = np.dtype("<u2")
PLACE_TYPE = np.dtype(("<i8", 3))  # a violating pair's rank and cut, and an index into `BOUNDS`
_READ_SIZE = 1 << 22
_LARGE_LIBRARY = 1 << 20
_LIBRARY_HEAD = 1 << 16  # this much of a shared library holds the linker's hash of all of it


class Log:
    """An array in a file that only grows, with a checksum of what it holds."""

    def __init__(self, file: IO[bytes], dtype: np.dtype[Any]) -> None:
        self.file, self.dtype, self.length, self.checksum = file, dtype, 0, 0

    def __len__(self) -> int:
        return self.length // self.dtype.itemsize

    def append(self, values: Array) -> None:
        self.file.write(data := values.tobytes())
        self.file.flush()
        self.length, self.checksum = self.length + len(data), zlib.crc32(data, self.checksum)

    def mapped(self) -> Array:
        """Call this anew for each use, so that only the pages in use stay in memory."""
        return np.asarray(np.memmap(self.file, self.dtype, "r"))

    def commit(self) -> list[int]:
        os.fsync(self.file.fileno())
        return [self.length, self.checksum]

    def roll_back(self, length: int, checksum: int) -> None:
        self.file.seek(0)
        while data := self.file.read(min(_READ_SIZE, length - self.length)):
            self.length, self.checksum = self.length + len(data), zlib.crc32(data, self.checksum)
        if (self.length, self.checksum) != (length, checksum):
            raise ValueError(f"{Path(self.file.name).name} does not match its checksum")
        self.file.truncate(length)


class State:
    def __init__(self, folder: Path, max_total: int, sizes: IO[bytes], places: IO[bytes]) -> None:
        self.folder, self.file = folder, folder / "state.json"
        self.sizes, self.places = Log(sizes, SIZE_TYPE), Log(places, PLACE_TYPE)
        self.code: dict[str, str] = {}
        """What the results depend on: versions, and a checksum of each file that a worker loads."""
        self.census = Census({name: [0] * (max_total + 1) for name in (*BOUNDS, "refused")})

    def save(self) -> None:
        logs = {"sizes": self.sizes.commit(), "places": self.places.commit()}
        progress = {"code": self.code, "census": vars(self.census), **logs}
        with atomic_write(self.file) as file:
            file.write(json.dumps({"progress": progress, "sha256": _digest(progress)}))

    def restore(self, checksums: Callable[[Iterable[str]], dict[str, str]] | None) -> str | None:
        """Take up the saved progress if the same code made it, or else return the reason why not.

        `checksums` is None if the files that the target loads cannot be known.
        """
        reason = None
        try:
            if self.file.exists():
                document = json.loads(self.file.read_bytes())
                if document["sha256"] != _digest(progress := document["progress"]):
                    raise ValueError("state.json does not match its checksum")
                reason = "a program may load any file, so an edit to it could go unseen"
                saved = progress["code"]
                if checksums:
                    now = self.code | checksums(sorted(saved.keys() - self.code))
                    reason = next((f"{n} has changed" for n in now if saved.get(n) != now[n]), None)
                if not reason:
                    self.sizes.roll_back(*progress["sizes"])
                    self.places.roll_back(*progress["places"])
                    self.code, self.census = saved, Census(**progress["census"])
                    return None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            problem = error if type(error) is ValueError else "state.json is damaged"
            raise BadInput(
                f"Cannot resume from {self.folder}: {problem}. Give --restart to start again."
            ) from None
        self.file.unlink(missing_ok=True)
        self.sizes.roll_back(0, 0)
        self.places.roll_back(0, 0)
        return reason


@contextmanager
def open_state(parent: Path, request: Mapping[str, Any], *, restart: bool) -> Iterator[State]:
    """Give an empty state for the request. Its folder is removed unless there is work to resume."""
    folder = parent / f".ncdfuzz-verify-{_digest(request)[:16]}"
    try:
        with ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            logs = [stack.enter_context((folder / n).open("a+b")) for n in ("sizes", "places")]
            fcntl.flock(logs[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
            state = State(folder, request["max_total"], *logs)
            try:
                if restart:
                    state.file.unlink(missing_ok=True)
                yield state
                state.file.unlink(missing_ok=True)
            finally:
                if not state.file.exists():
                    shutil.rmtree(folder, ignore_errors=True)
    except BlockingIOError:
        raise BadInput(
            f"The same verification is already running in {folder}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise BadInput(
            f"Cannot keep progress in {folder}: {error.strerror}. "
            "Fix that, or choose another folder with --state."
        ) from error


def loaded_code(target: Target, reported: set[str]) -> dict[str, str]:
    """Give checksums of the files that this worker has loaded, except those already `reported`.

    Every task asks, since a target may import a module only for some inputs.
    """
    files = {*_module_files(len(sys.modules)), *mapped_libraries(), *(target.files or list)()}
    new = files - reported
    reported |= new
    return {file: checksum(file) for file in new}


def checksum(name: str) -> str:
    try:
        size = (path := Path(name)).stat().st_size
        with path.open("rb") as file:
            is_large_library = size > _LARGE_LIBRARY and ".so" in path.suffixes
            return f"{size} {zlib.crc32(file.read(_LIBRARY_HEAD if is_large_library else -1))}"
    except OSError:
        return "unreadable"


@lru_cache(maxsize=1)  # by the number of modules, so the list is made again only after an import
def _module_files(modules: int) -> list[str]:
    standard = sys.stdlib_module_names
    return [file for name, file in module_files() if name.partition(".")[0] not in standard]


def _digest(document: Mapping[str, Any]) -> str:
    return sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
