"""The case file. Every later release must open what this one writes."""

import json
import math
import os
import re
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from typing import Any, get_args

from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.errors import BadInput, Unavailable, unknown_name
from ncdfuzz.model.policy import Sizes
from ncdfuzz.model.recipe import (
    MAX_INPUT_SIZE,
    MAX_START,
    MAX_WORK,
    Input,
    Segment,
    affordable,
    as_recipe,
    expand,
    length_of,
)
from ncdfuzz.model.target import Concatenation, TargetSpec
from ncdfuzz.model.text import is_utf8
from ncdfuzz.model.units import Column, Lookup, Noise, Notation, Numbers, Table, Unit, Words

FORMAT_VERSION = 3
"""The newest version that can be read. Each case is written in the oldest that can hold it."""
MAX_SEGMENTS = 1024
MAX_NESTING = 8
MAX_WIDTH = 64
MAX_FILE_SIZE = 7 * MAX_INPUT_SIZE  # three inputs of the largest size, in hex
MAX_VALUES = 100_000  # three recipes of the most segments have a third of this
ARITIES = {
    **dict.fromkeys(("identity", "idempotency", "roundtrip"), 1),
    **dict.fromkeys((*BOUNDS, "separation", "threshold", "nearest", "symmetry", "monotonicity"), 2),
    **dict.fromkeys(("triangle", "distributivity"), 3),
}
"""The number of inputs of each built-in check, so that reading a case needs no plugin."""
_STRING = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?')


def load_case(path: str | os.PathLike[str]) -> Case:
    """Read a case file. Nothing that it names is imported or run."""
    path = Path(path)
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):  # a pipe or a device has no size to check, and may not end
            raise BadInput("it is not a regular file")
        if status.st_size > MAX_FILE_SIZE:
            raise BadInput(f"it is over the limit of {MAX_FILE_SIZE:,} bytes")
        return decode_case(_parse(path.read_bytes()), path)
    except OSError as error:
        raise BadInput(f"Cannot read the case {path}: {error.strerror}. Check the path.") from None
    except Unavailable as error:  # the file is sound, but needs a later release
        raise BadInput(f"{path} {error}") from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise BadInput(
            f"{path} is damaged or is not a case: {str(error).rstrip('.')}. "
            "Restore it from version control, or move it out of the corpus."
        ) from None


def dump_case(case: Case) -> str:
    """JSON with one field a line, and one recipe segment a line, so that it reads and diffs."""
    fields = [f'  "{key}": {json.dumps(value)}' for key, value in encode_case(case).items()]
    # A bare quote never occurs inside a JSON string, so only real segments match.
    return "{\n" + re.sub(r' ?(\{"unit": )', r"\n    \1", ",\n".join(fields)) + "\n}\n"


def case_name(case: Case) -> str:
    """The file's name depends only on its content, so two runs that find one case share a file."""
    fields = [encode_target(case.target), case.policy, case.check, case.tolerance]
    digest = sha256(json.dumps(fields + sorted(case.restriction.items())).encode())
    for source in case.inputs:  # not `case.data`, which would stay in memory with the case
        digest.update(sha256(expand(source)).digest())
    check = re.sub(r"[^A-Za-z0-9]+", "-", case.check).strip("-")[:60] or "check"
    return f"{check}-{digest.hexdigest()[:12]}.json"


def encode_case(case: Case) -> dict[str, Any]:
    return {
        "ncdfuzz_case": _version_for(case),
        "target": encode_target(case.target),
        "build": case.build,
        "policy": case.policy,
        "check": case.check,
        "tolerance": case.tolerance,
        **{name: encode_input(source) for name, source in zip("xyz", case.inputs, strict=False)},
        "sizes": list(case.sizes) if case.sizes else None,
        "value": case.value,
        "depth": case.verdict.depth,
        "working": case.verdict.working,
        "found": dict(case.found),
    }


def _version_for(case: Case) -> int:
    """An older release must refuse a case that it would misread."""
    spec = case.target
    if spec.similarity or spec.scale != 1 or spec.decompressor or "edits" in case.found:
        return 3
    generated = any(segment.generated for source in case.inputs for segment in as_recipe(source))
    return 2 if generated else 1


def encode_target(spec: TargetSpec) -> dict[str, Any]:
    return {
        "kind": spec.flag,
        "name": spec.name,
        "separator": encode_input(spec.join.separator),
        "strip": spec.join.strip,
        "order": spec.join.order,
        "text": spec.text,
        **({"scale": spec.scale} if spec.scale != 1 else {}),
        **({"decompressor": spec.decompressor} if spec.decompressor else {}),
    }


def encode_input(source: Input) -> dict[str, Any]:
    if isinstance(source, bytes):
        readable = is_utf8(source) and "".join(source.decode().split()).isprintable()
        return {"text": source.decode()} if readable else {"hex": source.hex()}
    segments = [
        {"unit": _encode_unit(unit), "length": length, "start": start}
        for unit, length, start in source
    ]
    return {"sha256": sha256(expand(source)).hexdigest(), "recipe": segments}


def _encode_unit(unit: Unit) -> dict[str, Any]:
    if isinstance(unit, bytes):
        return encode_input(unit)
    if isinstance(unit, Noise):
        return {"noise": unit._asdict()}
    if isinstance(unit, Words):
        return {"words": [encode_input(word) for word in unit.words]}
    if isinstance(unit, Numbers):
        fields = unit._asdict() | {"jumps": _encode_unit(unit.jumps) if unit.gain else None}
        return {"numbers": fields}
    if isinstance(unit, Table):
        return {"table": [{"take": take, "of": _encode_unit(part)} for part, take in unit.columns]}
    return {"lookup": {"keys": _encode_unit(unit.keys), "values": _encode_unit(unit.values)}}


def decode_case(document: Any, path: Path | None = None) -> Case:
    version = _integer(document, "ncdfuzz_case", 1, math.inf)
    if version > FORMAT_VERSION:
        raise Unavailable(
            f"has case format {version}, which is newer than this ncdfuzz reads "
            f"({FORMAT_VERSION}). Upgrade ncdfuzz."
        )
    check = _field(document, "check", str)
    present = max(n for n, name in enumerate("xyz", 1) if n == 1 or name in document)
    names = "xyz"[: ARITIES.get(check, present)]
    inputs = tuple(decode_input(_field(document, name, dict), version) for name in names)
    target = _decode_target(_field(document, "target", dict), version)
    if target.text and not all(is_utf8(expand(source)) for source in inputs):
        raise BadInput("its target takes text, but an input is not UTF-8")
    nulls = {key for key, value in document.items() if value is None}
    sizeless = target.kind == "distance" or (check not in BOUNDS and "sizes" in nulls)
    # Release 0.1 stored a plugin's build as it was given, so it may be a number.
    is_numbered = type(document.get("build")) in (int, float)
    return Case(
        target=target,
        build=str(document["build"]) if is_numbered else _field(document, "build", str),
        policy=_field(document, "policy", str),
        check=check,
        inputs=inputs,
        verdict=Verdict(
            violated=True,
            depth=_number(document, "depth"),
            value=None if "value" in nulls else _number(document, "value"),
            sizes=None if sizeless else _sizes(_field(document, "sizes", list)),
            working=_field(document, "working", str),
        ),
        tolerance=_number(document, "tolerance"),
        found=_found(_field(document, "found", dict)),
        path=path,
    )


def decode_input(
    document: dict[str, Any], version: int = FORMAT_VERSION, *, verify: bool = True
) -> Input:
    """Without `verify` the limits still apply, but no recipe is expanded to test its checksum."""
    if "recipe" not in document:
        return _literal(document)
    segments = _field(document, "recipe", list)
    if len(segments) > MAX_SEGMENTS:
        raise BadInput(f"a recipe has more than {MAX_SEGMENTS} segments")
    recipe = tuple(_segment(segment, version) for segment in segments)
    _check_length(length_of(recipe))
    if not affordable(recipe):
        raise BadInput(f"a recipe's generators are over the limit of {MAX_WORK:,} bytes of work")
    if verify and _field(document, "sha256", str) != sha256(expand(recipe)).hexdigest():
        raise BadInput("a recipe does not expand to its sha256 checksum")
    return recipe


def _parse(content: bytes) -> object:
    # As objects, a file of tiny values takes some 25 times its size. Text inside strings is cheap.
    if len(content) > MAX_VALUES:
        bare = _STRING.sub(b"", content, MAX_VALUES)
        if sum(map(bare.count, b",[{")) > MAX_VALUES:
            raise BadInput(f"it is over the limit of {MAX_VALUES:,} JSON values")
    return json.loads(content)


def _found(document: dict[str, Any]) -> dict[str, str | int]:
    """`found` is only a note, so an unexpected value is kept as text instead of being refused."""
    return {
        key: value if isinstance(value, str | int) else json.dumps(value)
        for key, value in document.items()
    }


def _decode_target(document: dict[str, Any], version: int) -> TargetSpec:
    kind, name = _field(document, "kind", str), _field(document, "name", str)
    order: Any = _field(document, "order", str)
    if not name:
        raise BadInput("its target has no name")
    separator = _literal(_field(document, "separator", dict))
    strip = _integer(document, "strip", 0, math.inf)
    join = Concatenation(separator, strip, order)
    spec = TargetSpec.by_flag(kind, name, join=join, text=_field(document, "text", bool))
    if version >= 3 and "scale" in document:
        spec = replace(spec, scale=_number(document, "scale"))
    if version >= 3 and "decompressor" in document:
        spec = replace(spec, decompressor=_field(document, "decompressor", str))
    return spec


def _segment(document: object, version: int) -> Segment:
    described = _field(document, "unit", dict)
    # To version 1 a generator's name is an unknown field, and so is ignored.
    unit = _repeating_unit(described) if version == 1 else _unit(described, 0)
    length = _integer(document, "length", 1, math.inf)
    return Segment(unit, length, _integer(document, "start", 0, MAX_START))


def _unit(described: dict[str, Any], nesting: int) -> Unit:
    def part(document: object, key: str) -> Unit:
        if nesting == MAX_NESTING:
            raise BadInput(f"generators are nested more than {MAX_NESTING} deep")
        return _unit(_field(document, key, dict), nesting + 1)

    if "words" in described:
        return Words(tuple(map(_word, _filled_list(described, "words"))))
    if "numbers" in described:
        fields = described["numbers"]
        numbers = _numbers(fields)
        return numbers._replace(jumps=part(fields, "jumps")) if numbers.gain else numbers
    if "table" in described:
        columns = [
            Column(part(column, "of"), _integer(column, "take", 1, MAX_INPUT_SIZE))
            for column in _filled_list(described, "table")
        ]
        return Table(tuple(columns))
    if "lookup" in described:
        return Lookup(part(described["lookup"], "keys"), part(described["lookup"], "values"))
    return _repeating_unit(described)


def _repeating_unit(described: dict[str, Any]) -> bytes | Noise:
    if "noise" not in described:
        return _word(described)
    noise = described["noise"]
    return Noise(
        seed=_integer(noise, "seed", 0, 2**64),
        period=_integer(noise, "period", 1, MAX_START),
        symbols=_integer(noise, "symbols", 1, 256),
        first=_integer(noise, "first", 0, 255),
    )


def _numbers(document: object) -> Numbers:
    notation: Any = _field(document, "notation", str)
    if notation not in get_args(Notation.__value__):
        raise unknown_name("notation", notation, get_args(Notation.__value__))
    width = _integer(document, "width", 1, MAX_WIDTH)
    if notation == "float" and width not in (4, 8):
        raise BadInput(f"a float has a width of {width}, not 4 or 8")
    first, step, gain = (_integer(document, k, -(2**64), 2**64) for k in ("first", "step", "gain"))
    modulus, restart = (_integer(document, k, 0, 2**64 - 1) for k in ("modulus", "restart"))
    return Numbers(notation, width, first, step, gain, modulus=modulus, restart=restart)


def _filled_list(document: object, key: str) -> list[Any]:
    if not (listed := _field(document, key, list)):
        raise BadInput(f"{key!r} is empty")
    return listed


def _word(document: object) -> bytes:
    if not (word := _literal(document)):
        raise BadInput("a recipe has an empty unit")
    return word


def _literal(document: object) -> bytes:
    if isinstance(document, dict) and "hex" in document:
        data = bytes.fromhex(_field(document, "hex", str))
    else:
        data = _field(document, "text", str).encode()
    _check_length(len(data))
    return data


def _check_length(length: int) -> None:
    if length > MAX_INPUT_SIZE:
        raise BadInput(f"an input of {length:,} bytes is over the limit of {MAX_INPUT_SIZE:,}")


def _sizes(listed: list[Any]) -> Sizes:
    shaped = len(listed) == 3 and [type(size) for size in listed[:2]] == [int, int]
    if not shaped or type(listed[2]) not in (int, float) or not all(0 <= s < 2**53 for s in listed):
        raise BadInput("'sizes' must be three sizes in bytes")
    return Sizes(*listed)


def _field[T](document: object, key: str, kind: type[T]) -> T:
    if not isinstance(document, dict) or key not in document:
        raise BadInput(f"the field {key!r} is missing")
    value = document[key]
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise BadInput(f"{key!r} must be of type {kind.__name__}")
    return value


def _integer(document: object, key: str, low: int, high: float) -> int:
    value = _field(document, key, int)
    if not low <= value <= high:
        raise BadInput(f"{key!r} is {value}, outside {low} to {high}")
    return value


def _number(document: object, key: str) -> float:
    value = _field(document, key, float)
    if not math.isfinite(value):
        raise BadInput(f"{key!r} must be finite")
    return value
