"""Rank features by recursive elimination with a ridge regression."""

import numpy as np
from sklearn.linear_model import Ridge

from irsight_export.utils.distances import compute_signed_root

_KEPT_FRACTION = 0.6
"""The fraction of the features that survives each round of elimination."""


def rank_features(features: np.ndarray, labels: np.ndarray, min_count: int) -> np.ndarray:
    """Return the column indices of (n, d) `features`, best first, by their weight in a ridge regression.

    The regression is refitted after each round of elimination until `min_count` columns remain, so that a column
    gains weight once the others that carried the same information are gone.
    """
    roots = compute_signed_root(features)
    roots -= roots.mean(axis=0)
    deviations = roots.std(axis=0)
    roots /= np.sqrt(deviations + 0.05 * deviations.mean() + 1e-12)
    targets = (labels[:, None] == np.unique(labels)).astype(np.float32)
    ranking, count = np.arange(roots.shape[1]), roots.shape[1]
    while True:
        inputs = roots[:, ranking[:count]]
        penalty = float(np.einsum("ij,ij->", inputs, inputs)) / len(inputs) + 1e-6
        weights = Ridge(penalty).fit(inputs, targets).coef_.reshape(-1, count)
        ranking[:count] = ranking[np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")]
        count = int(_KEPT_FRACTION * count)
        if count <= min_count:
            return ranking
