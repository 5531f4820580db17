"""The entry point: find the command, and turn errors into messages and exit statuses."""

import gc
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from ncdfuzz.cli import commands, output
from ncdfuzz.corpus.writing import cleanup_on_termination
from ncdfuzz.model.errors import BadInput, NcdfuzzError, unknown_name
from ncdfuzz.model.version import __version__
from ncdfuzz.report.console import warn

INTERRUPTED = 130
_NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]
_OBJECTS_AT_START = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _NAMES:
            raise unknown_name("command", cmd_name, _NAMES)
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        # The whole first line, which click would cut short.
        command.short_help = (command.help or "").partition("\n")[0]
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="ncdfuzz")
def cli() -> None:
    """Find the inputs on which a distance, a similarity or a compressor goes wrong.

    To test your own function, run `ncdfuzz run --distance MODULE:FUNCTION`. To see where Normalized
    Compression Distance (NCD) leaves the range from 0 to 1, run `ncdfuzz run --plugin deflate`.

    The exit status is 0 if nothing was found, 1 if a check failed, 2 for a wrong command or bad
    input, 3 if the tested code crashed, timed out or could not be tested, and 130 after Ctrl-C.
    """


def main() -> NoReturn:
    if not sys.stdout:
        print("Error: Standard output is closed. Send it to /dev/null instead.", file=sys.stderr)
        sys.exit(2)
    gc.set_threshold(_OBJECTS_AT_START)  # imports make no garbage; workers set their own
    output.as_json = "--json" in sys.argv  # a guess, for errors that come before it is parsed
    sys.stdout = output.file()
    try:
        with cleanup_on_termination():
            status = cli.main(prog_name="ncdfuzz", standalone_mode=False)
        output.file().flush()
    except click.ClickException as error:
        error.show()
        status = _failed(error.format_message(), 2)
    except NcdfuzzError as error:
        warn(f"Error: {error}")
        status = _failed(str(error), error.status)
    except click.Abort, KeyboardInterrupt:
        status = _failed("Interrupted.", INTERRUPTED)
    except Exception as error:
        # Python's own status would be 1, which here means that a violation was found.
        sys.excepthook(*sys.exc_info())
        status = _failed(f"ncdfuzz itself failed: {error!r}", 3)
    gc.freeze()  # a last collection would only free what the system takes back anyway
    sys.exit(status or 0)


def _failed(message: str, status: int) -> int:
    with suppress(BadInput):  # the first error is the one to report
        output.result({"error": message, "status": status})
    return status
