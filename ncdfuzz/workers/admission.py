"""The tests that a target must pass before a worker uses it, and the name of its build."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import product, starmap

from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import BadInput, NcdfuzzError, Refused, TargetFault
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.model.recipe import Noise, Segment, expand
from ncdfuzz.model.target import Concatenation, Target
from ncdfuzz.model.text import is_utf8
from ncdfuzz.workers.conformance import check_policy, require, require_conformance
from ncdfuzz.workers.job import Context, Job

_SAMPLES_MARK = ", samples "
_TYPE_ERROR = re.compile(r"raised (TypeError|AttributeError)")
_PLAIN_PAIR = (b"a", b"b")
_PROSE = b"Two builds of one library seldom choose all the same matches in the same text. "
# Saved cases name their build by these, so they must never change.
_BUILD_SAMPLES = (
    _PROSE[:11],
    b"-" * 23,
    _PROSE,
    b" ".join(sorted(_PROSE.split() * 3)),
    *(
        expand((Segment(Noise(seed, period, symbols, ord("a")), length),))
        for seed, (period, symbols, length) in enumerate(
            [(60, 2, 60), (5, 3, 41), (300, 4, 300), (170, 26, 500), (700, 7, 700)]
        )
    ),
)


def admit(
    job: Job, context: Context, warmed_up: Callable[[], None] = lambda: None
) -> tuple[Target, set[bool]]:
    """Check the job's target and policy. `warmed_up` is called after the target's first calls.

    Returns the unwatched target, with the full name of its build, and set to a type of input that
    it accepts. The set has True if it accepts text, and False if it accepts bytes.
    """
    if job.samples is None:
        return context.unwatched, set()
    if context.target.distance and context.policy.needs_sizes:
        raise BadInput(
            f"Policy {context.policy.name} needs compressed sizes, and a distance function "
            "gives none. Name the compressor instead, or choose a policy such as raw or clamp."
        )
    samples = _samples(job)
    takes_text = _accepted_types(job, context.target, samples)
    text = context.target.spec.text
    text = text if text in takes_text else not text
    meter = Meter(context.target.taking(text=text), context.policy)
    if compressor := meter.target.compressor:
        if compressor.text_only:  # the task that meets any other input will refuse it
            samples = list(filter(is_utf8, samples)) or [b"a"]
        with suppress(TargetFault):  # conformance will name the rule that it breaks
            meter.size(_first_pair(samples)[0])
    elif isinstance(problem := meter.call_distance(*_first_pair(samples)), str):
        _refuse_wrong_call(job, meter, samples, problem)
    warmed_up()
    if compressor:
        _admit_compressor(job, compressor, meter, samples)
    if job.policy.guarantees or not job.policy.is_raw:
        require(job.policy.name, check_policy(context.policy))
    target = context.unwatched.taking(text=text)
    if job.samples_build and not job.confined:
        target = replace(target, build=sampled_build(meter.target, context.policy))
    return target, takes_text


def warm_up(job: Job, context: Context) -> None:
    """Make a first call in this process. Whatever goes wrong, `admit` finds it too."""
    with suppress(NcdfuzzError):
        _fitness(context.target, _samples(job))


def _samples(job: Job) -> Sequence[bytes]:
    return job.samples() if callable(job.samples) else job.samples or ()


def _first_pair(samples: Sequence[bytes]) -> list[bytes]:
    return [*[sample for sample in samples if sample] * 2, b"", b""][:2]


def _accepted_types(job: Job, target: Target, samples: Sequence[bytes]) -> set[bool]:
    """Try a function with both text and bytes, unless it is known which of them it takes."""
    if target.other_type is None:
        return {target.spec.text}
    if not all(map(is_utf8, samples)):
        return {False}
    fitness = {text: _fitness(target.taking(text=text), samples) for text in (True, False)}
    return {text for text in fitness if fitness[text] == max(fitness.values())}


def _fitness(target: Target, samples: Sequence[bytes]) -> int:
    """How well the target copes with its type of input: 0 not at all, 1 in part, or 2."""
    x, y = _first_pair(samples)
    meter = Meter(replace(target, other_type=None), RAW)
    if compressor := target.compressor:
        try:
            stream = compressor.compress(x)
            return 1 + (compressor.decompress is not None and compressor.decompress(stream) == x)
        except (Exception, SystemExit) as error:
            return int(not isinstance(error, TypeError | AttributeError))
    if isinstance(different := meter.call_distance(x, y), str):
        return int(not _TYPE_ERROR.match(different))
    # A function that swallows its own errors gives one value for everything of the wrong type.
    others = (meter.call_distance(sample, x) for sample in (x, *samples[-1:]))
    return 1 + any(other != different for other in others)


def _admit_compressor(
    job: Job, compressor: Compressor, meter: Meter, samples: Sequence[bytes]
) -> None:
    # What a round trip raises or gets wrong is a finding, which is left to the search.
    if is_round_trip := any(check.needs == "decompress" for check in job.checks):
        compressor = replace(compressor, decompress=None)
    if is_round_trip or meter.target.spec.allow:
        taken = [sample for sample in samples if not _raises(meter, sample, is_round_trip)]
        samples = taken if taken or meter.target.spec.allow else samples
    if samples:
        require_conformance(compressor, samples)


def _raises(meter: Meter, sample: bytes, any_error: bool) -> bool:
    try:
        meter.size(sample)
    except TargetFault as fault:
        return isinstance(fault, Refused) or (any_error and fault.__cause__ is not None)
    return False


def _refuse_wrong_call(job: Job, meter: Meter, samples: Sequence[bytes], problem: str) -> None:
    """A mistake in the call, such as bytes for a function of `str`, must not become a finding."""
    spec, pair = meter.target.spec, _first_pair(samples)
    tries = samples if job.confined else [*samples, _PROSE, _PROSE[:11]]
    results = starmap(meter.call_distance, product(tries, repeat=2))
    if spec.program and all(isinstance(result, str) for result in results):
        raise TargetFault(f"{spec.label} gave no distance for any sample: it {problem}", (*pair,))
    if not _TYPE_ERROR.match(problem):
        return
    other = replace(meter.target, spec=replace(spec, text=not spec.text))
    with suppress(TargetFault):
        if _fitness(other, pair if all(map(is_utf8, pair)) else _PLAIN_PAIR):
            step = (
                "It takes bytes: use --no-text, or text=False in Python."
                if spec.text
                else "It takes str: add --text, or text=True in Python."
            )
            raise BadInput(f"{spec.label} {problem}.\n{step}")
    if problem.startswith("raised TypeError") and ", line " not in problem:
        raise BadInput(f"{spec.label} cannot be called: it {problem}. Check its arguments.")


def sampled_build(target: Target, policy: Policy) -> str:
    """The declared build plus a hash of results, which also changes when a library changes."""
    meter = Meter(replace(target, spec=replace(target.spec, join=Concatenation())), policy)
    results = sha256(repr(list(_results(meter))).encode())
    return f"{target.build}{_SAMPLES_MARK}{results.hexdigest()[:8]}"


def declared_part(build: str) -> str:
    return build.partition(_SAMPLES_MARK)[0]


def _results(meter: Meter) -> Iterable[float | None]:
    """The target's results on the build samples. It may refuse any of them, which gives None."""
    # Only 32 bytes of each are used, since some functions are very slow on longer inputs.
    ends = [sample[-32:] for sample in _BUILD_SAMPLES[1:]]
    calls: list[Callable[[], float | str]]
    if meter.target.compressor:
        calls = [partial(meter.size, sample) for sample in _BUILD_SAMPLES]
    else:
        calls = [partial(meter.call_distance, *ends[n : n + 2]) for n in range(0, len(ends), 2)]
    for call in calls:
        result: float | str = ""
        with suppress(TargetFault):
            result = call()
        yield None if isinstance(result, str) else round(result, 6)


def exactly(target: Target) -> Target:
    """The target without those of its shortcuts that are not declared to be exact."""
    compressor = target.compressor
    if compressor and (varies := compressor.varies_by_process):
        step = varies if isinstance(varies, str) else "Choose another compressor or setting."
        raise BadInput(
            f"The sizes of {compressor.name} vary from one process to the next, so it has no exact "
            f"counts or distances. {step}"
        )
    if compressor is None or compressor.exact:
        return target
    return replace(target, compressor=replace(compressor, size=None, sizes=None, primed=None))
