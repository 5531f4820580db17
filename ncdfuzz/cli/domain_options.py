"""The flags that restrict the inputs."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ncdfuzz.cli.options import section, typed


def restriction_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags. The command gets them in `restriction`, as keywords for `choose_domain`."""

    @section(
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
    @wraps(function)
    def with_restriction(*args: Any, **kwargs: Any) -> Any:
        from ncdfuzz.domains.choose import typed_alphabet

        names = ("alphabet", "alphabet_hex", "regex", "strategy", "edits")
        given = {key: kwargs.pop(key) for key in names}
        if typed("alphabet") != typed("alphabet_hex"):  # a flag overrides the configuration
            del given["alphabet_hex" if typed("alphabet") else "alphabet"]
        if "stored" not in kwargs and not typed("edits"):  # the configured number is for `run`
            del given["edits"]
        given = {key: value for key, value in given.items() if value is not None}
        if "alphabet" in given:
            given["alphabet"] = typed_alphabet(given["alphabet"])
        if "strategy" in given:
            # Hypothesis would leave its caches in the working folder.
            os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.devnull)
            project = click.get_current_context().meta["project"]
            given["root"] = Path() if typed("strategy") else project.root
        return function(*args, restriction=given, **kwargs)

    return with_restriction
