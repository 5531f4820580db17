"""Compression kNN as a scikit-learn estimator."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from ncdfuzz.data.classify import Evaluation, evaluate
from ncdfuzz.data.neighbours import (
    WEIGHTS,
    CountDistance,
    Neighbours,
    check_k,
    find_neighbours,
    vote,
    weigh,
)
from ncdfuzz.data.workload import Setup, as_items
from ncdfuzz.measure.arrays import Floats
from ncdfuzz.model.compressor import DEFAULT_COMPRESSOR
from ncdfuzz.model.errors import BadInput, unknown_name
from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import Limits
from ncdfuzz.model.target import Order
from ncdfuzz.registry.targets import CompressorLike, make_policy, make_target
from ncdfuzz.workers.choose import default_jobs

with needs_extra("data", "NCDClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

_METRICS = ("ncd", "count")


@dataclass(repr=False, eq=False)
class NCDClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify texts or bytes by their nearest training items.

    `weights` is `uniform`, `similarity` (1 − d) or `distance` (1/d). A tied vote goes to the class
    of the nearest neighbour, and equal distances keep the order of the training set.
    `metric="count"` compares words and uses no compressor. `n_jobs` of None or -1 uses all cores,
    and -2 all but one.
    """

    n_neighbors: int = 1
    _: KW_ONLY
    weights: Literal["uniform", "similarity", "distance"] = "uniform"
    metric: Literal["ncd", "count"] = "ncd"
    compressor: CompressorLike | None = None
    policy: str | Policy = "constrained"
    separator: str | bytes = ""
    strip: int = 0
    order: Order = "xy"
    n_jobs: int | None = None
    scheduler: str | None = None
    call_timeout: float | None = None
    memory_limit: int = Limits.memory

    def fit(self, X: Iterable[str | bytes], y: Any) -> Self:
        if self.weights not in WEIGHTS:
            raise unknown_name("weights", str(self.weights), WEIGHTS)
        if self.metric not in _METRICS:
            raise unknown_name("metric", str(self.metric), _METRICS)
        self._setup()  # this refuses a wrong compressor or policy now, before any prediction
        items, labels = _labelled(X, y)
        check_k(self.n_neighbors, len(items))
        self.count_ = CountDistance(items) if self.metric == "count" else None
        self.items_ = items
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        return self

    def kneighbors(
        self,
        X: Iterable[str | bytes] | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """As in scikit-learn. Without X, find each training item's neighbours among the rest."""
        found, _ = self._nearest(X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return found if return_distance else found.indexes

    def predict(self, X: Iterable[str | bytes]) -> Any:
        found, _ = self._nearest(X, self.n_neighbors)
        return self.classes_[vote(self.codes_[found.indexes], weigh(found, self.weights)).winners]

    def predict_proba(self, X: Iterable[str | bytes]) -> Floats:
        """Each class's share of the vote. `argmax` agrees with `predict` even in a tie."""
        found, _ = self._nearest(X, self.n_neighbors)
        voters, weights = self.codes_[found.indexes], weigh(found, self.weights)
        rows, winners = np.arange(len(voters)), vote(voters, weights).winners
        shares = np.zeros((len(voters), len(self.classes_)))
        np.add.at(shares, (rows[:, None], voters), weights)
        shares = shares.clip(min=0)
        no_votes = ~shares.any(axis=1)
        shares[no_votes, winners[no_votes]] = 1
        shares /= shares.sum(axis=1, keepdims=True)
        shares[rows, winners] = np.nextafter(shares[rows, winners], 1)
        return shares

    def evaluate(self, X: Iterable[str | bytes], y: Any) -> Evaluation:
        """What `ncdfuzz classify` reports: scores by class, and what each policy changes."""
        items, labels = _labelled(X, y)
        found = self._nearest(items, self.n_neighbors, compare=True)
        return evaluate(*found, self.weights, self.classes_[self.codes_], labels)

    def _nearest(
        self, X: Iterable[str | bytes] | None, k: int, compare: bool = False
    ) -> tuple[Neighbours, dict[str, Neighbours]]:
        check_is_fitted(self)
        metric, items = self.count_ or self._setup(), None if X is None else as_items(X, "X")
        found = find_neighbours(metric, self.items_, items, k, compare)
        if isinstance(metric, Setup):
            metric.warn(items or [], "X")
            metric.warn(self.items_, "training X")
        return found

    def _setup(self) -> Setup:
        # This is made anew for each call, because an open target cannot be pickled.
        compressor = DEFAULT_COMPRESSOR if self.compressor is None else self.compressor
        target = make_target(
            compressor, separator=self.separator, strip=self.strip, order=self.order
        )
        jobs = None if self.n_jobs == -1 else self.n_jobs
        if jobs is not None and jobs < 0:
            jobs = max(1, default_jobs() + 1 + jobs)
        limits = Limits(call_timeout=self.call_timeout, memory=self.memory_limit)
        return Setup(
            target, make_policy(self.policy), jobs, self.scheduler, limits, in_program=True
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _labelled(X: Iterable[str | bytes], y: Any) -> tuple[list[bytes], Any]:
    items, labels = as_items(X, "X"), column_or_1d(y, warn=True)
    if not items:
        raise BadInput("X is empty. Give at least one item.")
    check_consistent_length(items, labels)
    try:
        check_classification_targets(labels)
    except TypeError:
        raise BadInput("y mixes types, such as texts and NaN. Drop the missing labels.") from None
    return items, labels
