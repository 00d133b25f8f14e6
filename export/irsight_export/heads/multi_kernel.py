"""A weighted sum of Gaussian kernels, and reduced-set approximation of an expansion in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import euclidean_distances

from irsight_export.heads.kernel_svm import expand_binary_margins
from irsight_export.heads.onnx_export import Graph

_REDUCED_SET_SIZES = (64, 128, 256, 512)


@dataclass(frozen=True)
class KernelExpansion:
    """Computes margins as `kernel(rows, vectors) @ coefficients + biases`."""

    vectors: np.ndarray
    coefficients: np.ndarray
    biases: np.ndarray


@dataclass(frozen=True)
class MultiKernel:
    """Equations 18 and 19 of Wang et al. (2020), for standardised features."""

    rates: np.ndarray
    """-1 / (2 sigma^2) of each Gaussian."""
    weights: np.ndarray

    @classmethod
    def from_widths(cls, feature_count: int, widths: Sequence[float]) -> "MultiKernel":
        """`widths` are multiples of sqrt(feature_count / 2); those nearest to 1 have the largest weights."""
        multiples = np.asarray(widths, float)
        weights = 1 / (1 + abs(multiples - 1))
        return cls(-1 / (feature_count * multiples**2), weights / weights.sum())

    def __call__(self, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Return the (n, m) kernel matrix of (n, d) `rows` and (m, d) `vectors`."""
        distances = euclidean_distances(rows, vectors, squared=True)
        total, term = np.zeros_like(distances), np.empty_like(distances)
        for rate, weight in zip(self.rates, self.weights, strict=True):
            np.exp(np.multiply(distances, rate, out=term), out=term)
            total += np.multiply(term, weight, out=term)
        return total

    def compute_logits(self, rows: np.ndarray, expansion: KernelExpansion, slope: float) -> np.ndarray:
        """Return (n, classes) logits: `slope` times the margins of standardised `rows`."""
        margins = self(rows, expansion.vectors) @ expansion.coefficients + expansion.biases
        return slope * expand_binary_margins(margins)

    def write_graph(self, graph: Graph, rows: str, expansion: KernelExpansion, slope: float) -> str:
        """Add the nodes for the softmax of `compute_logits`."""
        distances = graph.add_squared_distances(rows, expansion.vectors)
        exponents = graph.add("Mul", graph.add("Unsqueeze", distances, np.array([1])), self.rates[:, None])
        kernel_row = graph.add("Flatten", graph.add("Exp", exponents))
        coefficients = np.kron(self.weights[:, None], slope * expand_binary_margins(expansion.coefficients))
        biases = slope * expand_binary_margins(expansion.biases[None])
        return graph.add("Softmax", graph.add("Gemm", kernel_row, coefficients, biases))


def reduce_expansion(
    expansion: KernelExpansion,
    kernel: MultiKernel,
    labels: np.ndarray,
    margins: np.ndarray,
    seed: int,
    max_rms_error: float = 0.03,
) -> KernelExpansion:
    """Return an expansion with fewer vectors that reproduces `margins` on `expansion.vectors`.

    Under a wide kernel, nearby support vectors of a class can be replaced by their weighted mean. If no
    reduced set is within `max_rms_error` (the SVM margin is 1), only vectors with zero coefficients are removed.
    """
    samples, magnitudes = expansion.vectors, abs(expansion.coefficients).sum(axis=1)
    is_support = magnitudes > 0
    for vector_count in _REDUCED_SET_SIZES:
        # With few samples per centre, a close fit would not generalise.
        if 2 * vector_count > is_support.sum() or 4 * vector_count > len(samples):
            break
        centres_by_class = []
        for label in np.unique(labels[is_support]):
            rows = is_support & (labels == label)
            centre_count = int(np.ceil(vector_count * magnitudes[rows].sum() / magnitudes.sum()))
            centres_by_class.append(find_cluster_centres(samples[rows], centre_count, seed, magnitudes[rows]))
        centres = np.concatenate(centres_by_class)
        basis = np.column_stack([kernel(samples, centres), np.ones(len(samples))])
        # rcond keeps the coefficients small enough for float32.
        solution = np.linalg.lstsq(basis, margins, rcond=1e-5)[0]
        if np.sqrt(np.mean((basis @ solution - margins) ** 2, axis=0)).max() <= max_rms_error:
            return KernelExpansion(centres, solution[:-1], solution[-1])
    return KernelExpansion(samples[is_support], expansion.coefficients[is_support], expansion.biases)


def find_cluster_centres(
    samples: np.ndarray, count: int, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return at most `count` k-means centres of (n, d) `samples`."""
    distinct = np.unique(samples, axis=0)
    if len(distinct) <= count:
        return distinct
    clusters = KMeans(count, n_init=1, max_iter=10, random_state=seed)
    return clusters.fit(samples, sample_weight=weights).cluster_centers_
