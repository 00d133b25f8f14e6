"""Gradient and contrast channels on cells of 4x4 pixels, after Dollár et al., IEEE TPAMI 36(8), 2014.

Normalised by the local clutter, a cell has the contrast of its four quarters, and its edges in four directions
and their sum. Without normalisation it has its mean, that clutter, its peak, its trough and the pyramid level.
"""

import math
from dataclasses import dataclass

import numpy as np

from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels
from irsight.native.cascade_abi import CELL_SIZE, CHANNEL_COUNT, NORMALISATION_RADIUS

_PADDING_BYTES = 192
"""The kernels' loops overrun to the end of a vector, which is faster than a scalar remainder."""


@dataclass(frozen=True, slots=True)
class Band:
    """Rows of windows on one pyramid level. A window is centred on each corner between cells."""

    level: int
    top: int
    row_count: int
    column_count: int
    window: tuple[int, int]
    """Height and width in cells, both even."""

    @property
    def stride(self) -> int:
        return math.ceil((self.column_count + self.window[1] + 2 * NORMALISATION_RADIUS) / 8) * 8

    @property
    def cell_row_count(self) -> int:
        return self.row_count + self.window[0] + 2 * NORMALISATION_RADIUS

    @property
    def plane_length(self) -> int:
        return (self.cell_row_count + 1) * self.stride + _PADDING_BYTES

    def compute_offsets(self, features: np.ndarray, plane_length: int) -> np.ndarray:
        """Return the offsets from a window's index of `features`: flat (channel, row, column) indices."""
        channel, row, column = np.unravel_index(features, (CHANNEL_COUNT, *self.window))
        cell = (row + NORMALISATION_RADIUS) * self.stride + column + NORMALISATION_RADIUS
        return (channel * plane_length + cell).astype(np.int32)


class Channels:
    """Memory for the channels of any band up to `plane_length`. `values` holds the planes, flattened."""

    def __init__(self, plane_length: int) -> None:
        self._planes = np.zeros((CHANNEL_COUNT, plane_length), np.uint8)
        self._phases = np.zeros((CELL_SIZE**2, plane_length), np.uint8)
        self._scratch, self._line = np.empty((3, plane_length), np.uint16), np.empty(plane_length, np.uint8)
        self.values = self._planes.ravel()

    def compute(self, pyramid: Pyramid, band: Band) -> None:
        """Fill `values` with the channels of `band`."""
        height, width = band.window
        kernels.compute_channels(
            pyramid.image,
            pyramid.get_levels(),
            band.level,
            band.top - height // 2 - NORMALISATION_RADIUS,
            band.cell_row_count,
            width // 2 + NORMALISATION_RADIUS,
            self._line[: CELL_SIZE * band.stride],
            self._phases,
            self._scratch,
            self._planes,
        )
