"""Detection of black-hot polarity in 8-bit images.

In a white-hot image, small objects tend to be bright, and the large smooth areas (sky, water, vegetation)
dark. The score requires evidence of both kinds, because sunlit scenes often contradict one of them.
"""

import math

import numpy as np

from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels

_MIN_SIDE = 48
_THUMBNAIL_WIDTH = 200
_WEIGHTS = np.array([
    # brightness, top minus bottom, skewness, then dark spots and dark edges at radii of 1 and 3 pixels
    [0.09, 0.66, 1.19, 2.22, 0.42, 0.00, 1.15],
    [1.07, 0.00, 1.39, 0.00, 1.96, 0.37, 0.00],
])  # fmt: skip
"""Two linear scores, of which the lower counts. Scaled so that white-hot training frames score at most 0.8."""
_VIDEO_THRESHOLD = 1.0
_STILL_THRESHOLD = 1.4
"""Higher than for video, because each still image is another opportunity for a false detection."""
_VIDEO_RELEASE_THRESHOLD = 0.4
_VIDEO_INTERVAL = 15
"""Frames between two measurements of a video."""


def create_thumbnail(image: np.ndarray) -> np.ndarray:
    """Return the first pyramid level of a uint8 image that is at most 200 pixels wide or under 64 high."""
    height, width = image.shape
    level = 0
    while width >> level > _THUMBNAIL_WIDTH and height >> level >= 64:
        level += 1
    return Pyramid(image).get_level(level)


def _compute_moments(image: np.ndarray) -> tuple[float, float, float]:
    """Return the mean, and the second and third central moments."""
    sums = np.empty(3, np.int64)
    kernels.sum_powers(image.ravel(), sums)
    mean, squares, cubes = (total / image.size for total in sums.tolist())
    return mean, squares - mean**2, cubes - 3 * mean * squares + 2 * mean**3


def measure_polarity(image: np.ndarray) -> tuple[float, float]:
    """Return the evidence that a uint8 (height, width) image is black-hot, and that it is white-hot."""
    if min(image.shape) < _MIN_SIDE:
        return 0.0, 0.0
    thumbnail = create_thumbnail(image)
    third = len(thumbnail) // 3
    top, bottom = (_compute_moments(rows)[0] for rows in (thumbnail[:third], thumbnail[-third:]))
    mean, variance, third_moment = _compute_moments(thumbnail)
    deviation = math.sqrt(max(variance, 0)) + 2
    features = [(mean - 127.5) / 64, (top - bottom) / deviation, math.tanh(third_moment / deviation**3 / 2)]
    sums = np.empty(4, np.int64)
    for radius in (1, 3):
        kernels.sum_curvature(thumbnail, radius, sums)
        bright, dark, edge, edge_intensity = sums.tolist()
        pixel_count = math.prod(side - 2 * radius for side in thumbnail.shape)
        features.append(math.log((dark + pixel_count) / (bright + pixel_count)) / 4)
        features.append((mean - edge_intensity / 4 / edge) / deviation if edge else 0.0)
    scores = _WEIGHTS @ features
    return float(scores.min()), float(-scores.max())


class PolarityDetector:
    """Decides whether each image of a stream is black-hot. Without strong evidence it is white-hot."""

    def __init__(self) -> None:
        self._is_black_hot = False
        self._frames_until_measurement = 0

    def detect_black_hot(self, image: np.ndarray, is_still: bool, is_cut: bool) -> bool:
        """Classify the next uint8 (height, width) image. `is_cut` discards the previous decision."""
        if is_cut:
            self._is_black_hot = False
        self._frames_until_measurement -= 1
        if is_still or is_cut or self._frames_until_measurement <= 0:
            self._frames_until_measurement = _VIDEO_INTERVAL
            black_hot, white_hot = measure_polarity(image)
            if not self._is_black_hot:
                self._is_black_hot = black_hot > (_STILL_THRESHOLD if is_still else _VIDEO_THRESHOLD)
            elif is_still:
                self._is_black_hot = black_hot > max(white_hot, 0)
            else:
                self._is_black_hot = white_hot < _VIDEO_RELEASE_THRESHOLD
        return self._is_black_hot
