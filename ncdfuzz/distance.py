"""The distance of one pair, for users' programs."""

from functools import lru_cache

from ncdfuzz.measure import sight
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import Policy, raw_ratio
from ncdfuzz.model.target import Order
from ncdfuzz.model.text import as_bytes
from ncdfuzz.registry.targets import CompressorLike, make_policy, make_target

_MOST_REMEMBERED = 1 << 16


def ncd(
    x: str | bytes,
    y: str | bytes,
    compressor: CompressorLike | None = None,
    policy: str | Policy = "constrained",
    *,
    separator: str | bytes = b"",
    strip: int = 0,
    order: Order = "xy",
) -> float:
    """The compression distance of x and y: by default in [0, 1], symmetric, and 0 only if equal.

    The default compressor is `zstd-fixed`, and text is compressed as UTF-8. A `BlindWarning` says
    that the value means nothing for these inputs, and `BadInput` that the policy divides by zero.
    """
    named = DEFAULT_COMPRESSOR if compressor is None else compressor
    try:
        meter, tested = _open(named, policy, separator, strip, order)
    except TypeError:  # an unhashable compressor or policy cannot be cached
        meter, tested = _open.__wrapped__(named, policy, separator, strip, order)
    x, y = as_bytes(x), as_bytes(y)
    sizes = meter.ordered_sizes(x, y)
    if not sizes.xy and meter.target.compressor:
        from ncdfuzz.workers.conformance import require_conformance, samples_of

        # A broken compressor that returns nothing would otherwise give a plausible distance.
        require_conformance(meter.target.compressor, samples_of([x, y]))
    numerator, denominator = raw_ratio(*sizes)  # type: ignore[arg-type]
    if numerator >= sight.CLEARLY_ALIKE * denominator and (x != y or not meter.policy.equal_at_low):
        sight.warn([("x", _test_once(meter, tested, x)), ("y", _test_once(meter, tested, y))])
    numerator, denominator = meter.policy.ratio(sizes, x == y)  # type: ignore[assignment]
    if not denominator:
        raise BadInput(
            f"Policy {meter.policy.name} divides by zero on sizes {tuple(sizes)}. "
            "Use policy='constrained', which is always defined."
        )
    return numerator / denominator


def _test_once(meter: Meter, tested: dict[int, str | None], item: bytes) -> str | None:
    """Remember the result by the item's hash, because a loop over pairs repeats its items."""
    if len(tested) > _MOST_REMEMBERED:
        tested.clear()
    if hash(item) not in tested:
        tested[hash(item)] = sight.why_meaningless(meter, item)
    return tested.get(hash(item))


@lru_cache(maxsize=64)
def _open(
    compressor: CompressorLike,
    policy: str | Policy,
    separator: str | bytes,
    strip: int,
    order: Order,
) -> tuple[Meter, dict[int, str | None]]:
    # The meter is not `fast`, because a plugin's reused contexts are not safe with threads.
    target = make_target(compressor, separator=separator, strip=strip, order=order)
    return Meter(target, make_policy(policy)), {}
