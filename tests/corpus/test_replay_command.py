from xml.etree import ElementTree

import pytest

CONFIG = '[tool.ncdfuzz]\ndistance = "mine.py:ncd"\n'


def outcomes(done):
    return {name: count for name, count in done.json["counts"].items() if count}


def test_every_outcome_is_reported_and_bad_files_stop_nothing(cli, save, mine, tmp_path):
    save()
    save("gzip", build="zlib 0.1", sizes=[9, 9, 8])
    absent = save(inputs=(b"cccc", b"cccc"))
    absent.write_text(absent.read_text().replace('"deflate"', '"absent"'))
    assert outcomes(cli("replay", "--json", status=0)) == {
        "reproduced": 1,
        "drift": 1,
        "skipped": 1,
    }

    failing = save("deflate-raw", sizes=[9, 9, 8])
    assert f"failed  {failing.relative_to(tmp_path)}: The same" in cli("replay", status=1).stdout

    newer = save(inputs=(b"bbbb", b"bbbb"), ncdfuzz_case=99)
    (tmp_path / "corpus" / "cut\x1b.json").write_text('{"ncdfuzz_ca')
    shown = cli("replay", "--junit", "out/junit.xml", status=2).stdout
    assert f"{newer.name} has case format 99" in shown
    assert r"cut\x1b.json is damaged" in shown
    assert "No plugin provides the compressor 'absent'" in shown
    assert "In all: 1 reproduced, 1 with drift, 1 skipped, 1 failed, 2 could not be run" in shown
    report = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    totals = [report.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["6", "1", "2", "1"]
    assert [len(report.findall(f".//{tag}")) for tag in ("failure", "error")] == [1, 2]


def test_expect_fixed_fails_on_facts_and_when_nothing_is_run(cli, save):
    save()
    assert "Expected to be fixed" in cli("replay", "--expect-fixed", status=1).stdout
    assert "No case was run" in cli("replay", "--expect-fixed", "--plugin", "bz2", status=2).stderr


def test_configuration_permits_and_flags_also_narrow(cli, save, mine, tmp_path):
    save()
    save("mine.py:ncd", kind="distance")
    (tmp_path / "corpus").rename(tmp_path / "saved")
    (tmp_path / "pyproject.toml").write_text(CONFIG + 'corpus = "saved"\n')
    assert outcomes(cli("replay", "--json", cwd=tmp_path / "saved")) == {
        "reproduced": 1,
        "failed": 1,
    }
    assert outcomes(cli("replay", "--json", "--plugin", "deflate")) == {"reproduced": 1}
    assert (
        "The cases there are for: deflate, mine.py:ncd" in cli("replay", "--plugin", "bz2").stdout
    )


def test_against(cli, save):
    path = save()
    save("gzip", (b"pewpew", b"pewpew"))
    done = cli("replay", "--against", "deflate-raw", "--json", path, "corpus", status=0)
    assert outcomes(done) == {"carried": 2}
    assert done.json["cases"][0]["now"]["sizes"] == [6, 6, 5]
    assert "Did you mean 'brotli'" in cli("replay", "--against", "brotly", status=2).stderr


def test_no_corpus_is_an_error(cli):
    assert "no file or folder corpus" in cli("replay", status=2).stderr


@pytest.mark.parametrize(
    "fault", ["os.abort()", pytest.param("time.sleep(600)", marks=pytest.mark.slow)]
)
def test_a_target_that_aborts_or_hangs_spares_the_others(cli, save, mine, fault):
    save()
    save("mine.py:ncd", kind="distance")
    mine.write_text(f"import os, time\ndef ncd(x, y):\n    print('noise')\n    {fault}\n")
    flags = ("--all", "--distance", "mine.py:ncd", "--call-timeout", 1 if "sleep" in fault else 60)
    done = cli("replay", "--json", *flags, status=3)
    assert outcomes(done) == {"reproduced": 1, "fault": 1}
    assert "(input: 'aaaa', 'aaaa')" in done.json["cases"][1]["message"]


def test_pytest_gives_the_same_outcomes(save, mine, run_pytest, tmp_path):
    save().rename(tmp_path / "corpus" / "renamed.json")
    save("gzip", build="zlib 0.1", sizes=[9, 9, 8])
    save("deflate-raw", sizes=[9, 9, 8])
    save("mine.py:ncd", kind="distance")
    save("zlib:compress", kind="compressor")
    emptied = save(inputs=(b"bbbb", b"bbbb"))
    emptied.write_text("")
    (tmp_path / "pyproject.toml").write_text(CONFIG)
    shown = run_pytest("corpus", fresh=True).stdout
    assert "3 failed, 2 passed, 1 error" in shown
    assert f"{emptied.name} is damaged" in shown
    assert "drift: zlib 0.1 gave sizes 9, 9, 8" in shown
    assert "--compressor zlib:compress" in shown
    strict = run_pytest("-p", "ncdfuzz.pytest_plugin", "--ncdfuzz-expect-fixed", "corpus")
    assert "5 failed, 1 error" in strict.stdout


def test_pytest_says_once_why_cases_were_skipped(save, run_pytest):
    for letter in b"ab":
        path = save(inputs=(bytes([letter]) * 4,) * 2)
        path.write_text(path.read_text().replace('"deflate"', '"absent"'))
    shown = run_pytest("-p", "ncdfuzz.pytest_plugin", "-rfE", "corpus").stdout
    assert "2 skipped" in shown and shown.count("No plugin provides") == 1


def test_pytest_names_the_failures_of_a_large_corpus(save, run_pytest, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "from ncdfuzz.corpus import pytest_items\npytest_items.SINGLE_TESTS = 2\n"
    )
    good = save().read_text()
    files = [tmp_path / "many" / f"lower-{number:012x}.json" for number in range(110)]
    files[0].parent.mkdir()
    for file in files:
        file.write_text(good)
    files[50].write_text(good.replace("[12, 12, 11]", "[9, 9, 8]"))
    files[109].write_text("")

    def run(*arguments):
        return run_pytest("-p", "ncdfuzz.pytest_plugin", *arguments).stdout

    shown = run("many", "--ignore", files[2])
    assert "2 failed, 2 passed" in shown
    assert f"{files[50]}: The same build" in shown and f"{files[109]} is damaged" in shown
    assert "1 failed, 1 error" in run(files[50], files[109])
    if pytest.version_tuple >= (9,):  # earlier ones drop a folder that follows its own files
        files[0].write_text("")
        shown = run(files[3], files[4], "many")
        assert f"{files[0]} is damaged" in shown and f"{files[109]} is damaged" in shown


def test_pytest_leaves_other_suites_alone(run_pytest, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "lower-case.json").write_text('{"about": "ncdfuzz_case"}')
    (tmp_path / "binary.json").write_bytes(b"\xff\xfe\x00")
    (tmp_path / "test_theirs.py").write_text(
        "import sys\n"
        "def test_little_is_loaded():\n"
        "    loaded = {name for name in sys.modules if name.startswith('ncdfuzz')}\n"
        "    assert loaded == {'ncdfuzz', 'ncdfuzz.pytest_plugin'}\n"
    )
    assert "\n1 passed in" in run_pytest(fresh=True).stdout
    (tmp_path / "bundle-0123456789ab.json").write_text("{}")
    assert "\n1 test collected" in run_pytest("-p", "ncdfuzz.pytest_plugin", "--co").stdout


def test_no_worker_keeps_a_fixtures_pipe_open_past_its_teardown(save, run_pytest, tmp_path):
    save()
    (tmp_path / "test_theirs.py").write_text(
        "import os, pytest\n"
        "@pytest.fixture(scope='session')\n"
        "def pipe():\n"
        "    reader, writer = os.pipe()\n"
        "    os.set_blocking(reader, False)\n"
        "    yield\n"
        "    os.close(writer)\n"
        "    assert os.read(reader, 1) == b''\n"
        "def test_with(pipe): pass\n"
    )
    done = run_pytest("-p", "ncdfuzz.pytest_plugin", "test_theirs.py", "corpus")
    assert done.returncode == 0, done.stdout


def test_a_project_that_never_had_a_finding_needs_no_corpus(cli, mine, tmp_path):
    cli("replay", status=2)
    (tmp_path / "pyproject.toml").write_text('[tool.ncdfuzz]\ndistance = "mine.py:ncd"\n')
    assert "There are no cases in corpus" in cli("replay", status=0).stdout
    (tmp_path / "below").mkdir()
    cli("replay", cwd=tmp_path / "below", status=2)
    cli("replay", "corpus", status=2)
    cli("replay", "--expect-fixed", status=2)
