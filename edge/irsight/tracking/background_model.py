"""A per-pixel background model that detects whether the camera is fixed, and tolerates gain changes."""

import numpy as np

from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels

_MAX_PIXELS = 128 * 1024
"""Larger frames are modelled on a lower pyramid level."""
_MAX_LEVEL = 4
_TIME_CONSTANT_S = 4.0
_SETTLING_TIME_S = 0.7
"""How long the edges must stay in position before the camera counts as fixed."""
_MAX_MOVED_FRACTION = 0.3
_RETRY_INTERVAL_S = 1.0
"""How long the model is suspended after the camera moved, so that a moving camera pays almost nothing."""
_INITIAL_DEVIATION = 2.0
_MIN_CELL_PIXELS = 2


class BackgroundModel:
    """A running median and deviation of the normalised frames of one size."""

    def __init__(self, height: int, width: int) -> None:
        self.frame_shape, self._level = (height, width), 0
        while (height * width >> 2 * self._level) > _MAX_PIXELS and self._level < _MAX_LEVEL:
            self._level += 1
        shape = height >> self._level, width >> self._level
        self._scale = 1 / (1 << self._level)
        self._mean, self._deviation = np.zeros((2, *shape), np.float32)
        self._foreground, self._is_frozen = np.zeros((2, *shape), np.uint8)
        self._column_sums, self._fit = np.empty(shape[1], np.uint8), np.empty(3)
        self._start_time: float | None = None
        self._last_time = self._retry_time = -np.inf

    def update(self, pyramid: Pyramid, time: float, frozen_boxes: np.ndarray) -> bool:
        """Add the frame at `time`, and return whether the camera is fixed and the foreground is valid.

        The pixels in float32 (n, 4) `frozen_boxes` are not learnt, so a target that stops stays foreground.
        """
        elapsed, self._last_time = time - self._last_time, time
        if 0 < self._retry_time - time <= _RETRY_INTERVAL_S:
            return False
        image = pyramid.get_level(self._level)
        if self._start_time is None:
            self._start_time = time
            self._mean[:], self._deviation[:], self._foreground[:] = image, _INITIAL_DEVIATION, 0
            return False
        kernels.compare_background(image, self._mean, self._foreground, self._fit)
        if self._fit[2] > _MAX_MOVED_FRACTION or elapsed < 0:
            self._start_time, self._retry_time = None, time + _RETRY_INTERVAL_S
            return False
        self._is_frozen.fill(0)
        kernels.fill_boxes(frozen_boxes, self._scale, self._is_frozen)
        age = time - self._start_time
        rate = elapsed / (elapsed + min(max(age, _SETTLING_TIME_S), _TIME_CONSTANT_S))
        kernels.update_background(
            image, self._is_frozen, self._fit, rate, self._mean, self._deviation, self._foreground
        )
        return age >= _SETTLING_TIME_S

    def measure_foreground(self, boxes: np.ndarray) -> np.ndarray:
        """Return the float32 (n,) fraction of foreground pixels in each of the float32 (n, 4) `boxes`."""
        fractions = np.empty(len(boxes), np.float32)
        kernels.measure_coverage(boxes, self._scale, self._foreground, fractions)
        return fractions

    def find_foreground_cells(self, cell_size: int) -> np.ndarray:
        """Return a bool array with one element per square of `cell_size` frame pixels, a multiple of 16."""
        counts = np.empty([-(-size // cell_size) for size in self.frame_shape], np.uint8)
        kernels.count_cell_pixels(self._foreground, cell_size >> self._level, self._column_sums, counts)
        return counts >= _MIN_CELL_PIXELS
