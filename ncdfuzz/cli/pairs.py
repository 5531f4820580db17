"""A pair of inputs from the command line."""

import os
from pathlib import Path

import click

from ncdfuzz.cli.output import Output
from ncdfuzz.model.errors import BadInput
from ncdfuzz.model.text import as_bytes

files_option = click.option("--files", is_flag=True, help="X and Y name files, read as bytes.")


def read_pair(output: Output, x: str, y: str, *, files: bool) -> tuple[bytes, bytes]:
    if not files and all(map(os.path.isfile, (x, y))):
        output.warn("Taking X and Y as text. To read the files of those names, add --files.")
    return read_input(x, is_file=files), read_input(y, is_file=files)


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
        raise BadInput(f"{argument} is over the limit of {MAX_INPUT_SIZE:,} bytes. Use a part.")
    return data
