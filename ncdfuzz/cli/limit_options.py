"""The flags that say when a target has timed out or run out of memory."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ncdfuzz.cli.options import ByteSize, section


def limit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets them as one `limits`."""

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
