"""Fuzz ncdfuzz's own parsers with atheris: case files, recipes, target names or data files.

    python benchmarks/fuzz_readers.py case|recipe|name|data -max_total_time=60

Any further arguments go to libFuzzer. A parser must return a result or raise `BadInput`. If it
does anything else, libFuzzer stops and saves the input in the current folder.
"""

import json
import sys
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ncdfuzz"]):
    from ncdfuzz.corpus.format import case_name, decode_input, dump_case, load_case
    from ncdfuzz.data.dataset import Layout
    from ncdfuzz.data.reader import read_dataset, read_items_or_matrix
    from ncdfuzz.model.errors import BadInput
    from ncdfuzz.model.recipe import Noise, Segment, expand
    from ncdfuzz.model.reference import parse_reference
    from ncdfuzz.model.target import escape_separator, unescape_separator
    from ncdfuzz.registry.catalog import catalog

GOLDEN = Path(__file__).parent.parent / "tests" / "corpus" / "golden"
SCRATCH = tempfile.TemporaryDirectory()
CATALOGS = catalog().compressors, catalog().policies
DATA_FILES = {
    "a.csv": b'Title\nlabel,text\nham,"a, b"\nspam,c\n',
    "a.tsv": b"\ta\tb\na\t0\t0.5\nb\t0.5\t0\n",
    "a.jsonl": b'{"text": "a", "label": 1}\n["b", null]\n',
    "a.phy": b"3\nant\nbee 0.1\ncow 0.2 0.3\n",
    "a.txt": b">one\nACGT\n>two\nAC-T\n",
}


def write(name, content):
    path = Path(SCRATCH.name, name)
    path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
    path.write_bytes(content)
    return path


def read(content):
    return load_case(write("case.json", content))


def fuzz_case(data):
    try:
        case = read(data)
    except BadInput:
        return
    assert case.target.label.isprintable() and "/" not in case.target.folder + case_name(case)
    assert read(dump_case(case).encode()) == case


def fuzz_recipe(data):
    """Build valid recipes and check their bytes, since a mutated one would fail its checksum."""
    draw = atheris.FuzzedDataProvider(data)
    number = draw.ConsumeIntInRange
    segments, expected = [], b""
    for _ in range(number(0, 3)):
        if draw.ConsumeBool():
            noise = Noise(number(0, 2**64), number(1, 9000), number(1, 256), number(0, 255))
            unit, whole = {"noise": noise._asdict()}, expand((Segment(noise, noise.period),))
        else:
            whole = draw.ConsumeBytes(number(1, 9)) or b"a"
            unit = {"hex": whole.hex()}
        length, start = number(1, 9000), number(0, 20000)
        segments.append({"unit": unit, "length": length, "start": start})
        expected += (whole * ((start + length) // len(whole) + 1))[start : start + length]
    document = {"recipe": segments, "sha256": sha256(expected).hexdigest()}
    assert expand(decode_input(json.loads(json.dumps(document)))) == expected


def fuzz_name(data):
    text = data.decode(errors="surrogateescape")
    for listing in CATALOGS:
        with suppress(BadInput):
            name = listing.get(text).name
            assert listing.get(name).name == name
    with suppress(BadInput):
        parse_reference(text)
    assert unescape_separator(escape_separator(data).encode()) == data


def fuzz_data(data):
    for name in DATA_FILES:
        path = write(name, data)
        with suppress(BadInput):
            read_items_or_matrix(path, Layout())
        with suppress(BadInput):
            dataset = read_dataset(path, labelled=True)
            assert len(dataset.items) == len(dataset.names) == len(dataset.labels) > 0


def seeds(reader):
    if reader == "data":
        return DATA_FILES.values()
    if reader == "case":
        return [path.read_bytes() for path in GOLDEN.iterdir()]
    return [
        f"{name}:{key}={parameter.default}".encode()
        for listing in CATALOGS
        for name, factory in listing.factories.items()
        for key, parameter in factory.parameters.items()
    ]


if __name__ == "__main__":
    program, reader, *flags = sys.argv
    corpus = Path(SCRATCH.name, "corpus")
    corpus.mkdir()
    for index, seed in enumerate(seeds(reader)):
        (corpus / str(index)).write_bytes(seed)
    atheris.Setup([program, "-timeout=10", *flags, str(corpus)], globals()[f"fuzz_{reader}"])
    atheris.Fuzz()
