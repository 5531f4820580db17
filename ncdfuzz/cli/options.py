"""The class of every command, and the options that several commands share."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ncdfuzz.cli import output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.settings import parse_size

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)
_ONLY_FOR_RUN = (
    *("junit", "time", "check", "tolerance", "threshold", "save"),
    *("alphabet", "alphabet-hex", "regex", "edits", "text-column"),
)
"""Keys of `[tool.ncdfuzz]` whose flags mean something else in other commands."""
_HEADINGS: dict[click.Parameter, str] = {}


class Command(click.Command):
    """Its callback takes a `Given` and its own options, and returns the status."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(["--json"], is_flag=True, help="Print one JSON document and nothing else.")
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(_HEADINGS.get(parameter, "Options"), []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Asking for help needs no configuration. Elsewhere `-h` may be a flag's value or an input.
        if args not in (["-h"], ["--help"]):
            from ncdfuzz.registry.project import find_project

            project = ctx.meta["project"] = find_project(Path.cwd())
            ctx.default_map = {
                parameter.name: project.settings[flag[2:]]
                for parameter in self.params
                for flag in parameter.opts
                if parameter.name and flag[2:] in project.settings
                if self.name == "run" or flag[2:] not in _ONLY_FOR_RUN
                # A configured policy is for finding faults. It must not undo a safe default.
                if flag != "--policy" or parameter.default == "raw"
            }
        self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        """click would silently use only the last value."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            is_single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if count > 1 and is_single:
                raise click.UsageError(
                    f"{option.opts[0]} was given {count} times. Give it once.", ctx
                )

    def invoke(self, ctx: click.Context) -> Any:
        from ncdfuzz.measure.allocator import tune_allocator
        from ncdfuzz.workers.trial_load import limits_in, trial_loads

        assert self.callback is not None
        tune_allocator()
        # Each core gets a worker, and NumPy's threads could keep workers from being forked.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        values = dict(ctx.params)
        output.as_json = values.pop("json")
        output.reserve()  # before any of the user's code is loaded, since it may print
        if "call_timeout" in values:
            allowed = limits_in({key: values.pop(key) for key in ("call_timeout", "memory_limit")})
        else:
            allowed = ctx.meta["project"].limits()
        with trial_loads(allowed):
            return ctx.invoke(self.callback, Given(ctx, values, allowed), **values)


def output_path(name: str) -> Path:
    """`/dev/stdout` means the real standard output, which a command keeps on another descriptor."""
    is_stdout = name in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
    return Path(f"/dev/fd/{output.file().fileno()}" if is_stdout else name)


def section(heading: str, *options: Decorator) -> Decorator:
    """Stacks the options, and lists those that have no heading yet under this one in the help."""

    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        earlier = len(getattr(function, "__click_params__", ()))
        for option in reversed(options):
            function = option(function)
        for parameter in vars(function)["__click_params__"][earlier:]:
            _HEADINGS.setdefault(parameter, heading)
        return function

    return apply


def policy(default: str) -> Decorator:
    return click.option(
        "--policy",
        default=default,
        show_default=True,
        metavar="NAME",
        help="The formula that turns compressed sizes into a distance, with its bounds. "
        "`ncdfuzz plugins` lists the policies.",
    )


def _repeatable(flag: str, metavar: str, text: str) -> Decorator:
    return click.option(flag, multiple=True, metavar=metavar, help=text)


accept = click.option(
    "--accept",
    multiple=True,
    metavar="NAME",
    help="A function that you cannot fix. Its saved cases count as known violations, which pass "
    "while they reproduce.",
)
force = click.option(
    "--force", is_flag=True, help="Overwrite the output file even if ncdfuzz did not write it."
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="The number of worker processes.  [default: one for each core]",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead of this machine."
)
corpus = click.option(
    "--corpus",
    type=PATH,
    default="corpus",
    show_default=True,
    metavar="DIR",
    help="The folder of saved cases.",
)
files = click.option(
    "--files", is_flag=True, help="Take the inputs as names of files, and use the files' bytes."
)
junit = click.option("--junit", type=output_path, metavar="FILE", help="Write a JUnit XML report.")
mechanisms = click.option("--mechanisms", is_flag=True, help="Count the violations by their cause.")
load = click.option(
    "--load",
    multiple=True,
    type=PATH,
    metavar="FILE.py",
    help="Use the plugin in this file without installing it.",
)
_concatenation = section(
    "How a compressor's two inputs are concatenated",
    click.option(
        "--separator", default="", help=r"Text to put between x and y. \n, \t and \xNN work."
    ),
    click.option(
        "--strip",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Subtract N header bytes from each compressed size.",
    ),
    click.option(
        "--order",
        type=click.Choice(["xy", "min", "mean"]),
        default="xy",
        help="Compress x followed by y, or take the smaller or the mean size of both orders.",
    ),
)
target = section(
    "What to test",
    _repeatable(
        "--distance",
        "MODULE:FUNCTION",
        "A function f(x, y) that gives 0 for equal inputs and up to 1 for unrelated ones. Also "
        "FILE.py:FUNCTION, 'MODULE:Class(4).method', FILE.js:FUNCTION, FILE.ts:FUNCTION or "
        "npm:PACKAGE:FUNCTION.",
    ),
    _repeatable(
        "--similarity",
        "MODULE:FUNCTION",
        "Like --distance, for a function whose value is higher for inputs that are more alike.",
    ),
    click.option(
        "--scale",
        type=float,
        metavar="N",
        help="The function's values run from 0 to N, as 100 for a percentage.  [default: 1]",
    ),
    _repeatable(
        "--plugin",
        "NAME",
        "A compressor that `ncdfuzz plugins` lists, such as deflate or deflate:level=9.",
    ),
    click.option("--all", is_flag=True, help="Every compressor that is installed."),
    _repeatable("--compressor", "MODULE:FUNCTION", "A function that compresses bytes."),
    _repeatable(
        "--decompressor",
        "MODULE:FUNCTION",
        "The inverse of --compressor, for the check `roundtrip`.",
    ),
    _repeatable("--command", "'PROGRAM ARGS'", "A program that compresses its standard input."),
    _repeatable(
        "--distance-command",
        "'PROGRAM {x} {y}'",
        "A program that prints the distance between two files.",
    ),
    click.option(
        "--text/--no-text",
        default=None,
        help="Call your function with str, or with bytes. By default its annotation decides. "
        "Without one, ncdfuzz tries both.",
    ),
    _repeatable(
        "--allow",
        "EXCEPTION",
        "An exception that your function raises on purpose, such as ValueError. Inputs that "
        "raise it are skipped instead of being reported.",
    ),
    load,
    _concatenation,
)
cases = section(
    "Options",
    click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]..."),
    corpus,
    click.option("--shipped", is_flag=True, help="Use the cases that come with ncdfuzz."),
    target,
)
restriction = section(
    "Inputs",
    click.option(
        "--alphabet",
        metavar="TEXT",
        help=r"Build inputs from these characters only. You can write \n, \t and \xNN.",
    ),
    click.option(
        "--alphabet-hex",
        metavar="HEX",
        help="Build inputs from these bytes only, given in hex, such as 00ff or 20-7e.",
    ),
    click.option(
        "--regex",
        metavar="PATTERN",
        help="Try only text that matches this regular expression in full.",
    ),
    click.option(
        "--strategy",
        metavar="MODULE:NAME",
        help="Draw inputs from this Hypothesis strategy, which gives str or bytes.",
    ),
    click.option(
        "--edits",
        type=click.IntRange(min=1),
        metavar="N",
        help="With --stored, try only inputs that differ from the stored item by at most N "
        "inserted, deleted or replaced characters.",
    ),
)
limits = section(
    "Limits",
    click.option(
        "--call-timeout",
        type=float,
        metavar="SECONDS",
        help="How long one call may take.  [default: 5, plus 60 for each MiB of input]",
    ),
    click.option(
        "--memory-limit",
        type=parse_size,
        metavar="BYTES",
        default="2GiB",
        show_default=True,
        help="How much memory the target may use.",
    ),
)
