"""Requests to stop: Ctrl-C, `kill`, and a terminal that closes."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ncdfuzz.model.errors import Unavailable

if not hasattr(os, "fork"):
    raise Unavailable("Targets run in POSIX processes, which this system lacks. Use WSL.")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def counting_stops() -> Iterator[Callable[[], int]]:
    """Count these signals instead of raising, so that none can interrupt the saving of a case."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays so.
    numbers = [n for n in STOP_SIGNALS if is_main and signal.getsignal(n) is not signal.SIG_IGN]
    if is_main and signal.SIGINT not in numbers:
        numbers.append(signal.SIGINT)  # a shell ignores it for `ncdfuzz &`, but kill -INT means it
    before = [signal.signal(n, lambda number, _: received.append(number)) for n in numbers]
    try:
        yield received.__len__
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
