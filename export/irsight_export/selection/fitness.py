"""The cross-validated error of a nearest-neighbour classifier, as a fitness for feature selection.

An error count is too coarse when errors are few, so each sample contributes a sigmoid of its margin. A sample's
neighbours come from other folds, and every class has the same total weight.
"""

import numpy as np
from scipy.special import expit

from irsight_export.utils.distances import (
    compute_chi_square_terms,
    compute_signed_root,
    compute_squared_distances,
)

_TEMPERATURE = 0.05
"""A sample whose nearest other class is this much further away than its own counts as 0.27 of an error."""
_MIN_DISTANCE = 1e-9
_NEIGHBOUR_COUNT = 4
_MAX_QUERY_COUNT = 1000


def compute_neighbour_error(features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> float:
    """Return the error with all (n, d) `features`, under the Hellinger distance, which is one matrix product."""
    same_class, other_class, weights = _compute_distances(features, labels, folds)
    return float(_compute_soft_errors(same_class.min(axis=1), other_class.min(axis=1)) @ weights)


class SubsetError:
    """The error with any subset of the columns of `features`, under chi-square.

    Only the hardest samples are evaluated, each against its nearest few samples of the same and of other
    classes. Their chi-square terms are precomputed, so a whole population's distances are one matrix product.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> None:
        same_class, other_class, weights = _compute_distances(features, labels, folds)
        errors = _compute_soft_errors(same_class.min(axis=1), other_class.min(axis=1)) * weights
        queries = np.argsort(-errors, kind="stable")[: min(_MAX_QUERY_COUNT, np.count_nonzero(errors))]
        self._weights = weights[queries]
        self._terms = np.empty((2, _NEIGHBOUR_COUNT, len(queries), features.shape[1]), np.float32)
        for class_terms, distances in zip(
            self._terms, (same_class[queries], other_class[queries]), strict=True
        ):
            nearest = distances.argmin(axis=1)
            for terms in class_terms:
                terms[:] = compute_chi_square_terms(features[queries], features[nearest])
                distances[np.arange(len(queries)), nearest] = np.inf
                nearest = np.where(np.isfinite(distances.min(axis=1)), distances.argmin(axis=1), nearest)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        """Return the error for each row of the boolean (members, columns) `masks`."""
        distances = self._terms.reshape(-1, masks.shape[1]) @ masks.T.astype(np.float32)
        same_class, other_class = distances.reshape(*self._terms.shape[:3], len(masks)).min(axis=1)
        return self._weights @ _compute_soft_errors(same_class, other_class)


def _compute_distances(features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return (n, n) distances within and between classes, infinite within a fold, and the sample weights."""
    roots = compute_signed_root(features)
    distances = compute_squared_distances(roots, roots)
    distances[folds[:, None] == folds] = np.inf
    is_same_class = labels[:, None] == labels
    same_class, other_class = (
        np.where(is_same_class, distances, np.inf),
        np.where(is_same_class, np.inf, distances),
    )
    is_usable = (folds >= 0) & np.isfinite(same_class.min(axis=1)) & np.isfinite(other_class.min(axis=1))
    weights = is_usable / np.maximum(np.count_nonzero(is_same_class & is_usable, axis=1), 1)
    return same_class, other_class, weights / max(weights.sum(), 1)


def _compute_soft_errors(same_class: np.ndarray, other_class: np.ndarray) -> np.ndarray:
    same_class, other_class = (
        np.log(np.clip(distances, _MIN_DISTANCE, 1 / _MIN_DISTANCE), dtype=float)
        for distances in (same_class, other_class)
    )
    return expit((same_class - other_class) / _TEMPERATURE)
