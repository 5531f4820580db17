"""The options of `run` and of `fuzz`, which are the same, as `Settings`."""

import math
import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ncdfuzz.measure.checks import find_checks, require_suited
from ncdfuzz.model.check import BOUNDS, Check
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.settings import DEFAULT_SECONDS, Settings
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import as_bytes, is_utf8
from ncdfuzz.search.engines.search import check_engines
from ncdfuzz.workers.choose import default_jobs


def choose_settings(
    *,
    checks: Iterable[str | Check] | None,
    threshold: float | None,
    round_trip: bool,
    time: float | None,
    evals: int | None,
    seed: int | None,
    jobs: int | None,
    seeds: Iterable[str | bytes],
    **same_names: Any,
) -> Settings:
    """Without `checks`, a threshold or a decompressor (`round_trip`) shows what the user wants."""
    if checks is None:
        checks = ["threshold"] if threshold is not None else ["roundtrip"] if round_trip else BOUNDS
    return Settings(
        seed=secrets.randbelow(10**6) if seed is None else seed,
        checks=tuple(_with_threshold(check, threshold) for check in find_checks(checks)),
        seconds=DEFAULT_SECONDS if time is None and evals is None else time,
        evaluations=evals,
        jobs=default_jobs() if jobs is None else jobs,
        seeds=tuple(map(as_bytes, seeds)),
        **same_names,
    )


def _with_threshold(check: Check, threshold: float | None) -> Check:
    if check.name != "threshold":
        return check
    if threshold is None or not math.isfinite(threshold):
        raise BadInput("The check `threshold` needs a number. Give one, as in --threshold 0.8.")
    return replace(check, threshold=float(threshold))


def suited_to(target: Target, settings: Settings) -> Settings:
    """Complete the settings for one target, and refuse what cannot be searched."""
    check_engines(target, settings)
    checks = settings.checks
    for check in checks:
        require_suited(check, target)
    if target.distance:  # an exception is a finding, whichever checks the user has asked for
        checks = find_checks([*checks, "defined"])
    settings = replace(settings, checks=checks)
    return (
        for_text(settings) if target.spec.text or any(c.text for c in checks) else _seeded(settings)
    )


def for_text(settings: Settings) -> Settings:
    """The same search with inputs that are all text. Raises `BadInput` if there can be none."""
    domain = replace(settings.domain, text=True)
    return _seeded(replace(settings, domain=domain))


def _seeded(settings: Settings) -> Settings:
    domain = settings.domain
    if domain.text and domain.stored and not all(map(is_utf8, domain.stored.items)):
        raise BadInput("The inputs are text, but a stored item is not UTF-8. Leave it out.")
    seeds = tuple(filter(domain.candidates.fits, settings.seeds))
    if settings.seeds and not seeds:
        raise BadInput(
            f"No seed is {'UTF-8 text of ' if domain.text else ''}{domain.min_size:,} to "
            f"{domain.max_size:,} bytes. Change --min-size or --max-size, or give other seeds."
        )
    return replace(settings, seeds=seeds)
