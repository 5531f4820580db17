"""Passes that simplify bytes. Most change all inputs alike, to keep what they have in common."""

from itertools import permutations

from ncdfuzz.measure.order import READABLE
from ncdfuzz.search.generate.mutations import period_of, tile
from ncdfuzz.search.minimize.problem import Problem, halvings

_LONGEST_RETILED = 48
_LONGEST_CUT_ANYWHERE = 14
_RENAME_TRIES = 6
_PRINTABLE = 95


def _without(data: bytes, at: int, count: int) -> bytes:
    return data[:at] + data[at + count :]


def _symbols(problem: Problem) -> bytes:
    return bytes(dict.fromkeys(b"".join(problem.best)))


def readable_symbols(problem: Problem) -> None:
    """Rename all symbols at once: to a, b, c in order of use, or keeping their order or spacing."""
    used = _symbols(problem)
    ordered = bytes(sorted(used))
    shifted = bytes((value - ordered[0] + READABLE[0]) % 256 for value in used)
    for old, new in ((used, READABLE), (ordered, READABLE), (used, shifted)):
        if problem.attempt_each(bytes.translate, bytes.maketrans(old, new[: len(old)])):
            return


def delete_spans(problem: Problem) -> None:
    """Delete spans from the same place in every input, and then from each input alone."""
    longest = max(map(len, problem.best))
    for count in sorted({*halvings(longest), 3, 2}, reverse=True):
        for side in (None, *problem.sides):
            at = 0
            while at < (min(map(len, problem.best)) if side is None else len(problem.best[side])):
                if side is None:
                    done = problem.attempt_each(_without, at, count)
                else:
                    done = problem.attempt_side(side, _without(problem.best[side], at, count))
                at += 0 if done else count


def drop_symbols(problem: Problem) -> None:
    for symbol in _symbols(problem):
        problem.attempt_each(bytes.replace, bytes([symbol]), b"")


def change_period(problem: Problem) -> None:
    """Rebuild the pair by repeating a shorter unit, at every length and cut up to a limit."""
    if len(problem.best) != 2:
        return
    whole, separator = max(problem.best, key=len), problem.separator
    units = [whole[:period] for period in range(1, min(period_of(whole), 4) + 1)]
    if separator:  # the concatenation repeats only if the separator is part of the unit
        units += [separator, READABLE[:1] + separator]
    for total in range(min(sum(map(len, problem.best)), _LONGEST_RETILED) + 1):
        for unit in units:
            for cut in range(total + 1) if total <= _LONGEST_CUT_ANYWHERE else (total // 2,):
                x, joined = tile(unit, cut), tile(unit, total)
                if problem.attempt(x, joined[cut:]) or problem.attempt(x, joined[: total - cut]):
                    return


def shorten_units(problem: Problem) -> None:
    """Delete from every copy of a repeated substring."""
    for width in (8, 4, 3, 2):
        whole = b"".join(problem.best)[:1024]
        for piece in dict.fromkeys(whole[at : at + width] for at in range(len(whole) - width + 1)):
            if whole.count(piece) > 1:
                problem.attempt_each(bytes.replace, piece, piece[:-1])


def move_cut(problem: Problem) -> None:
    """Move the boundary between two inputs, and perhaps drop their first or last byte too."""
    for side in problem.sides[1:]:
        for step in (-3, -2, -1, 1, 2, 3):
            x, y = problem.best[side - 1 : side + 1]
            whole, cut = x + y, max(0, len(x) + step)
            before, after = problem.best[: side - 1], problem.best[side + 1 :]
            for start, stop in ((1, None), (0, -1), (0, None)):
                if problem.attempt(*before, whole[start:cut], whole[cut:stop], *after):
                    break


def rearrange(problem: Problem) -> None:
    for side, other in permutations(problem.sides, 2):
        problem.attempt_side(side, problem.best[other])
    for order in permutations(problem.best):
        problem.attempt(*order)


def rename_symbols(problem: Problem) -> None:
    """Merge a symbol into an earlier one, or give it a more readable value."""
    for position, symbol in enumerate(used := _symbols(problem)):
        unused = READABLE.translate(None, _symbols(problem))
        tries = max(_RENAME_TRIES, _PRINTABLE // len(used))  # few symbols can afford more
        for other in used[: min(position, 2)] + unused[:tries]:
            if problem.attempt_each(bytes.replace, bytes([symbol]), bytes([other])):
                break


def lower_bytes(problem: Problem) -> None:
    for side in problem.sides:
        for at in range(min(len(problem.best[side]), _LONGEST_RETILED)):
            data = problem.best[side]
            for symbol in READABLE[:3]:
                if problem.attempt_side(side, data[:at] + bytes([symbol]) + data[at + 1 :]):
                    break


BYTE_PASSES = (
    delete_spans,
    drop_symbols,
    change_period,
    rename_symbols,
    shorten_units,
    move_cut,
    rearrange,
    lower_bytes,
)
