"""HOG+LCM: HOG of a scene's base and detail layers, and the local contrast of its blocks.

Dong, Zhang, Ma and Xu, J. Infrared Millim. Waves 39(5):650, 2020. Departures from the paper, and values that
it omits:

- borders are replicated, angles are unsigned, and L2-Hys clips at 0.2;
- the wide Gaussian is computed at every fourth pixel, from 4x4 sums;
- a border block's contrast is against the neighbours that exist;
- contrast is c = (maximum + 1) / (neighbours' mean + 1), stored as d / (d + 0.1) with d = |c - 1|. That is
  from 0 to 1, as HOG is, and spreads the values of 1.0 to 1.3 that are typical of a sea.
"""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from irsight.core.validation import require, validate_number
from irsight.features import portable_math
from irsight.features.descriptor import Size
from irsight.features.hog import BINS
from irsight.features.input_validation import convert_to_uint8
from irsight.imaging.resize import resize_image
from irsight.native import kernels

SIDE = 256
CONTRAST_LENGTH = 256
_SIGMA, _BLUR_RADIUS = 20, 50
_STEP, _GRID, _CELLS = 4, 72, 8
_LENGTHS = {"hog-lcm": 3784, "layered-hog": 3528, "lcm": CONTRAST_LENGTH}


@dataclass(frozen=True)
class HogLcm:
    """1764 values for the base layer, 1764 for the detail layer, then 16x16 contrasts.

    `layered-hog` is the first two parts alone, and `lcm` the last. Images are resized to 256x256.
    """

    name: str = "hog-lcm"
    contrast_weight: float = 16
    """At 1, the 256 contrasts have almost no influence on a linear head beside 3528 HOG values."""

    def __post_init__(self) -> None:
        require(self.name in _LENGTHS, f"unknown scene features {self.name!r}")
        validate_number(self.contrast_weight, 0, 1000)

    def count_features(self, size: Size) -> int:
        return _LENGTHS[self.name]

    def describe(self, chips: np.ndarray) -> np.ndarray:
        features = np.empty((len(chips), _LENGTHS[self.name]), np.float32)
        grid, scratch = np.empty((2, _GRID * _GRID), np.float32)
        sums, peaks = np.empty(SIDE, np.uint16), np.empty(SIDE, np.uint8)
        votes, cells = np.empty((2, SIDE), np.int32), np.empty((_CELLS, _CELLS * BINS), np.int32)
        for image, row in zip(chips, features, strict=True):
            kernels.hog_lcm(
                resize_image(image, (SIDE, SIDE)),
                _compute_blur_matrix(),
                grid,
                scratch,
                sums,
                peaks,
                votes,
                cells,
                row,
            )
        if self.name != "layered-hog":
            features[:, -CONTRAST_LENGTH:] *= np.float32(self.contrast_weight)
        return features

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_name(cls, name: str) -> "HogLcm":
        return cls(name)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "HogLcm":
        return cls(state["name"], state["contrast_weight"])


_UNWEIGHTED = HogLcm(contrast_weight=1)


def hog_lcm(image: np.ndarray) -> np.ndarray:
    """Return the 3784 float32 values of one 2-D image of any size, each from 0 to 1.

    uint8 values are used unchanged. Any other depth is first normalised by the default `IntensityNormaliser`.
    """
    return _UNWEIGHTED.describe(convert_to_uint8(image)[None])[0]


@cache
def _compute_blur_matrix() -> np.ndarray:
    """Return the Gaussian along one axis, as a matrix: [first pixel, 64 sums of four, last pixel] to 65 knots."""
    offsets = np.arange(-_BLUR_RADIUS, SIDE + _BLUR_RADIUS + 1) - np.arange(0, SIDE + 1, _STEP)[:, None]
    gaussian = portable_math.compute_exp(offsets**2 / (-2.0 * _SIGMA**2)) * (abs(offsets) <= _BLUR_RADIUS)
    # Integers, so that the sums are independent of their order.
    taps = np.rint(gaussian * 2**30).astype(np.int64)
    before, inside, after = np.split(taps, [_BLUR_RADIUS, _BLUR_RADIUS + SIDE], axis=1)
    patches = inside.reshape(len(taps), -1, _STEP).sum(2) / _STEP
    weights = np.column_stack([before.sum(1), patches, after.sum(1)]) / taps[0].sum()
    matrix = np.zeros((_GRID, _GRID), np.float32)
    matrix[: weights.shape[0], : weights.shape[1]] = weights
    return matrix.ravel()
