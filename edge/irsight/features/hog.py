"""Histograms of oriented gradients: nine unsigned bins, and overlapping blocks of 2x2 cells.

Dalal and Triggs, "Histograms of Oriented Gradients for Human Detection", CVPR 2005. As in scikit-image, each
pixel votes for one bin of one cell, without interpolation.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.features.descriptor import Size
from irsight.native import kernels

BINS = 9
BLOCK = 4 * BINS
MAX_CELL = 32
"""A larger cell could overflow its counters."""


def count_blocks(size: Size, cell_size: int) -> int:
    """Return the number of blocks in a chip of `size`. Raises `InputError` if there is none."""
    if min(size) < 2 * cell_size:
        raise InputError(
            f"HOG needs chips of at least {2 * cell_size} pixels a side, not {size[1]}x{size[0]}; enlarge them"
        )
    return (size[0] // cell_size - 1) * (size[1] // cell_size - 1)


def compute_blocks(chips: np.ndarray, cell_size: int, *, clip: bool) -> np.ndarray:
    """Return float32 (n, blocks * 36) for uint8 (n, height, width) chips: L2-Hys with `clip`, else L2."""
    count, height, width = chips.shape
    features = np.empty((count, count_blocks((height, width), cell_size) * BLOCK), np.float32)
    votes, cells = (
        np.empty((4, width), np.int32),
        np.empty((height // cell_size, width // cell_size * BINS), np.int32),
    )
    kernels.hog(np.ascontiguousarray(chips), cell_size, clip, votes, cells, features)
    return features


@dataclass(frozen=True)
class Hog:
    """Cells are a quarter of the shorter side, up to 32 pixels: 8 for a 64x32 chip, 32 for a scene."""

    name: str = "hog"

    def count_features(self, size: Size) -> int:
        return count_blocks(size, _select_cell_size(size)) * BLOCK

    def describe(self, chips: np.ndarray) -> np.ndarray:
        return compute_blocks(chips, _select_cell_size(chips.shape[1:]), clip=True)

    def to_dict(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_name(cls, name: str) -> "Hog":
        return cls()

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "Hog":
        return cls()


def _select_cell_size(size: Size) -> int:
    return min(max(min(size) // 4, 2), MAX_CELL)
