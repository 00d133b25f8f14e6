"""Circular neighbourhoods, for every local pattern. `irsight.features.neighbours` computes the taps.

An image is treated as one long row, so that small chips fill whole vectors. Border pixels get codes too,
from the wrong neighbours, and are excluded when the codes are counted.
"""

import numpy as np

from irsight_export.kernels.abi import I16_1, I32_1, inline

WEIGHT_SCALE = 128
"""One grey level, in samples. 255 x 128 fits a signed 16-bit lane."""


@inline
def sample_block(pixels: np.ndarray, start: int, width: int, tap: I32_1, out: I16_1, count: int) -> None:
    """Set out[i] to one neighbour of pixel `start + i`, times `WEIGHT_SCALE`. `pixels` has any integer type."""
    top = start + tap[0]
    if tap[1] == WEIGHT_SCALE:
        for i in range(count):
            out[i] = pixels[top + i] * WEIGHT_SCALE
        return
    a, b, c, d = np.uint8(tap[1]), np.uint8(tap[2]), np.uint8(tap[3]), np.uint8(tap[4])
    bottom = top + width
    for i in range(count):
        upper = np.int16(a * pixels[top + i] + b * pixels[top + i + 1])
        out[i] = upper + np.int16(c * pixels[bottom + i] + d * pixels[bottom + i + 1])


@inline
def compute_riu2_code(ones: int, changes: int, points: int) -> np.int16:
    """Return the rotation-invariant uniform code of a pattern with this many set bits and 0/1 changes."""
    return np.int16(ones) if np.int16(changes) <= np.int16(2) else np.int16(points + 1)
