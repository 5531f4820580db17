"""CPU time across processes, on Linux."""

from contextlib import suppress
from time import clock_gettime

import psutil


def family(pid: int) -> list[int]:
    """The process and its descendants: ncdfuzz's workers, and node."""
    return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]


def cpu_seconds(pids: list[int]) -> dict[int, float]:
    """psutil counts in steps of 10 ms, which is too coarse, so this reads each CPU clock."""
    seconds = {}
    for pid in pids:
        with suppress(OSError):  # the process has ended
            seconds[pid] = clock_gettime(~pid << 3 | 2)  # the id from clock_getcpuclockid(3)
    return seconds


def spent(before: dict[int, float], after: dict[int, float]) -> float:
    return sum(seconds - before.get(pid, 0) for pid, seconds in after.items())
