"""HOG+LCM pooled across each row of blocks and across the frame.

HOG+LCM describes every block at its position, so a head memorises the layout of its training scenes. These
statistics keep the vertical order (sky above ground) and discard the horizontal position, which generalises
better to other cameras and sites.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from irsight.features.descriptor import Size
from irsight.features.hog import BINS
from irsight.features.layered_hog import CONTRAST_LENGTH, HogLcm

_HOG_LCM = HogLcm(contrast_weight=1)
_FRAME_STATISTIC_COPIES = 4
"""The heads standardise their inputs, so repetition is the only way to give the 90 frame-wide statistics about
as much weight as the 442 row statistics."""
_LENGTH = 442 + 90 * _FRAME_STATISTIC_COPIES


@dataclass(frozen=True)
class PooledHogLcm:
    """802 statistics of the square roots of HOG+LCM, squared again because the heads take square roots."""

    name: ClassVar[str] = "hog-lcm-pooled"

    def count_features(self, size: Size) -> int:
        """Return the number of values per image, which is independent of `size`."""
        return _LENGTH

    def describe(self, chips: np.ndarray) -> np.ndarray:
        """Return float32 (n, 802) features of uint8 (n, height, width) images."""
        return pool_features(_HOG_LCM.describe(chips))

    def to_dict(self) -> dict[str, Any]:
        """Return the settings, of which there are none."""
        return {}

    @classmethod
    def from_name(cls, name: str) -> "PooledHogLcm":
        """Return the descriptor for its registry name."""
        return cls()

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "PooledHogLcm":
        """Load the result of `to_dict`."""
        return cls()


def pool_features(features: np.ndarray) -> np.ndarray:
    """Return the pooled float32 (n, 802) statistics of (n, 3784) HOG+LCM features."""
    roots, count = np.sqrt(features), len(features)
    # Axes: image, layer, block row, orientation, and the 7 blocks x 4 cells of a row.
    cells = np.ascontiguousarray(roots[:, :-CONTRAST_LENGTH].reshape(count, 2, 7, 28, BINS).swapaxes(3, 4))
    contrasts = roots[:, -CONTRAST_LENGTH:].reshape(count, 16, 16)
    row_means, row_deviations, row_maxima = cells.mean(4), cells.std(4), cells.max(4)
    row_statistics = (
        row_means,
        row_deviations,
        row_maxima,
        contrasts.mean(2),
        contrasts.std(2),
        contrasts.max(2),
        contrasts.min(2),
    )
    frame_statistics = (
        row_means.mean(2),
        row_means.std(2),
        row_deviations.mean(2),
        row_maxima.mean(2),
        np.sort(roots[:, -CONTRAST_LENGTH:])[:, 8::16],
        np.abs(np.diff(contrasts, axis=1)).mean((1, 2))[:, None],
        np.abs(np.diff(contrasts, axis=2)).mean((1, 2))[:, None],
    )
    statistics = row_statistics + _FRAME_STATISTIC_COPIES * frame_statistics
    return np.square(np.hstack([values.reshape(count, math.prod(values.shape[1:])) for values in statistics]))
