"""The commands and code in the docs run as written, page by page, in an empty folder.

A command must exit with 0, unless its line ends in a comment such as `# exit 1`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"(?:<!-- file: (\S+) -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def stated_status(line):
    stated = re.search(r"\s# exit (\d+)\b", line)
    return int(stated[1]) if stated else 0


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_runs(page, tmp_path):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    steps = [
        step for step in FENCE.findall(page.read_text()) if step[0] or step[1] in ("sh", "python")
    ]
    if not steps:
        pytest.skip("the page has nothing to run")
    program = ""
    for name, language, text in steps:
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            continue
        if language == "python":  # later examples may use the names of earlier ones
            program += text
            commands = [([sys.executable, "-c", program], 0)]
        else:
            lines = text.replace("\\\n", "").splitlines()
            # The README's set-up commands are tested from a fresh copy, in test_packaging.py.
            lines = [line for line in lines if line.strip() and "-m venv" not in line]
            if not shutil.which("node"):
                lines = [line for line in lines if not re.search(r"node|\.[cm]?js", line)]
            if not shutil.which("tox", path=environment["PATH"]):
                lines = [line for line in lines if not re.search(r"\btox\b", line)]
            commands = [(["bash", "-c", line], stated_status(line)) for line in lines]
        for command, status in commands:
            done = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
            )
            assert done.returncode == status, command[-1] + done.stdout + done.stderr
            assert "Traceback" not in done.stderr, command[-1] + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"
