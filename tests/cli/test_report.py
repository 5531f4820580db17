import csv
import html
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ncdfuzz import BadInput, Compressor
from ncdfuzz.corpus.store import case_files, save_case, shipped_corpus
from ncdfuzz.data.audit_result import Histogram, load_audit
from ncdfuzz.measure.checks import judge_case
from ncdfuzz.measure.meter import Meter
from ncdfuzz.model.target import TargetSpec
from ncdfuzz.registry.targets import make_policy, make_target

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

STORED = Path(__file__).parents[1] / "data"
DOCS = Path(__file__).parents[2] / "docs"
MARKUP = "<script>alert(1)</script>\x1b[2J$\\x$"
FRAGILE = """
import os, ncdfuzz

@ncdfuzz.hookimpl
def ncdfuzz_compressors():
    return ncdfuzz.Compressor(name="mine", compress=lambda d: os.abort() if d == b"!" else d)
"""
MEASURE_IN_BROWSER = """
<iframe width=1200 srcdoc="PAGE"></iframe><iframe width=360 srcdoc="PAGE"></iframe><pre></pre>
<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    page.querySelectorAll("details").forEach(details => details.open = true);
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      images: [...page.images].map(image => image.naturalWidth),
      scripts: page.scripts.length,
      text: page.body.innerText,
    };
  }));
</script>
"""


@pytest.fixture
def corpus(tmp_path, stock_zlib):
    meter = Meter(make_target("deflate"), make_policy("raw"))
    lower = judge_case(meter, "lower", (b"pewpew", b"pewpew"))
    foreign = TargetSpec("command", f"touch ran {MARKUP}")
    cases = [
        lower,
        judge_case(meter, "symmetry", (MARKUP.encode(), b"w" * 300)),
        replace(lower, target=foreign, build=MARKUP),
    ]
    return [save_case(case, tmp_path / "corpus") for case in cases]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_the_page_shows_the_corpus_and_an_audit_as_text(cli, tmp_path, corpus):
    (tmp_path / "<b>.txt").write_text("aaaa\nsome other text\n")
    (tmp_path / "audit.json").write_text(cli("audit", "<b>.txt", "--json").stdout)
    done = cli("report", "--out", "r.html", "--audit", "audit.json", "--json", status=0).json
    page = (tmp_path / "r.html").read_text()
    text = words(page)
    assert (done["cases"], len(done["unexplained"])) == (3, 1)
    assert not (tmp_path / "ran").exists()
    assert "Lowest -0.0714 on period-3 repeats , 6 + 6 bytes. The streams show: x spends" in text
    assert "keep all the cases within their bounds: floor, clamp, " in text
    assert "6 + 6 bytes · short-repeat" in text
    assert "Summary <b>.txt has 2 items. The audit measured all 4 ordered pairs" in text
    assert "1 of the values measured is below 0 , each time between an item and itself" in text
    assert "-0.0833 line 1 'aaaa' with itself" in text
    assert repr(MARKUP) in text
    assert "<script" not in page
    assert page.replace("\n", "").isprintable()
    assert not re.findall(r'(?:src|srcset|href)="(?!data:|#)', page)
    command = html.unescape(re.search(r"<pre>ncdfuzz (replay .*?)</pre>", page)[1])
    cli(*shlex.split(command), status=0)


@pytest.mark.parametrize("stored", sorted(STORED.glob("audit-*.json")), ids=lambda path: path.name)
def test_an_audit_of_an_earlier_release_claims_only_what_it_measured(cli, tmp_path, stored):
    done = cli("report", "--audit", str(stored), "--out", "r.html", "--figures", "f", "--json")
    text, audit = words((tmp_path / "r.html").read_text()), load_audit(stored).results[0]
    assert (done.json["audits"], done.json["cases"]) == (1, 0)
    assert f"Their mean, {audit.mean:.4f}, includes items against themselves" in text
    assert "interval" not in text and not list(tmp_path.glob("f/rate*"))
    assert ("a sample of" in text) == audit.sampled
    for pair in audit.checks["lower"].examples:
        assert f"{pair.value:.4f} {pair.x.name}" in text
    table = next(tmp_path.glob("f/distances-gzip*.csv")).read_text()
    assert ('"pairs measured"' in table) == audit.sampled


@pytest.fixture
def audited(cli, tmp_path):
    lines = [f"{n} " + "abc"[n % 3] * n + str(n**n) for n in range(5, 300, 10)]
    (tmp_path / "items.txt").write_text("\n".join(lines))
    document = cli("audit", "items.txt", "--max-pairs", "200", "--json").json
    document["target"] = f"=1+1/../{MARKUP}"
    (tmp_path / "a.json").write_text(json.dumps(document))
    return document


@pytest.mark.slow
def test_each_figure_has_its_numbers_and_names_stay_text(cli, tmp_path, audited):
    written = cli("report", "--audit", "a.json", "--figures", "f", "--json", status=0).json
    files = sorted((tmp_path / "f").iterdir())
    assert [tmp_path / name for name in sorted(written["figures"])] == files
    assert [file.suffix for file in files] == [".csv", ".svg"] * 6
    for file in files[1::2]:
        assert not ElementTree.parse(file).findall(".//{*}script")
        assert ">items.txt<" in file.read_text()
    assert "pairs above 1 (%)" in (tmp_path / "f/rate-upper.svg").read_text()
    rows = list(csv.DictReader((tmp_path / "f/rate-upper.csv").read_text().splitlines()))
    rates = [audited["checks"]["upper"]["rate"], *(r["rates"]["upper"] for r in audited["lengths"])]
    assert [[float(row[key]) for key in ("rate", "low", "high")] for row in rows] == [
        list(rate.values()) for rate in rates
    ]
    assert len(rows) == 3 and rows[0]["pairs"] == "200"
    assert all(row["target"].startswith("'=1+1") for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["rate-upper.svg", "rate-upper.csv"])
def test_figures_replace_only_their_own_unedited_files(cli, tmp_path, audited, edited):
    def contents():
        return {file.name: file.read_bytes() for file in (tmp_path / "f").iterdir()}

    command = "report", "--audit", "a.json", "--figures", "f"
    cli(*command, status=0)
    first = contents()
    audited["checks"]["upper"]["rate"]["high"] = 1
    (tmp_path / "a.json").write_text(json.dumps(audited))
    cli(*command, status=0)
    assert contents()[edited] != first[edited]
    (tmp_path / "f" / edited).write_bytes(contents()[edited].replace(b"all", b"ALL"))
    before = contents()
    assert "--force" in cli(*command, "--out", "r.html", status=2).stderr
    assert contents() == before and not (tmp_path / "r.html").exists()
    cli(*command, "--force", status=0)
    assert contents() != before


def test_a_case_that_crashes_costs_the_page_only_itself(cli, tmp_path):
    (tmp_path / "mine.py").write_text(FRAGILE)
    meter = Meter(make_target(Compressor(name="mine", compress=bytes)), make_policy("raw"))
    for x in (b"a", b"!", b"bb"):
        save_case(judge_case(meter, "identity", (x,)), tmp_path / "corpus")
    done = cli("report", "--out", "r.html", "--load", "mine.py", "--json", status=3).json
    [problem] = done["unexplained"].values()
    assert done["cases"] == 3 and "crashed" in problem
    command = re.search(r"<pre>ncdfuzz (replay .*?)</pre>", (tmp_path / "r.html").read_text())[1]
    assert "--load mine.py" in command


def test_the_command_on_the_page_names_the_decompressor_too(cli, tmp_path):
    (tmp_path / "codec.py").write_text("def pack(d): return d\ndef unpack(d): return d[:3]\n")
    codec = "--compressor", "codec.py:pack", "--decompressor", "codec.py:unpack"
    cli("run", *codec, "--evals", 50, "--jobs", 1, status=1)
    cli("report", *codec, "--out", "r.html", "--time", 0.01, status=0)
    command = re.search(r"<pre>ncdfuzz (replay .*?)</pre>", (tmp_path / "r.html").read_text())[1]
    assert "1 failed" in cli(*shlex.split(html.unescape(command)), status=1).stdout


def test_self_distance_goes_past_the_window_even_without_time(monkeypatch):
    from ncdfuzz.report.page import curves

    meter = Meter(make_target("brotli:quality=5,lgwin=16"), make_policy("raw"))
    monkeypatch.setattr(curves, "monotonic", lambda: 0)
    drawn = curves.self_distances(meter, seconds=1)
    assert list(drawn) == ["text", "DNA", "noise"]
    assert all(curve[2896] < 0.1 and curve[92682] > 0.9 for curve in drawn.values())
    monkeypatch.setattr(curves, "monotonic", count().__next__)  # a second for each point
    drawn = curves.self_distances(meter, seconds=1)
    assert max(drawn["text"]) < 1000 and drawn["padded"][46341] < 0.1 < 0.9 < drawn["padded"][92682]


def test_pictures_hold_no_tex_and_ignore_the_users_settings():
    import matplotlib

    from ncdfuzz.report.page.plots import histogram

    [audit] = load_audit(STORED / "audit-version-1.json").results
    arguments = audit, "raw_lengths", Histogram([1, 10, 100_000], [3, 4])
    plain = histogram(*arguments).svg
    assert "$" not in plain and ">10 k<" in plain
    with matplotlib.rc_context({"text.usetex": True, "xtick.color": "white"}):
        assert histogram(*arguments).svg == plain


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser_wide_and_narrow(cli, tmp_path, corpus, audited):
    cli("report", "--out", "r.html", "--audit", "a.json", status=0)
    frames = tmp_path / "frames.html"
    page = html.escape((tmp_path / "r.html").read_text())
    frames.write_text("<meta charset=utf-8>" + MEASURE_IN_BROWSER.replace("PAGE", page))
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", frames.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    wide, narrow = json.loads(html.unescape(re.search(r"<pre>(\[\{.*\}\])</pre>", dom)[1]))
    for seen in (wide, narrow):
        assert (seen["overflow"], seen["scripts"]) == (0, 0)
        assert len(seen["images"]) == 8
        assert all(seen["images"])
        assert repr(MARKUP) in seen["text"]
    assert narrow["images"][-2] < wide["images"][-2]


@pytest.mark.slow
def test_without_a_corpus_the_shipped_one_is_shown(cli):
    done = cli("report", "--out", "r.html", "--time", "0.01", "--json", status=0).json
    assert done["source"] == ["the shipped corpus"]
    assert done["cases"] == len(case_files([shipped_corpus()]))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--corpus", "missing"], "no file or folder missing"),
        (["--audit", "other.json"], "not the result of an audit"),
        (["other.json"], "not a case"),
        (["--out", "other.json"], "ends in .html"),
    ],
)
def test_bad_input_leaves_files_as_they_were(cli, tmp_path, arguments, problem):
    for name in ("r.html", "other.json"):
        (tmp_path / name).write_text("{}")
    out = [] if "--out" in arguments else ["--out", "r.html"]
    assert problem in cli("report", *out, "--force", *arguments, status=2).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}", "{}"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"format": "ncdfuzz-audit", "version": 3}', "newer"),
        ('{"format": "ncdfuzz-audit", "version": 1, "checks": []}', "damaged"),
        ('{"format": "ncdf', "damaged"),
    ],
)
def test_an_unreadable_audit_is_named(tmp_path, content, problem):
    (tmp_path / "audit.json").write_text(content)
    with pytest.raises(BadInput, match=problem):
        load_audit(tmp_path / "audit.json")


def test_the_atlas_says_only_what_its_corpus_shows(tmp_path, corpus, monkeypatch):
    corpus[-1].path.unlink()
    arguments = ["atlas.py", "--corpus", str(tmp_path / "corpus"), "--out", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", arguments)
    runpy.run_path(str(DOCS / "generate/atlas.py"), run_name="__main__")
    atlas = (tmp_path / "atlas.md").read_text()
    assert "| period-3 repeats, 6 B | `short-repeat` | – |" in atlas
    assert "holds no negative pair for brotli" in atlas
    assert "No case in the corpus exceeds it" in atlas
    assert "-0.0714" in (tmp_path / "atlas.svg").read_text()


def test_the_atlas_links_to_the_cases_that_are_shipped():
    atlas = (DOCS / "atlas.md").read_text()
    shipped = {f"{file.parent.name}/{file.name}" for file in case_files([shipped_corpus()])}
    linked = set(re.findall(r"\(\.\./corpus/(.*?)\)", atlas))
    assert linked, "run docs/generate/atlas.py"
    assert linked <= shipped, "run docs/generate/atlas.py"
