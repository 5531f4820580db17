import click

from ncdfuzz.cli import options, output
from ncdfuzz.cli.given import Given
from ncdfuzz.model.errors import BadInput, TargetFault, Unavailable


class _ListsByDefault(click.Group):
    command_class = options.Command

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
@options.load
@options.limits
def list_plugins(given: Given) -> int:
    """Show what is installed, missing or broken (the default)."""
    from ncdfuzz.report.plugins import list_document, list_lines

    document = list_document(given.limits)
    output.result(document, list_lines(document))
    return 0


@command.command("new")
@click.argument("name")
@click.option("--policy", "is_policy", is_flag=True, help="Write a policy, not a compressor.")
@options.load
def new_plugin(given: Given, name: str, is_policy: bool) -> int:
    """Write a working plugin package in the folder NAME.

    A compressor comes with one parameter, a test, and a tox.ini that runs two settings against
    two versions of its library. The library is zstandard, until you put your own in its place.
    """
    from ncdfuzz.registry.scaffold import write_scaffold

    files = write_scaffold(name, "policy" if is_policy else "compressor")
    output.result({"name": name, "path": name, "files": [str(file) for file in files]})
    output.line(f"Wrote {', '.join(file.name for file in files)} in {name}/.")
    output.line(f"Put your code in {files[0]}, and then run:")
    for step in (f"cd {name}", f"ncdfuzz plugins check {name}", "ncdfuzz run", "tox"):
        output.line(f"  {step}")
    output.line("To use the plugin from other folders too, run `pip install -e .` there.")
    return 0


@command.command("check")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.target
@options.limits
def check_plugins(given: Given, names: tuple[str, ...]) -> int:
    """Check that compressors and policies follow the rules for plugins.

    For example, a compressor must return bytes, and the same number of them each time for one
    input. If you name nothing, everything in the --load files is checked. The exit status is 3 if
    a rule fails.
    """
    from ncdfuzz.campaign.checking import subjects_of
    from ncdfuzz.registry.catalog import catalog
    from ncdfuzz.report.plugins import check_document, check_lines

    selection, is_typed = given.selection, given.has_typed_target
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
    results = [check_document(subject, given.limits, bool(selection.text)) for subject in subjects]
    skipped = {name: str(error) for name, error in left_out.items()}
    output.result({"results": results, "skipped": skipped}, check_lines(results, skipped))
    broken = any(not isinstance(error, Unavailable) for error in left_out.values())
    return TargetFault.status if broken or not all(each["conforms"] for each in results) else 0
