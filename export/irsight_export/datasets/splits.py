"""Validation splits without leakage between related samples.

`groups` gives related samples, such as the chips of one frame or clip, the same number. A group is never split,
and folds are runs of consecutive groups, so number the groups in capture order. A sample in a negative group
is used only for training.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

FOLD_COUNT = 5


def assign_folds(labels: np.ndarray, groups: np.ndarray | None, fold_count: int = FOLD_COUNT) -> np.ndarray:
    """Return each sample's fold, or -1 if it cannot be held out. Fold 0 is the last part of each class.

    Without `groups`, each sample is its own group, in the order given.
    """
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    if groups.dtype.kind not in "iu":
        groups = np.unique(groups, return_inverse=True)[1]
    folds, is_eligible = np.full(len(labels), -1), groups >= 0
    if not is_eligible.any():
        return folds
    class_indices, group_indices = (
        np.unique(values[is_eligible], return_inverse=True)[1] for values in (labels, groups)
    )
    sizes = np.zeros((group_indices.max() + 1, class_indices.max() + 1), int)
    np.add.at(sizes, (group_indices, class_indices), 1)
    # A group with several classes is stratified by the class that occurs in the fewest groups.
    strata = np.where(sizes > 0, np.count_nonzero(sizes, axis=0), len(sizes) + 1).argmin(axis=1)
    group_folds = np.empty(len(sizes), int)
    for stratum in np.unique(strata):
        stratum_sizes = sizes[strata == stratum, stratum]
        midpoints = 1 - (stratum_sizes.cumsum() - stratum_sizes / 2) / stratum_sizes.sum()
        group_folds[strata == stratum] = np.unique((fold_count * midpoints).astype(int), return_inverse=True)[
            1
        ]
    folds[is_eligible] = group_folds[group_indices]
    # A class that lies in one fold would be absent from that fold's training set.
    for label in np.unique(labels):
        if len(np.unique(folds[labels == label])) == 1:
            folds[np.isin(groups, groups[labels == label])] = -1
    return folds


def generate_splits(
    labels: np.ndarray, groups: np.ndarray | None, max_count: int = FOLD_COUNT
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield up to `max_count` pairs of training rows, which include every class, and validation rows."""
    folds = assign_folds(labels, groups)
    for fold in islice(np.unique(folds[folds >= 0]), max_count):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def sample_balanced_rows(
    labels: np.ndarray, limit: int, seed: int | np.random.RandomState | None
) -> np.ndarray:
    """Return at most `limit` sorted row indices, subsampling the largest classes first."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    random = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    ranks = np.empty(len(labels), int)
    for label in np.unique(labels):
        ranks[labels == label] = random.permutation(np.count_nonzero(labels == label))
    return np.sort(np.argsort(ranks, kind="stable")[:limit])
