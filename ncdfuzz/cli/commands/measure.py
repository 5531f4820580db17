from functools import partial
from typing import TYPE_CHECKING

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.cli.inputs import read_inputs

if TYPE_CHECKING:
    from ncdfuzz.measure.meter import Reading
    from ncdfuzz.workers.job import Context


@click.command("measure", cls=options.Command)
@click.argument("x")
@click.argument("y")
@options.files
@options.target
@options.policy("raw")
@options.limits
def command(given: Given, x: str, y: str, files: bool) -> int:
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

    pair = read_inputs(x, y, files=files)
    policies = {each.name: each for each in [*all_policies(), given.policy]}
    # Only the worker opens the target, because importing it may take longer than measuring.
    opener, name = partial(given.selection.open_one, "deflate"), given.selection.label
    job = Job(opener, given.policy, given.limits, samples_of(pair), policies, name=name)
    with LocalPool(job) as pool:
        label, readings, notes = pool.call(_read, pair)
    sizes = readings["raw"].sizes
    broken = {name: each.breaks(policies[name]) for name, each in readings.items()}
    values = {name: each.shown for name, each in readings.items()}
    about = {"target": label, "build": pool.build, "notes": notes}
    output.result({**about, "sizes": sizes, "values": values, "breaks": broken})
    output.line(f"{label} ({declared_part(pool.build)})")
    if sizes:
        output.line("C(x) = {}, C(y) = {}, C(xy) = {}".format(*sizes))
    for name, reading in readings.items():
        bounds = policies[name].low, policies[name].high
        low, high = sorted(map(reading.spec.shown if reading.spec else float, bounds))
        problems = {"lower": f"below {low:g}", "upper": f"above {high:g}"}
        problem = problems.get(broken[name] or "", reading.problem)
        output.line(f"{name:<12}{number(values[name]):>8}  {problem}".rstrip())
    output.lines(notes)
    return 1 if broken[given.policy.name] else 0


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
