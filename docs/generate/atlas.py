"""Write atlas.md and atlas.svg from the shipped corpus: python docs/generate/atlas.py"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ncdfuzz.corpus.resolve import target_for
from ncdfuzz.corpus.store import load_cases, shipped_corpus
from ncdfuzz.explain import explain, mechanism_of
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.text import show
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.report.page import plots
from ncdfuzz.report.page.survey import LITERATURE_CEILING, deepest, survey

HERE = Path(__file__).parent
DEFLATE_FORMATS = ("zlib", "gzip", "deflate")
SHORTEST_MATCH = 3


def signed(value):
    return "–" if value is None else f"{value:,.3f}".replace("-", "−")


def pair(point):
    """The inputs where they are short enough to read, and else their lengths."""
    case = point.case
    x, y = show(case.x), show(case.y)
    if len(x + y) > 60 or "`" in x + y:
        return "inputs of {:,} and {:,} bytes".format(*case.lengths)
    return f"`{x}` against itself" if case.x == case.y else f"`{x}` against `{y}`"


def shortest(points):
    return min(points, key=lambda point: (point.length, -point.depth), default=None)


def small(points):
    return [point for point in points if max(point.case.lengths) <= SMALL_SIZE]


def unrelated(point):
    """Both inputs are long enough to share a match, and share none."""

    def pieces(data):
        return {data[i : i + SHORTEST_MATCH] for i in range(len(data) - SHORTEST_MATCH + 1)}

    x, y = pieces(point.case.x), pieces(point.case.y)
    return x and y and x.isdisjoint(y)


def opened(point):
    return target_for(point.case.target, Selection())


def deflate_mechanisms(surveys):
    """How many cases of each target have each mechanism, by bound and mechanism."""
    found = defaultdict(Counter)
    for each in surveys:
        for bound, points in (("below 0", each.below), ("above 1", each.above)):
            for point in points:
                target, case = opened(point), point.case
                if target.compressor.format in DEFLATE_FORMATS:
                    found[bound, mechanism_of(target, case.x, case.y)][each.label] += 1
    return sorted(found.items(), key=lambda item: (item[0][0] != "below 0", -item[1].total()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=shipped_corpus())
    parser.add_argument("--out", type=Path, default=HERE.parent, help="a folder")
    options = parser.parse_args()
    tune_allocator()
    surveys = [each for each in survey(load_cases([options.corpus])) if each.points]
    environment = Environment(
        loader=FileSystemLoader(HERE),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {f.__name__: f for f in (signed, pair, shortest, small, deepest)}
    environment.filters["explained"] = lambda p: explain(opened(p), p.case.x, p.case.y)
    environment.tests["unrelated"] = unrelated
    page = environment.get_template("atlas.md.jinja").render(
        surveys=surveys,
        by_name={each.label: each for each in surveys},
        points=[point for each in surveys for point in each.points],
        negative=[point for each in surveys for point in each.below],
        excessive=[point for each in surveys for point in each.above],
        mechanisms=deflate_mechanisms(surveys),
        policies=all_policies(),
        small_size=SMALL_SIZE,
        ceiling=LITERATURE_CEILING,
    )
    (options.out / "atlas.md").write_text(page, encoding="utf-8")
    (options.out / "atlas.svg").write_text(plots.ranges(surveys), encoding="utf-8")


if __name__ == "__main__":
    main()
