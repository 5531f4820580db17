"""One contender on one bug, until its first find. `run.py` runs it in a fresh process.

usage: trial.py CONTENDER BUG_AS_JSON SECONDS SEED FILE_DESCRIPTOR
It writes two lines of JSON to the descriptor: the CPU clocks when the search starts, and then the
clocks and the inputs when it ends. `run.py` stops a search that uses up its CPU time.
"""

import gc
import json
import math
import os
import sys
from importlib import import_module
from itertools import count
from pathlib import Path
from random import Random
from types import FunctionType

from bugs import PRINTABLE, Bug
from cpu import cpu_seconds, family

from ncdfuzz.foreign import javascript
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.target import TargetSpec

ROUNDING = 1e-9
LONGEST = 256 * 1024  # ncdfuzz's default limit for each input
ASCII = bytes(byte & 127 for byte in range(256))


def report(**fields):
    print(json.dumps(fields), file=channel, flush=True)


def start_clock():
    if not known_pids:
        known_pids.extend(family(os.getpid()))
        report(clocks=cpu_seconds(known_pids))


def read_clocks():
    """Looking for new processes takes some milliseconds, so the known ones are read first."""
    known = cpu_seconds(known_pids)
    return cpu_seconds(family(os.getpid())) | known


def finish(clocks, inputs=None, **more):
    report(clocks=clocks, inputs=inputs and [each.hex() for each in inputs], **more)
    os._exit(0)  # neither Atheris nor Hypothesis can be asked to stop


def load(bug):
    """The adapter's functions: the distance alone, or the compressor and the decompressor."""
    names = ["distance"] if bug.distance else ["compress", "decompress"]
    if not bug.is_javascript:
        return [getattr(import_module(bug.adapter.stem), name) for name in names]
    if hasattr(javascript.Function, "transform"):  # release 0.4.0
        functions = [javascript.open_function(bug.adapter, name)[0] for name in names]
        return [each.distance if bug.distance else each.transform for each in functions]
    first, *inverse = (f"{bug.adapter}:{name}" for name in names)
    if bug.distance:
        return [javascript.open_javascript(TargetSpec("distance", first), Path()).distance]
    spec = TargetSpec("compressor", first, decompressor=inverse[0])
    codec = javascript.open_javascript(spec, Path()).compressor
    return [codec.compress, codec.decompress]


def make_judge(bug):
    """Return a function of the inputs that says how far they break the check: above 0 if they do.

    It makes the plain library call, and uses none of ncdfuzz's checks.
    """
    if bug.check == "roundtrip":
        compress, decompress = load(bug)
    else:
        [distance] = load(bug)
    formulas = {
        "lower": lambda x, y: -distance(x, y) - ROUNDING,
        "upper": lambda x, y: distance(x, y) - 1 - ROUNDING,
        "defined": lambda x, y: -1 if math.isfinite(distance(x, y)) else 1,
        "symmetry": lambda x, y: abs(distance(x, y) - distance(y, x)) - ROUNDING,
        "separation": lambda x, y: -1 if x == y else ROUNDING - distance(x, y),
        "roundtrip": lambda x: -1 if decompress(compress(x)) == x else 1,
    }
    formula = formulas[bug.check]
    wants_str = bug.distance and bug.takes != "bytes"

    def judge(inputs):
        if min(map(len, inputs)) < bug.min_size:
            return -1.0
        try:
            excess = float(formula(*(map(bytes.decode, inputs) if wants_str else inputs)))
        except Exception:
            return 1.0 if bug.check in ("defined", "roundtrip") else -1.0
        return excess if math.isfinite(excess) else -1.0

    return judge


def arity(bug):
    return 1 if bug.check == "roundtrip" else 2


def referee(bug):
    """The judge for a baseline. The clock starts at its first call, and a find ends the trial."""
    judge = make_judge(bug)

    def measure(inputs):
        start_clock()
        if (excess := judge(inputs)) > 0:
            finish(read_clocks(), inputs)
        return excess

    return measure


def blind(bug, seconds, seed):
    """Random strings over a random number of symbols, which often share a part."""
    measure, rng = referee(bug), Random(seed)
    symbols = bytes(range(256)) if bug.takes == "bytes" else PRINTABLE.encode()

    def draw(alphabet):
        # Distances often take quadratic time, so only codecs get the longest inputs.
        longest = LONGEST if bug.compress and rng.random() < 0.02 else 1000
        length = round((longest + 1) ** rng.random()) - 1
        if rng.random() < 0.2:
            length = rng.randint(0, longest)
        return rng.randbytes(length).translate((alphabet * 256)[:256])

    while True:
        alphabet = bytes(rng.sample(symbols, round(len(symbols) ** rng.random())))
        shared = draw(alphabet) if rng.random() < 0.3 else b""
        measure([shared + draw(alphabet) for _ in range(arity(bug))])


def plain_hypothesis(bug, seconds, seed):
    import hypothesis
    from hypothesis import strategies as st

    hypothesis.configuration.set_hypothesis_home_dir(os.devnull)
    measure = referee(bug)
    characters = st.characters(codec="ascii" if bug.takes == "ascii" else "utf-8")
    strings = st.text(characters, min_size=bug.min_size).map(str.encode)
    if bug.takes == "bytes":
        strings = st.binary(min_size=bug.min_size)
    checks = list(hypothesis.HealthCheck)

    # `target()` steers only in the second half of the examples, so the rounds must fit the time.
    @hypothesis.settings(
        max_examples=2000, database=None, deadline=None, suppress_health_check=checks
    )
    @hypothesis.given(st.tuples(*[strings] * arity(bug)))
    def search(inputs):
        hypothesis.target(measure(inputs))

    for round_number in count():
        hypothesis.seed(seed * 10**6 + round_number)(search)()


def library_functions(bug):
    """Every function in the library's files that a sample call enters.

    Instrumenting all that a large library imports would take longer than the trial itself.
    """
    judge, files = make_judge(bug), set()
    sys.setprofile(lambda frame, event, argument: files.add(frame.f_code.co_filename))
    judge([b"a sample text", b"another sample"][: arity(bug)])
    sys.setprofile(None)
    files = {file for file in files if Path(file).is_relative_to(bug.adapter.parent)}
    functions = (each for each in gc.get_objects() if isinstance(each, FunctionType))
    return [function for function in functions if function.__code__.co_filename in files]


def plain_atheris(bug, seconds, seed):
    import atheris

    atheris.enabled_hooks.add("RegEx")
    atheris.enabled_hooks.add("str")
    measure = referee(bug)
    for function in library_functions(bug):
        atheris.instrument_func(function)

    def take(provider, length):
        if bug.takes == "text":
            return provider.ConsumeUnicodeNoSurrogates(length).encode()
        return provider.ConsumeBytes(length).translate(ASCII if bug.takes == "ascii" else None)

    @atheris.instrument_func
    def search(data):
        provider = atheris.FuzzedDataProvider(data)
        lengths = [provider.ConsumeIntInRange(0, len(data)) for _ in range(arity(bug) - 1)]
        measure([take(provider, length) for length in (*lengths, len(data))])

    atheris.Setup(["atheris", f"-seed={seed + 1}", f"-max_len={arity(bug) * LONGEST}"], search)
    atheris.Fuzz()


def with_ncdfuzz(bug, seconds, seed):
    import ncdfuzz
    from ncdfuzz.model.results import Found
    from ncdfuzz.workers.pool import LocalPool

    # No event marks the moment when the worker is ready, which is when the search starts.
    start_workers = LocalPool.start

    def start_workers_and_clock(*arguments, **keywords):
        start_workers(*arguments, **keywords)
        start_clock()

    LocalPool.start = start_workers_and_clock
    latest = {}

    def on_event(event):
        # ncdfuzz also reports any exception, which is another bug than the one that is sought.
        if isinstance(event, Found) and event.case.check == bug.check:
            clocks = read_clocks()
            if make_judge(bug)(event.case.data) <= 0:
                sys.exit(
                    f"The plain call does not confirm ncdfuzz's find: {event.case.data!r:.200}"
                )
            finish(clocks, event.case.data)
        latest.update(cpu_seconds(known_pids))

    options = {"checks": bug.check, "min_size": bug.min_size, "text": bug.takes != "bytes"}
    if bug.takes == "ascii":
        options["alphabet_hex"] = "00-7f"
    if bug.distance:
        options["distance"] = f"{bug.adapter}:distance"
    else:
        compress, decompress = load(bug)
        codec = ncdfuzz.Compressor(name="codec", compress=compress, decompress=decompress)
        options["compressor"] = codec
    try:
        ncdfuzz.fuzz(**options, time=seconds, seed=seed, jobs=1, cold=True, on_event=on_event)
    except ncdfuzz.TargetFault as fault:
        # A codec that raises ends the search, and the error names the input. That is a find too.
        clocks = latest | read_clocks()
        raised = fault.inputs and bug.compress and "raised" in str(fault)
        if raised and make_judge(bug)(fault.inputs[:1]) > 0:
            finish(clocks, fault.inputs[:1])
        finish(clocks, error=str(fault))
    finish(latest | read_clocks())


def witness(bug, seconds, seed):
    referee(bug)(bug.witness_inputs())
    finish(read_clocks())


CONTENDERS = {
    "ncdfuzz": with_ncdfuzz,
    "atheris": plain_atheris,
    "hypothesis": plain_hypothesis,
    "blind": blind,
    "witness": witness,
}

if __name__ == "__main__":
    contender, fields, seconds, seed, descriptor = sys.argv[1:]
    channel, known_pids = os.fdopen(int(descriptor), "w"), []
    bug = Bug(**json.loads(fields))
    sys.path.insert(0, str(bug.adapter.parent))
    tune_allocator()
    CONTENDERS[contender](bug, float(seconds), int(seed))
