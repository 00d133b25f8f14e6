"""The heads' base class: scikit-learn's conventions, and calibrated probabilities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from irsight_export.datasets.splits import FOLD_COUNT

_SUFFICIENT_VALIDATION_COUNT = 1000


class CalibratedHead(ClassifierMixin, BaseEstimator):
    """A subclass implements `_fit`, `_compute_logits` and `write_graph`."""

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> Any:
        """Fit to (n, d) features. Probabilities are calibrated on held-out `groups` (see `datasets.splits`)."""
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; a head needs at least two")
        self.is_signed_ = bool(X.min() < 0)
        self._fit(X, labels, groups)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (n, classes) probabilities."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return softmax(self._compute_logits(X if self.is_signed_ else np.maximum(X, 0)), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable of `classes_` for each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        raise NotImplementedError

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def count_calibration_folds(sample_count: int) -> int:
    """Return how many folds provide enough validation samples. Each fold costs one fit."""
    return min(FOLD_COUNT, -(-_SUFFICIENT_VALIDATION_COUNT * FOLD_COUNT // sample_count))


def fit_calibration(
    compute_logits: Callable[..., np.ndarray], labels: np.ndarray, initial: Sequence[float]
) -> list[float]:
    """Return the positive parameters that minimise the log loss of `compute_logits(*parameters)` on `labels`.

    The targets are smoothed as in Platt scaling, so a small set without errors does not yield certainty.
    """
    if not len(labels):
        return list(initial)
    class_count = compute_logits(*initial).shape[1]
    smoothing = 1 / (np.bincount(labels)[labels, None] + 2)
    targets = np.where(
        labels[:, None] == np.arange(class_count), 1 - smoothing, smoothing / (class_count - 1)
    )

    def compute_loss(log_factors: np.ndarray) -> float:
        log_probabilities = log_softmax(compute_logits(*initial * np.exp(log_factors)), axis=1)
        return float(-(targets * log_probabilities).sum() / len(labels))

    solution = minimize(
        compute_loss, np.zeros(len(initial)), method="Powell", bounds=[(-4, 4)] * len(initial)
    )
    return (initial * np.exp(solution.x)).tolist()
