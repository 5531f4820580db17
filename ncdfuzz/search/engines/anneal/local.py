"""The local search for one check in one space of inputs.

Some deep violations are needles, which take many new inputs to find. Others lie at the end of a
long slope, and take many small steps from one input. To serve both, new inputs get a short round
of annealing, the best of those get a round four times as long, and so on. Each length of round is
a task of its own, and they all get the same time.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from math import hypot, inf, log, sqrt

from ncdfuzz.measure.probe import REJECTED, Goal
from ncdfuzz.model.case import SMALL_SIZE
from ncdfuzz.model.recipe import MAX_INPUT_SIZE, Input, Inputs, length_of
from ncdfuzz.search.engines.anneal.archive import Archive, Entry, Partners, Payoffs
from ncdfuzz.search.engines.scheduler import Task
from ncdfuzz.search.engines.shared import Shared
from ncdfuzz.search.generate.spaces import Space

_LEAST_WEIGHT = 0.1
"""Each space has this weight. One that goes far deeper than byte strings has up to 1 more."""
_NUMPY_DELAY_S = 0.1
"""Generators need NumPy, which is slow to load."""
_GROWTH, _LEVELS = 4, 6
_STARTS_SHARE, _POLISH_SHARE = 4, 2
"""The time for new inputs and for the best one, as multiples of that for one length of round."""
_CELLS_PER_E_FOLD = 4
_BATCH = 200
"""The number of moves or styles that are drawn at once."""
_TEMPERATURE = 0.12
"""The loss that a step may typically bring and still be taken, in bytes of compressed size."""
_ROUGHNESS = 0.1
"""For generators, whose steps are coarse, this share of the size counts as one byte."""
_LEAP = 1.5
"""A step that raises C(x) or C(y) by this factor is given up without compressing xy."""
_LARGEST_GAIN = 8
_X_CREDIT = 0.9


class LocalSearch:
    def __init__(
        self,
        shared: Shared,
        goal: Goal,
        make: Callable[[], Space],
        on_best: Callable[[], None] = lambda: None,
    ) -> None:
        """Each task makes its own space, since a space holds the state of the round under way."""
        self.goal, self.best = goal, 0.0
        # On a library's compressor the best input that violates nothing is mere noise, at about 0.
        self._best_score = REJECTED if shared.spaces.clues.reads_inputs else 0.0
        self._shared, self._make, self._on_best = shared, make, on_best
        self._probe, self._dice, self._pace = shared.probe, shared.spaces.dice, shared.spaces.pace
        self._space = space = make()
        # Generators pay with long, unrelated inputs, and those seldom go below 0.
        is_minor = space.scales and (goal.name == "lower" or space.domain.max_size <= SMALL_SIZE)
        self.least_weight = _LEAST_WEIGHT / 12 if is_minor else _LEAST_WEIGHT
        self._best_entry: Entry | None = None
        self._partners = Partners(self._dice)
        self._payoffs: dict[int, Payoffs] = {}
        self._archives: list[Archive] = []
        self._inbox, self._share = shared.inbox(), 1.0
        starts = shared.after(_NUMPY_DELAY_S * space.scales, self._starts())
        self._tasks = [Task("anneal", starts, 1), Task("anneal", self._polish(), 1)]
        for task in self._tasks:
            shared.scheduler.add(task)

    def set_share(self, share: float) -> None:
        self._share = share
        weights = [_STARTS_SHARE, _POLISH_SHARE, *(1 for _ in self._archives)]
        for task, weight in zip(self._tasks, weights, strict=True):
            task.share = share * weight / sum(weights)

    def _enter(self, inputs: Inputs, style: int = 0, level: int = 0) -> Entry | None:
        """Evaluate inputs, and let them compete for a round of annealing."""
        # C(xy) is hardly above the length of xy, so a pair with larger sizes cannot beat the best.
        is_upper = self.goal.name == "upper" and self.best > 1
        ceiling = sum(map(length_of, inputs)) / self.best if is_upper else inf
        score = self._pace.score(self.goal, inputs, ceiling)
        if score == REJECTED:
            return None
        cx, cy, _ = self._probe.sizes
        entry = Entry(inputs, self._fitness(score, cx, cy), (cx, cy), style)
        self._file(entry, level)
        self._note(entry, score)
        return entry

    def _starts(self) -> Iterator[object]:
        """New inputs, in the styles that have given the deepest ones so far."""
        space, styles = self._space, Payoffs(len(self._space.styles), self._dice)
        while True:
            for style in styles.draw(space.first_round):
                yield from self._read_tips()
                entry = self._enter(space.start(style), style)
                yield True
                styles.tries[style] += 1
                if entry:
                    # It is the rare deep input that counts, so the gain is squared.
                    styles.gains[style] += min(max(entry.fitness, 0), MAX_INPUT_SIZE) ** 2
                    for pair in self._equal_pairs(entry):
                        self._enter(pair, style if space.scales else 0)
                        yield True

    def _read_tips(self) -> Iterator[object]:
        while self._inbox:
            inputs, check = self._inbox.pop()
            suits = check in (None, self.goal.name) and len(inputs) == self.goal.arity
            if suits and (converted := self._space.convert(inputs)):
                self._enter(converted, level=int(check is not None))
                yield True

    def _equal_pairs(self, entry: Entry) -> Iterator[Inputs]:
        """Pair each input with another of its size. Unrelated inputs seldom go below 0."""
        if self.goal.arity != 2 or self.goal.name == "lower" or not all(entry.sizes):
            return
        space, promising = self._space, _if_equal(entry.fitness, *entry.sizes) > self.best / 2 > 0
        if promising and space.scales:
            yield space.fit(*space.mutations.balanced(*entry.inputs, entry.sizes))
        for source, size in [*zip(entry.inputs, entry.sizes, strict=True)] * (1 + 2 * promising):
            if (partner := self._partners.of_size(size)) not in (None, source):
                yield (source, partner) if self._dice.coin() else (partner, source)

    def _file(self, entry: Entry, level: int) -> None:
        while len(self._archives) <= level:
            self._archives.append(Archive(self._dice))
            self._tasks.append(Task("anneal", self._rounds(len(self._archives) - 1), 1))
            self._shared.scheduler.add(self._tasks[-1])
            self.set_share(self._share)
        self._archives[level].offer(self._cell(entry), entry)
        self._partners.add(entry)

    def _note(self, entry: Entry, score: float) -> None:
        if score > self._best_score:
            self._best_score, self._best_entry = score, entry
        if score > self.best:
            self.best = score
            self._on_best()

    def _cell(self, entry: Entry) -> Hashable:
        """Inputs compete only with others of their size, or with those for the same stored item.

        Otherwise all would drift to incompressible inputs, whose violations are shallow.
        """
        if stored := self._probe.allowed.stored:
            return stored.place(entry.inputs, self._probe.checks[self.goal.name].about_x)[1]
        size = max(entry.sizes) or max(map(length_of, entry.inputs))
        return int(_CELLS_PER_E_FOLD * log(size + 1))

    def _fitness(self, score: float, cx: int, cy: int) -> float:
        """To go below 0, x and y must each cost more alone than both do together.

        The score shows only the smaller of the two sizes, so this also rewards a gain on x alone,
        which is the rarer one, because a compressor begins xy just as it begins x.
        """
        if cx == cy or self.goal.name != "lower":
            return score
        return (score * max(cx, cy) + _X_CREDIT * max(cx - cy, 0)) / (hypot(cx, cy) / sqrt(2))

    def _rounds(self, level: int) -> Iterator[object]:
        archive, space = self._archives[level], self._make()
        while True:
            while not archive.cells:
                yield None
            entry = archive.take(self._probe.broken[self.goal.name])
            # A style that keeps a structure has few moves, and a long round exhausts them.
            if level > 2 or (level and self._dice.rarely()):
                entry = entry._replace(style=0)
            yield from self._anneal(space, entry, level)

    def _polish(self) -> Iterator[object]:
        """On a slow target the long rounds never end, so the best also gets short ones at once."""
        space = self._make()
        while True:
            if entry := self._best_entry:
                style = entry.style * self._dice.coin()
                yield from self._anneal(space, entry._replace(style=style), level=1)
            else:
                yield None

    def _anneal(self, space: Space, entry: Entry, level: int) -> Iterator[object]:
        """One round. The search spends most of its time in this loop."""
        probe, score_of, fit, random = self._probe, self.goal.score, space.fit, self._dice.random
        current, fitness, sizes, style = entry
        moves = [*space.styles[style].moves]
        if self.goal.arity == 2 and (space.scales or not style):
            moves += [partial(self._swap_partner, space)] * (1 + 2 * space.scales)
        payoffs = self._payoffs.setdefault(style, Payoffs(len(moves), self._dice))
        temperature = _TEMPERATURE * (1 + max(fitness, 0))
        temperature *= 1 + max(sizes) * _ROUGHNESS * space.scales
        left, mutations = space.first_round * _GROWTH**level, space.mutations
        retry: Inputs = ()  # a step that failed only for its unequal sizes, with these made equal
        balances = space.scales and self.goal.arity == 2
        while left > 0:
            space.choose_limit(current)
            mutations.sizes, attempts = sizes, probe.attempts
            ceiling = (max(sizes) + 2) * _LEAP if level and not space.scales else inf
            for index in payoffs.draw(min(left, _BATCH)):
                left -= 1
                payoffs.tries[index] += not retry
                candidate, is_retry, retry = retry or fit(*moves[index](*current)), retry, ()
                if candidate == current:
                    continue
                if (score := score_of(candidate, ceiling)) != REJECTED:
                    cx, cy, _ = probe.sizes
                    new = self._fitness(score, cx, cy)
                    if score > self._best_score:
                        self._note(Entry(candidate, new, (cx, cy), style), score)
                    gain = (new - fitness) / probe.grain
                    if gain >= 0 or gain > temperature * log(1 - random()):
                        if gain or not space.is_more_complex(candidate, current):
                            current, fitness, sizes = candidate, new, (cx, cy)
                            mutations.sizes = sizes
                        if gain > 0 and not is_retry:
                            payoffs.gains[index] += min(gain, _LARGEST_GAIN + max(sizes) / 50)
                    elif balances and not is_retry and _if_equal(score, cx, cy) > max(fitness, 0):
                        retry = fit(*mutations.balanced(*candidate, (cx, cy)))
                yield score
            if probe.attempts == attempts:  # no move changes these inputs
                yield None
                return
        self._file(Entry(current, fitness, sizes, style), min(level + 1, _LEVELS - 1))

    def _swap_partner(self, space: Space, x: Input, y: Input) -> Inputs:
        """A move that replaces one input by another of about the same size."""
        size = max(space.mutations.sizes)
        if space.scales and not self._dice.rarely() and (found := self._partners.of_any_size(size)):
            partner = space.mutations.scaled(*found)
        else:
            partner = self._partners.of_size(size) or x
        return (partner, y) if self._dice.coin() else (x, partner)


def _if_equal(score: float, cx: int, cy: int) -> float:
    """What a score may come to once the two sizes are made equal."""
    return score * sqrt(max(cx, cy) / (min(cx, cy) or 1))
