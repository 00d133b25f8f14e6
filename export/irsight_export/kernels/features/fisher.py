"""Fisher vectors of HOG blocks: see `irsight.features.hog_fisher`."""

import math

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, inline, kernel
from irsight_export.kernels.features.hog import BLOCK
from irsight_export.kernels.features.matrix import multiply_matrices, transpose_matrix

GAUSSIANS = 8
DIMENSIONS = 30
PADDED = 32  # lane 30 holds a constant 1, which yields each Gaussian's soft count
MOMENTS = 2 * PADDED


@inline
def _compute_negative_exp(x: np.float32) -> np.float32:
    """exp(-x) for x >= 0, within 1e-5; exactly zero from 16, where the Gaussian's posterior is negligible."""
    t = min(x, np.float32(16)) * np.float32(-1 / 32)
    y = np.float32(1)
    for term in range(6):
        y = np.float32(1) + y * t * np.float32(1 / (6 - term))
    for _ in range(5):
        y *= y
    return y if x < np.float32(16) else np.float32(0)


@inline
def _compute_posteriors(scores: F32_1, gaussians: int, scratch: F32_1) -> None:
    """Softmax down the columns of scores[gaussians, len(scratch)]."""
    count = len(scratch)
    for t in range(count):
        scratch[t] = scores[t]
    for k in range(1, gaussians):
        for t in range(count):
            scratch[t] = max(scratch[t], scores[k * count + t])
    for k in range(gaussians):
        for t in range(count):
            scores[k * count + t] = _compute_negative_exp(scratch[t] - scores[k * count + t])
    for t in range(count):
        scratch[t] = scores[t]
    for k in range(1, gaussians):
        for t in range(count):
            scratch[t] += scores[k * count + t]
    for k in range(gaussians):
        for t in range(count):
            scores[k * count + t] /= scratch[t]


@inline
def _compute_gradients(moments: F32_1, means: F32_2, precisions: F32_2, gains: F32_1, out: F32_1) -> None:
    """The paper's equations 14 and 15 from each Gaussian's sums of 1, x and x^2; then signed roots and L2."""
    gaussians = len(means)
    for k in range(gaussians):
        soft_count = moments[k * MOMENTS + DIMENSIONS]
        for d in range(DIMENSIONS):
            mean, precision = means[k, d], precisions[k, d]
            first, second = moments[k * MOMENTS + d], moments[k * MOMENTS + PADDED + d]
            shift = first - mean * soft_count
            scatter = (second - mean * (first + shift)) * precision * precision - soft_count
            out[k * DIMENSIONS + d] = shift * precision * gains[k]
            out[(gaussians + k) * DIMENSIONS + d] = scatter * gains[k] * np.float32(0.5**0.5)
    s0 = s1 = s2 = s3 = np.float32(1e-20)
    for i in range(len(out) // 4):
        s0 += abs(out[4 * i])
        s1 += abs(out[4 * i + 1])
        s2 += abs(out[4 * i + 2])
        s3 += abs(out[4 * i + 3])
    scale = np.float32(1) / ((s0 + s1) + (s2 + s3))
    for i in range(len(out)):
        out[i] = math.copysign(np.float32(math.sqrt(abs(out[i]) * scale)), out[i])


@kernel
def fisher(
    blocks: F32_1,
    projection: F32_1,
    offset: F32_1,
    mixture: F32_1,
    priors: F32_1,
    means: F32_2,
    precisions: F32_2,
    gains: F32_1,
    points: F32_1,
    scores: F32_1,
    posteriors: F32_1,
    scratch: F32_1,
    moments: F32_1,
    out: F32_1,
) -> None:
    """`points` gets [x, x^2] for each block, in len(scratch) rows: a multiple of four, the rest being zero."""
    count, rows, gaussians = len(blocks) // BLOCK, len(scratch), len(means)
    for t in range(count):
        point = points[t * MOMENTS :]
        multiply_matrices(blocks[t * BLOCK :], projection, point, 1, BLOCK, PADDED)
        for d in range(PADDED):
            point[d] += offset[d]
            point[PADDED + d] = point[d] * point[d]
    for i in range(count * MOMENTS, rows * MOMENTS):
        points[i] = np.float32(0)
    multiply_matrices(points, mixture, scores, rows, MOMENTS, GAUSSIANS)
    transpose_matrix(scores, posteriors, rows, gaussians)
    for i in range(len(posteriors)):
        posteriors[i] += priors[i]
    _compute_posteriors(posteriors, gaussians, scratch)
    multiply_matrices(posteriors, points, moments, gaussians, rows, MOMENTS)
    _compute_gradients(moments, means, precisions, gains, out)
