"""Inputs that are given on the command line, as text or as the names of files."""

import os
from pathlib import Path

import click

from ncdfuzz.cli.output import Output
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import as_bytes

files_option = click.option(
    "--files", is_flag=True, help="Take the inputs as names of files, and use the files' bytes."
)


def read_pair(output: Output, *arguments: str, files: bool) -> tuple[bytes, ...]:
    if not files and all(map(os.path.isfile, arguments)):
        output.warn("The inputs are taken as text. To read the files of those names, add --files.")
    return tuple(read_input(argument, is_file=files) for argument in arguments)


def read_input(argument: str, *, is_file: bool) -> bytes:
    from ncdfuzz.model.recipe import MAX_INPUT_SIZE

    if not is_file:
        return as_bytes(argument)
    try:
        with Path(argument).open("rb") as file:
            data = file.read(MAX_INPUT_SIZE + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {argument}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_INPUT_SIZE:
        raise BadInput(f"{argument} is over the limit of {MAX_INPUT_SIZE:,} bytes. Use part of it.")
    return data
