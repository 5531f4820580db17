"""CPU seconds of each kind of search, through the command and Python, at two sizes.

    python benchmarks/feature_times.py [WORD…]

The times include starting Python and the workers. With words, only the rows that hold one run.
"""

import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

EVALUATIONS = 5000
MINE = """
class Matcher:
    def __init__(self, size):
        self.size = size

    def percent(self, x: str, y: str):
        a, b = ({text[i : i + self.size] for i in range(len(text))} for text in (x, y))
        return 100 * len(a & b) / len(a | b) if a | b else 100.0

def unannotated(x, y):
    return len(set(x) ^ set(y)) / max(len({*x, *y}), 1)

def refusing(x: str, y: str):
    if len(x) != len(y):
        raise ValueError
    return float(x != y)
"""
SCRIPT = "export default (x, y) => Number(x !== y);"
MATCHER = {"similarity": "mine:Matcher(3).percent", "scale": 100}
ROWS = {
    "a plugin": {"compressor": "deflate"},
    "a similarity method": MATCHER,
    "text and bytes": {"distance": "mine:unannotated"},
    "--allow": {"distance": "mine:refusing", "allow": "ValueError"},
    "--decompressor": {"compressor": "zlib:compress", "decompressor": "zlib:decompress"},
    "an npm package": {"distance": "npm:mine"},
    "--alphabet": {"compressor": "deflate", "alphabet": "ACGT"},
    "--regex": {"compressor": "deflate", "regex": "[a-z]+( [a-z]+)*"},
    "--stored": {"compressor": "gzip", "stored": "items.txt", "checks": "nearest"},
    "--edits": {**MATCHER, "stored": "items.txt", "edits": 3, "threshold": 80},
}


def as_flags(options):
    renamed = {"checks": "check", **({} if "decompressor" in options else {"compressor": "plugin"})}
    return " ".join(f"--{renamed.get(k, k)} {shlex.quote(str(v))}" for k, v in options.items())


def seconds(arguments, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
    assert done.returncode < 2 and b"Traceback" not in done.stderr, done.stdout + done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def lay_out(folder, items):
    rng = Random(0)
    words = [rng.randbytes(rng.randint(1, 4)).hex() for _ in range(500)]
    lines = (" ".join(rng.choices(words, k=12)) for _ in range(items))
    Path(folder, "items.txt").write_text("\n".join(lines))
    Path(folder, "mine.py").write_text(MINE)
    (package := Path(folder, "node_modules/mine")).mkdir(parents=True)
    (package / "package.json").write_text('{"version": "1.0.0", "type": "module", "main": "i.js"}')
    (package / "i.js").write_text(SCRIPT)


def both_ways(options, times):
    options = {**options, "evals": EVALUATIONS * times, "max_size": 1024, "jobs": 1, "seed": 1}
    with tempfile.TemporaryDirectory() as folder:
        lay_out(folder, 50 * times)
        flags = as_flags(options).replace("--max_size", "--max-size")
        command = seconds(["-m", "ncdfuzz", "run", *shlex.split(flags)], folder)
        python = seconds(["-c", f"import ncdfuzz; ncdfuzz.fuzz(**{options!r})"], folder)
    return f"{command:.1f} | {python:.1f}"


if __name__ == "__main__":
    for name, options in ROWS.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            print(f"| {name} | {both_ways(options, 1)} | {both_ways(options, 10)} |", flush=True)
