"""How a search is to be run."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from ncdfuzz.model.check import Check
from ncdfuzz.model.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from ncdfuzz.domains.domain import Domain

EngineName = Literal["auto", "random", "anneal", "feedback", "atheris", "hypothesis"]
DEFAULT_SECONDS = 10.0
LONGEST_SECONDS = 366 * 86400
MOST_JOBS = 1024


@dataclass(frozen=True, kw_only=True)
class Limits:
    call_timeout: float | None = None
    """Seconds for one call. By default 5, plus a minute for each MiB of input."""
    memory: int = 2 << 30
    """Bytes by which a worker, or a program that it starts, may grow."""

    def __post_init__(self) -> None:
        if not (self.call_timeout is None or self.call_timeout > 0) or self.memory <= 0:
            raise BadInput("The call timeout and the memory limit must be above 0.")

    @property
    def load_timeout(self) -> float:
        """Seconds for an import or a first call, which may load a large library or a model."""
        return 10 + 10 * self.timeout_for(0)

    def timeout_for(self, length: int) -> float:
        return self.call_timeout or 5 + 60 * length / (1 << 20)


def parse_size(size: object) -> int:
    """A number of bytes, plain or as `16KiB`, `16K`, `2MiB`."""
    found = re.fullmatch(r"(\d{1,15}) ?(?:([kmg])(?:ib)?|b)?", str(size).lower())
    if found is None:
        raise BadInput(f"{size!r} is not a size. Write it like 256, 16KiB or 2MiB.")
    return int(found[1]) << 10 * " kmg".index(found[2] or " ")


def check_seconds(seconds: float) -> None:
    if not 0 < seconds <= LONGEST_SECONDS:
        raise BadInput(f"The time is {seconds} s. Give more than 0, and at most a year.")


def check_jobs(jobs: int) -> None:
    if not 1 <= jobs <= MOST_JOBS:
        raise BadInput(f"jobs is {jobs}, but counts processes. Give 1 to {MOST_JOBS:,}.")


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise BadInput(f"The tolerance is {tolerance}. Give 0 or more.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int
    checks: tuple[Check, ...]
    domain: Domain
    tolerance: float = 0.0
    seconds: float | None = DEFAULT_SECONDS
    evaluations: int | None = None
    """With both this and `seconds`, the search ends at whichever comes first."""
    jobs: int = 1
    engine: EngineName = "auto"
    native: bool = False
    corpus: Path | None = None
    cold: bool = False
    seeds: tuple[bytes, ...] = ()
    """Real data to start from."""
    save: bool = False
    """Cases that may hold the seeds or a stored item go to the corpus too."""
    limits: Limits = Limits()

    @property
    def private(self) -> bool:
        """Whether its cases may hold the user's data, and so must stay out of the corpus."""
        return bool(self.seeds or self.domain.stored) and not self.save

    @property
    def repeatable(self) -> bool:
        """Whether the seed and the saved cases alone decide the course of a search."""
        return self.seconds is None and self.jobs == 1

    def __post_init__(self) -> None:
        if self.engine not in get_args(EngineName):
            raise unknown_name("engine", self.engine, get_args(EngineName))
        if self.seconds is not None:
            check_seconds(self.seconds)
        if self.evaluations is not None and self.evaluations < 1:
            raise BadInput(f"evals is {self.evaluations}, but counts evaluations. Give 1 or more.")
        check_jobs(self.jobs)
        check_tolerance(self.tolerance)
        if self.native and self.engine not in ("auto", "atheris"):
            raise BadInput("Only atheris follows native code. Use --engine atheris or auto.")
