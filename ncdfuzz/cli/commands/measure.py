from functools import partial
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli.options import Command, limit_options, policy_option, target_options
from ncdfuzz.cli.output import Output
from ncdfuzz.cli.pairs import files_option, read_pair

if TYPE_CHECKING:
    from ncdfuzz.measure.meter import Reading
    from ncdfuzz.model.policy import Policy
    from ncdfuzz.model.settings import Limits
    from ncdfuzz.registry.selection import Selection
    from ncdfuzz.workers.job import Context


@click.command("measure", cls=Command)
@click.argument("x")
@click.argument("y")
@files_option
@target_options
@policy_option("raw")
@limit_options
def command(
    output: Output,
    x: str,
    y: str,
    files: bool,
    selection: Selection,
    policy: Policy,
    limits: Limits,
) -> int:
    """Show the compressed sizes of one pair, and its distance under each policy.

    As in explain and shrink, the default compressor is deflate. Give --plugin zstd-fixed for the
    values of matrix and ncdfuzz.ncd. The exit status is 1 if the value under --policy is out of
    bounds. Put -- before an input that starts with a dash.
    """
    from ncdfuzz.registry.targets import all_policies
    from ncdfuzz.report.console import number
    from ncdfuzz.workers.admission import declared_part
    from ncdfuzz.workers.conformance import samples_of
    from ncdfuzz.workers.job import Job
    from ncdfuzz.workers.pool import LocalPool

    # Only the worker opens the target, because importing it may take longer than measuring.
    opener, name = partial(selection.open_one, "deflate"), selection.label
    pair = read_pair(output, x, y, files=files)
    policies = {each.name: each for each in [*all_policies(), policy]}
    with LocalPool(Job(opener, policy, limits, samples_of(pair), policies, name=name)) as pool:
        label, readings, notes = pool.call(_read, pair)
    sizes = readings["raw"].sizes
    broken = {name: each.breaks(policies[name]) for name, each in readings.items()}
    values = {name: each.shown for name, each in readings.items()}
    if output.as_json:
        about = {"target": label, "build": pool.build, "notes": notes}
        output.document({**about, "sizes": sizes, "values": values, "breaks": broken})
    else:
        output.line(f"{label} ({declared_part(pool.build)})")
        if sizes:
            output.line("C(x) = {}, C(y) = {}, C(xy) = {}".format(*sizes))
        for name, reading in readings.items():
            bounds = policies[name].low, policies[name].high
            low, high = sorted(map(reading.spec.shown if reading.spec else float, bounds))
            problems = {"lower": f"below {low:g}", "upper": f"above {high:g}"}
            problem = problems.get(broken[name] or "", reading.problem)
            output.line(f"{name:<12}{number(values[name]):>8}  {problem}".rstrip())
        for note in notes:
            output.line(note)
    return 1 if broken[policy.name] else 0


def _read(context: Context, pair: tuple[bytes, bytes]) -> tuple[str, dict[str, Reading], list[str]]:
    from ncdfuzz.measure import sight
    from ncdfuzz.measure.meter import Meter, readings_under

    target, watched = context.target, map(context.watched, context.shared.values())
    policies = {each.name: each for each in watched if target.compressor or not each.needs_sizes}
    readings = dict(zip(policies, readings_under([*policies.values()], target, *pair), strict=True))
    suspects = (
        pair if target.compressor and (readings["raw"].value or 0) >= sight.CLEARLY_ALIKE else ()
    )
    reasons = (sight.why_meaningless(Meter(target, context.policy), item) for item in suspects)
    return target.spec.label, readings, list(sight.describe(zip("xy", reasons, strict=False)))
