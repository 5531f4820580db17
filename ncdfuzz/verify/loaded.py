"""The code that a worker has loaded, so that progress is never resumed after an edit to it."""

import sys
import zlib
from collections.abc import Iterable
from pathlib import Path

from ncdfuzz.model.target import Target
from ncdfuzz.registry.importing import mapped_libraries, module_files

_LIBRARY_HEAD = 1 << 16  # holds the linker's hash of the whole
_LARGE_LIBRARY = 1 << 20


class Loaded:
    """Asked after every task, since a target may import a module only for some inputs."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._modules = 0

    def new_checksums(self, target: Target) -> dict[str, str]:
        files = set(target.files() if target.files else ())
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            standard = sys.stdlib_module_names
            files.update(f for name, f in module_files() if name.partition(".")[0] not in standard)
        new = (files | mapped_libraries()) - self._seen
        self._seen |= new
        return checksums(new)


def checksums(files: Iterable[str]) -> dict[str, str]:
    return {file: _checksum(Path(file)) for file in files}


def _checksum(path: Path) -> str:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            is_large_library = size > _LARGE_LIBRARY and ".so" in path.suffixes
            return f"{size} {zlib.crc32(file.read(_LIBRARY_HEAD if is_large_library else -1))}"
    except OSError:
        return "unreadable"
