"""Tune a local pattern's alpha (or fixed threshold) and then its beta, on the training chips."""

import numpy as np

from irsight.features.local_patterns import LocalPatterns
from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.selection.fitness import compute_neighbour_error
from irsight_export.utils.progress import map_in_parallel

ALPHAS = (0.01, 0.02, 0.03, 0.05, 0.08, 0.11, 0.15)
BETAS = (-0.1, -0.05, -0.02, 0.0, 0.02, 0.05, 0.1)
TAUS = (2, 3, 5, 8, 12, 18)
_MAX_SAMPLES, _MAX_BINS = 1600, 1152


def fit_local_patterns(
    name: str, chips: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int
) -> LocalPatterns:
    """Return the operator `name` with every parameter that it uses tuned on `chips`."""
    return tune_parameters(LocalPatterns(name), chips, labels, groups, seed, ("alpha", "tau", "beta"))


def tune_parameters(
    patterns: LocalPatterns,
    chips: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    seed: int,
    settings: tuple[str, ...],
) -> LocalPatterns:
    """Return `patterns` with the best value of each of `settings` that its operator uses."""
    bins = np.sort(
        np.random.default_rng(seed).permutation(patterns.count_features(chips.shape[1:]))[:_MAX_BINS]
    )
    rows = sample_balanced_rows(labels, _MAX_SAMPLES, seed)
    chips, labels, folds = chips[rows], labels[rows], assign_folds(labels, groups)[rows]

    def compute_error(candidate: LocalPatterns) -> float:
        return compute_neighbour_error(candidate.describe_bins(chips, bins), labels, folds)

    for setting, values, is_used in (
        ("alpha", ALPHAS, patterns.threshold == "robust"),
        ("tau", TAUS, patterns.threshold == "fixed"),
        ("beta", BETAS, patterns.partition == "soft"),
    ):
        if is_used and setting in settings:
            # The default is first, so it wins ties.
            ordered = sorted(values, key=lambda value: value != getattr(patterns, setting))
            candidates = [LocalPatterns.from_dict(patterns.to_dict() | {setting: value}) for value in ordered]
            patterns = candidates[np.argmin(map_in_parallel(compute_error, candidates, f"Tuning {setting}"))]
    return patterns
