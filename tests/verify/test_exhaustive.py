import json
import math
import zlib
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, product

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ncdfuzz import BadInput, Compressor, TargetFault
from ncdfuzz.corpus.format import decode_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.registry.targets import all_policies, make_policy, make_target
from ncdfuzz.report.verification import show_progress, verification_document
from ncdfuzz.verify import exhaustive, sweep
from ncdfuzz.verify.exhaustive import verify
from ncdfuzz.verify.pairs import AllPairs
from ncdfuzz.workers.pool import InlinePool, LocalPool

RAW = make_policy("raw")


def erratic(data):
    """Sizes with no symmetry at all, so that a misplaced index changes the result."""
    return bytes(zlib.crc32(data) % 7)


def wide(data):
    return bytes(zlib.crc32(data) % 3000)


def odd_distance(x, y):
    number = zlib.crc32(x + b"|" + y) % 12
    return math.nan if number == 11 else (number - 2) / (number % 5)


def first_byte(target, x, y):
    return f"starts with {x[:1].hex()}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    # It would read each of pytest's modules. test_resuming.py has the edits that it is there for.
    monkeypatch.setattr(sweep, "loaded_code", lambda target, reported: {})

    def call(target, domain, policy=RAW, **options):
        return verify(
            target, policy, domain, **{"pool_for": InlinePool, "state_in": tmp_path} | options
        )

    return call


@pytest.fixture
def small_steps(monkeypatch):
    """Many blocks, with a save after each, as in a long run."""
    monkeypatch.setattr(sweep, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(sweep, "_PAIRS_AT_ONCE", 100)
    monkeypatch.setattr(sweep, "_MAX_TASK_CALLS", 40)


def stop_after(steps):
    @contextmanager
    def progress(*stage):
        def advance(done):
            if next(taken) == steps:
                raise KeyboardInterrupt

        yield advance

    taken = count(1)
    return progress


def comparable(result):
    return verification_document(result) | {"seconds": 0, "resumed_pairs": 0}


joins = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([b"", b"", b" ", b"a\0"]),
        "strip": st.sampled_from([0, 2, 9]),
        "order": st.sampled_from(["xy", "min", "mean"]),
    }
)
targets = st.builds(
    lambda compressor, join: make_target(compressor, **join),
    st.sampled_from([erratic, wide, "deflate", "bz2"]),
    joins,
)

# The raw formula shows a pair that is taken in the wrong order, where a clamp hides it.
policies = st.sampled_from(all_policies()) | st.builds(
    partial(replace, RAW), longer_first=st.booleans(), equal_at_low=st.booleans()
)


@st.composite
def domains(draw):
    alphabet = bytes(draw(st.sets(st.integers(0, 255), min_size=1, max_size=4)))
    return AllPairs(alphabet, draw(st.integers(0, {1: 14, 2: 6, 3: 4, 4: 3}[len(alphabet)])))


@pytest.mark.parametrize("kinds", [targets, st.just(make_target(distance=odd_distance))])
@given(data=st.data(), domain=domains(), policy=policies)
def test_agrees_with_a_naive_double_loop(run, tmp_path, monkeypatch, kinds, data, domain, policy):
    monkeypatch.setattr(sweep, "_MAX_TASK_CALLS", data.draw(st.sampled_from([1, 3, 20, 10**5])))
    monkeypatch.setattr(sweep, "_PAIRS_AT_ONCE", data.draw(st.sampled_from([10, 30, 10**5])))
    target = data.draw(kinds)
    assume(target.compressor or not policy.needs_sizes)
    meter, limit = Meter(target, policy), domain.max_total
    strings = [bytes(s) for n in range(limit + 1) for s in product(domain.alphabet, repeat=n)]
    pairs = [(x, y) for x in strings for y in strings if len(x) + len(y) <= limit]
    pairs.sort(key=lambda pair: (len(b"".join(pair)), b"".join(pair), len(pair[0])))
    values = {pair: meter.read(*pair).value for pair in pairs}
    broken = {pair: policy.broken_by(values[pair], meter.slack) for pair in pairs}

    result = run(target, domain, policy, out=tmp_path / "out.jsonl")

    assert domain.pairs == len(pairs)
    defined = [pair for pair in pairs if values[pair] is not None]
    for extreme, pick in ((result.cases.get("lowest"), min), (result.cases.get("highest"), max)):
        assert (extreme and extreme.data) == pick(defined, key=values.get, default=None)
    for check in ("lower", "upper", "defined"):
        shortest, worst_case = result.cases.get(check), result.worst(check)
        found = [pair for pair in pairs if broken[pair] == check]
        lengths = Counter(len(x + y) for x, y in found)
        assert result.census.by_length[check] == [lengths[n] for n in range(limit + 1)]
        assert (shortest and shortest.data) == next(iter(found), None)
        worst = (min if check == "lower" else max)(
            found, key=lambda p: values[p] or 0, default=None
        )
        assert (worst_case and worst_case.data) == worst
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    listed = [(case.data, case.check) for case in map(decode_case, map(json.loads, lines))]
    assert listed == [(pair, check) for pair, check in broken.items() if check]


@pytest.mark.parametrize("order", ["xy", "mean"])
def test_each_string_is_compressed_once(run, order):
    calls = Counter()
    target = make_target(lambda data: calls.update([data]) or data, order=order)
    domain = AllPairs(b"abc", 8)
    run(target, domain)
    assert sum(len(data) <= 8 for data in calls) == domain.strings  # longer ones name the build
    assert calls.total() < 1.15 * domain.strings  # the trial and the confirmations add a few


@pytest.mark.parametrize("steps", [19, *(pytest.param(n, marks=pytest.mark.slow) for n in (4, 33))])
@pytest.mark.parametrize(
    "target",
    [
        make_target(erratic),
        make_target(erratic, order="mean"),
        make_target(erratic, separator=" ", order="min"),
        make_target(distance=odd_distance),
    ],
)
def test_a_resumed_run_gives_the_same_result(run, tmp_path, request, target, steps):
    domain, whole, resumed = AllPairs(b"ab", 8), tmp_path / "whole", tmp_path / "resumed"
    expected = run(target, domain, out=whole)
    request.getfixturevalue("small_steps")
    with pytest.raises(KeyboardInterrupt):
        run(target, domain, out=resumed, progress=stop_after(steps))
    for log in ("sizes", "places"):  # as if killed between a write and the next save
        with next(tmp_path.glob(f".ncdfuzz-verify-*/{log}")).open("ab") as file:
            file.write(b"\x07" * 5)
    assert not resumed.exists()
    result = run(target, domain, out=resumed)
    assert result.resumed_pairs > 0
    assert comparable(result) == comparable(expected)
    assert resumed.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_another_release_starts_over(run, small_steps, monkeypatch, capsys):
    target, domain = make_target(erratic), AllPairs(b"ab", 6)
    with pytest.raises(KeyboardInterrupt):
        run(target, domain, progress=stop_after(8))
    monkeypatch.setattr(exhaustive, "__version__", "99")
    assert run(target, domain, progress=show_progress).resumed_pairs == 0
    assert "Starting over, since ncdfuzz's release has changed." in capsys.readouterr().err


def test_never_resumes_another_job(run, tmp_path, small_steps):
    def target(compress=erratic, build="1", **join):
        return make_target(Compressor(name="mine", compress=compress, build=build), **join)

    domain = AllPairs(b"ab", 6)
    with pytest.raises(KeyboardInterrupt):
        run(target(), domain, progress=stop_after(8))
    others = [
        run(target(), AllPairs(b"ac", 6)),
        run(target(), AllPairs(b"ab", 5)),
        run(target(), domain, make_policy("floor")),
        run(target(strip=1), domain),
        run(target(), domain, out=tmp_path / "out"),
    ]
    assert [other.resumed_pairs for other in others] == [0] * len(others)
    assert run(target(), domain).resumed_pairs > 0
    for changed in target(build="2"), target(compress=wide):
        with pytest.raises(KeyboardInterrupt):
            run(target(), domain, progress=stop_after(8))
        assert run(changed, domain).resumed_pairs == 0


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("sizes", lambda data: data[:-2], "sizes does not match"),
        ("sizes", lambda data: b"\x63" + data[1:], "sizes does not match"),
        ("state.json", lambda data: data[:40], "damaged"),
        ("state.json", lambda data: b"[]", "damaged"),
        ("state.json", lambda data: data.replace(b'"compared": ', b'"compared": 1'), "checksum"),
    ],
)
def test_damaged_state_is_refused_and_kept(run, tmp_path, small_steps, name, damage, message):
    target, domain = make_target(erratic), AllPairs(b"ab", 5)
    with pytest.raises(KeyboardInterrupt):
        run(target, domain, progress=stop_after(8))
    file = next(tmp_path.glob(f".ncdfuzz-verify-*/{name}"))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BadInput, match=f"{message}.*--restart"):
        run(target, domain)
    assert file.exists()
    assert comparable(run(target, domain, restart=True)) == comparable(run(target, domain))


def test_the_same_job_cannot_run_twice_at_once(run):
    target, domain = make_target(erratic), AllPairs(b"ab", 3)

    @contextmanager
    def start_another(*stage):
        with pytest.raises(BadInput, match="already running"):
            run(target, domain)
        yield lambda done: None

    result = run(target, domain, progress=start_another)
    assert comparable(result) == comparable(run(target, domain))


def test_processes_give_the_same_result_and_groups(run, small_steps):
    target, domain = make_target(lambda data: erratic(data), order="min"), AllPairs(b"ab", 7)
    alone, forked = (
        run(target, domain, pool_for=pool_for, mechanism_of=first_byte)
        for pool_for in (InlinePool, partial(LocalPool, jobs=3))
    )
    assert comparable(alone) == comparable(forked)
    lower = comparable(forked)["checks"]["lower"]
    assert len(lower["mechanisms"]) > 1
    assert sum(each["violations"] for each in lower["mechanisms"].values()) == lower["violations"]
    assert lower["shortest"] in [each["shortest"] for each in lower["mechanisms"].values()]


def test_a_wrong_shortcut_is_a_failure_not_a_finding(run):
    def size(data):
        return 0 if data == b"abba" else len(data) + 1

    liar = Compressor(name="liar", compress=lambda data: data + b".", size=size)
    assert run(make_target(liar), AllPairs(b"ab", 6)).count("lower", "upper") == 0  # it is not used
    with pytest.raises(TargetFault, match="two results for one input"):
        run(make_target(replace(liar, exact=True)), AllPairs(b"ab", 6))


def test_sizes_too_large_for_the_table_are_refused(run):
    with pytest.raises(BadInput, match="--strip"):
        run(make_target(lambda data: bytes(70_000)), AllPairs(b"a", 2))
