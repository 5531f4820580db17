"""The inputs that a search may try."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Inputs, expand, length_of
from ncdfuzz.model.text import is_utf8

DEFAULT_MAX_SIZE = 256 * 1024


@dataclass(frozen=True)
class Domain:
    """Sizes are bytes, for each input."""

    min_size: int = 0
    max_size: int = DEFAULT_MAX_SIZE
    text: bool = False
    """Inputs are valid UTF-8."""

    def __post_init__(self) -> None:
        if max(self.min_size, self.max_size) > MAX_INPUT_SIZE:
            raise BadInput(f"Inputs are limited to {MAX_INPUT_SIZE:,} bytes. Choose 16MiB or less.")
        if not 0 <= self.min_size <= self.max_size:
            raise BadInput(
                f"No size lies from {self.min_size:,} to {self.max_size:,} bytes. "
                "Raise --max-size or lower --min-size."
            )

    @property
    def symbols(self) -> bytes:
        """The byte values that are valid anywhere in an input. Generators keep to them."""
        return bytes(range(128 if self.text else 256))

    def as_found(self) -> dict[str, int]:
        """For a case's `found`: how this differs from the default domain."""
        return {
            key: int(value) for key, value in vars(self).items() if value != vars(Domain())[key]
        }

    @classmethod
    def of_found(cls, found: Mapping[str, str | int]) -> "Domain":
        """A note that makes no sense gives the default domain."""
        noted: dict[str, Any] = {key: found[key] for key in vars(cls()) if key in found}
        with suppress(BadInput, TypeError):
            return cls(**noted)
        return cls()

    def admits(self, inputs: Inputs) -> bool:
        return all(
            self.min_size <= length_of(source) <= self.max_size
            and (not self.text or is_utf8(expand(source)))
            for source in inputs
        )
