"""What every compressor and policy must do before a finding about it means anything."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, product
from typing import TYPE_CHECKING, NamedTuple

from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import TargetFault, unknown_name
from ncdfuzz.model.policy import GUARANTEES, Policy, Sizes
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.text import prefix, show
from ncdfuzz.registry.importing import locate

if TYPE_CHECKING:
    from ncdfuzz.domains.domain import Domain

ROUND_TRIPS = "round-trips"
_TEXT = b"Any size that a plugin reports is checked against its plain call. "
_NOISE = expand((Segment(Noise(0, 300, 256, 0), 700),))
_LONGEST_SAMPLE = 1024
_MOST_SAMPLES = 3


class RuleResult(NamedTuple):
    rule: str
    problem: str | None = None
    """None when the rule holds."""
    sample: bytes | None = None


def samples_in(domain: Domain, *, plain: bool = False) -> list[bytes]:
    """Samples of the sizes and the kind that a search of the domain will give.

    A distance function gets `plain` ones, which only serve to find out what type it takes.
    """
    if domain.restriction:
        return list(domain.samples)
    noise = _NOISE.decode("latin-1").encode() if domain.text else _NOISE
    least, most = min(domain.min_size, _LONGEST_SAMPLE), min(domain.max_size, _LONGEST_SAMPLE)
    samples = (b"a", b"b", _TEXT[:8]) if plain else (b"", b"\0", _TEXT, noise)
    fitted = (prefix(sample, most).ljust(least, b".") for sample in samples)
    return list(dict.fromkeys(fitted))


def samples_of(inputs: Sequence[bytes], *, whole: bool = False) -> list[bytes]:
    """Samples from the user's own inputs, since a target need not take any others."""
    chosen = [*islice(filter(None, inputs), _MOST_SAMPLES), *([b""] if b"" in inputs else [])]
    return list(dict.fromkeys(data if whole else prefix(data, _LONGEST_SAMPLE) for data in chosen))


def check_compressor(compressor: Compressor, samples: Sequence[bytes]) -> Iterator[RuleResult]:
    """One outcome for each rule that applies."""
    filled = [sample for sample in samples if sample]
    other = filled[-1] if filled else b""
    has_shortcut = compressor.size or compressor.sizes or compressor.primed
    yield (first := _apply("returns bytes", _gives_output, compressor, filled or samples))
    if first.problem:
        return  # the other rules would only repeat it
    for rule, test, chosen in (
        ("takes empty input", _compress, [b""] if b"" in samples else ()),
        ("is repeatable", partial(_repeats, other), samples),
        (ROUND_TRIPS, _round_trips, samples if compressor.decompress else ()),
        ("fast size agrees", partial(_shortcuts_agree, other), samples if has_shortcut else ()),
    ):
        if chosen:
            yield _apply(rule, test, compressor, chosen)


def check_policy(policy: Policy) -> Iterator[RuleResult]:
    grid = [Sizes(*sizes) for sizes in product((0, 1, 2, 7, 30, 1000), repeat=3)]
    try:
        odd = [s for s in grid if not all(isinstance(part, int) for part in policy.ratio(s))]
    except TargetFault as fault:
        yield RuleResult("returns two integers", str(fault))
        return
    yield RuleResult("returns two integers", f"not for sizes {tuple(odd[0])}" if odd else None)
    unkept = [
        *(
            str(unknown_name("guarantee", name, GUARANTEES))
            for name in policy.guarantees
            if name not in GUARANTEES
        ),
        *(f"{name} breaks at sizes {tuple(s)}" for s in grid for name in unkept_by(policy, s)),
    ]
    yield RuleResult("keeps its guarantees", unkept[0] if unkept else None)


def unkept_by(policy: Policy, sizes: Sizes) -> list[str]:
    """The policy's guarantees that fail on these sizes."""
    return [name for name in GUARANTEES if name in policy.guarantees and policy.breaks(name, sizes)]


def require_conformance(compressor: Compressor, samples: Sequence[bytes]) -> None:
    require(compressor.name, check_compressor(compressor, samples))


def require(name: str, outcomes: Iterable[RuleResult]) -> None:
    """Raise `TargetFault` at the first rule that does not hold."""
    for rule, problem, sample in outcomes:
        if problem:
            inputs = () if sample is None else (sample,)
            raise TargetFault(f"{name} fails the rule '{rule}': {problem}", inputs)


def _apply(
    rule: str,
    test: Callable[[Compressor, bytes], object],
    compressor: Compressor,
    samples: Sequence[bytes],
) -> RuleResult:
    for sample in samples:
        try:
            test(compressor, sample)
        except TargetFault as broken:
            return RuleResult(rule, str(broken), sample)
        except (Exception, SystemExit) as error:
            return RuleResult(rule, f"raised {locate(error)}", sample)
    return RuleResult(rule)


def _compress(compressor: Compressor, sample: bytes) -> bytes:
    output: object = compressor.compress(sample)
    if not isinstance(output, bytes | bytearray):
        raise TargetFault(f"returned {type(output).__name__}, not bytes")
    return bytes(output)


def _gives_output(compressor: Compressor, sample: bytes) -> None:
    # A few inputs may take no bytes at all, but hundreds of random letters cannot.
    if not _compress(compressor, sample) and not _compress(compressor, _NOISE.hex().encode()):
        raise TargetFault("gave no output. A program must write to standard output")


def _repeats(other: bytes, compressor: Compressor, sample: bytes) -> None:
    # Only lengths count: gzip's header holds the time, which changes no distance.
    first = len(_compress(compressor, sample))
    _compress(compressor, other)  # state left by another input must not matter
    second = len(_compress(compressor, sample))
    if first != second:
        raise TargetFault(f"changed its answer from {first} to {second} bytes")


def _round_trips(compressor: Compressor, sample: bytes) -> None:
    assert compressor.decompress is not None
    restored = bytes(compressor.decompress(_compress(compressor, sample)))
    if restored != sample:
        raise TargetFault(f"decompress gave {show(restored)}")


def _shortcuts_agree(other: bytes, compressor: Compressor, sample: bytes) -> None:
    plain, cut = len(_compress(compressor, sample)), len(prefix(sample, len(sample) // 2))
    # The sample comes second in its batch, where state left by the first would show.
    for name, size in (
        ("size", compressor.size(sample) if compressor.size else plain),
        ("sizes", compressor.sizes([other * 2, sample])[1] if compressor.sizes else plain),
        ("primed", compressor.primed(sample[:cut])(sample[cut:]) if compressor.primed else plain),
    ):
        if size != plain:
            raise TargetFault(f"{name} gave {size!r}, but compress gave {plain} bytes")
