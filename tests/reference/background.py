"""Reference implementations of the background model's kernels."""

import numpy as np


def compare_background(image, mean, foreground):
    """Return gain, offset and the fraction of moved edges, for images that are sampled at every pixel."""
    values, expected = image[foreground == 0].astype(float), mean[foreground == 0].astype(float)
    gain = np.sqrt((values.var() + 1) / (expected.var() + 1))
    offset = values.mean() - gain * expected.mean()
    gradients = gain * (abs(mean[1:-1, 2:] - mean[1:-1, :-2]) + abs(mean[2:, 1:-1] - mean[:-2, 1:-1]))
    has_moved = abs(image - gain * mean.astype(float) - offset)[1:-1, 1:-1] > gradients / 2
    return gain, offset, has_moved[gradients > 16].mean()


def update_background(image, is_frozen, gain, offset, rate, mean, deviation):
    """Return the new mean, deviation and foreground."""
    predicted = gain * mean + offset
    residual, threshold, weight = image - predicted, np.maximum(3.5 * deviation, 7), rate * (is_frozen == 0)
    return (
        mean + rate * (predicted - mean) + weight * residual.clip(-24, 24),
        deviation + weight * (np.minimum(abs(residual), threshold) - deviation),
        abs(residual) > threshold,
    )
