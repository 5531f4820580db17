from pathlib import Path
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli.options import (
    Command,
    corpus_option,
    limit_options,
    load_option,
    policy_option,
    typed,
)
from ncdfuzz.cli.output import Output

if TYPE_CHECKING:
    from ncdfuzz.model.policy import Policy
    from ncdfuzz.model.settings import Limits


@click.command("prove", cls=Command)
@load_option
@policy_option("raw")
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="NAME",
    help="What to prove: lower, upper, defined, identity, separation or symmetry.  "
    "[default: the first three, and what the policy guarantees]",
)
@corpus_option
@click.option("--timeout", default=10.0, show_default=True, help="The solver's seconds per check.")
@limit_options
def command(
    output: Output,
    policy: Policy,
    checks: tuple[str, ...],
    corpus: Path,
    timeout: float,
    limits: Limits,
) -> int:
    """Prove that a policy's formula passes its checks with any compressor.

    A solver follows every path through the formula, for all possible compressed sizes. The exit
    status is 0 if every check is proved, 1 if one is refuted, and 3 if the solver cannot tell.
    """
    from ncdfuzz.corpus.store import load_cases, shipped_corpus
    from ncdfuzz.report.proof import proof_document, proof_lines
    from ncdfuzz.verify.proof import prove, real_example

    names = [name.strip() for listed in checks for name in listed.split(",")]
    decisions = prove(policy, timeout, limits, names)
    refuted = [check for check, decision in decisions.items() if decision.verdict == "refuted"]
    own = [corpus] if typed("corpus") or corpus.exists() else []
    cases = load_cases([*own, *filter(Path.exists, [shipped_corpus()])]) if refuted else []
    examples = {check: real_example(policy, check, cases, limits) for check in refuted}
    if output.as_json:
        output.document(proof_document(policy, decisions, examples))
    else:
        for line in proof_lines(policy, decisions, examples):
            output.line(line)
    if refuted:
        return 1
    return 0 if all(decision.verdict == "proved" for decision in decisions.values()) else 3
