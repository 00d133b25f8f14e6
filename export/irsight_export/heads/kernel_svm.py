"""One-versus-rest SVMs with sample weights on a precomputed Gram matrix."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

MAX_SAMPLES = 4000
"""The Gram matrix is quadratic in the sample count, so larger sets are subsampled."""


@dataclass(frozen=True)
class KernelSvmProblem:
    """A solution has one row of coefficients per sample, then the biases, and one column per SVM."""

    gram: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    C: float

    @property
    def svm_count(self) -> int:
        """Two classes share one SVM."""
        class_count = int(self.labels.max()) + 1
        return 1 if class_count == 2 else class_count

    def fit_solution(self, weights: np.ndarray) -> np.ndarray:
        """Return the solution for (n,) sample weights. Samples of zero weight are excluded."""
        rows = np.flatnonzero(weights)
        gram = self.gram[rows][:, rows].astype(float, order="C")
        solution = np.zeros((len(weights) + 1, self.svm_count))
        for column, label in enumerate([1] if self.svm_count == 1 else range(self.svm_count)):
            svm = SVC(C=self.C, kernel="precomputed")
            svm.fit(gram, self.labels[rows] == label, sample_weight=weights[rows])
            solution[rows[svm.support_], column], solution[-1, column] = svm.dual_coef_[0], svm.intercept_[0]
        return solution

    def compute_margins(self, solution: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Return the margins of the samples `rows` under `solution`."""
        return self.gram[rows] @ solution[:-1] + solution[-1]

    def compute_validation_margins(self, weights: np.ndarray) -> np.ndarray:
        """Return out-of-fold margins. Samples in fold -1 get the margins of an SVM that includes them."""
        margins = np.empty((len(weights), self.svm_count))
        for fold in np.unique(self.folds):
            rows = self.folds == fold
            solution = self.fit_solution(weights * ~rows if fold >= 0 else weights)
            margins[rows] = self.compute_margins(solution, rows)
        return margins


def expand_binary_margins(margins: np.ndarray) -> np.ndarray:
    """Return one column per class, for margins with one column per SVM."""
    return np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
