"""Errors that a user can act on. Each carries the exit status that the CLI gives it."""

from collections.abc import Iterable

from ncdfuzz.model.text import show


class NcdfuzzError(Exception):
    status = 3


class BadInput(NcdfuzzError, ValueError):
    """A wrong call, or a file that cannot be used."""

    status = 2


class Unavailable(BadInput):
    """Something optional is not installed; the message says how to get it."""


class MissingExtra(Unavailable):
    """What is missing can be installed as one of ncdfuzz's own extras."""


class TargetFault(NcdfuzzError):
    """A plugin, function or program crashed, timed out or misbehaved, on `inputs` if known."""

    def __init__(self, message: str, inputs: tuple[bytes, ...] = ()) -> None:
        super().__init__(message)
        self.inputs = inputs

    def __str__(self) -> str:
        shown = f" (input: {', '.join(map(show, self.inputs))})" if self.inputs else ""
        return f"{self.args[0]}{shown}"


class Refused(TargetFault):
    """A compressor raised an exception that the user has allowed, so the input is not its kind."""


class Inconclusive(TargetFault):
    """A search found nothing, but it did not really test the target either."""


class Timeout(TargetFault):
    """One call of the target took longer than the call timeout."""


class BlindWarning(UserWarning):
    """The compressor cannot tell some items from unrelated ones."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> BadInput:
    """The error for a misspelt name, with the nearest valid one."""
    from difflib import get_close_matches

    names = sorted(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    return BadInput(f"Unknown {kind} {name!r}.{guess} {choices}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
