import shlex

import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.report.console import warn


@click.command("instrument", cls=options.Command)
@click.argument("name", metavar="PLUGIN")
@options.load
def command(given: Given, name: str) -> int:
    """Build a copy of a compressor's library whose C code `run --native` can follow.

    It needs clang, and fetches the package's sdist with pip. The copy goes to your cache folder.
    """
    from ncdfuzz.registry.targets import make_target
    from ncdfuzz.search.engines.atheris.native import instrument

    target = make_target(name)
    warn(f"Instrumenting {target.spec.label}; a first build can take a minute or two.")
    folder = instrument(target)
    output.result({"target": target.spec.label, "path": str(folder)})
    output.line(f"The instrumented copy is in {folder}")
    output.line(f"Next: ncdfuzz run --plugin {shlex.quote(target.spec.name)} --native")
    return 0
