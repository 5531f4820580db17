import re
import shlex
from dataclasses import replace

import pytest

from ncdfuzz import load_case
from ncdfuzz.corpus.prune import plan_pruning
from ncdfuzz.corpus.store import load_cases
from ncdfuzz.model.target import Concatenation

BEATEN = (b"pewpew", b"pewpew")


def test_prune_deletes_only_what_holds_no_record(cli, save, tmp_path):
    kept = [save(), save("gzip"), save("gzip", BEATEN, by="published")]
    beaten = save(inputs=BEATEN)
    damaged = tmp_path / "corpus" / "damaged.json"
    damaged.write_text("{")
    newer = save(inputs=(b"abcabc",) * 2, ncdfuzz_case=99)

    plan = cli("corpus", "prune", "--dry-run", "--json", status=2).json
    assert plan["deleted"] == [str(beaten.relative_to(tmp_path))]
    assert len(plan["errors"]) == 2
    assert beaten.exists()

    done = cli("corpus", "prune", status=2)
    assert "Deleted 1 of 4 cases" in done.stdout
    assert "damaged.json is damaged" in done.stderr
    assert set((tmp_path / "corpus").rglob("*.json")) == {*kept, damaged, newer}


def test_cases_compete_only_with_their_own_kind(save):
    best, beaten = load_case(save()), load_case(save(inputs=BEATEN))
    assert plan_pruning([beaten, best]) == ([best.path], [beaten.path])
    for change in (
        {"build": "other"},
        {"policy": "epsilon"},
        {"check": "upper"},
        {"tolerance": 0.5},
        {"target": replace(best.target, join=Concatenation(b" "))},
    ):
        assert plan_pruning([best, replace(beaten, **change)]).beaten == []


def test_the_smallest_and_the_worst_both_stay(save):
    smallest, worst = save(), save(inputs=BEATEN, depth=0.5)
    assert plan_pruning(map(load_case, [smallest, worst])).beaten == []


def test_a_file_is_never_beaten_by_itself(save, tmp_path):
    best, beaten = save(), save(inputs=BEATEN)
    (tmp_path / "alias").symlink_to("corpus")
    (tmp_path / "corpus" / "a-link.json").symlink_to(beaten)
    folders = [tmp_path / "alias", tmp_path / "corpus", best]
    assert plan_pruning(load_cases(folders)).beaten == []


def test_list_shows_cases_as_text(cli, save):
    path = save("gzip", BEATEN, by="published", build="zlib \x1b[2J")
    shown = cli("corpus", "list", status=0).stdout
    assert r"gzip (zlib \x1b[2J), policy raw" in shown
    assert f"{path.name}    -0.0385  'pewpew', 'pewpew'  (published)" in shown
    (entry,) = cli("corpus", "list", "--json", status=0).json["cases"]
    assert (entry["sizes"], entry["lengths"]) == ([26, 26, 25], [6, 6])


@pytest.mark.parametrize("through", ["replay", "pytest"])
def test_the_failure_of_a_renamed_target_gives_the_command_that_drops_it(
    cli, save, mine, run_pytest, tmp_path, through
):
    mine.rename(tmp_path / "it's old.py")
    old = [save("it's old.py:ncd", pair, kind="distance") for pair in (BEATEN, (b"aaaa",) * 2)]
    others = {save(), save(inputs=BEATEN)}
    arguments = ("-p", "ncdfuzz.pytest_plugin", "corpus")
    done = cli("replay", status=2) if through == "replay" else run_pytest(*arguments)
    (command,) = set(re.findall(r"`ncdfuzz (corpus prune .*?)`", done.stdout))
    cli(*shlex.split(command), "--dry-run", status=0)
    assert all(path.exists() for path in old)
    assert "Deleted 2 of 2 cases" in cli(*shlex.split(command), status=0).stdout
    assert set((tmp_path / "corpus").rglob("*.json")) == others
    cli("replay", status=0)


def test_drop_deletes_only_the_target_that_is_chosen(cli, save, tmp_path):
    kept = {save(), save(inputs=BEATEN)}
    save("gzip", BEATEN, by="published")
    assert "--plugin deflate, --plugin gzip" in cli("corpus", "prune", "--drop", status=2).stderr
    cli("corpus", "prune", "--drop", "--plugin", "gzip", status=0)
    assert set((tmp_path / "corpus").rglob("*.json")) == kept
