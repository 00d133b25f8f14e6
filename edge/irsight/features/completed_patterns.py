"""CLBP, and MSMF-CLBP: CLBP of the monogenic signal's maps.

Wang, Zhang and Ning, "Infrared Target Recognition using Heterogeneous Features with Multi-kernel Transfer
Learning", 2020. Departures from the paper, and values that it omits:

- eight neighbours at radius 2 with rotation-invariant uniform codes, and the border is dropped;
- CLBP_C thresholds the centre pixel, where the paper's equation 8 has a neighbour;
- the maps are rounded to 256 levels, so that integer comparisons decide every bit;
- each histogram is divided by the pixel count.
"""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.validation import require, validate_number
from irsight.features.descriptor import Size
from irsight.features.input_validation import convert_to_uint8
from irsight.features.monogenic import MAP_COUNT, generate_monogenic_maps
from irsight.features.neighbours import compute_ring_taps
from irsight.native import kernels

POINT_COUNT = 8
BINS = 30
MAX_SIDE = 512


@dataclass(frozen=True)
class CompletedPatterns:
    """For each map, CLBP_S (10 bins) and then the joint CLBP_M/C (10 x 2). `clbp` has one map: the chip."""

    name: str = "msmf-clbp"
    radius: int = 2

    def __post_init__(self) -> None:
        require(self.name in ("clbp", "msmf-clbp"), f"unknown operator {self.name!r}")
        validate_number(self.radius, 1, 3, int)

    def count_features(self, size: Size) -> int:
        min_side = 2 * self.radius + 1
        if min(size) < min_side or max(size) > MAX_SIDE:
            raise InputError(
                f"{self.name} takes chips of {min_side} to {MAX_SIDE} pixels a side, not {size[1]}x{size[0]}; "
                "resize them"
            )
        return BINS if self.name == "clbp" else BINS * MAP_COUNT

    def describe(self, chips: np.ndarray) -> np.ndarray:
        features = np.empty((len(chips), self.count_features(chips.shape[1:])), np.float32)
        if self.name == "clbp":
            _compute_histograms(chips, self.radius, features)
        else:
            for maps, row in zip(generate_monogenic_maps(chips), features, strict=True):
                _compute_histograms(maps, self.radius, row.reshape(MAP_COUNT, BINS))
        return features

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_name(cls, name: str) -> "CompletedPatterns":
        return cls(name)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "CompletedPatterns":
        return cls(state["name"], state["radius"])


_DEFAULT = CompletedPatterns()


def msmf_clbp(chip: np.ndarray) -> np.ndarray:
    """Return the 270 float32 bins of one 2-D chip, 5 to 512 pixels a side.

    uint8 values are used unchanged. Any other depth is first normalised by the default `IntensityNormaliser`.
    """
    return _DEFAULT.describe(convert_to_uint8(chip)[None])[0]


def _compute_histograms(images: np.ndarray, radius: int, features: np.ndarray) -> None:
    count, height, width = images.shape
    start, taps, interior_mask, interior_count = _compute_interior((height, width), radius)
    pixels = np.zeros(height * width + width + 64, np.int16)  # the last vector reads past the image
    samples, codes = (
        np.empty((POINT_COUNT, len(interior_mask)), np.int16),
        np.empty(len(interior_mask), np.uint8),
    )
    flat = np.ascontiguousarray(images).reshape(count, height * width)
    kernels.clbp(
        flat,
        width,
        start,
        taps,
        interior_mask,
        interior_count,
        pixels,
        samples,
        codes,
        np.empty(201, np.int32),
        features,
    )


@lru_cache(maxsize=8)
def _compute_interior(size: Size, radius: int) -> tuple[int, np.ndarray, np.ndarray, int]:
    """Return the first interior pixel, the taps, the interior mask padded to whole vectors, and its count."""
    mask = np.zeros(size, np.int16)
    mask[radius:-radius, radius:-radius] = -1
    start = radius * size[1] + radius
    interior_mask = mask.ravel()[start:-start]
    return (
        start,
        compute_ring_taps(POINT_COUNT, radius, size[1]),
        np.pad(interior_mask, (0, -len(interior_mask) % 32)),
        int(np.count_nonzero(mask)),
    )
