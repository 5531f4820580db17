"""Searching from Python and pytest."""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ncdfuzz.campaign.options import choose_settings
from ncdfuzz.campaign.run import run_targets
from ncdfuzz.domains.choose import choose_domain
from ncdfuzz.model.check import Check
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.results import Event, Result
from ncdfuzz.model.settings import EngineName, Limits
from ncdfuzz.model.target import Order
from ncdfuzz.registry.targets import (
    CompressorLike,
    DistanceLike,
    make_policy,
    make_target,
)
from ncdfuzz.report.run import cautions, failure_message
from ncdfuzz.workers.trial_load import loads_in_worker_first

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


@loads_in_worker_first
def fuzz(
    compressor: CompressorLike | None = None,
    *,
    distance: DistanceLike | None = None,
    similarity: DistanceLike | None = None,
    distance_command: str | None = None,
    decompressor: str | Callable[[Any], Any] | None = None,
    scale: float = 1,
    allow: str | type[BaseException] | Iterable[str | type[BaseException]] = (),
    text: bool | None = None,
    separator: str | bytes = b"",
    strip: int = 0,
    order: Order = "xy",
    policy: str | Policy = "raw",
    checks: str | Check | Iterable[str | Check] | None = None,
    tolerance: float = 0.0,
    threshold: float | None = None,
    min_size: int = 0,
    max_size: int | None = None,
    alphabet: str | bytes | None = None,
    alphabet_hex: str | None = None,
    regex: str | re.Pattern[str] | None = None,
    strategy: str | SearchStrategy[str] | SearchStrategy[bytes] | None = None,
    stored: str | os.PathLike[str] | Iterable[str | bytes] | None = None,
    edits: int | None = None,
    text_column: str | int | None = None,
    time: float | None = None,
    evals: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    engine: EngineName = "auto",
    native: bool = False,
    corpus: str | os.PathLike[str] | None = None,
    cold: bool = False,
    seeds: Iterable[str | bytes] = (),
    save: bool = False,
    call_timeout: float | None = None,
    memory_limit: int = Limits.memory,
    on_event: Callable[[Event], object] = lambda event: None,
) -> Result:
    """Search one compressor, distance function or similarity, as `ncdfuzz run` does.

    The arguments are that command's flags, but nothing is saved unless `corpus` is given. A target
    that misbehaves raises `TargetFault`, once earlier findings are saved.
    """
    target = make_target(
        compressor,
        distance=distance,
        similarity=similarity,
        distance_command=distance_command,
        decompressor=decompressor,
        scale=scale,
        allow=allow,
        text=text,
        separator=separator,
        strip=strip,
        order=order,
    )
    if stored is not None:
        stored = _stored_items(stored, text_column)
    restriction: dict[str, Any] = {"alphabet": alphabet, "alphabet_hex": alphabet_hex}
    restriction |= {"regex": regex, "strategy": strategy, "stored": stored, "edits": edits}
    settings = choose_settings(
        checks=[checks] if isinstance(checks, str | Check) else checks,
        tolerance=float(tolerance),
        threshold=threshold,
        round_trip=decompressor is not None,
        domain=choose_domain(min_size=min_size, max_size=max_size, text=text, **restriction),
        time=time,
        evals=evals,
        seed=seed,
        jobs=jobs,
        engine=engine,
        native=native,
        corpus=None if corpus is None else Path(corpus),
        cold=cold,
        seeds=[seeds] if isinstance(seeds, str | bytes) else seeds,
        save=save,
        limits=Limits(call_timeout=call_timeout, memory=memory_limit),
    )
    [result] = run_targets([target], make_policy(policy), settings, on_event)
    if result.interrupted:
        raise KeyboardInterrupt
    if result.error:
        raise result.error
    return result


def _stored_items(stored: Any, column: str | int | None) -> list[bytes]:
    from ncdfuzz.data.dataset import Layout
    from ncdfuzz.data.reader import read_dataset
    from ncdfuzz.data.workload import as_items

    if isinstance(stored, str | os.PathLike):
        columns = () if column is None else (str(column),)
        return read_dataset(Path(stored), Layout(text_columns=columns)).items
    return as_items(stored, "stored")


def assert_bounded(
    distance: DistanceLike | None = None, *, text: bool | None = None, **options: Any
) -> Result:
    """Fuzz `distance(x, y)`, and fail with the minimized inputs if it leaves [0, 1].

    For a similarity, write `assert_bounded(similarity=f)`. Unless `text` or an annotation says
    otherwise, the function is called with both `str` and `bytes`, as far as it accepts them.
    `options` are those of `fuzz`; the default time is 2 seconds.
    """
    __tracebackhide__ = True
    if "evals" not in options:
        options.setdefault("time", 2)
    result = fuzz(distance=distance, text=text, **options)
    if result.violated:
        raise AssertionError(failure_message(result))
    for caution in () if options.get("evals") else cautions(result):
        warnings.warn(caution, stacklevel=2)
    return result
