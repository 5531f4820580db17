"""What commands share: `--json`, `[tool.ncdfuzz]`, and the flags that choose a target."""

import os
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from ncdfuzz.model.policy import Policy

TARGET_KINDS = ("plugin", "compressor", "command", "distance", "similarity", "distance_command")
_TARGET_DETAILS = ("text", "separator", "strip", "order", "scale", "decompressor", "allow")
_ONLY_FOR_RUN = (
    *("junit", "time", "check", "tolerance", "threshold", "save"),
    *("alphabet", "alphabet-hex", "regex", "text-column"),
)
"""Keys of `[tool.ncdfuzz]` whose flags mean something else in other commands."""
_HEADINGS: dict[click.Parameter, str] = {}


class Command(click.Command):
    """Its callback takes an `Output` first, and returns the exit status."""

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
            }
        self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        """click would silently use only the last value."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if (
                count > 1
                and isinstance(option, click.Option)
                and not (option.multiple or option.is_flag)
            ):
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
        ctx.obj.as_json = ctx.params.pop("json")
        ctx.obj.reserve()
        has_limits = "call_timeout" in ctx.params
        with trial_loads(limits_in(ctx.params) if has_limits else ctx.meta["project"].limits()):
            return ctx.invoke(self.callback, ctx.obj, **ctx.params)


class ByteSize(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        from ncdfuzz.model.settings import parse_size

        try:
            return parse_size(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class OutputPath(click.Path):  # type: ignore[type-arg,unused-ignore]
    """`/dev/stdout` means the real standard output, which a command keeps on another descriptor."""

    def __init__(self) -> None:
        super().__init__(path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if ctx and str(value) in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"):
            value = f"/dev/fd/{ctx.obj.file.fileno()}"
        return super().convert(value, param, ctx)


def typed(name: str) -> bool:
    """Whether the parameter was given on the command line."""
    context = click.get_current_context()
    is_empty = context.params.get(name) == ()  # click 8.2 counts an empty PATH... as given
    return context.get_parameter_source(name) is ParameterSource.COMMANDLINE and not is_empty


def section[Function: Callable[..., Any]](
    heading: str, *options: Callable[[Any], Any]
) -> Callable[[Function], Function]:
    """Stacks the options, and lists those that have no heading yet under this one in the help."""

    def apply(function: Function) -> Function:
        earlier = len(getattr(function, "__click_params__", ()))
        for option in reversed(options):
            function = option(function)
        for parameter in vars(function)["__click_params__"][earlier:]:
            _HEADINGS.setdefault(parameter, heading)
        return function

    return apply


def load_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """`--load`. Files are loaded once standard output is reserved, since they may print."""

    @click.option(
        "--load",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="FILE.py",
        help="Use the plugin in this file without installing it.",
    )
    @wraps(function)
    def with_plugins(*args: Any, load: tuple[Path, ...], **kwargs: Any) -> Any:
        for file in load:
            from ncdfuzz.registry.catalog import catalog

            catalog().load_file(file)
        return function(*args, **kwargs)

    return with_plugins


def target_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that choose targets. The command gets them as one `selection`."""

    def repeatable(flag: str, metavar: str, text: str) -> Callable[[Any], Any]:
        return click.option(flag, multiple=True, metavar=metavar, help=text)

    @section(
        "What to test",
        repeatable(
            "--distance",
            "MODULE:FUNCTION",
            "A function f(x, y) that gives 0 for equal inputs and up to 1 for unrelated ones. Also "
            "FILE.py:FUNCTION, 'MODULE:Class(4).method', FILE.js:FUNCTION, FILE.ts:FUNCTION or "
            "npm:PACKAGE:FUNCTION.",
        ),
        repeatable(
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
        repeatable(
            "--plugin",
            "NAME",
            "A compressor that `ncdfuzz plugins` lists, such as deflate or deflate:level=9.",
        ),
        click.option(
            "--all", "everything", is_flag=True, help="Every compressor that is installed."
        ),
        repeatable("--compressor", "MODULE:FUNCTION", "A function that compresses bytes."),
        repeatable(
            "--decompressor",
            "MODULE:FUNCTION",
            "The inverse of --compressor, for the check `roundtrip`.",
        ),
        repeatable("--command", "'PROGRAM ARGS'", "A program that compresses its standard input."),
        repeatable(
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
        repeatable(
            "--allow",
            "EXCEPTION",
            "An exception that your function raises on purpose, such as ValueError. Inputs that "
            "raise it are skipped instead of being reported.",
        ),
        load_option,
    )
    @section(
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
    @wraps(function)
    def with_selection(*args: Any, **kwargs: Any) -> Any:
        from ncdfuzz.registry.selection import Selection

        named = {kind: kwargs.pop(kind) for kind in TARGET_KINDS}
        everything = kwargs.pop("everything")
        rest = {key: kwargs.pop(key) for key in _TARGET_DETAILS}
        root = click.get_current_context().meta["project"].root
        if any(map(typed, [*TARGET_KINDS, "everything"])):
            # Targets on the command line replace those of the configuration.
            named = {kind: names for kind, names in named.items() if typed(kind)}
            everything, root = typed("everything"), Path()
            rest = _without_others_details(rest, named)
        flags = {kind.replace("_", "-"): names for kind, names in named.items()}
        rest["accept"] = kwargs.pop("accept", ())
        selection = Selection.from_settings({**flags, **rest, "all": everything}, root)
        return function(*args, selection=selection, **kwargs)

    return with_selection


def _without_others_details(details: dict[str, Any], named: dict[str, Any]) -> dict[str, Any]:
    """A configured scale or decompressor belongs to the configured targets, not to typed ones."""
    configured = click.get_current_context().meta["project"].settings
    are_same = all(list(names) == configured.get(kind) for kind, names in named.items())
    dropped = () if are_same else ("scale", "decompressor")
    return {key: value for key, value in details.items() if key not in dropped or typed(key)}


def policy_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`--policy`, handed over as a `Policy`. Put it below `target_options` or `load_option`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @click.option(
            "--policy",
            default=default,
            show_default=True,
            metavar="NAME",
            help="The formula that turns compressed sizes into a distance, with its bounds. "
            "`ncdfuzz plugins` lists the policies.",
        )
        @wraps(function)
        def with_policy(*args: Any, policy: str, **kwargs: Any) -> Any:
            from ncdfuzz.registry.targets import make_policy

            # A configured `raw` is for finding faults; it must not undo a command's safe default.
            chosen: Policy = make_policy(policy if default == "raw" or typed("policy") else default)
            return function(*args, policy=chosen, **kwargs)

        return with_policy

    return decorate


def limit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that limit time and memory. The command gets them as one `limits`."""

    @section(
        "Limits",
        click.option(
            "--call-timeout",
            type=float,
            metavar="SECONDS",
            help="How long one call may take.  [default: 5, plus 60 for each MiB of input]",
        ),
        click.option(
            "--memory-limit",
            type=ByteSize(),
            default="2GiB",
            show_default=True,
            help="How much memory the target may use.",
        ),
    )
    @wraps(function)
    def with_limits(
        *args: Any, call_timeout: float | None, memory_limit: int, **kwargs: Any
    ) -> Any:
        from ncdfuzz.model.settings import Limits

        limits = Limits(call_timeout=call_timeout, memory=memory_limit)
        return function(*args, limits=limits, **kwargs)

    return with_limits


accept_option = click.option(
    "--accept",
    multiple=True,
    metavar="NAME",
    help="A function that you cannot fix. Its saved cases count as known violations, which pass "
    "while they reproduce.",
)
force_option = click.option(
    "--force", is_flag=True, help="Overwrite the output file even if ncdfuzz did not write it."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="The number of worker processes.  [default: one for each core]",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead of this machine."
)
corpus_option = click.option(
    "--corpus",
    type=click.Path(path_type=Path),
    default="corpus",
    show_default=True,
    metavar="DIR",
    help="The folder of saved cases.",
)
