"""An explanation as JSON, and as the rows of text that the terminal and the HTML report show."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ncdfuzz.explain import Explanation, explain, explain_case
from ncdfuzz.explain.experiments import summary
from ncdfuzz.explain.streams import count
from ncdfuzz.measure.checks import find_checks, require_suited
from ncdfuzz.model.case import Case
from ncdfuzz.model.dissection import Dissection, Literals, Match, Token, Word
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import printable, show
from ncdfuzz.report.console import table
from ncdfuzz.workers.conformance import samples_of
from ncdfuzz.workers.job import Context, Job
from ncdfuzz.workers.pool import LocalPool

if TYPE_CHECKING:
    from rich.console import Console

SHOWN_TOKENS = 6
SHOWN_WORDS = 3
SHOWN_BYTES = 36
LISTED_TOKENS = 4096  # the JSON leaves out the tokens of a stream that has more


@dataclass(frozen=True)
class View:
    title: str
    headline: str
    inputs: list[tuple[str, str]]
    bits: list[list[str]]
    """A table of the bits in each part of each stream. Its first row names the streams."""
    evidence: list[tuple[str, str]]
    mechanism: str
    findings: list[str]
    notes: tuple[str, ...]


def explain_in_worker(
    job: Job, check: str | None, tolerance: float, case: Case | None = None
) -> tuple[View, dict[str, Any]]:
    """Explain the inputs in `job.shared`. Dissections are large, so only text is sent back."""
    named, *others = find_checks([check or (case.check if case else "lower")])
    if others:
        raise BadInput("explain takes one check at a time. Run it once for each.")
    inputs = job.shared
    # A check on one input also takes a pair of equal ones, as a saved case of a bound may have.
    if len(inputs) != named.arity and not len(set(inputs)) == named.arity == 1:
        wanted = ("one input", "two inputs", "three inputs")[named.arity - 1]
        raise BadInput(
            f"The check {named.name} takes {wanted}, not {len(inputs)}. Give that many strings, "
            "or --files and that many files, or a saved case."
        )
    samples = samples_of(inputs, whole=job.confined)
    with LocalPool(replace(job, samples=samples, checks=[named])) as pool:
        return pool.call(_explain, (named.name, bool(check), tolerance, case))


def _explain(
    context: Context, request: tuple[str, bool, float, Case | None]
) -> tuple[View, dict[str, Any]]:
    target, policy, (name, is_chosen, tolerance, case) = context.target, context.policy, request
    [check] = find_checks([name])
    require_suited(check, target)
    if case:
        result = explain_case(case, target, policy)
    else:
        inputs, chosen = context.shared[: check.arity], name if is_chosen else None
        result = explain(target, *inputs, policy=policy, check=chosen, tolerance=tolerance)
    return view(result), explanation_document(result)


def view(explanation: Explanation) -> View:
    diagnosis, experiments = explanation.diagnosis, explanation.experiments
    findings = [(diagnosis.evidence, diagnosis.sentence)]
    if (more := summary(experiments)) not in ("", diagnosis.sentence):
        findings.append(("experiments", more))
    dissected = any(stream.dissection for stream in explanation.streams.values())
    inputs = zip("xyz", explanation.inputs, strict=False)
    copy = [("y", "x")] * (len(explanation.inputs) == 1 and bool(explanation.streams))
    return View(
        title=printable(f"{explanation.target.spec.label} ({explanation.target.build})"),
        headline=_headline(explanation),
        inputs=[(name, _briefly(data, SHOWN_BYTES)) for name, data in inputs] + copy,
        bits=_bit_rows(explanation) if dissected else [],
        evidence=_stream_rows(explanation) if dissected else [each[:2] for each in experiments],
        mechanism=explanation.mechanism,
        findings=[
            printable(f"The {by} show: {text[:1].lower()}{text[1:]}" if by else text)
            for by, text in findings
        ],
        notes=tuple(map(printable, explanation.notes)),
    )


def print_explanation(console: Console, shown: View) -> None:
    console.print(shown.title)
    console.print(shown.headline, style="bold")
    inputs = [f"{name} = {text}" for name, text in shown.inputs]
    console.print(*inputs, sep=", " if len(", ".join(inputs)) <= console.width else "\n")
    if shown.bits:
        bits = table(shown.bits[0], shown.bits[1:])
        for column in bits.columns[1:]:
            column.justify = "right"
        console.print(bits)
    if shown.evidence:
        console.print("", table(["", ""], shown.evidence))
    lines = shown.findings.copy()
    if shown.mechanism not in ("none", "unclassified"):
        lines[0] = f"Mechanism: {shown.mechanism}. {lines[0]}"
    console.print("", *lines, *shown.notes, sep="\n", soft_wrap=not console.is_terminal)


def explanation_document(explanation: Explanation) -> dict[str, Any]:
    verdict, (mechanism, sentence, evidence, ledger) = explanation.verdict, explanation.diagnosis
    return {
        "target": explanation.target.spec.label,
        "build": explanation.target.build,
        "policy": explanation.policy.name,
        "breaks": explanation.check,
        "value": verdict.value,
        "sizes": verdict.sizes,
        "working": verdict.working,
        "mechanism": mechanism,
        "sentence": sentence,
        "evidence": evidence,
        "notes": explanation.notes,
        "streams": {
            name: {
                "length": len(stream.data),
                "size": stream.size,
                "bits": stream.bits(),
                "blocks": stream.dissection and _block_documents(stream.dissection),
            }
            for name, stream in explanation.streams.items()
        },
        "difference": ledger
        and {
            "against": ledger.against,
            "bits": {c.value: n for c, n in ledger.totals.items() if n},
        },
        "experiments": [
            {"question": each.question, "answer": each.answer} for each in explanation.experiments
        ],
    }


def _block_documents(dissection: Dissection) -> list[dict[str, Any]]:
    listed = sum(len(block.tokens) for block in dissection.blocks) <= LISTED_TOKENS
    listed = listed and len(dissection.data) <= 16 * LISTED_TOKENS
    return [
        {
            "kind": block.kind,
            "length": block.length,
            "table_bits": block.table_bits,
            "tokens": [_token_document(token) for token in block.tokens] if listed else None,
        }
        for block in dissection.blocks
    ]


def _token_document(token: Token) -> dict[str, Any]:
    if isinstance(token, Match):
        return {"length": token.length, "distance": token.distance, "bits": token.bits}
    entry = {"entry": token.entry.hex()} if isinstance(token, Word) else {}
    return {"hex": token.data.hex(), "bits": token.bits, **entry}


def _headline(explanation: Explanation) -> str:
    policy, check, working = explanation.policy, explanation.check, explanation.verdict.working
    low, high = sorted(map(explanation.target.spec.shown, (policy.low, policy.high)))
    outcomes = {"lower": f"is below {low:g}", "upper": f"is above {high:g}"}
    outcome = outcomes.get(check, f"violates {check}") if check else "is not a violation"
    return printable(f"{working}, which {outcome} (policy {policy.name})")


def _bit_rows(explanation: Explanation) -> list[list[str]]:
    streams = {name: stream.bits() for name, stream in explanation.streams.items()}
    parts = dict.fromkeys(part for bits in streams.values() for part in bits)
    rows = {part: [bits.get(part, 0) for bits in streams.values()] for part in parts}
    rows = {part: row for part, row in rows.items() if any(row)}
    rows["in bytes"] = [stream.size for stream in explanation.streams.values()]
    return [["bits", *streams], *([part, *(f"{n:,}" for n in row)] for part, row in rows.items())]


def _stream_rows(explanation: Explanation) -> list[tuple[str, str]]:
    rows = [(name, _contents(each.dissected)) for name, each in explanation.streams.items()]
    if ledger := explanation.diagnosis.ledger:
        causes = sorted(ledger.totals.items(), key=lambda item: -abs(item[1]))
        terms = [f"{bits:+,} {cause}" for cause, bits in causes if bits]
        if len(terms) > 3:
            terms[2:] = [f"{sum(bits for _, bits in causes[2:]):+,} other causes"]
        apart = ledger.against.replace(" + ", " and ") + " apart" * (len(ledger.parts) > 1)
        change = f"{ledger.totals.total():+,} bits compared with {apart}"
        rows.append(("change", f"{change}: {', '.join(terms)}" if terms else change))
    return rows


def _contents(dissection: Dissection) -> str:
    """List the tokens if there are only a few, and otherwise count them."""
    blocks = dissection.blocks
    if len(blocks) == 1 and len(blocks[0].tokens) <= SHOWN_TOKENS:
        tokens = ", ".join(map(_token_text, blocks[0].tokens)) or "empty"
        return f"{printable(blocks[0].kind)} block: {tokens}"
    kinds = Counter(printable(block.kind) for block in blocks)
    every = [token for block in blocks for token in block.tokens]
    literals = sum(token.length for token in every if isinstance(token, Literals))
    text = f"{count(literals, 'literal')}, {count(sum(type(t) is Match for t in every), 'match')}"
    if words := [show(token.data) for token in every if isinstance(token, Word)]:
        more = ["…"] * (len(words) > SHOWN_WORDS)
        text += f", {count(len(words), 'word')} ({', '.join(words[:SHOWN_WORDS] + more)})"
    named = " and ".join(count(number, f"{kind} block") for kind, number in kinds.items())
    return f"{named}: {text}" if blocks else "no blocks"


def _token_text(token: Token) -> str:
    cost = f"({count(token.bits, 'bit')})"
    if isinstance(token, Match):
        return f"copy {token.length:,} bytes from {token.distance:,} back {cost}"
    if isinstance(token, Word):
        entry = "" if token.entry == token.data else f" made from {show(token.entry)}"
        return f"word {show(token.data)}{entry} {cost}"
    return f"{_briefly(token.data, 16)} {cost}"


def _briefly(data: bytes, limit: int) -> str:
    """Show fewer bytes if they need escapes, which take four columns each."""
    return show(data, limit if len(show(data[:limit])) < 3 * limit // 2 else limit // 3)
