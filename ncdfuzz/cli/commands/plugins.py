from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ncdfuzz.cli.options import (
    TARGET_KINDS,
    Command,
    limit_options,
    load_option,
    target_options,
    typed,
)
from ncdfuzz.cli.output import Output
from ncdfuzz.model.errors import BadInput, TargetFault, Unavailable

if TYPE_CHECKING:
    from ncdfuzz.model.policy import Policy
    from ncdfuzz.model.settings import Limits
    from ncdfuzz.model.target import Target
    from ncdfuzz.registry.selection import Selection


class _ListsByDefault(click.Group):
    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group("plugins", cls=_ListsByDefault)
def command() -> None:
    """List the compressors, policies and checks, or write and check your own plugin.

    Each of these commands takes --json, and --load FILE.py for a plugin that is not installed.
    """


@command.command("list")
@load_option
@limit_options
def list_plugins(output: Output, limits: Limits) -> int:
    """Show what is installed, missing or broken (the default)."""
    from ncdfuzz.report.plugins import list_document, print_list

    document = list_document(limits)
    if output.as_json:
        output.document(document)
    else:
        print_list(document, output.console)
    return 0


@command.command("new")
@click.argument("name")
@click.option("--policy", "kind", flag_value="policy", help="Write a policy, not a compressor.")
@load_option
def new_plugin(output: Output, name: str, kind: str | None) -> int:
    """Write a working plugin package in the folder NAME.

    A compressor comes with one parameter, a test, and a tox.ini that runs two settings against
    two versions of its library. The library is zstandard, until you put your own in its place.
    """
    from ncdfuzz.registry.scaffold import write_scaffold

    # A `policy` in [tool.ncdfuzz] is a policy's name, and says nothing about this flag.
    files = write_scaffold(name, "policy" if typed("kind") else "compressor")
    if output.as_json:
        output.document({"name": name, "path": name, "files": [str(file) for file in files]})
        return 0
    output.line(f"Wrote {', '.join(file.name for file in files)} in {name}/.")
    output.line(f"Put your code in {files[0]}, and then run:")
    for step in (f"cd {name}", f"ncdfuzz plugins check {name}", "ncdfuzz run", "tox"):
        output.line(f"  {step}")
    output.line("To use the plugin from other folders too, run `pip install -e .` there.")
    return 0


@command.command("check")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@target_options
@limit_options
def check_plugins(
    output: Output, names: tuple[str, ...], selection: Selection, limits: Limits
) -> int:
    """Check that compressors and policies follow the rules for plugins.

    For example, a compressor must return bytes, and the same number of them each time for one
    input. If you name nothing, everything in the --load files is checked. The exit status is 3 if
    a rule fails.
    """
    from ncdfuzz.campaign.checking import subjects_of
    from ncdfuzz.registry.catalog import catalog
    from ncdfuzz.report.plugins import check_lines

    is_typed = any(map(typed, [*TARGET_KINDS, "everything"]))
    names = names or (() if is_typed else tuple(catalog().loaded_names()))
    if not names and not selection:
        raise BadInput(
            "Nothing was chosen. Name a compressor or a policy from `ncdfuzz plugins`. "
            "To try a check, give it to `ncdfuzz run --check NAME`."
        )
    subjects = [subject for name in names for subject in subjects_of(name)]
    targets, left_out = selection.open_all() if is_typed or not names else ([], {})
    for target in targets:
        if target.compressor is None:
            raise BadInput(
                f"{target.spec.label} is a distance function. Test it with `ncdfuzz run`."
            )
        subjects.append(target)
    results = [_check(subject, limits, bool(selection.text)) for subject in subjects]
    skipped = {name: str(error) for name, error in left_out.items()}
    if output.as_json:
        output.document({"results": results, "skipped": skipped})
    else:
        for line in check_lines(results, skipped):
            output.line(line)
    broken = any(not isinstance(error, Unavailable) for error in left_out.values())
    return TargetFault.status if broken or not all(each["conforms"] for each in results) else 0


def _check(subject: Target | Policy, limits: Limits, text: bool) -> dict[str, Any]:
    from ncdfuzz.campaign.checking import check_rules
    from ncdfuzz.model.target import Target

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
