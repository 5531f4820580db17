import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from ncdfuzz.corpus.store import save_case
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import Concatenation, TargetSpec
from ncdfuzz.registry.targets import make_policy, open_target
from ncdfuzz.workers.admission import sampled_build

FAULTY_NCD = """\
import zlib

def ncd(x, y):
    cx, cy, cxy = (len(zlib.compress(data)) for data in (x, y, x + y))
    return (cxy - min(cx, cy)) / max(cx, cy)
"""


@pytest.fixture
def save(tmp_path, stock_zlib):
    """Measure a real violation and save it below `tmp_path`; `edits` then change its file."""

    def save(
        name="deflate",
        inputs=(b"aaaa", b"aaaa"),
        *,
        kind="plugin",
        check="lower",
        policy="raw",
        tolerance=0.0,
        join=Concatenation(),
        text=False,
        by="test",
        **edits,
    ):
        target = open_target(TargetSpec(kind, name, join, text), tmp_path)
        target = replace(target, build=sampled_build(target, make_policy("raw")))
        case = judge_case(Meter(target, make_policy(policy)), check, inputs, tolerance, by=by)
        assert case.verdict.violated, case.verdict
        path = save_case(case, tmp_path / "corpus").path
        if edits:
            path.write_text(json.dumps(json.loads(path.read_text()) | edits))
        return path

    return save


@pytest.fixture
def mine(tmp_path):
    """mine.py, whose `ncd` is the textbook formula over zlib."""
    path = tmp_path / "mine.py"
    path.write_text(FAULTY_NCD)
    return path


@pytest.fixture
def run_pytest(forked, tmp_path):
    """pytest in `tmp_path`. Only a `fresh` one has imported nothing, and finds plugins itself."""

    def run(*arguments, fresh=False):
        arguments = ["-q", "-ra", *map(str, arguments)]
        if fresh:
            command, variables = [sys.executable, "-m", "pytest", *arguments], {"COLUMNS": "300"}
            return subprocess.run(
                command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
            )
        source = f"import pytest, sys; sys.exit(pytest.main({arguments}))"
        variables = {"COLUMNS": "300", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.CompletedProcess(
            arguments, *forked(source, tmp_path, [tmp_path], **variables)
        )

    return run
