"""How long the quick commands and `ncdfuzz.ncd` take. Run it on a quiet machine."""

import subprocess
import sys
import tempfile
import timeit
import zlib
from pathlib import Path
from random import Random

import ncdfuzz

PROGRAM = Path(sys.executable).with_name("ncdfuzz")
COMMANDS = [
    "--help",
    "run --help",
    "measure abc abd",
    "explain abc abd",
    "plugins list",
    "plugins list --json",
    "plugins list --load ../many.py",
    "plugins new mine",
    "plugins check deflate",
    "plugins check --all",
]
MANY = """
import zlib, ncdfuzz

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return [ncdfuzz.Compressor(name=f"codec-{n}", compress=zlib.compress) for n in range(180)]
"""


def best(call, number, repeat):
    return min(timeit.repeat(call, number=number, repeat=repeat)) / number


def command_seconds(*command):
    def call():
        subprocess.run(command, cwd=tempfile.mkdtemp(dir=folder), capture_output=True, check=True)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "many.py").write_text(MANY)
        return best(call, 1, 9)


def ncd_ratio(length):
    words = [Random(n).randbytes(4).hex().encode() for n in range(200)]
    x, y = (b" ".join(Random(side).choices(words, k=length))[:length] for side in "xy")
    number = 1 + 300_000 // (length + 500)
    ours = best(lambda: ncdfuzz.ncd(x, y), number, 7)
    plain = best(lambda: (zlib.compress(x), zlib.compress(y), zlib.compress(x + y)), number, 7)
    return ours / plain


if __name__ == "__main__":
    python = command_seconds(sys.executable, "-c", "")
    print(f"starting Python: {python * 1000:.0f} ms")
    for line in COMMANDS:
        seconds = command_seconds(PROGRAM, *line.split())
        print(f"ncdfuzz {line}: {seconds * 1000:.0f} ms, {seconds / python:.1f} times that")
    for length in (16, 1024, 10_240, 102_400):
        print(f"ncd on {length:,} bytes: {ncd_ratio(length):.2f} times three calls of zlib")
