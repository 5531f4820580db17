"""Write JUnit XML, which CI systems show as a list of tests."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ncdfuzz.corpus.replay import Replayed
from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.model.results import Result
from ncdfuzz.model.text import printable
from ncdfuzz.report.console import grouped
from ncdfuzz.report.run import check_message, searched

_OF_REPLAY = {"skipped": "skipped", "failed": "failure", "error": "error", "fault": "error"}
_TOTALS = {"testcase": "tests", "failure": "failures", "error": "errors", "skipped": "skipped"}
_WITHHELD = "The details may hold your data, so they are only printed. For them here, add --save."


def replay_test(result: Replayed) -> Element:
    outcome, suite = _OF_REPLAY.get(result.outcome, "passed"), result.target or "unreadable"
    message = f"{result.outcome}: {result.message}"
    return _test(suite, str(result.path), outcome, message, result.seconds)


def search_tests(result: Result, failing: Collection[str], *, private: bool) -> Iterator[Element]:
    suite = f"{result.target.label} under {result.policy}"
    seconds = result.seconds / len(result.checks)
    for name, check in result.checks.items():
        if check.violated:
            message = f"{name} is violated\n{_WITHHELD if private else check_message(check)}"
            outcome = "failure" if name in failing else "passed"
            yield _test(suite, name, outcome, message, seconds)
        elif result.error or result.interrupted or not check.tested:
            yield _test(suite, name, "skipped", "the search was not conclusive", seconds)
        else:
            yield _test(suite, name, "passed", f"Not found. {searched(result)}", seconds)
    if result.error:
        yield _test(suite, "fault", "error", _WITHHELD if private else str(result.error), 0)


def check_junit(path: Path, *, force: bool) -> None:
    check_output(path, rb'<\?xml [^>]*>\s*<testsuites name="ncdfuzz"', force=force)


def write_junit(path: Path, tests: Iterable[Element]) -> None:
    root = Element("testsuites", name="ncdfuzz")
    for name, members in grouped((test.attrib["classname"], test) for test in tests).items():
        SubElement(root, "testsuite", name=name).extend(members)
    for parent in (root, *root):
        for tag, total in _TOTALS.items():
            parent.set(total, str(len(parent.findall(f".//{tag}"))))
        seconds = sum(float(test.attrib["time"]) for test in parent.iter("testcase"))
        parent.set("time", f"{seconds:.3f}")
    indent(root)
    with atomic_write(path, "wb") as file:
        ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _test(suite: str, name: str, outcome: str, message: str, seconds: float) -> Element:
    """`outcome` is `passed`, or the name of an XML element: `failure`, `error` or `skipped`."""
    # XML has no way to write most control characters, so all text goes through `printable`.
    names = {"classname": printable(suite), "name": printable(name)}
    element = Element("testcase", names, time=f"{seconds:.3f}")
    lines = [printable(line) for line in message.split("\n")]
    if outcome == "passed":
        SubElement(element, "system-out").text = "\n".join(lines)
    else:
        SubElement(element, outcome, message=lines[0]).text = "\n".join(lines)
    return element
