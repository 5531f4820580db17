"""Write JUnit XML, which CI systems show as a list of tests."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ncdfuzz.corpus.replay import Replayed
from ncdfuzz.corpus.writing import atomic_write, check_output
from ncdfuzz.model.results import Result
from ncdfuzz.model.text import printable
from ncdfuzz.report.console import grouped
from ncdfuzz.report.run import check_message, searched

_OF_REPLAY = {"skipped": "skipped", "failed": "failure", "error": "error", "fault": "error"}
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_WITHHELD = "The details may hold your data, so they are only printed. For them here, add --save."


class JunitTest(NamedTuple):
    suite: str
    name: str
    outcome: str
    """Either `passed`, or the name of an XML element: `failure`, `error` or `skipped`."""
    message: str = ""
    seconds: float = 0.0


def replay_test(result: Replayed) -> JunitTest:
    outcome, suite = _OF_REPLAY.get(result.outcome, "passed"), result.target or "unreadable"
    message = f"{result.outcome}: {result.message}"
    return JunitTest(suite, str(result.path), outcome, message, result.seconds)


def search_tests(result: Result, failing: Collection[str], *, private: bool) -> Iterator[JunitTest]:
    suite = f"{result.target.label} under {result.policy}"
    seconds = result.seconds / len(result.checks)
    for name, check in result.checks.items():
        if check.violated:
            message = f"{name} is violated\n{_WITHHELD if private else check_message(check)}"
            outcome = "failure" if name in failing else "passed"
            yield JunitTest(suite, name, outcome, message, seconds)
        elif result.error or result.interrupted or not check.tested:
            yield JunitTest(suite, name, "skipped", "the search was not conclusive", seconds)
        else:
            yield JunitTest(suite, name, "passed", f"Not found. {searched(result)}", seconds)
    if result.error:
        yield JunitTest(suite, "fault", "error", _WITHHELD if private else str(result.error))


def check_junit(path: Path, *, force: bool) -> None:
    check_output(path, rb'<\?xml [^>]*>\s*<testsuites name="ncdfuzz"', force=force)


def write_junit(path: Path, tests: Iterable[JunitTest]) -> None:
    everything = list(tests)
    root = Element("testsuites", _totals("ncdfuzz", everything))
    for name, members in grouped((test.suite, test) for test in everything).items():
        SubElement(root, "testsuite", _totals(name, members)).extend(map(_testcase, members))
    indent(root)
    with atomic_write(path, "wb") as file:
        ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _totals(name: str, tests: Sequence[JunitTest]) -> dict[str, str]:
    outcomes = [test.outcome for test in tests]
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
    if test.outcome != "passed":
        SubElement(element, test.outcome, message=lines[0]).text = "\n".join(lines)
    elif test.message:
        SubElement(element, "system-out").text = "\n".join(lines)
    return element
