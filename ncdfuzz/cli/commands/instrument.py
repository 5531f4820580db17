import shlex

import click

from ncdfuzz.cli.options import Command, load_option
from ncdfuzz.cli.output import Output


@click.command("instrument", cls=Command)
@click.argument("name", metavar="PLUGIN")
@load_option
def command(output: Output, name: str) -> int:
    """Build a copy of a compressor's library whose C code `run --native` can follow.

    It needs clang, and fetches the package's sdist with pip. The copy goes to your cache folder.
    """
    from ncdfuzz.registry.targets import make_target
    from ncdfuzz.search.engines.atheris.native import instrument

    target = make_target(name)
    output.warn(f"Instrumenting {target.spec.label}; a first build can take a minute or two.")
    folder = instrument(target)
    if output.as_json:
        output.document({"target": target.spec.label, "path": str(folder)})
    else:
        output.line(f"The instrumented copy is in {folder}")
        output.line(f"Next: ncdfuzz run --plugin {shlex.quote(target.spec.name)} --native")
    return 0
