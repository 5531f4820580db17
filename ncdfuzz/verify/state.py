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
_PLACE_TYPE = np.dtype(("<i8", 3))
_READ_SIZE = 1 << 22
_LARGE_LIBRARY = 1 << 20
_LIBRARY_HEAD = 1 << 16  # this much of a shared library holds the linker's hash of all of it


class _Log:
    """A file that only grows, with a checksum of what it holds."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.length, self.checksum = file, 0, 0

    def append(self, data: bytes) -> None:
        self.file.write(data)
        self.file.flush()
        self.length, self.checksum = self.length + len(data), zlib.crc32(data, self.checksum)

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
    def __init__(self, folder: Path, max_total: int, sizes: _Log, places: _Log) -> None:
        self.folder, self.file = folder, folder / "state.json"
        self._sizes, self._places = sizes, places
        self.versions: dict[str, str] = {}
        self.files: dict[str, str] = {}
        """A checksum of each file that a worker has loaded."""
        self.compared = 0
        """Every pair of every string below this rank is in the census."""
        self.census = Census({name: [0] * (max_total + 1) for name in (*BOUNDS, "refused")})

    @property
    def stored(self) -> int:
        """Every string below this rank has its size in the table."""
        return self._sizes.length // SIZE_TYPE.itemsize

    def store(self, sizes: Array) -> None:
        self._sizes.append(sizes.tobytes())

    def table(self) -> Array:
        """Map the sizes anew for each block, so that only the pages in use stay in memory."""
        return np.asarray(np.memmap(self._sizes.file, SIZE_TYPE, "r"))

    def add_places(self, places: Iterable[tuple[int, int, int]]) -> None:
        """Each is the rank and the cut of a violating pair, and its check's index in `BOUNDS`."""
        self._places.append(np.fromiter(places, _PLACE_TYPE).tobytes())

    def places(self, at_once: int) -> Iterator[Array]:
        self._places.file.seek(0)
        while data := self._places.file.read(at_once * _PLACE_TYPE.itemsize):
            yield np.frombuffer(data, _PLACE_TYPE)

    def save(self) -> None:
        progress = {
            "code": self.versions,
            "files": self.files,
            "compared": self.compared,
            "sizes": self._sizes.commit(),
            "places": self._places.commit(),
            "census": vars(self.census),
        }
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
                if checksums:
                    saved = progress["files"] | progress["code"]
                    now = self.versions | checksums(progress["files"])
                    reason = next((f"{n} has changed" for n in now if saved.get(n) != now[n]), None)
                if not reason:
                    self._sizes.roll_back(*progress["sizes"])
                    self._places.roll_back(*progress["places"])
                    self.compared, self.files = progress["compared"], progress["files"]
                    self.census = Census(**progress["census"])
                    return None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            problem = error if type(error) is ValueError else "state.json is damaged"
            raise BadInput(
                f"Cannot resume from {self.folder}: {problem}. Give --restart to start again."
            ) from None
        self.file.unlink(missing_ok=True)
        self._sizes.roll_back(0, 0)
        self._places.roll_back(0, 0)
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
            state = State(folder, request["max_total"], *map(_Log, logs))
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
