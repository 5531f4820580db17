"""The outcomes of one case, through the implementation that the command and pytest share."""

import re
import zlib
from dataclasses import replace

import pytest

from ncdfuzz import BadInput, Compressor, Factory, Policy, Unavailable, load_case
from ncdfuzz.corpus import replay
from ncdfuzz.corpus.replay import Replayer
from ncdfuzz.corpus.resolve import same_code, target_filter, target_for
from ncdfuzz.corpus.store import shipped_corpus
from ncdfuzz.model.policy import raw_ratio
from ncdfuzz.model.target import Concatenation, TargetSpec
from ncdfuzz.registry.catalog import catalog
from ncdfuzz.registry.selection import Selection

AXIOMS = {
    "identity": (b"abcdefgh",),
    "symmetry": (b"a", b"baaa"),
    "triangle": (b"aaaa", b"b", b"aaaa"),
    "idempotency": (b"abcdefgh",),
    "monotonicity": (b"aaaa", b"aaaa"),
}


@pytest.fixture
def again(tmp_path):
    """In this process, and with any distance function accepted, so that its cases are facts."""

    def again(path, *, against=None, expect_fixed=False, **named):
        named = {kind: [name] for kind, name in named.items()}
        selection = Selection.from_settings(named | {"accept": named.get("distance", ())}, tmp_path)
        [result] = Replayer(selection, against, expect_fixed, inline=True).replay([load_case(path)])
        return result

    return again


def retarget(path, name, kind="distance"):
    path.write_text(
        path.read_text().replace(
            f'"kind": "{kind}", "name": "{load_case(path).target.name}"',
            f'"kind": "{kind}", "name": "{name}"',
        )
    )
    return path


def test_same_sizes_reproduce(save, again):
    path = save("gzip", (b"pewpew", b"pewpew"))
    result = again(path)
    assert (result.outcome, result.outcome.status) == ("reproduced", 0)
    assert (result.path, result.target, result.check) == (path, "gzip", "lower")
    assert result.now.sizes == result.saved.sizes == (26, 26, 25)
    assert result.message == "It still breaks `lower`: (25 - 26) / 26 = -0.0385."


def test_the_cases_own_join_is_used(save, again):
    assert again(save("gzip", (b":-) :-)",) * 2, join=Concatenation(b" ", 3))).now.sizes == (
        24,
        24,
        23,
    )


@pytest.mark.parametrize("check", AXIOMS)
def test_axioms_reproduce(save, again, check):
    assert again(save(inputs=AXIOMS[check], check=check, tolerance=0.01)).outcome == "reproduced"


def test_other_sizes_on_the_same_build_fail(save, again):
    result = again(save(sizes=[12, 12, 10]))
    assert (result.outcome, result.outcome.status) == ("failed", 1)
    assert "now gives sizes 12, 12, 11, not sizes 12, 12, 10" in result.message


def test_other_sizes_are_drift_where_they_vary_by_process(save, again):
    pytest.importorskip("isal")
    path = save("isal", load_case(next((shipped_corpus() / "isal").glob("lower-*"))).inputs)
    path.write_text(re.sub(r'"sizes": \[\d+', '"sizes": [999', path.read_text()))
    result = again(path)
    assert (result.outcome, result.outcome.status) == ("drift", 0)
    assert "It gave sizes 999" in result.message


def test_an_edited_input_fails_though_it_breaks_nothing(save, again):
    assert again(save(y={"text": "abcde"})).outcome == "failed"


def test_an_axiom_fails_when_only_its_other_sizes_change(save, again):
    for z in ("aaaaaa" * 40, "unrelated to either"):
        path = save(inputs=AXIOMS["triangle"], check="triangle", z={"text": z})
        result = again(path)
        assert result.now.sizes == result.saved.sizes
        assert result.outcome == "failed"
        assert result.saved.working in result.message


def test_a_changed_depth_fails(save, again):
    assert again(save(depth=0.5)).outcome == "failed"


def test_another_build_with_the_same_sizes_reproduces(save, again):
    assert again(save(build="zlib 0.1")).outcome == "reproduced"


@pytest.mark.parametrize(("y", "state"), [("aaaa", "still breaks"), ("abc", "no longer breaks")])
def test_other_sizes_on_another_build_are_drift(save, again, y, state):
    result = again(save(build="zlib 0.1", sizes=[9, 9, 8], y={"text": y}))
    assert (result.outcome, result.outcome.status) == ("drift", 0)
    assert "zlib 0.1 gave sizes 9, 9, 8" in result.message
    assert state in result.message


def test_a_broken_guarantee_fails_even_on_drift(save, again, monkeypatch):
    boast = Policy(name="boast", formula=raw_ratio, guarantees=["lower"])
    monkeypatch.setattr(replay, "all_policies", lambda: [boast])
    result = again(save(build="zlib 0.1", sizes=[9, 9, 8]))
    assert result.outcome == "failed"
    assert result.message == "Policy boast guarantees `lower`, but breaks it at sizes (12, 12, 11)."


def test_a_mended_policy_is_a_fix(save, again):
    path = save()
    path.write_text(path.read_text().replace('"raw"', '"floor"'))
    assert again(path).outcome == "fixed"


@pytest.mark.parametrize("old", ['"deflate"', '"raw"'])
def test_a_missing_plugin_is_a_skip_that_says_what_to_do(save, again, old):
    path = save()
    path.write_text(path.read_text().replace(old, '"absent"'))
    result = again(path)
    assert (result.outcome, result.outcome.status) == ("skipped", 0)
    assert "'absent'. Install it, or name its file with --load" in result.message


def test_a_bad_parameter_is_an_error_that_names_the_file(save, again):
    path = retarget(save(), "deflate:level=99", "plugin")
    result = again(path)
    assert (result.outcome, result.outcome.status) == ("error", 2)
    assert str(path) in result.message


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("return 0.0", "fixed"),
        ("return -1e-12", "fixed"),
        ("return -1 / 12 + 1e-13", "reproduced"),
        ("return -0.5", "drift"),
        ("return 1.5", "drift"),
        ("return float('nan')", "failed"),
        ("raise ValueError", "failed"),
        ("return 'zero'", "fault"),
    ],
)
def test_an_edited_distance_function(save, again, mine, body, outcome):
    path = retarget(save("mine.py:ncd", kind="distance"), "edited.py:ncd")
    mine.with_name("edited.py").write_text(f"def ncd(x, y):\n    {body}\n")
    assert again(path, distance="edited.py:ncd").outcome == outcome


def test_a_fix_outside_the_functions_own_file_is_still_a_fix(save, again, mine):
    path = save("mine.py:ncd", kind="distance", y={"text": "other"})
    assert again(path, distance="mine.py:ncd").outcome == "fixed"


def test_a_distance_functions_axiom_can_be_fixed(save, again, mine):
    path = save("mine.py:ncd", AXIOMS["symmetry"], kind="distance", check="symmetry")
    assert again(path, distance="mine.py:ncd").outcome == "reproduced"
    path.write_text(path.read_text().replace('"baaa"', '"b"'))
    assert again(path, distance="mine.py:ncd").outcome == "fixed"


def test_a_case_within_its_tolerance_does_not_reproduce(save, again):
    path = save(inputs=AXIOMS["identity"], check="identity", tolerance=0.01)
    path.write_text(path.read_text().replace("0.01,", "0.9,"))
    assert again(path).outcome == "failed"


def test_sizes_of_zero_on_another_build_are_drift(save, again):
    path = save(inputs=AXIOMS["identity"], check="identity", build="zlib 0.1")
    path.write_text(path.read_text().replace('"strip": 0', '"strip": 99'))
    result = again(path)
    assert result.outcome == "drift"
    assert "gives no distance" in result.message


def test_a_fault_gives_its_input(save, again):
    path = retarget(save("zlib:compress", kind="compressor"), "zlib:crc32", "compressor")
    result = again(path, compressor="zlib:crc32")
    assert (result.outcome, result.outcome.status) == ("fault", 3)
    assert result.message.endswith("'returns bytes': returned int, not bytes (input: 'aaaa')")


def test_an_undefined_distance_reproduces_and_can_be_fixed(save, again, tmp_path):
    (tmp_path / "ratio.py").write_text("def ncd(x, y):\n    return len(x) / len(y)\n")
    path = save("ratio.py:ncd", (b"", b""), kind="distance", check="defined")
    assert again(path, distance="ratio.py:ncd").outcome == "reproduced"
    path.write_text(path.read_text().replace('"depth": 0.0', '"depth": 1.0'))
    assert "The same build" in again(path, distance="ratio.py:ncd").message
    (tmp_path / "guarded.py").write_text("def ncd(x, y):\n    return 0\n")
    assert again(retarget(path, "guarded.py:ncd"), distance="guarded.py:ncd").outcome == "fixed"


def test_a_users_compressor_is_fixed_only_by_a_new_build(save, again):
    named = {"compressor": "zlib:compress"}
    path = save("zlib:compress", kind="compressor", y={"text": "abc"})
    assert again(path, **named).outcome == "failed"
    save("zlib:compress", kind="compressor", build="older")
    assert again(path, **named).outcome == "fixed"


def test_expect_fixed_fails_only_what_still_breaks(save, again, mine):
    assert again(save(), expect_fixed=True).outcome == "failed"
    assert "The same build" in again(save(sizes=[1, 1, 0]), expect_fixed=True).message
    path = save("mine.py:ncd", kind="distance", y={"text": "other"})
    assert again(path, expect_fixed=True, distance="mine.py:ncd").outcome == "fixed"


def test_against_needs_no_permission_and_keeps_the_join(save, again, mine):
    assert again(save("mine.py:ncd", kind="distance"), against="gzip").outcome == "carried"
    result = again(save(join=Concatenation(strip=6)), against="brotli")
    assert (result.outcome, result.outcome.status, result.now.sizes) == ("lost", 0, (2, 2, 4))


@pytest.mark.parametrize(
    ("kind", "details", "check", "tolerance", "outcome"),
    [
        ("compressor", {"decompressor": "a:c"}, "roundtrip", 0.0, "lost"),
        ("distance", {"scale": 100}, "lower", 0.0, "carried"),
        ("distance", {"scale": 100}, "threshold", -10.0, "carried"),  # the NCD is -1/12
        ("distance", {"scale": 100}, "threshold", -5.0, "lost"),
    ],
)
def test_against_takes_cases_with_a_scale_or_a_decompressor(
    save, kind, details, check, tolerance, outcome
):
    case, target = load_case(save()), TargetSpec(kind, "a:b", **details)
    inputs = case.inputs[: 1 if check == "roundtrip" else 2]
    case = replace(case, target=target, check=check, tolerance=tolerance, inputs=inputs)
    [result] = Replayer(Selection(), "deflate", inline=True).replay([case])
    assert result.outcome == outcome, result.message


@pytest.mark.parametrize("kind", ["distance", "compressor", "command"])
def test_a_case_never_runs_what_it_names(save, tmp_path, kind):
    (tmp_path / "mark.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nf = len\n")
    name = f"touch {tmp_path / 'ran'} '<'" if kind == "command" else "mark.py:f"
    case = replace(load_case(save()), target=TargetSpec(kind, name))
    other_kind = "distance" if kind == "compressor" else "compressor"
    chosen = {"all": True, kind: ["mark.py:g"], other_kind: [name]}
    with pytest.raises(Unavailable, match=f"ncdfuzz --{kind} "):
        target_for(case.target, Selection.from_settings(chosen, tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("saved_as", ["mine:ncd", "./mine.py:ncd", "mine.py:ncd"])
def test_a_file_and_its_module_name_one_function(save, again, mine, saved_as):
    path = retarget(save("mine.py:ncd", kind="distance"), saved_as)
    assert again(path, distance="mine.py:ncd").outcome == "reproduced"


@pytest.mark.parametrize("name", ["tests:<lambda>", "__main__:ncd"])
def test_a_nameless_function_is_not_blamed_on_a_missing_flag(save, again, mine, name):
    result = again(retarget(save("mine.py:ncd", kind="distance"), name))
    assert result.outcome == "error"
    assert "no name to import it by" in result.message


def test_flags_choose_targets(tmp_path):
    plain, spaced = (
        TargetSpec("plugin", "deflate"),
        TargetSpec("plugin", "deflate", Concatenation(b" ")),
    )
    others = [TargetSpec("plugin", "deflate:level=9"), TargetSpec("distance", "a:b")]

    def chosen(**settings):
        accepts = target_filter(Selection.from_settings(settings, tmp_path))
        return list(filter(accepts, [plain, spaced, *others]))

    assert chosen() == [plain, spaced, *others]
    assert chosen(plugin=["deflate:level=6"]) == [plain, spaced]
    assert chosen(separator=" ") == [spaced]
    assert chosen(all=True) == [plain, spaced, others[0]]
    assert chosen(distance=["a.py:b"]) == [others[1]]
    with pytest.raises(BadInput, match="Did you mean 'deflate'"):
        chosen(plugin=["defalte"])


@pytest.mark.parametrize(
    ("kind", "one", "other", "same"),
    [
        ("distance", "./lib/a.js:f", "lib/a.js:f", True),
        ("distance", "./a.js:f", "a.js:f", True),
        ("distance", "./a.js", "a.js:default", True),
        ("distance", "lib/a.js:f", "lib.a.js:f", False),
        ("distance", "lib/a.py:f", "a.py:f", False),
        ("command", "bin/a.py:f", "bin.a:f", False),
    ],
)
def test_spellings_of_one_target(kind, one, other, same):
    assert same_code(TargetSpec(kind, one), TargetSpec(kind, other)) == same


def test_a_broken_plugin_is_a_fault_and_not_a_skip(save, again, monkeypatch):
    monkeypatch.setitem(catalog().broken, "cracked", "it raised")
    assert again(retarget(save(), "cracked", "plugin")).outcome == "fault"


@pytest.mark.parametrize(("samples", "outcome"), [(", samples other", "drift"), ("", "fixed")])
def test_a_function_that_holds_on_another_library_is_not_called_fixed(
    save, again, mine, samples, outcome
):
    code = load_case(save("mine.py:ncd", kind="distance")).build.partition(", samples")[0]
    path = save("mine.py:ncd", kind="distance", y={"text": "other"}, build=code + samples)
    assert again(path, distance="mine.py:ncd").outcome == outcome


@pytest.fixture
def lossy(monkeypatch):
    """A plugin whose decoder gives nothing back."""
    made = Compressor(name="lossy", compress=zlib.compress, decompress=lambda stream: b"")
    section = catalog().compressors
    monkeypatch.setitem(section.factories, "lossy", Factory(name="lossy", make=lambda: made))
    monkeypatch.setattr(section, "_made", {})


def test_a_broken_decoder_fails_its_own_case_and_is_a_fault_for_others(save, again, lossy):
    result = again(save("lossy", (b"a",), check="roundtrip"))
    assert result.outcome == "failed" and result.message.endswith("fails until it is fixed.")
    assert again(save("lossy")).outcome == "fault"


def test_a_functions_failure_says_how_to_accept_it(save, mine, tmp_path):
    case = load_case(save("mine.py:ncd", kind="distance"))
    selection = Selection.from_settings({"distance": ["mine.py:ncd"]}, tmp_path)
    [result] = Replayer(selection, inline=True).replay([case])
    assert "list it under `accept`" in result.message


def test_a_policys_broken_promise_cannot_be_accepted(save, again, monkeypatch):
    boast = Policy(name="boast", formula=raw_ratio, guarantees=["symmetry"])
    monkeypatch.setattr(replay, "policy_for", lambda case: boast)
    result = again(save(inputs=AXIOMS["symmetry"], check="symmetry"))
    assert result.outcome == "failed" and "accept" not in result.message


def test_a_case_of_an_unknown_check_is_an_error_of_its_own(save, again):
    path = save()
    path.write_text(path.read_text().replace('"lower"', '"absent"'))
    result = again(path)
    assert result.outcome == "error" and "provides the check 'absent'" in result.message
