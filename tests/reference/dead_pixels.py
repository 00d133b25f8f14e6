"""Reference implementations of the dead-pixel kernels."""

from statistics import median_low

import numpy as np


def get_ring_values(image, y, x, radius):
    height, width = image.shape
    positions = ((v, u) for v in range(y - radius, y + radius + 1) for u in range(x - radius, x + radius + 1))
    return [
        float(image[v, u])
        for v, u in positions
        if max(abs(v - y), abs(u - x)) == radius and 0 <= v < height and 0 <= u < width
    ]


def fill_invalid(image, is_valid, fallback):
    filled, valid_values = image.copy(), np.where(is_valid, image, np.nan)
    for y, x in np.argwhere(~is_valid):
        filled[y, x] = median_low(
            [value for value in get_ring_values(valid_values, y, x, 1) if not np.isnan(value)] or [fallback]
        )
    return filled


def is_isolated(image, y, x):
    value, inner, outer = float(image[y, x]), get_ring_values(image, y, x, 1), get_ring_values(image, y, x, 2)
    excess = max(value - max(inner), min(inner) - value)
    blur = (np.mean(inner) - np.mean(outer)) * np.sign(value - np.mean(inner))
    return excess > 2 * np.ptp(inner) and blur <= 0.01 * excess + 0.5 * np.ptp(outer)


def repair_stuck(frames):
    """Valid for frames that are small enough to be searched in one strip."""
    repaired, candidates = [frames[0].copy()], {}
    for frame in frames[1:]:
        image, previous = frame.copy(), repaired[-1]
        for y, x in np.argwhere(image == previous):
            if is_isolated(image, y, x):
                candidates.setdefault((y, x), (image[y, x], 1.0))
        for (y, x), (value, probability) in list(candidates.items()):
            if image[y, x] != value:
                del candidates[y, x]
                continue
            if probability >= 1e-5:
                probability *= (image == previous)[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].mean()
            candidates[y, x] = value, probability
            if probability < 1e-5:
                image[y, x] = median_low(get_ring_values(image, y, x, 1))
        repaired.append(image)
    return repaired
