"""JavaScript and TypeScript functions as compressors and distances."""

import json
import platform
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from ncdfuzz.foreign.node import JavaScriptError, ask
from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import BadInput, TargetFault, describe
from ncdfuzz.model.reference import Step, parse_reference
from ncdfuzz.model.target import Target, TargetSpec

_BATCH = 256  # node frees memory only between requests


@dataclass(frozen=True)
class Function:
    """A JavaScript function that Python can call."""

    key: str
    """Functions with the same key share one node process."""
    name: bytes
    """What `open` in bridge.cjs needs to find the function."""
    takes_strings: bool = False

    @classmethod
    def of_node(cls, module: str, name: str, *arguments: object) -> Function:
        """A function of one of Node's own modules. `arguments` follow the input of each call."""
        return cls(module, json.dumps([module, "", [[name, arguments]]]).encode())

    @cached_property
    def module(self) -> str:
        """The URL of the file in which the search looks for strings and numbers to try."""
        place: str = json.loads(self.name)[0]
        return self.ask("source").decode() if place.startswith("npm:") else place

    def files(self) -> list[str]:
        """The files that its node process has loaded so far."""
        return list(json.loads(self.ask("files")))

    def node_build(self, *libraries: str) -> str:
        """This names the processor, since node's zlib hashes with the processor's instructions."""
        versions = json.loads(self.ask("versions"))
        listed = ", ".join(f"{name} {versions[name]}" for name in ("node", *libraries))
        return f"{listed}, {platform.machine()}"

    def compress(self, data: bytes) -> bytes:
        return self.ask("compress", data)

    def decompress(self, data: bytes) -> bytes:
        return self.ask("decompress", data)

    def size(self, data: bytes) -> int:
        return int(self.ask("sizes", data))

    def sizes(self, items: Sequence[bytes]) -> list[int]:
        batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
        return [int(size) for batch in batches for size in self.ask("sizes", *batch).split()]

    def distance(self, x: str | bytes, y: str | bytes) -> float:
        if isinstance(x, str) and isinstance(y, str):
            return float(self.ask("distance text", x.encode(), y.encode()))
        return float(self.ask("distance", x, y))  # type: ignore[arg-type]

    def as_compressor(self, **fields: Any) -> Compressor:
        return Compressor(
            compress=self.compress, size=self.size, sizes=self.sizes, exact=True, **fields
        )

    def ask(self, operation: str, *inputs: bytes) -> bytes:
        header = operation + " text" * self.takes_strings
        return ask(self.key, [header.encode(), self.name, *inputs])


def open_javascript(spec: TargetSpec, root: Path) -> Target:
    """Files and npm packages are looked for from `root`."""
    root, names = root.resolve(), list(filter(None, (spec.name, spec.decompressor)))
    places, versions = zip(*(_locate(name, root) for name in names), strict=True)
    # The key has the versions, so that an edited file gets a new node and never runs stale code.
    key = repr((root, places, versions))
    function, *inverse = (_load(key, *each, root) for each in zip(names, places, strict=True))
    build = ", ".join([*dict.fromkeys(versions), function.node_build()])
    is_distance = spec.kind == "distance"
    text = spec.text or spec.guess_text
    if text and not is_distance:
        text = _takes_strings(function, inverse, is_told=spec.text)
    spec = replace(spec, text=text, guess_text=False)
    if is_distance:
        return Target(spec, build, distance=function.distance, files=function.files)
    decompress = inverse[0].decompress if inverse else None
    compressor = replace(function, takes_strings=text).as_compressor(
        name=spec.name, build=build, text_only=text, decompress=decompress
    )
    return Target(spec, build, compressor, files=function.files)


def steps_as_json(steps: Sequence[Step]) -> str:
    """The steps as `find` in helpers.cjs takes them. Keywords become one options object."""
    listed = [
        [name, [*arguments, *([keywords] if keywords else [])]] if called else [name]
        for name, arguments, keywords, called in steps
    ]
    try:
        return json.dumps(listed, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise BadInput(f"A JavaScript function's arguments must fit in JSON: {error}.") from None


def _load(key: str, name: str, place: str, root: Path) -> Function:
    steps = json.loads(steps_as_json(parse_reference(name).steps))
    function = Function(key, json.dumps([place, str(root), steps]).encode())
    try:
        function.ask("versions")  # the first request loads the module
    except BadInput as error:
        raise BadInput(f"Cannot use {name}. {error}") from None
    except (JavaScriptError, TargetFault) as error:
        cause = describe(error) if isinstance(error, JavaScriptError) else f"it {error}"
        raise TargetFault(f"Loading {name} failed: {cause}") from None
    return function


def _takes_strings(compress: Function, inverse: list[Function], *, is_told: bool) -> bool:
    with suppress(TargetFault):  # the checks that follow report a crash, together with its input
        found = compress.ask("type", *(each.name for each in inverse))
        return found != b"bytes" if is_told else found == b"strings"
    return is_told


def _locate(name: str, root: Path) -> tuple[str, str]:
    """The place as bridge.cjs takes it, and the package's version or a hash of the file."""
    place = parse_reference(name).place
    if not place.startswith("npm:"):
        path = (root / place).resolve()
        try:
            return path.as_uri(), f"source {sha256(path.read_bytes()).hexdigest()[:12]}"
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    package = "/".join(place[4:].split("/")[: 2 if place.startswith("npm:@") else 1])
    for folder in (root, *root.parents):
        with suppress(OSError, ValueError):
            about = json.loads((folder / "node_modules" / package / "package.json").read_bytes())
            return place, f"{package} {about.get('version', 'unversioned')}"
    raise BadInput(
        f"The npm package {package!r} is not installed in {root}. Run "
        f"`npm install {shlex.quote(package)}` there, or run ncdfuzz in your project's folder."
    )
