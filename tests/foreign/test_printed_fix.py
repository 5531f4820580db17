"""The JavaScript fix that `run` prints gives the values of the policy `constrained`."""

import json
import os
import re
import shutil
import subprocess
from importlib.resources import files
from itertools import product

import pytest

from ncdfuzz import Compressor, ncd

FIX = (files("ncdfuzz.report") / "fix.mjs").read_text()
# U+FF5E sorts after U+1F600 in UTF-16, and before it in the UTF-8 that the policy compares.
TEXTS = [
    "",
    "a",
    "b",
    "pewpew",
    "pewpew ",
    "aaaa",
    "baaa",
    "～a",
    "😀",
    "one two " * 40,
    "0123456789" * 3,
]
SCRIPT = f"""
{FIX}
const gzip = (data) =>
  new Response(new Blob([data]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
const texts = {json.dumps(TEXTS)}, sizes = {{}}, values = [];
for (const x of texts) for (const y of texts) {{
  sizes[x + y] = (await gzip(x + y)).byteLength;
  const [a, b] = [x, y].map((text) => new TextEncoder().encode(text));
  values.push([await ncd(x, y, gzip), await ncd(a, b, gzip)]);
}}
const report = JSON.stringify({{ sizes, values }});
"""


def assert_constrained(report):
    """Each engine has its own zlib, so the policy is given the sizes that the script saw."""
    sizes, values = json.loads(report).values()
    replayed = Compressor(name="seen", compress=lambda data: bytes(sizes.get(data.decode(), 1)))
    expected = [[ncd(x, y, replayed, "constrained")] * 2 for x, y in product(TEXTS, repeat=2)]
    assert values == expected
    assert len({value for value, _ in values}) > 10


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_fix_is_the_policy_with_an_asynchronous_compressor():
    assert "Buffer" not in FIX
    command = ["node", "--input-type=module", "-e", f"{SCRIPT}console.log(report);"]
    assert_constrained(subprocess.check_output(command))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_fix_runs_in_a_browser(tmp_path):
    page = tmp_path / "page.html"
    page.write_text(f'<script type="module">{SCRIPT}console.log(`<${{report}}>`);</script>')
    unused = ("gpu", "quic", "sync", "background-networking", "component-update")
    flags = ["--headless", "--no-first-run", "--enable-logging=stderr"]
    flags += [f"--disable-{name}" for name in unused] + ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    with subprocess.Popen(["timeout", "120", *command], stderr=subprocess.PIPE, text=True) as run:
        report = next(filter(None, (re.search(r"<(\{.*\})>", line) for line in run.stderr)), None)
        run.terminate()
    assert report, "the page printed nothing"
    assert_constrained(report[1])
