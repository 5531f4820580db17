"""Write JUnit XML, which CI systems show as a list of tests."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ncdfuzz.corpus.replay import Replayed
from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.model.text import printable

JunitOutcome = Literal["passed", "failed", "error", "skipped"]
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_TOTALS = {"failed": "failures", "error": "errors", "skipped": "skipped"}
_OF_REPLAY: dict[str, JunitOutcome] = {
    "skipped": "skipped",
    "failed": "failed",
    "error": "error",
    "fault": "error",
}


class JunitTest(NamedTuple):
    suite: str
    name: str
    outcome: JunitOutcome
    message: str = ""
    seconds: float = 0.0


def replay_test(result: Replayed) -> JunitTest:
    outcome, suite = _OF_REPLAY.get(result.outcome, "passed"), result.target or "unreadable"
    message = f"{result.outcome}: {result.message}"
    return JunitTest(suite, str(result.path), outcome, message, result.seconds)


def check_junit(path: Path, *, force: bool) -> None:
    check_output(path, rb'<\?xml [^>]*>\s*<testsuites name="ncdfuzz"', force=force)


def write_junit(path: Path, tests: Iterable[JunitTest]) -> None:
    everything = list(tests)
    suites: dict[str, list[JunitTest]] = {}
    for test in everything:
        suites.setdefault(test.suite, []).append(test)
    root = Element("testsuites", _totals("ncdfuzz", everything))
    for name, members in suites.items():
        SubElement(root, "testsuite", _totals(name, members)).extend(map(_testcase, members))
    indent(root)
    with atomic_write(path, "wb") as file:
        ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _totals(name: str, tests: Sequence[JunitTest]) -> dict[str, str]:
    outcomes: list[str] = [test.outcome for test in tests]
    return {
        "name": printable(name),
        "tests": str(len(tests)),
        **{total: str(outcomes.count(outcome)) for outcome, total in _TOTALS.items()},
        "time": f"{sum(test.seconds for test in tests):.3f}",
    }


def _testcase(test: JunitTest) -> Element:
    # XML has no way to write most control characters, so all text goes through `printable`.
    names = {"classname": printable(test.suite), "name": printable(test.name)}
    element = Element("testcase", names, time=f"{test.seconds:.3f}")
    lines = [printable(line) for line in test.message.split("\n")]
    if test.outcome in _TAGS:
        SubElement(element, _TAGS[test.outcome], message=lines[0]).text = "\n".join(lines)
    elif test.message:
        SubElement(element, "system-out").text = "\n".join(lines)
    return element
