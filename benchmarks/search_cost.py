"""Where a search's time and memory go. Run it on a quiet machine.

usage: search_cost.py [share] [jobs] [memory]    (memory takes ten minutes)
"""

import mmap
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from subprocess import DEVNULL, Popen

import psutil

import ncdfuzz

SECONDS = 6


def share():
    """The part of a one-job search that is spent inside zlib."""
    inside = memoryview(mmap.mmap(-1, 8)).cast("d")  # shared with the forked workers

    def size(data, clock=time.perf_counter):
        began = clock()
        length = len(zlib.compress(data))
        inside[0] += clock() - began
        return length

    timed = ncdfuzz.Compressor(name="timed", compress=zlib.compress, size=size, format="zlib")
    for max_size in (256, 256 * 1024):
        inside[0] = 0
        result = ncdfuzz.fuzz(timed, time=SECONDS, jobs=1, seed=1, cold=True, max_size=max_size)
        print(f"up to {max_size:,} bytes: {inside[0] / result.seconds:.0%} inside the compressor")


def jobs():
    one, two = (
        ncdfuzz.fuzz(
            "deflate", time=SECONDS, jobs=count, seed=1, cold=True, max_size=256
        ).evaluations
        for count in (1, 2)
    )
    print(f"two jobs make {two / one:.2f} times the evaluations of one")


def memory(minutes=10):
    with tempfile.TemporaryDirectory() as corpus:
        flags = ["--plugin", "zstd", "--jobs", "1", "--time", str(60 * minutes), "--corpus", corpus]
        run = Popen(
            [sys.executable, "-m", "ncdfuzz", "run", *flags], stdout=DEVNULL, stderr=DEVNULL
        )
        peaks, began = {}, time.monotonic()
        while run.poll() is None:
            minute = int((time.monotonic() - began) / 60)
            with suppress(psutil.Error):
                for child in psutil.Process(run.pid).children(recursive=True):
                    peaks[minute] = max(peaks.get(minute, 0), child.memory_info().rss >> 20)
            time.sleep(2)
    print("the largest process in each minute, MiB:", *peaks.values())


if __name__ == "__main__":
    for name in sys.argv[1:] or ["share", "jobs"]:
        {"share": share, "jobs": jobs, "memory": memory}[name]()
