"""A new atheris that drops a private name must fail here, and not silently find less."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("atheris"), reason="atheris has no wheel here")

SOURCE = """
import re
from ncdfuzz.search.engines.atheris import internals

internals.load_libfuzzer()
import atheris

@atheris.instrument_func
def compare(number):
    return number < 1234

with internals.noting_comparisons() as seen:
    compare(7)
assert {7, 1234} in map(set, seen), seen
edges = internals.FakeEdges()
assert callable(atheris._trace_branch)
learnt = []
internals.hook_patterns(learnt.append)
re.compile("ab[c]")
assert learnt == ["abc"], learnt
"""


def test_every_private_name_still_does_its_job():
    done = subprocess.run([sys.executable, "-c", SOURCE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
