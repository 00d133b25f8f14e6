"""Box geometry shared by the kernels. A box is a row of x, y, width, height."""

import numpy as np

from irsight_export.kernels.abi import inline


@inline
def compute_centre(box: np.ndarray) -> tuple[float, float]:
    return box[0] + 0.5 * box[2], box[1] + 0.5 * box[3]


@inline
def compute_intersection(first: np.ndarray, second: np.ndarray) -> float:
    """Return the area of intersection, in the boxes' own precision."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, np.float32(0)) * max(height, np.float32(0))
