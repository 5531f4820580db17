"""Count violations by the mechanism that causes them, for `verify` and `audit`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ncdfuzz.model.case import Case
from ncdfuzz.model.target import Target

type MechanismOf = Callable[[Target, bytes, bytes], str]
"""The type of `ncdfuzz.explain.mechanism_of`, which the layers keep those two from importing."""


@dataclass
class MechanismCounts:
    """Both fields are keyed by the name of a check and the name of a mechanism."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    shortest: dict[tuple[str, str], Case] = field(default_factory=dict)

    def add(self, case: Case, mechanism: str, count: int = 1) -> None:
        """Count a violation. Of equally short cases, the one that was added first is kept."""
        key = case.check, mechanism
        self.counts[key] += count
        if key not in self.shortest or sum(case.lengths) < sum(self.shortest[key].lengths):
            self.shortest[key] = case

    def extend(self, later: MechanismCounts) -> None:
        for key, case in later.shortest.items():
            self.add(case, key[1], later.counts[key])

    def of_check(self, check: str) -> list[tuple[str, int, Case]]:
        """Each mechanism with its count and its shortest case, the most common first."""
        return [
            (mechanism, count, self.shortest[name, mechanism])
            for (name, mechanism), count in self.counts.most_common()
            if name == check
        ]
