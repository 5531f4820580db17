"""Passes that simplify recipes, the compact descriptions of long inputs."""

from collections.abc import Iterator

from ncdfuzz.measure.order import READABLE
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import Input, Segment, as_recipe, expand, length_of
from ncdfuzz.model.units import Noise, Numbers, Table, Unit, Words, parts_of, replaced, walk
from ncdfuzz.search.generate.recipe_mutations import resize, tidy, with_unit
from ncdfuzz.search.minimize.problem import Problem, halvings

_LONGEST_SPELT = 16


def _segments(problem: Problem) -> Iterator[tuple[int, int]]:
    """Each segment's side and index, last first, so that dropping one does not move the rest."""
    for side in problem.sides:
        for index in reversed(range(len(as_recipe(problem.best[side])))):
            yield side, index


def _swap(problem: Problem, side: int, index: int, *segments: Segment) -> bool:
    recipe = as_recipe(problem.best[side])
    return problem.attempt_side(side, (*recipe[:index], *segments, *recipe[index + 1 :]))


def _shortened(source: Input, count: int) -> Input:
    return resize(as_recipe(source), max(0, length_of(source) - count))


def _with_unit(source: Input, old: Unit, new: Unit) -> Input:
    if isinstance(source, bytes):
        return source
    return tuple(with_unit(segment, new) if segment.unit == old else segment for segment in source)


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
        for simpler in (replaced(unit, path, s) for path, u in walk(unit) for s in _simpler(u)):
            if problem.attempt_each(_with_unit, unit, simpler):
                break
    for side, index in _segments(problem):
        segment = as_recipe(problem.best[side])[index]
        spellable = isinstance(segment.unit, bytes) or segment.length <= _LONGEST_SPELT
        if spellable and segment.length < segment.period:
            _swap(problem, side, index, Segment(expand((segment,)), segment.length))
        else:
            _swap(problem, side, index, segment._replace(start=0))


def _simpler(unit: Unit) -> Iterator[Unit]:
    yield READABLE[:1]
    yield from parts_of(unit)
    if isinstance(unit, bytes):
        yield from (unit[:-count] for count in halvings(len(unit) - 1))
        used = bytes(dict.fromkeys(unit))
        yield unit.translate(bytes.maketrans(used, READABLE[: len(used)]))
    elif isinstance(unit, Noise):
        if unit.period <= _LONGEST_SPELT:
            yield expand((Segment(unit, unit.period),))
        yield from (unit._replace(period=period) for period in _lower(unit.period))
        yield from (unit._replace(symbols=symbols) for symbols in _lower(unit.symbols))
        yield unit._replace(first=READABLE[0])
        yield unit._replace(seed=0)
    elif isinstance(unit, Words):
        yield from (Words(unit.words[:count]) for count in _lower(len(unit.words)))
        for at, word in enumerate(words := unit.words):
            yield from (Words((*words[:at], word[:n], *words[at + 1 :])) for n in _lower(len(word)))
    elif isinstance(unit, Numbers):
        yield unit._replace(gain=0, jumps=b"\0")
        yield from (unit._replace(modulus=0), unit._replace(restart=0), unit._replace(first=0))
        yield unit._replace(step=1)
        if unit.notation != "float":
            yield from (unit._replace(width=width) for width in _lower(unit.width))
    elif isinstance(unit, Table):
        for at, column in enumerate(unit.columns):
            before, after = unit.columns[:at], unit.columns[at + 1 :]
            if before or after:
                yield Table(before + after)
            for take in _lower(column.take):
                yield Table((*before, column._replace(take=take), *after))


def _lower(count: int) -> Iterator[int]:
    """From 1 up to just below `count`, in ever smaller steps."""
    return (count - less for less in halvings(count - 1))


def spell_out(problem: Problem) -> None:
    """Short recipes become bytes, which the byte passes can take further."""
    problem.attempt_each(lambda s: expand(s) if length_of(s) <= SMALL_SIZE else s)


RECIPE_PASSES = (drop_segments, shorten, simplify_units, spell_out)
