"""What is tested: a compressor, or a function that compares two inputs."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, get_args

from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import BadInput, unknown_name
from ncdfuzz.model.text import is_utf8, printable, show

Kind = Literal["plugin", "compressor", "command", "distance"]
FLAGS = (*get_args(Kind), "similarity", "distance-command")
"""The ways to name a target: flags, keys of the configuration, and kinds in a case file."""
Order = Literal["xy", "min", "mean"]


@dataclass(frozen=True)
class Concatenation:
    """How two inputs are concatenated: C(xy) is the size of x + separator + y.

    `strip` header bytes are subtracted from every size, which never goes below 0.
    """

    separator: bytes = b""
    strip: int = 0
    order: Order = "xy"

    def __post_init__(self) -> None:
        if self.order not in get_args(Order):
            raise unknown_name("order", self.order, get_args(Order))
        if self.strip < 0:
            raise BadInput(f"strip is {self.strip}, but counts header bytes. Give 0 or more.")


@dataclass(frozen=True)
class TargetSpec:
    """A description of a target. Making one runs no code, so it is safe to read from a file."""

    kind: Kind
    name: str
    join: Concatenation = Concatenation()
    text: bool = False
    """The target takes only UTF-8 text, which a user's function gets as `str`."""
    program: bool = False
    """The distance comes from a program, and `name` is its command line."""
    similarity: bool = False
    """The function's value is higher for inputs that are more alike."""
    scale: float = 1.0
    """The function's values run from 0 to this."""
    decompressor: str = ""
    """The name of the function that undoes a user's compressor."""
    allow: tuple[str, ...] = field(default=(), compare=False)
    """The exceptions by which the target refuses inputs on purpose. Cases do not store these."""
    guess_text: bool = field(default=False, compare=False)
    """The user did not say whether the function takes text or bytes."""

    def __post_init__(self) -> None:
        if not 0 < self.scale < math.inf:
            raise BadInput(f"The scale is {self.scale}. Give the function's highest value, as 100.")

    @classmethod
    def by_flag(cls, flag: Any, name: str, **fields: Any) -> TargetSpec:
        if flag not in FLAGS:
            raise unknown_name("target kind", flag, FLAGS)
        program, similarity = flag == "distance-command", flag == "similarity"
        kind: Any = "distance" if program or similarity else flag
        return cls(kind, name, program=program, similarity=similarity, **fields)

    @property
    def flag(self) -> str:
        return (
            "distance-command" if self.program else "similarity" if self.similarity else self.kind
        )

    @property
    def symbol(self) -> str:
        """The letter for the function in formulas, as in d(x, y)."""
        return "s" if self.similarity else "d"

    def as_distance(self, own: float) -> float:
        """Convert one of the function's own values to a distance, which should lie in [0, 1]."""
        return 1 - own / self.scale if self.similarity else own / self.scale

    def shown(self, distance: Any) -> float:
        """Convert a distance back to the function's own terms."""
        if not self.similarity and self.scale == 1:
            return float(distance)
        own = float(1 - distance if self.similarity else distance) * self.scale
        # Converting there and back leaves an error in the last digits.
        return round(own, 14 - math.ceil(math.log10(max(abs(own), self.scale))))

    def bound_name(self, name: str) -> str:
        """Translate a check's name to or from the terms of a distance.

        A similarity is above its upper bound just when its distance is below the lower one.
        """
        opposites = {"lower": "upper", "upper": "lower"}
        return opposites.get(name, name) if self.similarity else name

    @property
    def is_command(self) -> bool:
        return self.program or self.kind == "command"

    @property
    def label(self) -> str:
        join = self.join
        details = [
            *([f"separator {show(join.separator)}"] if join.separator else []),
            *([f"strip {join.strip}"] if join.strip else []),
            *([f"order {join.order}"] if join.order != "xy" else []),
        ]
        return printable(self.name) + (f" ({', '.join(details)})" if details else "")

    @property
    def folder(self) -> str:
        """The name of the target's folder in a corpus. It can never lead out of the corpus."""
        slug = re.sub(r"[^A-Za-z0-9_]+", "-", self.name).strip("-")[-60:] or "target"
        if self.join == Concatenation():
            return slug
        join = b"%b:%d:%b" % (self.join.order.encode(), self.join.strip, self.join.separator)
        return f"{slug}-join-{sha256(join).hexdigest()[:6]}"

    def arguments(self) -> list[str]:
        """The command-line flags that choose this target."""
        join = self.join
        return [
            f"--{self.flag}",
            self.name,
            *(["--decompressor", self.decompressor] if self.decompressor else []),
            *(["--scale", f"{self.scale:g}"] if self.scale != 1 else []),
            *(word for name in self.allow for word in ("--allow", name)),
            *(["--text"] if self.text else []),
            *(["--separator", escape_separator(join.separator)] if join.separator else []),
            *(["--strip", str(join.strip)] if join.strip else []),
            *(["--order", join.order] if join.order != "xy" else []),
        ]


@dataclass(frozen=True)
class Target:
    """An opened target. Exactly one of `compressor` and `distance` is set."""

    spec: TargetSpec
    build: str
    compressor: Compressor | None = None
    distance: Callable[[Any, Any], object] | None = None
    opened_from: tuple[TargetSpec, Path] | None = None
    """The name and the folder by which another process can open it."""
    files: Callable[[], Iterable[str]] | None = list
    """Lists the code that it has loaded outside this process. None if that cannot be known."""
    other_type: Target | None = None
    """The same function called with `str` instead of `bytes`, or the other way round.

    It is set if neither the user nor an annotation says which type the function takes.
    """

    def __post_init__(self) -> None:
        if self.compressor and self.compressor.text_only and not is_utf8(self.spec.join.separator):
            raise BadInput(
                f"{self.compressor.name} takes only UTF-8 text. Give a separator that is text."
            )

    def taking(self, *, text: bool) -> Target:
        """This target as it is called with text, or with bytes, if there is a choice."""
        if self.spec.text == text or self.other_type is None:
            return self
        this = replace(self, other_type=None)
        return replace(self.other_type, other_type=this, opened_from=self.opened_from)


_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0", b"\\": b"\\"}


def escape_separator(separator: bytes) -> str:
    return separator.decode("latin-1").encode("unicode_escape").decode()


def unescape_separator(typed: bytes) -> bytes:
    r"""A command line cannot hold a NUL and hides a tab, so `\0`, `\t` and `\xNN` are read."""
    return re.sub(
        rb"\\(?:x([0-9a-fA-F]{2})|([nrt0\\]))",
        lambda found: bytes([int(found[1], 16)]) if found[1] else _ESCAPES[found[2]],
        typed,
    )
