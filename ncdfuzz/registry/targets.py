"""Open a target. Callers pass only what the user asked for, never what a case file names."""

from collections.abc import Callable, Iterable, Sized
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ncdfuzz.model.check import signature_of
from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import BadInput, NcdfuzzError
from ncdfuzz.model.factory import base_name
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.reference import is_javascript, parse_reference
from ncdfuzz.model.target import Concatenation, Order, Target, TargetSpec
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import (
    function_build,
    guarded,
    import_function,
    is_built_in,
    require_callable_with,
)

type CompressorLike = str | Compressor | Callable[[bytes], bytes]
type DistanceLike = str | Callable[[Any, Any], object]
type Function = Callable[..., Any]


def open_target(spec: TargetSpec, root: Path = Path()) -> Target:
    """Files and modules in `spec` are looked for from `root`."""
    folder = root if spec.kind == "plugin" else root.absolute()  # a plugin needs none
    return replace(_open(spec, root), opened_from=(spec, folder))


def _open(spec: TargetSpec, root: Path) -> Target:
    _require_consistent(spec)
    if spec.kind == "plugin":
        return _of_compressor(catalog().compressors.get(spec.name), spec)
    if spec.is_command:
        return replace(_of_program(spec, root), files=None)
    if spec.decompressor and is_javascript(spec.decompressor) != is_javascript(spec.name):
        raise BadInput("Give a compressor and a decompressor that are in the same language.")
    if is_javascript(spec.name):
        from ncdfuzz.foreign.javascript import open_javascript

        return guarded(parse_reference(spec.name).place, open_javascript, spec, root)
    function = import_function(spec.name, root, _inputs_of(spec))
    inverse = import_function(spec.decompressor, root, ["data"]) if spec.decompressor else None
    return _of_function(spec, function, inverse)


def make_target(
    compressor: CompressorLike | None = None,
    *,
    distance: DistanceLike | None = None,
    similarity: DistanceLike | None = None,
    distance_command: str | None = None,
    decompressor: str | Function | None = None,
    scale: float = 1,
    allow: str | type[BaseException] | Iterable[str | type[BaseException]] = (),
    text: bool | None = None,
    separator: str | bytes = b"",
    strip: int = 0,
    order: Order = "xy",
) -> Target:
    """A target from the arguments of the Python API."""
    # A string is the name of a plugin, unless a decompressor shows that it names a function.
    is_plugin = isinstance(compressor, str | Compressor) and not decompressor
    given = {
        "plugin" if is_plugin else "compressor": compressor,
        "distance": distance,
        "similarity": similarity,
        "distance-command": distance_command,
    }
    chosen = [(flag, value) for flag, value in given.items() if value is not None]
    if len(chosen) > 1:
        raise BadInput("Give one of compressor, distance, similarity and distance_command.")
    if not chosen or not (isinstance(chosen[0][1], str | Compressor) or callable(chosen[0][1])):
        raise BadInput("Give a compressor (a name such as 'deflate', or a function) or a distance.")
    [(flag, value)] = chosen
    spec = TargetSpec.by_flag(
        flag,
        _name_of(value),
        join=Concatenation(as_bytes(separator), strip, order),
        text=bool(text),
        scale=float(scale),
        decompressor=_name_of(decompressor) if decompressor else "",
        allow=exception_names([allow] if isinstance(allow, str | type) else allow),
        guess_text=text is None,
    )
    are_names = isinstance(value, str) and isinstance(decompressor, str)
    if decompressor and not (are_names or (callable(value) and callable(decompressor))):
        raise BadInput("Give the compressor and the decompressor as two functions, or two names.")
    if isinstance(value, str):
        return open_target(spec)
    _require_consistent(spec)
    if isinstance(value, Compressor):
        return _of_compressor(value, spec)
    require_callable_with(spec.name, value, _inputs_of(spec))
    return _of_function(spec, value, decompressor if callable(decompressor) else None)


def exception_names(allowed: Iterable[str | type[BaseException]]) -> tuple[str, ...]:
    """The class names behind `--allow`. A string may list several, with commas."""
    listed = ",".join(getattr(each, "__name__", str(each)) for each in allowed)
    names = tuple(name.strip().rpartition(".")[2] for name in listed.split(",") if listed)
    if not all(map(str.isidentifier, names)):
        raise BadInput(f"Cannot allow {listed!r}. Name an exception class, such as ValueError.")
    return names


def is_all_built_in(target: Target, policy: Policy) -> bool:
    """Whether measuring runs no code but ncdfuzz's own and that of the libraries it names."""
    is_ours = bool(target.opened_from) and is_built_in_plugin(target.spec)
    return is_ours and is_built_in(policy.formula)


def is_built_in_plugin(spec: TargetSpec) -> bool:
    provider = catalog().compressors.providers.get(base_name(spec.name), "")
    return spec.kind == "plugin" and provider.startswith("ncdfuzz_plugins.")


def make_policy(policy: str | Policy) -> Policy:
    return policy if isinstance(policy, Policy) else catalog().policies.get(policy)


def all_policies() -> list[Policy]:
    """Every registered policy that loads, with its default parameters."""
    policies = []
    for name in catalog().policies.factories:
        with suppress(NcdfuzzError):  # `plugins list` gives the reason
            policies.append(make_policy(name))
    return policies


def _require_consistent(spec: TargetSpec) -> None:
    if spec.kind == "distance" and spec.join != Concatenation():
        raise BadInput(
            "A distance function concatenates its inputs itself. Leave out separator, strip and "
            "order."
        )
    if spec.kind != "distance" and spec.scale != 1:
        raise BadInput("A scale is for a distance or a similarity. Leave it out for a compressor.")
    if spec.kind != "compressor" and spec.decompressor:
        raise BadInput("A decompressor is the inverse of --compressor MODULE:FUNCTION. Give both.")


def _inputs_of(spec: TargetSpec) -> list[str]:
    return ["x", "y"] if spec.kind == "distance" else ["data"]


def _of_compressor(compressor: Compressor, spec: TargetSpec) -> Target:
    spec = replace(spec, name=compressor.name, text=compressor.text_only)
    return Target(spec, str(compressor.build), compressor)  # authors write `build=2`


class _Compressed(bytes):
    """Bytes that give the size of a compressor's output, and keep that output as it was."""

    original: object


class _Codec(NamedTuple):
    """A user's compressor and decompressor, adapted to the bytes that the rest of ncdfuzz passes.

    The compressor may return anything that its decompressor takes, such as a list of codes.
    """

    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    text: bool
    """The compressor takes `str`."""

    def compress(self, data: bytes) -> bytes:
        output = self.forward(data.decode() if self.text else data)
        if isinstance(output, bytes):
            return output
        if isinstance(output, str):
            compressed = _Compressed(output.encode(errors="surrogatepass"))
        else:  # each item counts as one byte
            compressed = _Compressed(len(output) if isinstance(output, Sized) else 1)
        compressed.original = output
        return compressed

    def decompress(self, stream: bytes) -> Any:
        restored = self.inverse(getattr(stream, "original", stream))
        return restored.encode(errors="surrogatepass") if isinstance(restored, str) else restored


def _of_function(spec: TargetSpec, function: Function, inverse: Function | None) -> Target:
    """If nothing says whether the function takes text or bytes, the target offers both."""
    build = " and ".join(dict.fromkeys(function_build(f) for f in (function, inverse) if f))

    def taking(text: bool) -> Target:
        if spec.kind == "distance":
            return Target(replace(spec, text=text), build, distance=function)
        codec = _Codec(function, inverse, text) if inverse else None
        compressor = Compressor(
            name=spec.name,
            build=build,
            compress=codec.compress if codec else function,
            decompress=codec.decompress if codec else None,
            text_only=text,
        )
        return _of_compressor(compressor, spec)

    if spec.kind != "distance" and inverse is None:  # its sizes are only meaningful for bytes
        return taking(False)
    annotated = _annotated_text(function)
    if spec.kind != "distance" and annotated is False:
        return taking(False)
    if not spec.guess_text:
        return taking(spec.text)
    if annotated is None:
        return replace(taking(False), other_type=taking(True))
    return taking(annotated)


def _annotated_text(function: Function) -> bool | None:
    """True if the first parameter is annotated `str`, False if `bytes`, and otherwise None."""
    with suppress(TypeError, ValueError, StopIteration):  # a C function may have no signature
        annotation = next(iter(signature_of(function).parameters.values())).annotation
        if annotation in (str, "str", bytes, "bytes"):
            return annotation in (str, "str")
    return None


def _of_program(spec: TargetSpec, root: Path) -> Target:
    from ncdfuzz.foreign.programs import Program

    program = Program(spec.name, root)
    if spec.kind == "command":
        compressor = Compressor(name=spec.name, compress=program.compress, build=program.build)
        return _of_compressor(compressor, spec)
    if "{x}" not in spec.name or "{y}" not in spec.name:
        raise BadInput(
            f"{spec.name!r} does not say where its two files go. Write 'PROGRAM {{x}} {{y}}'."
        )
    return Target(spec, program.build, distance=program.distance)


def _name_of(given: str | Compressor | Function) -> str:
    if isinstance(given, str | Compressor):
        return given if isinstance(given, str) else given.name
    named = given if hasattr(given, "__qualname__") else type(given)
    return f"{named.__module__}:{named.__qualname__}"
