"""Measure whether a site recogniser improves on the finder alone, from out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

_BOOTSTRAP_COUNT = 400
_SIGNIFICANCE_LEVEL = 0.025
_MIN_GAIN = 0.01


@dataclass(frozen=True)
class Gain:
    """One metric, from 0 to 1, without and with the recogniser."""

    metric: str
    finder_value: float
    fused_value: float
    lower_bound: float
    """The 2.5th percentile of the gain under a bootstrap of the chips."""

    @property
    def is_significant(self) -> bool:
        return self.lower_bound > 0 and self.fused_value - self.finder_value >= _MIN_GAIN

    def __str__(self) -> str:
        gain = 100 * (self.fused_value - self.finder_value)
        return f"{self.metric} {self.finder_value:.1%} -> {self.fused_value:.1%} ({gain:+.1f} points)"


def measure_gains(finder: np.ndarray, fused: np.ndarray, expected: np.ndarray, seed: int) -> list[Gain]:
    """Compare (n, classes) probabilities without and with the recogniser.

    `expected` holds each chip's class index, or -1 for background. The result has the AUC of targets against false
    alarms if there are both, and the class accuracy of the targets if either has an error.
    """
    is_target, gains = expected >= 0, []
    if is_target.any() and not is_target.all():
        # Chips selected for being wrong can put the finder below chance, which any random score would beat.
        gains.append(
            _measure_gain(
                "targets ranked above false alarms (AUC)",
                lambda rows: max(_compute_auc(finder[rows].sum(axis=1), is_target[rows]), 0.5),
                lambda rows: _compute_auc(fused[rows].sum(axis=1), is_target[rows]),
                is_target,
                seed,
            )
        )
    finder_correct, fused_correct = (
        (values.argmax(axis=1) == expected)[is_target] for values in (finder, fused)
    )
    if not (finder_correct.all() and fused_correct.all()):
        gains.append(
            _measure_gain(
                "targets classified correctly",
                lambda rows: finder_correct[rows].mean(),
                lambda rows: fused_correct[rows].mean(),
                expected[is_target],
                seed,
            )
        )
    return gains


def _measure_gain(
    metric: str,
    score_finder: Callable[[np.ndarray], float],
    score_fused: Callable[[np.ndarray], float],
    strata: np.ndarray,
    seed: int,
) -> Gain:
    random, all_rows = np.random.default_rng(seed), np.arange(len(strata))
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    resamples = np.hstack([random.choice(rows, (_BOOTSTRAP_COUNT, len(rows))) for rows in members])
    lower_bound = np.quantile(
        [score_fused(rows) - score_finder(rows) for rows in resamples], _SIGNIFICANCE_LEVEL
    )
    return Gain(metric, float(score_finder(all_rows)), float(score_fused(all_rows)), float(lower_bound))


def _compute_auc(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """Return the Mann-Whitney statistic, which is far faster in a bootstrap than `roc_auc_score`."""
    positive_count = is_positive.sum()
    mean_rank = rankdata(scores.round(6))[is_positive].mean()
    return float((mean_rank - (positive_count + 1) / 2) / (len(scores) - positive_count))
