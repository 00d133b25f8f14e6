"""The cascade on whole images, one window and one tree at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.reference import pyramid

PADDING = 12
"""Cells around the image."""


def average(a, b):
    return (a + b + 1) // 2


def compute_channels(grey, level):
    """Return (14, rows, columns) channels, in which cell (PADDING, PADDING) is the image's first."""
    image = pyramid.compute_level(grey, level).astype(int)
    rows, columns = (side // 4 + 2 * PADDING + 4 for side in image.shape)
    image = np.pad(image, 4 * PADDING + 16, mode="edge")[8 : 8 + 4 * rows + 1, 8 : 8 + 4 * columns + 1]
    a, b, c, d = image[:-1, :-1], image[:-1, 1:], image[1:, :-1], image[1:, 1:]
    gx, gy = abs(average(a, c) - average(b, d)), abs(average(a, b) - average(c, d))
    g1, g2 = abs(a - d) // 2, abs(b - c) // 2
    edges = [
        np.minimum((np.maximum(excess, 0) // 2).reshape(rows, 4, columns, 4).sum(axis=(1, 3)), 255)
        for excess in (gx - gy, gy - gx, g1 - g2, g2 - g1)
    ]
    half = average(average(a, b), average(c, d))
    quarters = [half[y::4, x::4] for y in (0, 2) for x in (0, 2)]
    brightness = average(average(*quarters[:2]), average(*quarters[2:]))
    magnitude = np.minimum(average(*edges[:2]) + average(*edges[2:]), 255)
    surround, clutter = (
        sliding_window_view(plane, (5, 5)).sum(axis=(2, 3)) for plane in (brightness, magnitude)
    )
    surround, gain = surround * 2622 // 65536, 127 * 150 // (clutter + 150)
    quarters, edges = np.array(quarters)[:, 2:-2, 2:-2], np.array([*edges, magnitude])[:, 2:-2, 2:-2]
    planes = [
        *(128 + (quarters - surround) * gain // 32),
        *(edges * gain // 16),
        brightness[2:-2, 2:-2],
        clutter // 16,
        quarters.max(axis=0) - surround,
        surround - quarters.min(axis=0),
        np.full_like(gain, 16 * level),
    ]
    return np.clip(planes, 0, 255)


def score_window(trees, values):
    """Return the score, or None if a stage rejects the window."""
    score = tree = 0
    for end, threshold in zip(trees.stage_ends, trees.rejection_thresholds, strict=True):
        while tree < end:
            node = 0
            while node < 7:
                node = (
                    2 * node
                    + 1
                    + int(values[trees.features[tree, node]] > trees.split_thresholds[tree, node])
                )
            score += int(trees.leaves[tree, node - 7])
            tree += 1
        if score < threshold:
            return None
    return score


def find_peaks(trees, grey, level):
    """Return {(x, y, width, height): score}. Of equal neighbours, the first in row-major order is kept."""
    planes, (height, width), cell = compute_channels(grey, level), trees.window, 4 << level
    scores = {}
    for row in range((grey.shape[0] >> level) // 4 + 1):
        for column in range((grey.shape[1] >> level) // 4 + 1):
            top, left = PADDING + row - height // 2, PADDING + column - width // 2
            score = score_window(trees, planes[:, top : top + height, left : left + width].ravel())
            if score is not None:
                scores[row, column] = score
    return {
        ((column - width // 2) * cell, (row - height // 2) * cell, width * cell, height * cell): score
        for (row, column), score in scores.items()
        if all(
            (scores.get((row + y, column + x), -1), -y, -x) <= (score, 0, 0)
            for y in (-1, 0, 1)
            for x in (-1, 0, 1)
        )
    }
