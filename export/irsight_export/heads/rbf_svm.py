"""One-versus-rest SVMs with a Gaussian kernel, on the square roots of the features."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.heads.calibrated import CalibratedHead, fit_calibration
from irsight_export.heads.kernel_svm import MAX_SAMPLES, KernelSvmProblem, expand_binary_margins
from irsight_export.heads.multi_kernel import KernelExpansion, MultiKernel, reduce_expansion
from irsight_export.heads.onnx_export import Graph
from irsight_export.utils.distances import compute_signed_root, standardise_columns

_FOLD_COUNT = 3
_MAX_RMS_ERROR = 0.15


class RbfSvm(CalibratedHead):
    """`width` is the kernel's sigma as a multiple of sqrt(features / 2), on standardised inputs."""

    def __init__(self, C: float = 10.0, *, width: float = 1.4, random_state: Any = None) -> None:
        self.C = C
        self.width = width
        self.random_state = random_state

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        seed = check_random_state(self.random_state).randint(2**31)
        rows = sample_balanced_rows(labels, MAX_SAMPLES, seed)
        samples, labels = compute_signed_root(features[rows]), labels[rows]
        folds = assign_folds(labels, None if groups is None else np.asarray(groups)[rows], _FOLD_COUNT)
        self.means_, self.gains_ = standardise_columns(samples, equalisation=0.5)
        self.kernel_ = MultiKernel.from_widths(samples.shape[1], [self.width])
        problem, weights = (
            KernelSvmProblem(self.kernel_(samples, samples), labels, folds, self.C),
            np.ones(len(rows)),
        )
        margins = expand_binary_margins(problem.compute_validation_margins(weights))[folds >= 0]
        (self.slope_,) = fit_calibration(lambda slope: slope * margins, labels[folds >= 0], [2.0])
        solution = problem.fit_solution(weights)
        expansion = KernelExpansion(samples, solution[:-1], solution[-1])
        self.expansion_ = reduce_expansion(
            expansion,
            self.kernel_,
            labels,
            problem.compute_margins(solution, slice(None)),
            seed,
            _MAX_RMS_ERROR,
        )

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        rows = (compute_signed_root(features) - self.means_) * self.gains_
        return self.kernel_.compute_logits(rows, self.expansion_, self.slope_)

    def write_graph(self, graph: Graph, features: str) -> str:
        """Add the nodes for `predict_proba`; see `onnx_export`."""
        centred = graph.add("Sub", graph.add_signed_root(features, self.is_signed_), self.means_)
        return self.kernel_.write_graph(
            graph, graph.add("Mul", centred, self.gains_), self.expansion_, self.slope_
        )
