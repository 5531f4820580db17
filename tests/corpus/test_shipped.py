"""The shipped records are true, and a search that is not cold starts from them."""

import runpy
from pathlib import Path

import pytest

import ncdfuzz
from ncdfuzz.corpus.store import case_files, load_cases, shipped_corpus, shipped_inputs
from ncdfuzz.model.errors import Unavailable
from ncdfuzz.model.target import TargetSpec

SCRIPT = Path(__file__).parents[2] / "docs" / "generate" / "records.py"
NAMES = sorted({file.parent.name for file in case_files([shipped_corpus()])})


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_no_shipped_case_beats_the_record_of_another_compressor(name):
    script = runpy.run_path(str(SCRIPT))
    kept_cases = script["held_by"](name)
    try:
        build = script["meter_of"](name).target.build
    except Unavailable as error:
        pytest.skip(str(error))
    if build not in {case.build for case in kept_cases}:
        pytest.skip(f"the records were not made with {build}")
    beating = script["challengers"](name, kept_cases, load_cases([shipped_corpus()]))
    assert [(case.found, case.value) for case in beating] == []


def test_every_shipped_pair_is_a_start_and_the_targets_own_come_first():
    starts = list(shipped_inputs(TargetSpec("plugin", "bz2")))
    own = {(case.inputs, case.check) for case in load_cases([shipped_corpus() / "bz2"])}
    assert set(starts[: len(own)]) == own
    assert set(starts) == {(case.inputs, case.check) for case in load_cases([shipped_corpus()])}


def test_a_compressor_without_records_starts_from_those_of_others():
    pytest.importorskip("cramjam")
    import cramjam

    def compress(data):
        return bytes(cramjam.snappy.compress_raw(data))

    options = {"evals": 4000, "max_size": 256, "seed": 1, "jobs": 1, "engine": "anneal"}
    warm, cold = (ncdfuzz.fuzz(compress, cold=c, **options).checks["upper"] for c in (False, True))
    assert warm.worst.value > 12 > cold.worst.value


def test_shipped_files_stay_small():
    assert max(file.stat().st_size for file in case_files([shipped_corpus()])) < 8192
