"""Write atlas.md and atlas.svg from the shipped corpus: python docs/generate/atlas.py"""

import argparse
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ncdfuzz.corpus.resolve import target_for
from ncdfuzz.corpus.store import load_cases, shipped_corpus
from ncdfuzz.explain import explain
from ncdfuzz.explain.kinds import kind_of_data
from ncdfuzz.measure.allocator import tune_allocator
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.text import show
from ncdfuzz.registry.selection import Selection
from ncdfuzz.registry.targets import all_policies
from ncdfuzz.report.page import plots
from ncdfuzz.report.page.extremes import LITERATURE_CEILING, by_target, deepest, surviving

HERE = Path(__file__).parent
SHORTEST_MATCH = 3


def signed(value):
    return f"{value:,.{3 if value < 1 else 2}f}".replace("-", "−")


def pair(point):
    """Show the inputs if they are short enough to read, and otherwise their lengths."""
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
    """Whether the inputs share no three bytes in a row, although both are long enough to."""

    def pieces(data):
        return {data[i : i + SHORTEST_MATCH] for i in range(len(data) - SHORTEST_MATCH + 1)}

    x, y = pieces(point.case.x), pieces(point.case.y)
    return x and y and x.isdisjoint(y)


@cache
def explained(spec, x, y):
    return explain(target_for(spec, Selection()), x, y)


def diagnosis(point):
    return explained(point.case.target, point.case.x, point.case.y).diagnosis


def data(point):
    length = max(point.case.lengths)
    size = f"{length} B" if length < 1000 else f"{length / 1000:.0f} kB"
    return f"{kind_of_data(point.case, diagnosis(point).mechanism)}, {size}"


def cause(point):
    """Name the mechanism. If none is known, say how many bytes y adds to the size of x."""
    if (name := diagnosis(point).mechanism) != "unclassified":
        return f"`{name}`"
    cx, cy, cxy = point.case.sizes
    return f"y adds {cxy - cx:,} B".replace("-", "−") + (f", alone {cy:,}" if cxy > cx else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=shipped_corpus())
    parser.add_argument("--out", type=Path, default=HERE.parent, help="a folder")
    options = parser.parse_args()
    tune_allocator()
    targets = [each for each in by_target(load_cases([options.corpus])) if each.points]
    environment = Environment(
        loader=FileSystemLoader(HERE),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = signed, pair, shortest, small, deepest, diagnosis, data, cause
    environment.filters |= {function.__name__: function for function in filters}
    environment.tests["unrelated"] = unrelated
    page = environment.get_template("atlas.md.jinja").render(
        targets=targets,
        by_name={each.label: each for each in targets},
        points=[point for each in targets for point in each.points],
        negative=[point for each in targets for point in each.below],
        excessive=[point for each in targets for point in each.above],
        surviving=surviving(all_policies(), targets),
        small_size=SMALL_SIZE,
        ceiling=LITERATURE_CEILING,
    )
    (options.out / "atlas.md").write_text(page, encoding="utf-8")
    (options.out / "atlas.svg").write_text(plots.ranges(targets).svg, encoding="utf-8")


if __name__ == "__main__":
    main()
