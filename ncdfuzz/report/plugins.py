"""The JSON documents of `ncdfuzz plugins`, and the text that is made from them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ncdfuzz.model.compressor import Compressor
from ncdfuzz.model.errors import MissingExtra, NcdfuzzError, TargetFault, Unavailable
from ncdfuzz.model.extras import install_command
from ncdfuzz.model.factory import describe_choices, spell
from ncdfuzz.model.policy import GUARANTEES, RAW, Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Target
from ncdfuzz.model.text import show
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.report.console import Part, grouped, table
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool, Pool

type Document = dict[str, Any]
_KINDS = ("compressors", "policies", "checks")


def list_document(limits: Limits) -> Document:
    """Describe all that the plugins offer. Setting it up runs their code, so a worker does that."""
    with LocalPool(Job(None, RAW, limits)) as pool:
        listed = {
            kind: [_entry(pool, kind, name) for name in getattr(catalog(), kind).factories]
            for kind in _KINDS
        }
    broken = [{"name": name, "reason": reason} for name, reason in catalog().broken.items()]
    return listed | {"broken": broken}


def _entry(pool: Pool, kind: str, name: str) -> Document:
    offered = getattr(catalog(), kind)
    factory = offered.factories[name]
    entry = {"name": name, "provider": offered.providers[name], "summary": factory.summary}
    entry["parameters"] = {
        key: {"default": default, "choices": describe_choices(choices) if choices else None}
        for key, (default, choices) in factory.parameters.items()
    }
    try:
        details = pool.call(_set_up, (kind, name))
    except NcdfuzzError as error:
        details = {"status": "broken", "reason": str(error)}
    return entry | details


def _set_up(context: Context, chosen: tuple[str, str]) -> Document:
    try:
        made = getattr(catalog(), chosen[0]).get(chosen[1])
    except Unavailable as error:
        return {"status": "missing", "reason": str(error), "extra": type(error) is MissingExtra}
    details: Document = {"status": "available", "reason": None}
    if isinstance(made, Compressor):
        return details | {"build": str(made.build), "format": made.format}
    if isinstance(made, Policy):
        bounds = {"low": float(made.low), "high": float(made.high)}
        return details | bounds | {"guarantees": list(made.guarantees)}
    return details | {"statement": made.statement}


def list_lines(document: Document) -> Iterator[Part]:
    compressors, policies, checks = (
        [each for each in document[kind] if each["status"] == "available"] for kind in _KINDS
    )
    rows = sorted([c["name"], c["build"], _defaults(c), c["summary"]] for c in compressors)
    yield table(("compressor", "build", "parameters", "what it is"), rows)
    rows = [
        [p["name"], f"{p['low']:g} to {p['high']:g}", _guarantees(p), _defaults(p), p["summary"]]
        for p in policies
    ]
    yield from ("", table(("policy", "bounds", "guarantees", "parameters", "what it is"), rows))
    rows = [[each["name"], each["statement"]] for each in checks]
    yield from ("", table(("check", "what must hold"), rows))
    yield from _problem_lines([each for kind in (*_KINDS, "broken") for each in document[kind]])


def _guarantees(policy: Document) -> str:
    names = policy["guarantees"]
    return "all" if set(names) == set(GUARANTEES) else ", ".join(names)


def _defaults(entry: Document) -> str:
    return " ".join(f"{key}={spell(each['default'])}" for key, each in entry["parameters"].items())


def _problem_lines(entries: list[Document]) -> Iterator[str]:
    for heading, status in (("Not installed:", "missing"), ("Broken:", "broken")):
        found = (each for each in entries if each.get("status", "broken") == status)
        names = grouped((e["reason"].removeprefix(f"{e['name']} "), e["name"]) for e in found)
        if names:
            yield from ("", heading, *(f"  {', '.join(n)}: {why}" for why, n in names.items()))
        if status == "missing" and sum(each.get("extra", False) for each in entries) > 1:
            yield f"  To install all these libraries at once: {install_command('compressors')}"


def check_document(subject: Target | Policy, limits: Limits, text: bool) -> Document:
    from ncdfuzz.campaign.checking import check_rules  # slow, and a listing does not need it

    rules: Sequence[tuple[str, str | None, bytes | None]]
    try:
        rules = check_rules(subject, limits, text=text)
    except TargetFault as error:
        rules = [("finishes", error.args[0], next(iter(error.inputs), None))]
    return {
        "name": subject.spec.name if isinstance(subject, Target) else subject.name,
        "kind": "compressor" if isinstance(subject, Target) else "policy",
        "build": subject.build if isinstance(subject, Target) else None,
        "conforms": not any(problem for _, problem, _ in rules),
        "rules": [
            {"rule": rule, "problem": problem, "input_hex": None if data is None else data.hex()}
            for rule, problem, data in rules
        ],
    }


def check_lines(results: list[Document], skipped: Mapping[str, str]) -> Iterator[str]:
    for result in results:
        yield f"{result['name']} ({result['build'] or 'policy'})"
        for rule, problem, sample in map(dict.values, result["rules"]):
            cause = "" if sample is None else f" (input: {show(bytes.fromhex(sample))})"
            yield f"  FAIL  {rule}: {problem}{cause}" if problem else f"  ok    {rule}"
    yield from (f"{name} was not checked: {reason}" for name, reason in skipped.items())
    if failed := [result["name"] for result in results if not result["conforms"]]:
        yield f"Fix {', '.join(failed)} first: no finding can be trusted while a rule fails."
    elif results:
        yield "Every rule holds. Next, search for violations with `ncdfuzz run`."
