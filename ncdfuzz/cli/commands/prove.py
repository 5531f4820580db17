from pathlib import Path

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given


@click.command("prove", cls=options.Command)
@options.load
@options.policy("raw")
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="NAME",
    help="What to prove: lower, upper, defined, identity, separation or symmetry.  "
    "[default: the first three, and what the policy guarantees]",
)
@options.corpus
@click.option("--timeout", default=10.0, show_default=True, help="The solver's seconds per check.")
@options.limits
def command(given: Given, checks: tuple[str, ...], corpus: Path, timeout: float) -> int:
    """Prove that a policy's formula passes its checks with any compressor.

    A solver follows every path through the formula, for all possible compressed sizes. The exit
    status is 0 if every check is proved, 1 if one is refuted, and 3 if the solver cannot tell.
    """
    from ncdfuzz.corpus.store import load_cases, shipped_corpus
    from ncdfuzz.report.proof import proof_document, proof_lines
    from ncdfuzz.verify.proof import prove, real_example

    policy, limits = given.policy, given.limits
    names = [name.strip() for listed in checks for name in listed.split(",")]
    decisions = prove(policy, timeout, limits, names)
    refuted = [check for check, decision in decisions.items() if decision.verdict == "refuted"]
    own = [corpus] if given.typed("corpus") or corpus.exists() else []
    cases = load_cases([*own, *filter(Path.exists, [shipped_corpus()])]) if refuted else []
    examples = {check: real_example(policy, check, cases, limits) for check in refuted}
    proof = policy, decisions, examples
    output.result(proof_document(*proof), proof_lines(*proof))
    if refuted:
        return 1
    return 0 if all(decision.verdict == "proved" for decision in decisions.values()) else 3
