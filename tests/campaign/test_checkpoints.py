"""What a long run leaves in the corpus, killed or not."""

import subprocess
import sys
import time

import pytest

import ncdfuzz
from ncdfuzz.campaign import checkpoint
from ncdfuzz.model.results import Progress

EAGER = "from ncdfuzz.campaign import checkpoint; checkpoint.EVERY_S = 0; import ncdfuzz.__main__"
QUICK = {"seed": 1, "jobs": 1, "max_size": 256, "engine": "anneal"}


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(checkpoint, "EVERY_S", 0)


def test_the_finds_of_a_killed_run_reach_the_next(run, cli, module, tmp_path, wait_until):
    module()
    target = ["--compressor", "mine.py:square"]
    command = [sys.executable, "-c", EAGER, "run", *target, "--time", "600", "--jobs", "1"]
    with subprocess.Popen([*command, "--max-size", "256"], cwd=tmp_path) as parent:
        try:
            wait_until(lambda: list(tmp_path.glob("corpus/*/upper-*.json")))
        finally:
            parent.kill()
    left = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("corpus/*/*.json")}
    assert cli("replay", *target, "--json", status=0).json["counts"]["reproduced"] == len(left)

    [result] = run(*target, "--fail-on", "new", "--json", evals=1, status=1).json["results"]
    assert set(result["replayed"]) == left
    assert result["checks"]["upper"]["worst"]["path"] in set(result["saved"]) - left
    kept = cli("corpus", "prune", "--json", status=0).json["kept"]
    assert kept and not left.intersection(kept)


def long_slope(x: bytes, y: bytes):
    """On any seed the worst case improves again and again, over many reports of progress."""
    time.sleep(0.001)
    return sum(x) / 100


@pytest.mark.parametrize("seed", [1, 2])
def test_a_checkpoint_is_deleted_once_a_better_case_is_found(eager, tmp_path, seed):
    seen = []

    def look(event):
        if isinstance(event, Progress):
            seen.append(set(tmp_path.glob("*/*")))

    options = QUICK | {"checks": "upper", "corpus": tmp_path, "evals": 1000, "seed": seed}
    result = ncdfuzz.fuzz(distance=long_slope, on_event=look, **options)
    assert max(map(len, seen)) <= 3 < len(set().union(*seen))
    assert set(tmp_path.glob("*/*")) == set(result.saved)


def test_a_run_does_not_rely_on_the_checkpoints_of_another(eager, tmp_path):
    options = {"distance": lambda x, y: 2, "corpus": tmp_path, "evals": 50, **QUICK}
    others = []

    def start_another(event):
        if not others and list(tmp_path.glob("*/*")):
            others.append(ncdfuzz.fuzz(**options))

    ncdfuzz.fuzz(on_event=start_another, **options)
    assert others[0].replayed
    assert list(tmp_path.glob("*/*")) == [others[0].checks["upper"].worst.path]
