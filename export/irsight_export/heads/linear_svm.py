"""Linear SVMs, one against one, on the square roots of the features.

Each pair's margin, times one fitted slope, is its log odds. The pairs are coupled by Price's rule:
a class's probability is proportional to 1 / (1 + the sum of the odds against it).
"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from irsight_export.datasets.splits import generate_splits
from irsight_export.heads.calibrated import CalibratedHead, count_calibration_folds, fit_calibration
from irsight_export.heads.onnx_export import Graph
from irsight_export.utils.distances import compute_signed_root, standardise_columns
from irsight_export.utils.progress import map_in_parallel

_MAX_EXACT_SAMPLES = 5000
"""A larger pair is solved by stochastic descent, since the exact solver's cost is quadratic."""


class PairwiseSvm(CalibratedHead):
    """`C` applies to inputs of unit mean length, so it is independent of the feature class_count."""

    def __init__(self, C: float = 3.0, *, random_state: Any = None) -> None:
        self.C = C
        self.random_state = random_state

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        seed = check_random_state(self.random_state).randint(2**31)
        inputs = compute_signed_root(features)
        means, gains = standardise_columns(inputs, equalisation=0.5)
        class_count = len(self.classes_)
        pairs = np.array(list(combinations(range(class_count), 2)))
        # Row i lists each margin against class i, as a column of [0, margins, -margins].
        self.opponent_columns_ = np.zeros((class_count, class_count), np.int64)
        self.opponent_columns_[pairs[:, 0], pairs[:, 1]] = 1 + np.arange(len(pairs))
        self.opponent_columns_[pairs[:, 1], pairs[:, 0]] = 1 + np.arange(len(pairs)) + len(pairs)

        def fit_pairs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            def fit_pair(pair: np.ndarray) -> np.ndarray:
                pair_rows = rows[np.isin(labels[rows], pair)]
                return self._fit_hyperplane(inputs[pair_rows], labels[pair_rows] == pair[1], seed)

            hyperplanes = np.array(map_in_parallel(fit_pair, list(pairs), "Training the head"))
            return hyperplanes[:, :-1].T, hyperplanes[:, -1]

        margins, validation_labels = np.empty((0, len(pairs))), labels[:0]
        for train, test in generate_splits(labels, groups, count_calibration_folds(len(labels))):
            weights, biases = fit_pairs(train)
            margins, validation_labels = (
                np.vstack([margins, inputs[test] @ weights + biases]),
                np.append(validation_labels, labels[test]),
            )
        (slope,) = fit_calibration(
            lambda slope: self._couple_pairs(slope * margins), validation_labels, [3.0]
        )
        weights, biases = fit_pairs(np.arange(len(labels)))
        self.weights_ = slope * weights * gains[:, None]
        self.biases_ = slope * biases - means @ self.weights_

    def _fit_hyperplane(self, inputs: np.ndarray, is_positive: np.ndarray, seed: int) -> np.ndarray:
        """Return the weights, followed by the bias."""
        cost = self.C / inputs.shape[1]
        if len(inputs) <= _MAX_EXACT_SAMPLES:
            exact = SVC(C=cost, kernel="precomputed").fit(inputs @ inputs.T, is_positive)
            return np.append(exact.dual_coef_[0] @ inputs[exact.support_], exact.intercept_)
        descent = SGDClassifier(
            alpha=1 / (cost * len(inputs)),
            learning_rate="constant",
            eta0=0.1 / inputs.shape[1],
            average=len(inputs),
            max_iter=15,
            tol=None,
            random_state=seed,
        ).fit(inputs, is_positive)
        return np.append(descent.coef_[0], descent.intercept_)

    def _couple_pairs(self, margins: np.ndarray) -> np.ndarray:
        columns = np.hstack([np.zeros((len(margins), 1)), margins, -margins])
        return -logsumexp(columns[:, self.opponent_columns_], axis=2)

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        return self._couple_pairs(compute_signed_root(features) @ self.weights_ + self.biases_)

    def write_graph(self, graph: Graph, features: str) -> str:
        """Add the nodes for `predict_proba`; see `onnx_export`."""
        margins = graph.add(
            "Gemm", graph.add_signed_root(features, self.is_signed_), self.weights_, self.biases_
        )
        signed_margins = graph.add("Concat", margins, graph.add("Neg", margins), axis=1)
        opposing = graph.add(
            "Gather", graph.add("Pad", signed_margins, [0, 1, 0, 0]), self.opponent_columns_, axis=1
        )
        return graph.add(
            "Softmax", graph.add("Neg", graph.add("ReduceLogSumExp", opposing, [2], keepdims=0)), axis=1
        )
