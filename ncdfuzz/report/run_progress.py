"""A search under way: a live line on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ncdfuzz.model.case import Case
from ncdfuzz.model.results import Event, Finished, Found, Progress, Started
from ncdfuzz.model.settings import Settings
from ncdfuzz.report.console import number, progress_bar

_LINE_EVERY_S = 30


class RunProgress(ExitStack):
    """Call it with each event."""

    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        super().__init__()
        self.settings, self._warn = settings, warn
        self._label = ""
        self._worst: dict[str, Case] = {}
        self._next_line = 0.0

    def __call__(self, event: Event) -> None:
        with suppress(OSError):  # a terminal that has closed must not cost the findings
            self._follow(event)

    def _follow(self, event: Event) -> None:
        match event:
            case Started(target):
                self._label, self._worst, self._next_line = target.label, {}, _LINE_EVERY_S
                self._say(f"searching with seed {self.settings.seed}")
                self._update = self.enter_context(progress_bar(self._label, 1))
            case Found(case, seconds):
                best = self._worst.get(case.check)
                if best is None:
                    self._say(f"{case.check} violated after {seconds:.3f} s")
                if best is None or case.verdict.depth > best.verdict.depth:
                    self._worst[case.check] = case
            case Progress():
                self._show(event)
            case Finished():
                self.close()

    def _show(self, progress: Progress) -> None:
        settings = self.settings
        state = ["minimizing" if progress.shrinking else f"{progress.evaluations:,} evaluations"]
        if stored := progress.stored:
            state.append(f"{stored.tried:,} of {stored.items:,} items tried")
            state += [f"{name} broken for {stored.broken[name]:,}" for name in self._worst]
        else:
            state += [f"{name} {number(case.value)}" for name, case in self._worst.items()]
        if sys.stderr.isatty():
            by_time = progress.seconds / settings.seconds if settings.seconds else 0
            by_count = progress.evaluations / settings.evaluations if settings.evaluations else 0
            self._update(max(by_time, by_count), f"{self._label}: {', '.join(state)}")
        elif progress.seconds >= self._next_line:
            self._next_line += _LINE_EVERY_S
            self._say(f"{progress.seconds:.0f} s, {', '.join(state)}")

    def _say(self, text: str) -> None:
        if not sys.stderr.isatty():
            self._warn(f"{self._label}: {text}")
