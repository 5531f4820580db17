import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from ncdfuzz.corpus.store import save_case
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import Join, TargetSpec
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
        join=Join(),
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
def run_pytest(tmp_path):
    """pytest in `tmp_path`, with no plugin but those given."""

    def run(*arguments, autoload=False):
        quiet = {} if autoload else {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-ra", *arguments],
            cwd=tmp_path,
            env=os.environ | quiet | {"COLUMNS": "300"},
            capture_output=True,
            text=True,
            check=False,
        )

    return run
