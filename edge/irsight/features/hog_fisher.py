"""HOG-FV: a chip's HOG blocks, reduced to 30 dimensions and coded as a Fisher vector.

From the same paper as `completed_patterns`.
Values that it omits: 4-pixel cells, overlapping blocks, 8 diagonal Gaussians,
and the signed square root and L2 norm of Perronnin, Sánchez and Mensink (ECCV 2010).

One departure: the Gaussians also model a block's position in the chip, so that a head and a foot are
assigned to different ones. The paper's vector discards position and is far less accurate; it is `orderless-hog-fv`.
"""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from irsight.core.errors import InputError
from irsight.core.validation import require, validate_array
from irsight.features import portable_math
from irsight.features.descriptor import Size
from irsight.features.hog import BLOCK, compute_blocks, count_blocks
from irsight.native import kernels

CELL = 4
DIMENSIONS = 30
GAUSSIANS = 8
_PADDED = 32


@dataclass(frozen=True, eq=False)
class HogFisher:
    """The gradients for the means, (8, 30), and then those for the deviations. All arrays are float32."""

    name: str
    axes: np.ndarray
    """A block's coordinates are `block @ axes + offset`."""
    offset: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    """Of a block's coordinates, and then of its position."""
    deviations: np.ndarray

    def __post_init__(self) -> None:
        require(self.name in ("hog-fv", "orderless-hog-fv"), f"unknown features {self.name!r}")
        validate_array(self.axes, np.float32, (BLOCK, DIMENSIONS), -2, 2)
        validate_array(self.offset, np.float32, (DIMENSIONS,), -2, 2)
        validate_array(self.weights, np.float32, (GAUSSIANS,), 1e-30, 1)
        validate_array(self.means, np.float32, (GAUSSIANS, DIMENSIONS + 2), -4, 4)
        validate_array(self.deviations, np.float32, (GAUSSIANS, DIMENSIONS + 2), 1e-2, 4)

    def count_features(self, size: Size) -> int:
        count_blocks(size, CELL)
        return 2 * GAUSSIANS * DIMENSIONS

    def describe(self, chips: np.ndarray) -> np.ndarray:
        size = chips.shape[1:]
        features = np.empty((len(chips), self.count_features(size)), np.float32)
        row_count = (count_blocks(size, CELL) + 7) // 8 * 8
        lengths = (
            2 * _PADDED * row_count,
            GAUSSIANS * row_count,
            GAUSSIANS * row_count,
            row_count,
            2 * _PADDED * GAUSSIANS,
        )
        scratch = [np.empty(count_features, np.float32) for count_features in lengths]
        tables = _compute_tables(self, size, row_count)
        for n in range(len(chips)):
            kernels.fisher(
                compute_blocks(chips[n : n + 1], CELL, clip=False)[0], *tables, *scratch, features[n]
            )
        return features

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_name(cls, name: str) -> NoReturn:
        raise InputError(f"{name} has no default: it is fitted to chips by `irsight train`")

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "HogFisher":
        return cls(**state)


def compute_block_positions(size: Size) -> np.ndarray:
    """Return each block's row and column, scaled from -2 to 2, which separates the Gaussians by position."""
    sides = [side // CELL - 1 for side in size]
    axes = [(4 * np.arange(side) - 2 * (side - 1)) / max(side - 1, 1) for side in sides]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


@lru_cache(maxsize=8)
def _compute_tables(vocabulary: HogFisher, size: Size, row_count: int) -> tuple[np.ndarray, ...]:
    """Return the kernel's tables. A log density is linear in x and x^2, plus a prior for the position."""
    weights, all_precisions = vocabulary.weights.astype(float), 1 / vocabulary.deviations.astype(float)
    means, precisions = vocabulary.means[:, :DIMENSIONS], all_precisions[:, :DIMENSIONS]
    mixture = np.zeros((2, _PADDED, GAUSSIANS))
    mixture[:, :DIMENSIONS] = (means * precisions**2).T, -0.5 * precisions.T**2
    # cumsum, unlike sum, adds in the same order on every platform.
    constants = np.hstack(
        [portable_math.compute_log(all_precisions), -0.5 * (means * precisions) ** 2]
    ).cumsum(axis=1)[:, -1]
    position_terms = (
        (compute_block_positions(size) - vocabulary.means[:, None, DIMENSIONS:])
        * all_precisions[:, None, DIMENSIONS:]
    ) ** 2
    priors = (portable_math.compute_log(weights) + constants)[:, None] - 0.5 * (
        position_terms[..., 0] + position_terms[..., 1]
    )
    tables = (
        np.pad(vocabulary.axes, ((0, 0), (0, _PADDED - DIMENSIONS))).ravel(),
        np.append(vocabulary.offset, [1, 0]),
        mixture.ravel(),
        np.pad(priors, ((0, 0), (0, row_count - priors.shape[1]))).ravel(),
        means,
        precisions,
        1 / np.sqrt(weights),
    )
    return tuple(np.ascontiguousarray(table, np.float32) for table in tables)
