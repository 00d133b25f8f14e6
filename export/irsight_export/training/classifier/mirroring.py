"""Horizontal flip augmentation, which is harmful only if the classes differ by their left-right direction."""

import numpy as np

from irsight.features.local_patterns import LocalPatterns
from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.selection.fitness import compute_neighbour_error

_MAX_SAMPLES = 1600


def append_mirror_images(chips: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the chips and then their mirror images, with each of `columns` repeated to match."""
    return np.concatenate([chips, chips[:, :, ::-1]]), *(np.tile(column, 2) for column in columns)


def is_mirroring_useful(chips: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int) -> bool:
    """Return whether mirror images lower the cross-validated nearest-neighbour error."""
    rows = sample_balanced_rows(labels, _MAX_SAMPLES, seed)
    chips, labels, folds = append_mirror_images(chips[rows], labels[rows], assign_folds(labels, groups)[rows])
    features, originals = LocalPatterns(radii=(2,)).describe(chips), slice(len(rows))
    return compute_neighbour_error(features, labels, folds) < compute_neighbour_error(
        features[originals], labels[originals], folds[originals]
    )
