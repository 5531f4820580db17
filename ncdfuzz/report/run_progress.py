"""A search under way: a live line on a terminal, plain lines elsewhere."""

import sys
from contextlib import ExitStack, suppress

from ncdfuzz.model.case import Case
from ncdfuzz.model.results import Event, Finished, Found, Progress, Started
from ncdfuzz.model.settings import Settings
from ncdfuzz.report.console import number, progress_bar, warn


class RunProgress(ExitStack):
    """Call it with each event."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self._label = settings, ""
        self._worst: dict[str, Case] = {}

    def __call__(self, event: Event) -> None:
        with suppress(OSError):  # a terminal that has closed must not cost the findings
            match event:
                case Started(target):
                    self._label, self._worst = target.label, {}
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
        by_time = progress.seconds / settings.seconds if settings.seconds else 0
        by_count = progress.evaluations / settings.evaluations if settings.evaluations else 0
        label, text = self._label, ", ".join(state)
        log = f"{label}: {progress.seconds:.0f} s, {text}"
        self._update(max(by_time, by_count), f"{label}: {text}", log=log)

    def _say(self, text: str) -> None:
        if not sys.stderr.isatty():
            warn(f"{self._label}: {text}")
