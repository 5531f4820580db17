"""Read the bugs, install their libraries, and write the module that calls each one."""

import json
import subprocess
import sys
import tomllib
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from random import Random

from platformdirs import user_cache_path

HERE = Path(__file__).parent
CACHE = user_cache_path("ncdfuzz") / "public-benchmark"
PRINTABLE = "".join(map(chr, range(32, 127)))
LIBRARIES = tomllib.loads((HERE / "libraries.toml").read_text())

_PYTHON = {
    "distance": "def distance(x, y):\n    return {distance}\n",
    "codec": "def compress(data):\n    return bytes({compress})\n\n\n"
    "def decompress(data):\n    return bytes({decompress})\n",
}
_JAVASCRIPT = {
    "distance": "exports.distance = (x, y) => {distance};\n",
    "codec": "exports.compress = (data) => Buffer.from({compress});\n"
    "exports.decompress = (data) => Buffer.from({decompress});\n",
}


@dataclass(frozen=True)
class Bug:
    """One entry of open.toml or sealed.toml. README.md describes the fields."""

    name: str
    library: str
    check: str
    imports: str
    why: str
    witness: str
    takes: str = "text"
    min_size: int = 0
    distance: str = ""
    compress: str = ""
    decompress: str = ""

    @property
    def half(self) -> str:
        return "sealed" if sha256(self.name.encode()).digest()[0] % 2 else "open"

    @property
    def is_javascript(self) -> bool:
        return "npm" in LIBRARIES[self.library]

    @property
    def adapter(self) -> Path:
        suffix = ".cjs" if self.is_javascript else ".py"
        return CACHE / self.library / f"adapter_{self.name.replace('-', '_')}{suffix}"

    @property
    def source(self) -> str:
        templates = _JAVASCRIPT if self.is_javascript else _PYTHON
        functions = templates["distance" if self.distance else "codec"].format(**asdict(self))
        return "\n".join([LIBRARIES[self.library].get("setup", ""), self.imports, functions])

    @property
    def fingerprint(self) -> str:
        """Changes with anything that a contender can see, so that stale results are not reused."""
        seen = LIBRARIES[self.library], self.source, self.check, self.takes, self.min_size
        return sha256(json.dumps(seen).encode()).hexdigest()[:12]

    def witness_inputs(self) -> list[bytes]:
        inputs = eval(f"[{self.witness}]", {"noise": noise})
        return [each.encode() if isinstance(each, str) else each for each in inputs]


def noise(length: int, seed: int = 0, alphabet: str = PRINTABLE) -> str:
    return "".join(Random(seed).choices(alphabet, k=length))


def read_bugs(half: str) -> list[Bug]:
    entries = tomllib.loads((HERE / f"{half}.toml").read_text())
    bugs = [Bug(name, **fields) for name, fields in entries.items()]
    if misplaced := [bug.name for bug in bugs if bug.half != half]:
        sys.exit(f"By the hash of their names, these belong in the other half: {misplaced}")
    return bugs


def prepare(bug: Bug) -> None:
    """Each library has a folder of its own, so two versions of one package can both be used."""
    library, folder = LIBRARIES[bug.library], bug.adapter.parent
    packages = library.get("npm") or library["pip"]
    done = folder / "installed.json"
    if not done.exists() or json.loads(done.read_text()) != packages:
        folder.mkdir(parents=True, exist_ok=True)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--upgrade", "--target"]
        npm = ["npm", "install", "--silent", "--ignore-scripts", "--no-package-lock", "--prefix"]
        subprocess.run([*(npm if bug.is_javascript else pip), folder, *packages], check=True)
        done.write_text(json.dumps(packages))
    # Another run may be reading the file, so it is left alone unless it has changed.
    if not bug.adapter.exists() or bug.adapter.read_text() != bug.source:
        bug.adapter.write_text(bug.source)
