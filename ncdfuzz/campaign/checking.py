"""Check that a plugin follows the rules, in a worker of its own. This is for plugin authors."""

import math
from collections.abc import Sequence
from random import Random
from time import monotonic, process_time
from typing import Any

from ncdfuzz.domains.domain import Domain
from ncdfuzz.measure.checks import find_check
from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.factory import Factory
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits, Settings
from ncdfuzz.model.target import Target
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.targets import CompressorLike, make_policy, make_target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.search import Search
from ncdfuzz.search.minimize import minimize_case
from ncdfuzz.workers.conformance import (
    ROUND_TRIPS,
    RuleResult,
    check_compressor,
    check_policy,
    require,
    samples_in,
)
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import InlinePool, LocalPool, is_traced
from ncdfuzz.workers.portable import Unsendable
from ncdfuzz.workers.trial_load import loads_in_worker_first

_SEARCHED = 5000
_CPU_S, _LONGEST_S = 2, 10
"""Only a slow codec meets these limits. The first does not depend on how busy the machine is."""


@loads_in_worker_first
def assert_conforms(
    plugin: CompressorLike | Policy | Factory[Any],
    *,
    text: bool = False,
    call_timeout: float | None = None,
    memory_limit: int = Limits.memory,
) -> None:
    """Raise `TargetFault` at the first rule that does not hold.

    Takes a compressor, a policy, a factory of either, a registered name, or a plain function.
    """
    __tracebackhide__ = True
    limits = Limits(call_timeout=call_timeout, memory=memory_limit)
    for subject in subjects_of(plugin):
        name = subject.name if isinstance(subject, Policy) else subject.spec.name
        try:
            outcomes = check_rules(subject, limits, text=text, inline=is_traced())
        except Unsendable as error:
            error.allow_inline(limits == Limits())
            outcomes = check_rules(subject, limits, text=text, inline=True)
        require(name, outcomes)


def subjects_of(plugin: CompressorLike | Policy | Factory[Any]) -> Sequence[Target | Policy]:
    if isinstance(plugin, Factory):
        return subjects_of(plugin.make(**plugin.settings_in(plugin.name)))
    if isinstance(plugin, str):
        found = catalog().lookup(plugin)
        return [make_target(plugin) if isinstance(each, Compressor) else each for each in found]
    return [plugin if isinstance(plugin, Policy) else make_target(plugin)]


def check_rules(
    subject: Target | Policy, limits: Limits, *, text: bool, inline: bool = False
) -> list[RuleResult]:
    if isinstance(subject, Policy):
        job = Job(None, subject, limits, name=subject.name)
    else:
        job = Job(subject, make_policy("raw"), limits)
    with InlinePool(job) if inline else LocalPool(job) as pool:
        takes_text = isinstance(subject, Target) and subject.spec.text
        return pool.call(_check, Domain(text=text or takes_text))


def _check(context: Context, domain: Domain) -> list[RuleResult]:
    if not (compressor := context.target and context.target.compressor):
        return list(check_policy(context.policy))
    outcomes = list(check_compressor(compressor, samples_in(domain)))
    searchable = all(not outcome.problem for outcome in outcomes if outcome.rule != ROUND_TRIPS)
    if searchable and compressor.decompress and (case := _lost(context, domain)):
        broken = RuleResult(ROUND_TRIPS, case.verdict.working, case.x)
        return [broken if outcome.rule == ROUND_TRIPS else outcome for outcome in outcomes]
    return outcomes


def _lost(context: Context, domain: Domain) -> Case | None:
    """The simplest input that a brief search finds not to come back whole."""
    probe = Probe(context.target, context.policy, [find_check("roundtrip")], domain)
    compressor, best = context.unwatched.compressor, probe.best["roundtrip"]
    hints = catalog().hints(compressor) if compressor else []
    budget = Budget.working(probe, _SEARCHED, monotonic() + _LONGEST_S)
    settings = Settings(seed=0, checks=tuple(probe.checks.values()), domain=domain, engine="anneal")
    with Search(probe, context, settings, hints, budget, Random(0)) as search:
        end = process_time() + _CPU_S
        while not (budget.spent() or best.smallest or process_time() > end):
            search.run(budget.after(budget.length / 100))
    found = [best.smallest] if best.smallest else []
    if found:
        budget = Budget.working(probe, 2 * _SEARCHED, monotonic() + _LONGEST_S)
        minimize_case(probe, found[0], -math.inf, budget, found.append)
    return found[-1] if found else None
