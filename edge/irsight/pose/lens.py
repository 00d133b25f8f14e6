"""The field of view of a lens, from the focal length that a file states."""

import math

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)


def compute_fov(equivalent_focal_mm: float, shape: tuple[int, ...]) -> float:
    """Return the horizontal field of view in degrees of a frame of `shape` (height, width).

    A 35 mm equivalent focal length matches the diagonal, whatever the aspect ratio.
    """
    width_mm = _FULL_FRAME_DIAGONAL_MM * shape[1] / math.hypot(shape[0], shape[1])
    return math.degrees(2 * math.atan(width_mm / 2 / equivalent_focal_mm))
