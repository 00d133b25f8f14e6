"""Sampling positions of a local pattern's neighbours, for `irsight_export.kernels.features.neighbours`."""

import math

import numpy as np

WEIGHT_SCALE = 128
"""The fixed-point value of a bilinear weight of 1."""


def compute_ring_taps(point_count: int, radius: int, width: int) -> np.ndarray:
    """Return int32 (points, 5): each neighbour's top-left pixel, as an offset in the flat image, and four weights.

    Neighbour p lies at row -R sin(2 pi p / P) and column R cos(2 pi p / P). Its bilinear weights (top left,
    top right, bottom left, bottom right) sum to exactly `WEIGHT_SCALE`, so a flat image is coded as flat.
    """
    taps = np.empty((point_count, 5), np.int32)
    for p in range(point_count):
        angle = 2 * math.pi * p / point_count
        # Rounding puts the neighbours on the axes exactly on pixels, whatever the maths library.
        top, down = divmod(round(-radius * math.sin(angle), 9), 1)
        left, right = divmod(round(radius * math.cos(angle), 9), 1)
        weights = np.rint(WEIGHT_SCALE * np.outer((1 - down, down), (1 - right, right)).ravel())
        weights[weights.argmax()] += WEIGHT_SCALE - weights.sum()
        taps[p] = (top * width + left, *weights)
    return taps
