"""MK-TrAdaBoost: boosted multi-kernel SVMs with transfer from an auxiliary set of another domain.

Wang, Zhang and Ning, 2020, based on Dai, Yang, Xue and Yu's TrAdaBoost (ICML 2007). The paper's "source" set
is the primary set here. Departures from the papers:

- an SVM makes no errors on its training set, so losses are soft and computed out of fold;
- rounds vote with their margins instead of their signs, so the ensemble is one kernel expansion;
- more than two classes use one-versus-rest SVMs;
- the parameters `widths`, `align`, `scarce_count` and `primary_vote`.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_X_y

from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.heads.calibrated import CalibratedHead, fit_calibration
from irsight_export.heads.kernel_svm import MAX_SAMPLES, KernelSvmProblem, expand_binary_margins
from irsight_export.heads.multi_kernel import KernelExpansion, MultiKernel, reduce_expansion
from irsight_export.heads.onnx_export import Graph

log = logging.getLogger(__name__)

MAX_AUXILIARY_SAMPLES = 2000
_FOLD_COUNT = 3


@dataclass(frozen=True)
class BoostingRound:
    error: float
    weights: np.ndarray
    """The sample weights at the start of the round."""
    validation_margins: np.ndarray
    """Each sample's out-of-fold margins."""

    @property
    def vote_weight(self) -> float:
        return float(np.log((1 - self.error) / self.error))


class MkTrAdaBoost(CalibratedHead):
    """Closest to the paper: `widths=(0.25, 0.5, 1, 2, 4), align=False, scarce_count=None, primary_vote=0`.

    `widths` are multiples of sqrt(features / 2). `align` shifts the auxiliary set to the primary set's mean.
    With m > `scarce_count` primary samples, an auxiliary sample's initial weight is (scarce_count / m)^3, since
    boosting removes misclassified samples but not the bias of the others. `primary_vote` is the fraction of
    the vote given to an SVM fitted to the primary set alone.
    """

    def __init__(
        self,
        rounds: int = 10,
        *,
        C: float = 10.0,
        widths: tuple[float, ...] = (2, 4, 8),
        align: bool = True,
        scarce_count: int | None = 15,
        primary_vote: float = 0.5,
        random_state: Any = None,
    ) -> None:
        self.rounds = rounds
        self.C = C
        self.widths = widths
        self.align = align
        self.scarce_count = scarce_count
        self.primary_vote = primary_vote
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: np.ndarray | None = None, auxiliary: tuple[Any, Any] | None = None
    ) -> Any:
        """`auxiliary` holds features and labels from another domain, for some or all of the classes."""
        if self.rounds < 1 or not 0 <= self.primary_vote <= 1:
            raise ValueError(
                f"rounds must be at least 1 and primary_vote from 0 to 1, got {self.rounds} and {self.primary_vote}"
            )
        self._auxiliary = auxiliary
        try:
            return super().fit(X, y, groups)
        finally:
            del self._auxiliary

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        self.is_signed_ = True  # no square roots are taken, so negative values need no clipping
        seed = check_random_state(self.random_state).randint(2**31)
        rows = sample_balanced_rows(labels, MAX_SAMPLES, seed)
        if len(rows) < len(labels):
            log.info("mk-tradaboost uses %d of the %d chips", len(rows), len(labels))
        features, labels, primary_count = features[rows], labels[rows], len(rows)
        folds = assign_folds(labels, None if groups is None else np.asarray(groups)[rows], _FOLD_COUNT)
        if self._auxiliary is not None:
            auxiliary_features, auxiliary_labels = self._prepare_auxiliary(
                self._auxiliary, features, labels, seed
            )
            features, labels = np.vstack([features, auxiliary_features]), np.append(labels, auxiliary_labels)
            folds = np.append(folds, assign_folds(auxiliary_labels, None, _FOLD_COUNT))

        self.means_, deviations = features.mean(axis=0), features.std(axis=0)
        # The lower bound stops a nearly empty bin from dominating the distances.
        self.gains_ = 1 / np.maximum(deviations, 0.1 * deviations.mean() + 1e-12)
        samples = (features - self.means_) * self.gains_
        self.kernel_ = MultiKernel.from_widths(samples.shape[1], self.widths)
        problem = KernelSvmProblem(self.kernel_(samples, samples), labels, folds, self.C)
        solution, validation_margins = self._fit_ensemble(problem, primary_count)

        validation_rows = np.flatnonzero(folds[:primary_count] >= 0)
        margins = expand_binary_margins(validation_margins[validation_rows])
        (self.slope_,) = fit_calibration(lambda slope: slope * margins, labels[validation_rows], [2.0])
        expansion = KernelExpansion(samples, solution[:-1], solution[-1])
        self.expansion_ = reduce_expansion(
            expansion, self.kernel_, labels, problem.compute_margins(solution, slice(None)), seed
        )

    def _prepare_auxiliary(
        self, auxiliary: tuple[Any, Any], features: np.ndarray, labels: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        samples, classes = check_X_y(*auxiliary, dtype=np.float32)
        if samples.shape[1] != features.shape[1] or not np.isin(classes, self.classes_).all():
            raise ValueError(
                f"the auxiliary set must have {features.shape[1]} features, and only classes in y"
            )
        rows = sample_balanced_rows(classes, MAX_AUXILIARY_SAMPLES, seed)
        samples, sample_labels = samples[rows], np.searchsorted(self.classes_, classes[rows])
        if self.align:
            # Per class, so that different class proportions are not mistaken for a domain shift.
            shifts = [
                features[labels == label].mean(0) - samples[sample_labels == label].mean(0)
                for label in np.unique(sample_labels)
            ]
            samples = samples + np.mean(shifts, axis=0)
        return samples, sample_labels

    def _fit_ensemble(self, problem: KernelSvmProblem, primary_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the vote-weighted means of the members' solutions and of their validation margins."""
        rounds = list(self._generate_rounds(problem, primary_count))
        self.errors_ = np.array([entry.error for entry in rounds])
        self.sample_weights_ = rounds[-1].weights
        voting_rounds = rounds[len(rounds) // 2 :]
        scale = (1 - self.primary_vote) / sum(entry.vote_weight for entry in voting_rounds)
        members = [
            (scale * entry.vote_weight, entry.weights, entry.validation_margins) for entry in voting_rounds
        ]
        if self.primary_vote:
            primary_weights = (np.arange(len(problem.labels)) < primary_count).astype(float)
            members.append(
                (self.primary_vote, primary_weights, problem.compute_validation_margins(primary_weights))
            )
        return (
            np.sum([vote * problem.fit_solution(weights) for vote, weights, _ in members], axis=0),
            np.sum([vote * margins for vote, _, margins in members], axis=0),
        )

    def _generate_rounds(self, problem: KernelSvmProblem, primary_count: int) -> Iterator[BoostingRound]:
        weights, primary, auxiliary = (
            np.ones(len(problem.labels)),
            slice(primary_count),
            slice(primary_count, None),
        )
        weights[auxiliary] = min((self.scarce_count or primary_count) / primary_count, 1) ** 3
        decay = compute_auxiliary_decay(len(weights) - primary_count, self.rounds)
        for round_index in range(self.rounds):
            margins = problem.compute_validation_margins(weights)
            losses = _compute_losses(expand_binary_margins(margins), problem.labels)
            error = np.average(losses[primary], weights=weights[primary])
            if error >= 0.5 and round_index:
                return
            error = float(np.clip(error, 1e-3, 0.499))
            yield BoostingRound(error, weights, margins)
            weights = weights * np.append(
                (error / (1 - error)) ** -losses[primary], decay ** losses[auxiliary]
            )
            weights /= weights[primary].mean()  # keeps the effective C constant

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        rows = (features.astype(float) - self.means_) * self.gains_
        return self.kernel_.compute_logits(rows, self.expansion_, self.slope_)

    def write_graph(self, graph: Graph, features: str) -> str:
        """Add the nodes for `predict_proba`; see `onnx_export`."""
        rows = graph.add("Mul", graph.add("Sub", features, self.means_), self.gains_)
        return self.kernel_.write_graph(graph, rows, self.expansion_, self.slope_)


def compute_auxiliary_decay(auxiliary_count: int, round_count: int) -> float:
    """Return Dai's beta: the factor applied to a misclassified auxiliary sample's weight in each round."""
    return float(1 / (1 + np.sqrt(2 * np.log(max(auxiliary_count, 1)) / round_count)))


def _compute_losses(margins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return 0 beyond the margin, 1/2 on the decision boundary, and 1 beyond the margin on the wrong side."""
    is_true_class = labels[:, None] == np.arange(margins.shape[1])
    differences = margins[is_true_class] - np.where(is_true_class, -np.inf, margins).max(axis=1)
    return np.clip(0.5 - differences / 4, 0, 1)
