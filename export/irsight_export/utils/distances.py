"""Distances between histograms. After the square-root map, Euclidean distance approximates chi-square."""

import numpy as np

CHI_SQUARE_EPSILON = np.float32(1e-20)
"""Added to the chi-square divisor, so that 0/0 is 0."""


def compute_signed_root(features: np.ndarray) -> np.ndarray:
    """Return the Hellinger (square-root) map of `features`, keeping each value's sign."""
    roots = np.abs(features)
    return np.copysign(np.sqrt(roots, out=roots), features, out=roots)


def compute_chi_square_terms(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return (a - b)^2 / (|a| + |b|) elementwise."""
    return np.square(a - b) / (np.abs(a) + np.abs(b) + CHI_SQUARE_EPSILON)


def compute_squared_distances(queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Return the (n, m) squared Euclidean distances between (n, d) `queries` and (m, d) `gallery`."""
    distances = queries @ gallery.T
    distances *= -2
    distances += np.einsum("ij,ij->i", queries, queries)[:, None]
    distances += np.einsum("ij,ij->i", gallery, gallery)
    return distances


def standardise_columns(values: np.ndarray, equalisation: float) -> tuple[np.ndarray, np.ndarray]:
    """Centre (n, d) `values` and scale them to a mean variance of 1, in place. Return the means and gains.

    `equalisation` interpolates between one common gain (0) and unit variance per column (1), at which the
    noise in a nearly empty bin would weigh as much as any other bin.
    """
    means = values.mean(axis=0, dtype=float)
    values -= means.astype(values.dtype)
    variances = np.einsum("ij,ij->j", values, values).astype(float) / len(values) + 1e-12
    gains = (equalisation * variances + (1 - equalisation) * variances.mean()) ** -0.5
    gains /= np.sqrt(np.mean(variances * gains**2))
    values *= gains.astype(values.dtype)
    return means, gains
