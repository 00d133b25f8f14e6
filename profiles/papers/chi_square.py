"""Exact chi-square distances. One matrix serves every trial, since a trial only selects rows and columns."""

import numba
import numpy as np


@numba.njit(fastmath=True, error_model="numpy")
def _fill_distances(queries: np.ndarray, gallery: np.ndarray, distances: np.ndarray) -> None:
    for start in range(0, len(gallery), 16):  # these rows stay in the cache
        for i in range(len(queries)):
            for j in range(start, min(start + 16, len(gallery))):
                total = np.float32(0)
                for k in range(queries.shape[1]):
                    a, b = queries[i, k], gallery[j, k]
                    total += (a - b) * (a - b) / (a + b + np.float32(1e-20))
                distances[i, j] = total


def compute_chi_square(queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    distances = np.empty((len(queries), len(gallery)), np.float32)
    _fill_distances(
        np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(gallery, np.float32), distances
    )
    return distances


def compute_accuracy(distances: np.ndarray, labels: np.ndarray, gallery_labels: np.ndarray) -> float:
    """Return the nearest neighbour's accuracy in per cent."""
    return 100 * float(np.mean(gallery_labels[distances.argmin(axis=1)] == labels))
