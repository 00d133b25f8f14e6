"""Reference implementation of linear intensity normalisation."""

import numpy as np


def normalise(image, noise_levels=3.0):
    height, width = image.shape
    rows, columns = min(height, 48), min(width, 48)
    pixels = image.astype(float)
    column_step = (width << 16) // columns
    values, steps = [], []
    for row in range(rows):
        y = (2 * row + 1) * height // (2 * rows)
        for column in range(columns):
            x = (((row * 40503 % 65536) * column_step >> 16) + column * column_step) >> 16
            values.append(pixels[y, x])
            steps.append(
                abs(
                    pixels[y, x]
                    - pixels[y + 1 if y + 1 < height else y - 1, x + 1 if x + 1 < width else x - 1]
                )
            )
    values, steps = np.sort(values), np.sort(steps)
    noise = 0.005 if image.dtype == np.float32 else 0.5
    if np.count_nonzero(steps) > len(steps) // 16:
        noise = max(steps[len(steps) // 2], steps[steps > 0][0] / 2)
    min_span = noise * 176 / noise_levels
    lower, upper = values[len(values) * 15 // 100], values[len(values) * 85 // 100]
    outlier_distance = 2.5 * max(upper - lower, min_span / 4)
    inliers = values[(values > lower - outlier_distance) & (values <= upper + outlier_distance)]
    low, high = inliers[len(inliers) // 100], inliers[-1 - len(inliers) // 100]
    level = 112 + (pixels - (low + high) / 2) * 176 / max(high - low, min_span)
    over, under = np.maximum(level - 200, 0), np.maximum(24 - level, 0)
    return np.clip(level, 24, 200) + 55 * over / (55 + over) - 24 * under / (24 + under)
