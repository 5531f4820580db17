"""Passes over recipes: fewer and shorter segments, and plainer units."""

from collections.abc import Iterator

from ncdfuzz.measure.order import READABLE
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Input, Noise, Segment, as_recipe, expand, length_of
from ncdfuzz.search.generate.recipe_mutations import resize, tidy
from ncdfuzz.search.shrink.problem import Problem, halvings


def _segments(problem: Problem) -> Iterator[tuple[int, int]]:
    """Each segment's place, from the last, so that dropping one does not move the rest."""
    for side in problem.sides:
        for index in reversed(range(len(as_recipe(problem.best[side])))):
            yield side, index


def _swap(problem: Problem, side: int, index: int, *segments: Segment) -> bool:
    recipe = as_recipe(problem.best[side])
    return problem.attempt_side(side, (*recipe[:index], *segments, *recipe[index + 1 :]))


def _shortened(source: Input, count: int) -> Input:
    return resize(as_recipe(source), max(0, length_of(source) - count))


def _with_unit(source: Input, old: bytes | Noise, new: bytes | Noise) -> Input:
    if isinstance(source, bytes):
        return source
    period = Segment(new, 0).period
    return tuple(Segment(new, s.length, s.start % period) if s.unit == old else s for s in source)


def drop_segments(problem: Problem) -> None:
    for side, index in _segments(problem):
        _swap(problem, side, index)
    problem.attempt_each(lambda source: tidy(as_recipe(source)))


def shorten(problem: Problem) -> None:
    for count in halvings(max(map(length_of, problem.best))):
        problem.attempt_each(_shortened, count)
        for side, index in _segments(problem):
            segment = as_recipe(problem.best[side])[index]
            if count < segment.length:
                _swap(problem, side, index, segment._replace(length=segment.length - count))


def simplify_units(problem: Problem) -> None:
    """Each unit changes wherever it is used, so that what the inputs share stays shared."""
    recipes = [source for source in problem.best if not isinstance(source, bytes)]
    for unit in dict.fromkeys(segment.unit for recipe in recipes for segment in recipe):
        for simpler in _simpler_units(unit):
            if problem.attempt_each(_with_unit, unit, simpler):
                break
    for side, index in _segments(problem):
        segment = as_recipe(problem.best[side])[index]
        if isinstance(segment.unit, bytes) and segment.length < segment.period:
            _swap(problem, side, index, Segment(expand((segment,)), segment.length))
        else:
            _swap(problem, side, index, segment._replace(start=0))


def _simpler_units(unit: bytes | Noise) -> Iterator[bytes | Noise]:
    yield READABLE[:1]
    if isinstance(unit, bytes):
        yield from (unit[:-count] for count in halvings(len(unit) - 1))
        used = bytes(dict.fromkeys(unit))
        yield unit.translate(bytes.maketrans(used, READABLE[: len(used)]))
        return
    if unit.period <= 16:
        yield expand((Segment(unit, unit.period),))
    yield from (unit._replace(period=unit.period - count) for count in halvings(unit.period - 1))
    yield from (unit._replace(symbols=unit.symbols - count) for count in halvings(unit.symbols - 1))
    yield unit._replace(first=READABLE[0])
    yield unit._replace(seed=0)


def spell_out(problem: Problem) -> None:
    """Short recipes become bytes, which the byte passes can take further."""
    problem.attempt_each(lambda s: expand(s) if length_of(s) <= SMALL_SIZE else s)


RECIPE_PASSES = (drop_segments, shorten, simplify_units, spell_out)
