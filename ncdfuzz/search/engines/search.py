"""One worker's search: the engines that were asked for, and the inputs that they are given."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from random import Random
from typing import get_args

from ncdfuzz.measure.probe import Probe
from ncdfuzz.model.case import Case
from ncdfuzz.model.compressor import Hints
from ncdfuzz.model.errors import Unavailable
from ncdfuzz.model.recipe import Inputs, length_of
from ncdfuzz.model.settings import EngineName, Settings
from ncdfuzz.model.target import Target
from ncdfuzz.search.budget import Budget
from ncdfuzz.search.engines.atheris.native import instrumented_folder
from ncdfuzz.search.engines.scheduler import Scheduler, Task
from ncdfuzz.search.engines.shared import MINOR_SHARE, Shared, Tip
from ncdfuzz.search.generate.clues import Clues
from ncdfuzz.search.generate.dice import Dice
from ncdfuzz.search.generate.spaces import Spaces
from ncdfuzz.workers.job import Context

_NO_ATHERIS = "atheris is not installed (it needs Python 3.14 on Linux x86_64)"
_SETUP_SHARE = 0.3
"""For each task that prepares the search and then ends."""
_URGENT_SHARE = 100
_MOST_SEED_PAIRS = 2000


def check_engines(target: Target, settings: Settings) -> list[str]:
    """Refuse engines that cannot run, and return notes on those that are left out."""
    if settings.native:
        instrumented_folder(target)
    if find_spec("atheris") or settings.engine not in ("auto", "atheris"):
        return []
    if settings.engine == "atheris" or settings.native:
        raise Unavailable(f"{_NO_ATHERIS}. Use --engine auto without --native.")
    return [f"{_NO_ATHERIS}, so the other engines ran without it."]


class Search:
    def __init__(
        self,
        probe: Probe,
        context: Context,
        settings: Settings,
        hints: Sequence[Hints],
        budget: Budget,
        rng: Random,
        starts: Iterable[tuple[Inputs, str]] = (),
        items: Sequence[bytes] = (),
    ) -> None:
        """`starts` are known violations of other targets. `items` are this worker's stored ones."""
        self.probe, self.budget = probe, budget
        clues = Clues.of(context.unwatched, settings.checks)
        self._spaces = spaces = Spaces(
            Dice(rng.getrandbits(64)), probe.domain, budget, hints, clues
        )
        self._scheduler = scheduler = Scheduler(probe, budget)
        self._shared = Shared(context, settings, probe, budget, spaces, scheduler, items)
        self.evaluations = scheduler.evaluations
        self._next_spot_check = 0.0

        engines = [name for name in get_args(EngineName) if name != "auto"]
        if settings.engine != "auto":
            engines = [settings.engine]
        elif items and probe.allowed.edits:
            engines = ["anneal"]  # the others make inputs that are too far from any stored item
        for name in engines:
            import_module(f"ncdfuzz.search.engines.{name}").start(self._shared)
        first = "anneal" if "anneal" in engines else engines[0]
        if not items:
            scheduler.add(Task(first, self._try_each_check(), _URGENT_SHARE))
        # A strategy may reject nearly every candidate, so it helps to begin with valid ones.
        valid = probe.allowed.samples.values() if probe.allowed.strategy else ()
        self._pacing = scheduler.add(Task(first, self._pace(), _URGENT_SHARE if items else 1))
        scheduler.add(Task("seeds", self._try_seeds([*settings.seeds, *valid]), _SETUP_SHARE))
        scheduler.add(Task(first, self._try_known(starts), _SETUP_SHARE, "shipped"))
        if (clues.reads_inputs or probe.domain.text) and not probe.allowed.edits:
            scheduler.add(Task(first, spaces.characters.load(), _SETUP_SHARE))

    def __enter__(self) -> Search:
        return self

    def __exit__(self, *_: object) -> None:
        self._shared.cleanup.close()

    @property
    def edges(self) -> int | None:
        return self._shared.edges

    def adopt(self, case: Case) -> None:
        """Search on from a saved case, or from one that any worker or engine has found."""
        self._shared.tell(Tip(self.probe.allowed.candidates_of(case), case.check))

    def run(self, until: float) -> None:
        announce = self.probe.on_found

        def on_found(case: Case) -> None:
            announce(case)
            self.adopt(case)

        self.probe.on_found = on_found
        try:
            self._scheduler.run(until)
        finally:
            self.probe.on_found = announce
        self._spot_check()

    def _try_each_check(self) -> Iterator[object]:
        """This comes first, so that even a very short search judges every check."""
        for goal in self.probe.goals * 2:
            yield self._spaces.pace.score(goal, self._spaces.short_inputs(goal.arity))

    def _pace(self) -> Iterator[object]:
        """A length that was too slow is timed again now and then, as the machine may be busy."""
        pace = self._spaces.pace
        goal = max(self.probe.goals, key=lambda each: each.arity)
        longest_item = max(map(len, self._shared.items), default=0)
        for step in pace.grow(goal, self._shared.settings.limits):
            self._pacing.share = 1 if pace.growing else MINOR_SHARE
            if pace.growing and pace.reach < longest_item:  # stored items wait for their length
                self._pacing.share = _URGENT_SHARE
            yield step

    def _try_seeds(self, seeds: Sequence[bytes]) -> Iterator[object]:
        """Try each of the user's own inputs against itself, and then against the others."""
        dice, spaces, best = self._spaces.dice, self._spaces, dict[str, float]()
        shuffled = dice.sample(seeds, len(seeds))
        for count in range(len(seeds) + min(len(seeds) ** 2, _MOST_SEED_PAIRS)):
            for goal in self.probe.goals:
                chosen = shuffled[count : count + 1] * goal.arity
                chosen = chosen or dice.choices(seeds, k=goal.arity)
                yield from spaces.pace.wait_for(max(map(len, chosen)))
                inputs = spaces.cut(tuple(chosen), spaces.pace.reach)
                yield (score := spaces.pace.score(goal, inputs))
                if score > best.setdefault(goal.name, score) or not count:
                    best[goal.name] = score
                    self._shared.tell(Tip(inputs))

    def _try_known(self, starts: Iterable[tuple[Inputs, str]]) -> Iterator[object]:
        """Try those that the target can afford. One that is too long for now goes to the back."""
        pace, waiting = self._spaces.pace, list(starts)
        for inputs, check in waiting:
            length = max(map(length_of, inputs))
            goals = [goal for goal in self.probe.goals if goal.arity == len(inputs)]
            goals = [goal for goal in goals if goal.name == check] or goals
            if length <= pace.reach:
                for goal in goals:
                    yield pace.score(goal, inputs)
                self._shared.tell(Tip(inputs, check if check in self.probe.best else None))
            elif pace.growing and length <= self.probe.domain.max_size:
                waiting.append((inputs, check))
                yield from pace.wait_for(min(length, pace.reach + 1))

    def _spot_check(self) -> None:
        """Catch a target that changes its answer, even if no violation ever comes of it."""
        if (began := self.budget.now()) >= self._next_spot_check:
            goal = self._spaces.dice.pick(self.probe.goals)
            self.probe.confirm(goal.name, self._spaces.short_inputs(goal.arity))
            self._next_spot_check = began + (self.budget.now() - began) / MINOR_SHARE
