"""What every compressor and policy must do before a finding about it means anything."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import TargetFault, unknown_name
from ncdfuzz.model.factory import Factory
from ncdfuzz.model.policy import Policy, Sizes
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.text import show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.importing import locate
from ncdfuzz.registry.names import parse_settings
from ncdfuzz.registry.targets import CompressorLike, make_target

_GUARANTEES = ("lower", "upper", "defined")
_TEXT = b"Any size that a plugin reports is checked against its plain call. "
_NOISE = expand((Segment(Noise(0, 300, 256, 0), 700),))
_SAMPLES = (b"\0", _TEXT, _NOISE)


class Outcome(NamedTuple):
    rule: str
    problem: str | None = None
    """None when the rule holds."""
    sample: bytes | None = None


class _Broken(Exception):
    pass


def check_compressor(
    compressor: Compressor, announce: Callable[[bytes], object] = len
) -> Iterator[Outcome]:
    """One outcome for each rule that applies. `announce` hears of a sample before its use."""
    everything = (b"", *_SAMPLES)
    has_shortcut = compressor.size or compressor.sizes or compressor.primed
    yield (first := _apply("returns bytes", _gives_output, compressor, _SAMPLES, announce))
    if first.problem:
        return  # the other rules would only repeat it
    for rule, test, samples in (
        ("takes empty input", _compress, (b"",)),
        ("is repeatable", _repeats, everything),
        ("round-trips", _round_trips, everything if compressor.decompress else ()),
        ("fast size agrees", _shortcuts_agree, everything if has_shortcut else ()),
    ):
        if samples:
            yield _apply(rule, test, compressor, samples, announce)


def check_policy(policy: Policy) -> Iterator[Outcome]:
    grid = [Sizes(*sizes) for sizes in product((0, 1, 2, 7, 30, 1000), repeat=3)]
    try:
        odd = [s for s in grid if not all(isinstance(part, int) for part in policy.ratio(s))]
    except TargetFault as fault:
        yield Outcome("returns two integers", str(fault))
        return
    yield Outcome("returns two integers", f"not for sizes {tuple(odd[0])}" if odd else None)
    unkept = [
        *(
            str(unknown_name("guarantee", name, _GUARANTEES))
            for name in policy.guarantees
            if name not in _GUARANTEES
        ),
        *(f"{name} breaks at sizes {tuple(s)}" for s in grid for name in unkept_by(policy, s)),
    ]
    yield Outcome("keeps its guarantees", unkept[0] if unkept else None)


def unkept_by(policy: Policy, sizes: Sizes) -> list[str]:
    """The policy's guarantees that fail on these sizes."""
    if not policy.guarantees:
        return []
    broken = policy.broken_by(policy.value(sizes))
    return [broken] if broken is not None and broken in policy.guarantees else []


def check(
    plugin: Compressor | Policy, announce: Callable[[bytes], object] = len
) -> Iterator[Outcome]:
    if isinstance(plugin, Compressor):
        return check_compressor(plugin, announce)
    announce(b"")  # a formula has no sample, but a watchdog times only what is announced
    return check_policy(plugin)


def assert_conforms(
    plugin: CompressorLike | Policy | Factory[Any], announce: Callable[[bytes], object] = len
) -> None:
    """Raise `TargetFault` at the first rule that does not hold.

    Takes a compressor, a policy, a factory of either, a registered name, or a plain function.
    """
    for subject in _subjects(plugin):
        for rule, problem, sample in check(subject, announce):
            if problem:
                inputs = () if sample is None else (sample,)
                raise TargetFault(f"{subject.name} fails the rule '{rule}': {problem}", inputs)


def _subjects(plugin: CompressorLike | Policy | Factory[Any]) -> Sequence[Compressor | Policy]:
    if isinstance(plugin, Factory):
        return _subjects(plugin.make(**parse_settings(plugin.name, plugin.parameters)))
    if isinstance(plugin, str):
        return catalog().lookup(plugin)
    subject = plugin if isinstance(plugin, Policy) else make_target(plugin).compressor
    assert subject is not None
    return [subject]


def _apply(
    rule: str,
    test: Callable[[Compressor, bytes], object],
    compressor: Compressor,
    samples: Sequence[bytes],
    announce: Callable[[bytes], object],
) -> Outcome:
    for sample in samples:
        announce(sample)
        try:
            test(compressor, sample)
        except (_Broken, TargetFault) as broken:
            return Outcome(rule, str(broken), sample)
        except (Exception, SystemExit) as error:
            return Outcome(rule, f"raised {locate(error)}", sample)
    return Outcome(rule)


def _compress(compressor: Compressor, sample: bytes) -> bytes:
    output: object = compressor.compress(sample)
    if not isinstance(output, bytes | bytearray):
        raise _Broken(f"returned {type(output).__name__}, not bytes")
    return bytes(output)


def _gives_output(compressor: Compressor, sample: bytes) -> None:
    if not _compress(compressor, sample) and sample == _NOISE:
        raise _Broken("gave no output for random bytes. A program must write to standard output")


def _repeats(compressor: Compressor, sample: bytes) -> None:
    # Only lengths count: gzip's header holds the time, which changes no distance.
    first = len(_compress(compressor, sample))
    _compress(compressor, _TEXT)  # state left by another input must not matter
    second = len(_compress(compressor, sample))
    if first != second:
        raise _Broken(f"changed its answer from {first} to {second} bytes")


def _round_trips(compressor: Compressor, sample: bytes) -> None:
    assert compressor.decompress is not None
    restored = bytes(compressor.decompress(_compress(compressor, sample)))
    if restored != sample:
        raise _Broken(f"decompress gave {show(restored)}")


def _shortcuts_agree(compressor: Compressor, sample: bytes) -> None:
    plain, cut = len(_compress(compressor, sample)), len(sample) // 2
    # The sample comes second in its batch, where state left by the first would show.
    for name, size in (
        ("size", compressor.size(sample) if compressor.size else plain),
        ("sizes", compressor.sizes([_TEXT, sample])[1] if compressor.sizes else plain),
        ("primed", compressor.primed(sample[:cut])(sample[cut:]) if compressor.primed else plain),
    ):
        if size != plain:
            raise _Broken(f"{name} gave {size!r}, but compress gave {plain} bytes")
