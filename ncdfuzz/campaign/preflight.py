"""A worker's first call of its target."""

from contextlib import suppress
from dataclasses import replace

from ncdfuzz.campaign.child import Link, drop_output
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.domain import Domain
from ncdfuzz.model.errors import BadInput, TargetFault
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import Target


def preflight(target: Target, policy: Policy, domain: Domain, link: Link) -> None:
    """What the target prints now is shown. What it prints later is not."""
    meter = Meter(link.watch.over(target), policy)
    if target.compressor:
        with suppress(TargetFault):  # the conformance checks will name the rule that it breaks
            meter.size(b"\0")
        link.watch.rest()
    else:
        _check_argument_type(meter, min(max(domain.min_size, 1), domain.max_size))
    drop_output()


def _check_argument_type(meter: Meter, length: int) -> None:
    """Bytes for a function of str are the caller's slip, and must not be saved as a finding."""
    pair = b"a" * length, b"b" * length
    problem = meter.call_distance(*pair)
    if not (isinstance(problem, str) and ("TypeError" in problem or "AttributeError" in problem)):
        return
    spec = meter.target.spec
    other = Meter(replace(meter.target, spec=replace(spec, text=not spec.text)), meter.policy)
    with suppress(TargetFault):
        if not isinstance(other.call_distance(*pair), str):
            step = (
                "It takes bytes: use --no-text, or text=False in Python."
                if spec.text
                else "It takes str: add --text, or text=True in Python."
            )
            raise BadInput(f"{spec.label} {problem}.\n{step}")
