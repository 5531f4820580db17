"""What a cold search must find. Budgets are upper limits: most tests stop at their find."""

import gzip
import shutil
import zlib

import pytest

import ncdfuzz
from ncdfuzz.model.results import Found

pytestmark = pytest.mark.usefixtures("stock_zlib")


class Enough(Exception):
    pass


def find(depths, *target, seed=1, evals=300_000, **options):
    """Search until each check in `depths` is violated by more than its depth."""
    cases = {}

    def note(event):
        if isinstance(event, Found) and event.case.verdict.depth > depths.get(event.case.check, 9):
            cases[event.case.check] = event.case
        if cases.keys() == depths.keys():
            raise Enough

    with pytest.raises(Enough):
        ncdfuzz.fuzz(*target, evals=evals, seed=seed, jobs=1, cold=True, on_event=note, **options)
    return cases


def ncd(x, y, compress=zlib.compress):
    cx, cy, cxy = (len(compress(data)) for data in (x, y, x + y))
    return (cxy - min(cx, cy)) / max(cx, cy)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))]
)
def test_deflate_breaks_both_bounds(run, tmp_path, seed):
    done = run("--plugin", "deflate", "--cold", "--json", evals=20_000, seed=seed, status=1)
    [result] = done.json["results"]
    assert (done.json["seed"], result["target"], result["policy"]) == (seed, "deflate", "raw")
    smallest = ncdfuzz.load_case(tmp_path / result["checks"]["lower"]["smallest"]["path"])
    worst = ncdfuzz.load_case(tmp_path / result["checks"]["upper"]["worst"]["path"])
    assert ncd(smallest.x, smallest.y) < 0
    assert len(smallest.x + smallest.y) <= 8
    assert ncd(worst.x, worst.y) == result["checks"]["upper"]["worst"]["value"] > 1.1
    assert not result["checks"]["defined"]["violated"]


@pytest.mark.parametrize("engine", ["anneal", "atheris", "hypothesis"])
def test_each_engine_finds_a_negative_pair_alone(engine):
    if engine == "atheris":
        pytest.importorskip("atheris")
    case = find({"lower": 0}, "deflate", engine=engine, max_size=256)["lower"]
    assert case.found["by"] in ({"anneal", "sweep"} if engine == "anneal" else {engine})
    assert ncd(case.x, case.y) < 0


def test_brotli_goes_negative():
    import brotli

    case = find({"lower": 0}, "brotli", checks="lower", max_size=256)["lower"]
    assert ncd(case.x, case.y, brotli.compress) < 0


def test_clamp_holds(run, tmp_path):
    shown = run("--plugin", "deflate", "--policy", "clamp", evals=5000, status=0).stdout
    assert shown.count("no violation found") == 3
    assert "does not prove that there is no violation" in shown
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_floor_breaks_the_upper_bound_only(run):
    done = run("--plugin", "deflate", "--policy", "floor", "--json", evals=10_000, status=1)
    checks = done.json["results"][0]["checks"]
    assert [name for name, check in checks.items() if check["violated"]] == ["upper"]


@pytest.mark.parametrize("name", ["zlib_ncd", pytest.param("arith_ncd", marks=pytest.mark.slow)])
def test_textdistance_breaks_both_bounds(name):
    function = getattr(pytest.importorskip("textdistance"), name)
    options = {"distance": f"textdistance:{name}", "text": True, "max_size": 32}
    cases = find({"lower": 0, "upper": 0}, evals=20_000, **options)
    low, high = (function(*(d.decode() for d in cases[n].data)) for n in ("lower", "upper"))
    assert low < 0 and high > 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["zlib_ncd", "arith_ncd"])
def test_textdistance_breaks_both_bounds_with_default_settings(cli, name):
    pytest.importorskip("textdistance")
    done = cli("run", "--distance", f"textdistance:{name}", "--text", "--json", status=1)
    checks = done.json["results"][0]["checks"]
    assert checks["lower"]["worst"]["value"] < 0 and checks["upper"]["worst"]["value"] > 1


def test_rounding_is_no_violation(run):
    pytest.importorskip("textdistance")
    run("--distance", "textdistance:sqrt_ncd", "--text", evals=3000, status=0)


def test_identity_fails_past_the_window():
    case = find({"identity": 0.9}, "gzip", checks="identity", tolerance=0.9)["identity"]
    assert ncd(case.x, case.x, gzip.compress) > 0.9


@pytest.mark.slow
def test_axioms_are_minimized_saved_and_replayed(run, cli, tmp_path):
    def size(data):
        return len(zlib.compress(data))

    broken = {
        "identity": lambda x: ncd(x, x) != 0,
        "symmetry": lambda x, y: ncd(x, y) != ncd(y, x),
        "triangle": lambda x, y, z: ncd(x, y) > ncd(x, z) + ncd(z, y),
        "idempotency": lambda x: size(x + x) != size(x),
        "monotonicity": lambda x, y: size(x + y) < size(x),
        "distributivity": lambda x, y, z: size(x + y) + size(z) > size(x + z) + size(y + z),
    }
    done = run("--plugin", "deflate", "--check", ",".join(broken), "--json", evals=30_000, status=1)
    [result] = done.json["results"]
    for name, is_broken in broken.items():
        case = ncdfuzz.load_case(tmp_path / result["checks"][name]["smallest"]["path"])
        assert is_broken(*case.data), name
        assert sum(case.lengths) <= 24, name
    assert cli("replay", "--json", status=0).json["counts"]["reproduced"] == len(result["saved"])


def test_text_is_valid_and_not_only_ascii(run, module, tmp_path):
    module("def accents(x, y):\n    return 0.5 if (x + y + '').isascii() else 1.5\n")
    done = run("--distance", "mine.py:accents", "--text", "--json", evals=3000, status=1)
    checks = done.json["results"][0]["checks"]
    case = ncdfuzz.load_case(tmp_path / checks["upper"]["smallest"]["path"])
    assert len((case.x + case.y).decode()) == 1
    assert not checks["defined"]["violated"]


@pytest.mark.skipif(not shutil.which("cat"), reason="needs cat")
def test_a_program_is_a_target(run):
    done = run("--command", "cat", "--json", evals=20, status=1)
    assert done.json["results"][0]["checks"]["defined"]["smallest"]["sizes"] == [0, 0, 0]
