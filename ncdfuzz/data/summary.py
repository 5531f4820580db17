"""Add up the values of an audit, a batch at a time, in memory that grows only with the items."""

import sys
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from ncdfuzz.data import audit_result as result
from ncdfuzz.data.audit_result import Histogram, NamedItem, NamedPair, Rate, finite
from ncdfuzz.data.sampling import Pairs
from ncdfuzz.measure.arrays import Array, Floats, Indexes
from ncdfuzz.model.check import BOUNDS
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.target import TargetSpec

_EXAMPLES = 10
_HIGH_SELF_DISTANCE = 0.3  # of the way from the policy's lower bound to 1
_EDGES = np.arange(-50, 101) / 50
_Z = NormalDist().inv_cdf(0.975)
_PLAIN_DISTANCE = TargetSpec("distance", "")


class Summary:
    """It takes distances, and gives its results in the target's own terms, such as similarities.

    `class_of` gives each item's class of length. A pair is in the class of its longer item.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        policy: Policy,
        class_of: Indexes,
        *,
        square: bool = True,
        slack: float = 0,
        spec: TargetSpec = _PLAIN_DISTANCE,
    ) -> None:
        self._shape, self._policy, self._slack = shape, policy, slack
        self._class_of, self._square, self._spec = class_of, square, spec
        self._found = dict.fromkeys(BOUNDS, 0)
        self._involved: dict[str, set[int]] = {check: set() for check in BOUNDS}
        self._worst: dict[str, list[tuple[float, int, int, float]]] = {c: [] for c in BOUNDS}
        self._diagonal, self._item_weights = np.full(shape[0], np.nan), np.zeros(shape[0])
        self.pairs, self._refused, self._largest_gap, self._roughly_symmetric = 0, 0, 0.0, True
        self._compared = self._asymmetric = self._total = 0.0
        self._counts = np.zeros(len(_EDGES) - 1)
        # The rest has an entry for each class. All but the extremes leave out the diagonal.
        classes = class_of.max() + 1
        self._lowest, self._highest = np.full(classes, np.inf), np.full(classes, -np.inf)
        self.measured, self._weights, self._variances = np.zeros((3, classes))
        self._violating = {check: np.zeros(classes) for check in BOUNDS}

    def add(self, pairs: Pairs, values: Floats, accepted: Array | bool = True) -> dict[str, Array]:
        """Add the values of ordered pairs, and return for each check which of them break it."""
        rows, columns, weights = pairs
        self._refused += len(values) - int(np.broadcast_to(accepted, len(values)).sum())
        own, defined = (rows == columns) & self._square, np.isfinite(values)
        self._diagonal[rows[own]], self._item_weights[rows[own]] = values[own], weights[own]
        weights = weights * (accepted & ~own)
        classes = np.maximum(self._class_of[rows], self._class_of[columns])
        self.pairs += len(values)
        self._counts += _count_distances(values, weights)
        self._total += float(np.sum(weights[defined] * values[defined]))
        self.measured += np.bincount(classes, ~own, len(self.measured))
        np.add.at(self._weights, classes, weights)
        # The two orders of a pair usually agree, so together they count as a single draw.
        np.add.at(self._variances, classes, 2 * weights * (weights - 1))
        np.minimum.at(self._lowest, classes[defined], values[defined])
        np.maximum.at(self._highest, classes[defined], values[defined])
        below, above = self._policy.outside(values, slack=self._slack)
        names = map(self._spec.bound_name, ("lower", "upper", "defined"))
        masks = defined & below, defined & above, accepted & ~defined
        violating = dict(zip(names, masks, strict=True))
        for check, which in violating.items():
            if which.any():
                np.add.at(self._violating[check], classes[which], weights[which])
                self._keep_examples(check, rows[which], columns[which], values[which])
        return violating

    def _keep_examples(self, check: str, rows: Indexes, columns: Indexes, values: Floats) -> None:
        self._found[check] += len(values)
        self._involved[check].update(np.unique([rows, columns] if self._square else rows).tolist())
        sign = {"lower": 1, "upper": -1, "defined": 0}[self._spec.bound_name(check)]
        ranks = sign * np.nan_to_num(values)
        worst = np.lexsort((columns, rows, ranks))[:_EXAMPLES]
        found = zip(*(each[worst].tolist() for each in (ranks, rows, columns, values)), strict=True)
        self._worst[check] = sorted([*self._worst[check], *found])[:_EXAMPLES]

    def compare(self, there: Floats, back: Floats, weights: Floats) -> None:
        """Note where d(x, y) and d(y, x) differ."""
        both = np.isfinite(there) & np.isfinite(back)
        there, back, weights = there[both], back[both], weights[both]
        self._compared += float(weights.sum())
        self._asymmetric += float(weights[there != back].sum())
        self._largest_gap = float(np.abs(there - back).max(initial=self._largest_gap))
        # This is the test that scikit-learn's check_symmetric makes.
        self._roughly_symmetric &= np.allclose(there, back, atol=1e-10)

    def rate(self, check: str, classes: slice = slice(None)) -> Rate:
        """Estimate the share of the pairs in some classes that break a check.

        Each class gets a Wilson score interval, of width 0 if all its pairs were measured. The
        errors of the classes are independent, so they combine as a root of a sum of squares.
        """
        weights = self._weights[classes]
        if not weights.any():
            return Rate()
        sizes, shares = np.maximum(weights, 1), weights / weights.sum()
        rates = self._violating[check][classes] / sizes
        spread = _Z**2 * self._variances[classes] / sizes**2  # z² / n, for n independent draws
        centres = (rates + spread / 2) / (1 + spread)
        halves = np.sqrt(spread * rates * (1 - rates) + spread**2 / 4) / (1 + spread)
        estimate = float(self._violating[check][classes].sum() / weights.sum())
        down, up = (np.linalg.norm(shares * (halves + s * (centres - rates))) for s in (-1, 1))
        return Rate(estimate, max(0.0, estimate - float(down)), min(1.0, estimate + float(up)))

    def extremes(self, classes: slice = slice(None)) -> list[float | None]:
        """The lowest and the highest value that was measured in some classes."""
        ends = self._lowest[classes].min(), self._highest[classes].max()
        return list(map(self._shown, ends[::-1] if self._spec.similarity else ends))

    def _shown(self, distance: float) -> float | None:
        return self._spec.shown(distance) if np.isfinite(distance) else None

    def _distances(self, counts: Array) -> Histogram | None:
        step = -1 if self._spec.similarity else 1
        return _histogram(np.array(list(map(self._spec.shown, _EDGES)))[::step], counts[::step])

    def audit(self, name: Callable[[int, str], NamedItem], notes: Sequence[str]) -> result.Audit:
        """`name` describes an item, given its index and the word `row` or `column`."""
        checks = {}
        for check in BOUNDS:
            names = [name(index, "row").name for index in sorted(self._involved[check])]
            examples = [
                NamedPair(self._shown(value), name(row, "row"), name(column, "column"))
                for _, row, column, value in self._worst[check]
            ]
            found = self._found[check], len(names), names, examples
            checks[check] = result.CheckResult(*found, self.rate(check))
        total, defined = self._shape[0] * self._shape[1], self._counts.sum()
        gap, (lowest, highest) = finite(self._largest_gap * self._spec.scale), self.extremes()
        asymmetry = result.Asymmetry(round(self._asymmetric), round(self._compared), gap)
        low, high = sorted(map(self._spec.shown, (self._policy.low, self._policy.high)))
        refused = f"The figures leave out {self._refused:,} pair(s) that the function refused."
        own_counts = _count_distances(self._diagonal, self._item_weights)
        return result.Audit(
            policy=self._policy.name,
            similarity=self._spec.similarity,
            bounds=(low, high),
            items=self._shape[0],
            pairs=self.pairs,
            total_pairs=total,
            sampled=self.pairs < total,
            lowest=lowest,
            highest=highest,
            # The mean is rounded because its last digits depend on the size of the batches.
            mean=self._shown(round(self._total / defined, 9)) if defined else None,
            checks=checks,
            asymmetry=asymmetry if self._square else None,
            self_distance=self._self_distance() if self._square else None,
            notes=[*notes, refused] if self._refused else list(notes),
            downstream=[
                result.Downstream(call, None if self.pairs < total and not why else not why, why)
                for call, why in self._refusals().items()
            ],
            histograms={
                "distances": self._distances(self._counts),
                "self_distances": self._distances(own_counts),
                "raw_lengths": None,
                "compressed_lengths": None,
            },
        )

    def _self_distance(self) -> result.SelfDistance:
        defined, low = np.isfinite(self._diagonal), float(self._policy.low)
        values, weights = self._diagonal[defined], self._item_weights[defined]
        threshold = low + _HIGH_SELF_DISTANCE * (1 - low)
        high, nonzero = (round(weights[at].sum()) for at in (values > threshold, values != low))
        farthest = self._shown(values.max(initial=-np.inf))
        return result.SelfDistance(self._spec.shown(threshold), high, nonzero, farthest)

    def _refusals(self) -> dict[str, list[str]]:
        """List what scikit-learn and SciPy would refuse in a matrix that holds these values."""
        undefined = ["values that are not numbers"] * bool(self._found["defined"] or self._refused)
        invalid = ["negative values"] * bool(self._lowest.min() < 0) + undefined
        if not self._square:
            return {"KNeighborsClassifier.predict": invalid}
        largest = float(np.abs(self._diagonal[np.isfinite(self._diagonal)]).max(initial=0))
        asymmetry, diagonal = ["asymmetry"], ["a non-zero diagonal"]
        return {
            "KNeighborsClassifier": invalid,
            "DBSCAN": invalid,
            "MDS": asymmetry * (not self._roughly_symmetric) + undefined,
            "squareform": asymmetry * (self._asymmetric > 0) + diagonal * (largest > 0) + undefined,
            "silhouette_score": diagonal * (largest > 100 * sys.float_info.epsilon) + invalid,
        }


def histogram_of_lengths(lengths: Indexes, weights: Floats | None = None) -> Histogram | None:
    edges = np.unique([0, *np.round(2 ** np.arange(0, 32, 0.5)).astype(int)])
    return _histogram(edges, np.histogram(lengths, edges, weights=weights)[0])


def _histogram(edges: Array, counts: Array) -> Histogram | None:
    """Leave out the empty bins at either end."""
    if not len(used := np.flatnonzero(counts)):
        return None
    start, stop = used[0], used[-1] + 1
    return Histogram(edges[start : stop + 1].tolist(), list(map(round, counts[start:stop])))


def _count_distances(values: Floats, weights: Floats) -> Array:
    """The outer bins take all values beyond them. Exactly 1 goes in the bin that ends at 1."""
    bins = np.searchsorted(_EDGES, values, side="right") - 1 - (values == 1)
    weights = weights * np.isfinite(values)
    return np.bincount(bins.clip(0, len(_EDGES) - 2), weights, len(_EDGES) - 1)
