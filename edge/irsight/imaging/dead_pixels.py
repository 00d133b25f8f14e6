"""Replacement of dead pixels by the median of their neighbours.

Contrast alone never marks a pixel as dead, because a distant target has as much.
"""

import numpy as np

from irsight.core.frame import ABSOLUTE_ZERO, MIN_SIDE, Radiometry
from irsight.native import kernels

_MAX_MAGNITUDE = 1e30
"""Mapping software marks missing data with the largest floats."""
_MIN_CELSIUS = ABSOLUTE_ZERO + 0.001
_KERNEL_SUFFIXES = {"H": "u16", "f": "f32"}
_MAX_CANDIDATES = 1024
_FULL_SCAN_COUNT = 3
_PIXELS_PER_SCAN = 16384


def fill_invalid(image: np.ndarray, radiometry: Radiometry | None = None) -> np.ndarray:
    """Return the (height, width) `image`, or a copy with non-finite and absolute-zero pixels replaced."""
    suffix = _KERNEL_SUFFIXES.get(image.dtype.char)
    linear = radiometry if radiometry and not radiometry.planck else None
    if suffix is None or (suffix == "u16" and linear is None):
        return image
    lower_limit = (_MIN_CELSIUS - linear.offset) / linear.scale if linear else -_MAX_MAGNITUDE
    minimum = float(image.min())
    if minimum > lower_limit and (
        suffix == "u16" or (minimum > _MIN_CELSIUS and image.max() < _MAX_MAGNITUDE)
    ):
        return image
    # The MLX90640's library writes absolute zero into the pixels that it knows to be dead.
    is_valid = (image > lower_limit) & (image < _MAX_MAGNITUDE) & (image != np.float32(ABSOLUTE_ZERO))
    values = image[is_valid]
    sample = np.sort(values[:: len(values) // 1024 + 1])
    median = float(sample[len(sample) // 2]) if len(sample) else 0.0
    filled = image.copy()
    getattr(kernels, f"fill_invalid_{suffix}")(
        filled, is_valid.view(np.uint8), median, np.empty(8, np.float32)
    )
    return filled


class StuckPixelCorrector:
    """Finds and repairs the pixels of a raw stream that keep one value while noise changes their neighbours.

    A candidate must also be isolated, without the blur that a lens gives even a saturated point target. It
    is repaired once its constancy is too improbable for a working pixel, and released when its value changes.
    """

    def __init__(self) -> None:
        self._previous = np.empty((0, 0), np.uint8)
        self._positions = np.empty((_MAX_CANDIDATES, 2), np.int32)
        self._states = np.empty((_MAX_CANDIDATES, 2), np.float32)
        self._scratch = np.empty(8, np.float32)
        self._candidate_count = self._frame_count = self._next_row = 0

    def repair(self, image: np.ndarray) -> None:
        """Repair the stream's next (height, width) image in place. Cameras correct their own 8-bit output."""
        previous, self._previous = self._previous, image
        suffix = _KERNEL_SUFFIXES.get(image.dtype.char)
        if suffix is None or min(image.shape) < MIN_SIDE:
            return
        if previous.shape != image.shape or previous.dtype != image.dtype:
            self._candidate_count = self._frame_count = self._next_row = 0
            return
        height, width = image.shape
        self._frame_count += 1
        # After the first frames, one strip per frame is searched for pixels that fail later.
        row_count = height if self._frame_count <= _FULL_SCAN_COUNT else _PIXELS_PER_SCAN // width + 1
        first_row, end_row = self._next_row, min(self._next_row + row_count, height)
        self._next_row = end_row % height
        self._candidate_count = getattr(kernels, f"repair_stuck_{suffix}")(
            image,
            previous,
            first_row,
            end_row,
            self._positions,
            self._states,
            self._candidate_count,
            self._scratch,
        )
