"""Explain why inputs violate a check, from their compressed streams or by experiments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from ncdfuzz.explain.experiments import Experiment, costs_in_triple, run_experiments, summary
from ncdfuzz.explain.mechanisms import CHECKS_OF_COPIES, Diagnosis, diagnose
from ncdfuzz.explain.streams import Stream, Streams, read_streams
from ncdfuzz.measure.checks import BOUNDS, find_check, judge
from ncdfuzz.measure.meter import Meter, Refusal
from ncdfuzz.model.case import Case, Verdict
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.policy import RAW, Policy
from ncdfuzz.model.target import Target

UNCLASSIFIED = "unclassified"
_CHECKS_OF_PAIRS = (*BOUNDS, "symmetry", "monotonicity", "nearest", "separation")
_CHECKS_OF_TRIPLES = ("triangle", "distributivity")
_FURTHER_STREAMS = {"symmetry": ["xy", "yx"], "nearest": ["xx"]}


@dataclass(frozen=True)
class Explanation:
    target: Target
    policy: Policy
    inputs: tuple[bytes, ...]
    check: str | None
    """The check that is violated, if any."""
    verdict: Verdict
    diagnosis: Diagnosis
    streams: dict[str, Stream] = field(default_factory=dict)
    experiments: Sequence[Experiment] = ()
    notes: tuple[str, ...] = ()

    @property
    def mechanism(self) -> str:
        return self.diagnosis.mechanism


def mechanism_of(target: Target, x: bytes, y: bytes) -> str:
    """Name the mechanism that takes the raw NCD of a pair out of [0, 1], without experiments."""
    if target.compressor is None:
        return UNCLASSIFIED
    meter = _caching_meter(target, RAW)
    streams = read_streams(meter, x, y, "xy")
    diagnosis = diagnose(meter, streams, None)
    return diagnosis.mechanism if diagnosis else _unnamed(streams, None)


def explain_case(case: Case, target: Target, policy: Policy) -> Explanation:
    """Measure a saved case again, and add a note if the result is not the saved one."""
    check = None if case.check in BOUNDS else case.check
    result = explain(target, *case.data, policy=policy, check=check, tolerance=case.tolerance)
    if result.verdict.sizes == case.sizes and result.check == case.check:
        return result
    note = f"The case was saved on {case.build}, where it gave {case.verdict.working}."
    return replace(result, notes=(*result.notes, note))


def explain(
    target: Target,
    *inputs: bytes,
    policy: Policy = RAW,
    check: str | None = None,
    tolerance: float = 0.0,
) -> Explanation:
    """Without `check`, explain whichever of `lower`, `upper` and `defined` the pair violates."""
    meter = _caching_meter(target, policy)
    x, y = inputs[0], inputs[min(1, len(inputs) - 1)]
    undefined: dict[tuple[bytes, ...], str] = {}
    judged = partial(judge, on_undefined=undefined.__setitem__)
    verdicts = {
        name: judged(find_check(name), meter, tolerance, *(inputs if check else (x, y)))
        for name in ([check] if check else BOUNDS)
    }
    check = max(verdicts, key=lambda name: verdicts[name].violated)
    if isinstance(why := next(iter(undefined.values()), verdicts[check].working), Refusal):
        raise BadInput(f"The target refuses these inputs, so give it others: {why}")
    if undefined and target.distance:  # an exception is a finding, whichever check was asked for
        return explain(target, *next(iter(undefined)), policy=policy)
    broken = check if verdicts[check].violated else None
    about = target, policy, inputs, broken, verdicts[check]
    if target.compressor is None:
        return Explanation(*about, _describe_function(meter, x, y))
    if check in _CHECKS_OF_TRIPLES:
        costs = costs_in_triple(meter, dict(zip("xyz", inputs, strict=True)), check)
        diagnosis = Diagnosis(UNCLASSIFIED if broken else "none", summary(costs), "experiments")
        return Explanation(*about, diagnosis, experiments=costs)
    if check not in (*_CHECKS_OF_PAIRS, *CHECKS_OF_COPIES):
        sentence = f"No mechanism is known for {check}, which states: {find_check(check).statement}"
        return Explanation(*about, Diagnosis(UNCLASSIFIED, f"{sentence}.", None))
    order = "yx" if policy.swaps(x, y) and check != "monotonicity" else "xy"
    streams = read_streams(meter, x, y, order, *_FURTHER_STREAMS.get(check, []))
    named = diagnose(meter, streams, broken)
    experiments = run_experiments(meter, streams, all_of_them=not named)
    diagnosis = named or Diagnosis(_unnamed(streams, broken), summary(experiments), "experiments")
    notes = []
    if problem := streams.both.problem:
        notes.append(f"Only experiments were used, and not the compressed streams: {problem}.")
    if not policy.is_raw and (raw := RAW.value(streams.sizes)) and RAW.broken_by(raw):
        notes.append(f"The raw formula gives {float(raw):.4f} on these sizes.")
    if streams.both.name == "yx":
        notes.append("With these settings, the size of yx decides the result, not that of xy.")
    return Explanation(*about, diagnosis, streams.named, experiments, tuple(notes))


def _caching_meter(target: Target, policy: Policy) -> Meter:
    """The verdict, the dissectors and the experiments all repeat the same few calls."""
    if compressor := target.compressor:
        compress = lru_cache(maxsize=8)(compressor.compress)
        target = replace(target, compressor=replace(compressor, compress=compress))
    return Meter(target, policy)


def _unnamed(streams: Streams, broken: str | None) -> str:
    cx, cy, cxy = streams.sizes
    return "none" if not broken and min(cx, cy) <= cxy <= cx + cy else UNCLASSIFIED


def _describe_function(meter: Meter, x: bytes, y: bytes) -> Diagnosis:
    spec, values = meter.target.spec, []
    for names, pair in {"x, y": (x, y), "y, x": (y, x), "x, x": (x, x), "y, y": (y, y)}.items():
        result = meter.call_distance(*pair)
        shown = result if isinstance(result, str) else f"= {spec.shown(result):.4f}"
        values.append(f"{spec.symbol}({names}) {shown}")
    sentence = (
        f"{', '.join(values)}. ncdfuzz can name a cause only for a compressor, so step through "
        "your function with these inputs."
    )
    return Diagnosis(UNCLASSIFIED, sentence, None)
