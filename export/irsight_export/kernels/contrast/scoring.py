"""The contrast finder's scores, from the measurements in a row of the region table.

The higher of two scores counts. A point target is scored by its peak against the surrounding roughness and the
neighbouring peaks. An extended target is scored by the sharpness and closure of its contour. Both are weighted
sums of logarithms, so only ratios matter. Changing a weight changes the results of stored models.
"""

import numpy as np

from irsight.native.contrast_abi import (
    AREA,
    BOTTOM,
    CONTRAST,
    DEVIATION,
    EDGE_STEP,
    LEFT,
    LEVEL,
    OPEN_FRACTION,
    ORIGIN_RANK,
    PEAK,
    RIGHT,
    ROUGHNESS,
    TOP,
)
from irsight_export.kernels.abi import F32_1, inline

MIN_SCORE = -4.5
"""Regions with lower log-odds are discarded."""
REJECTED = -99.0
NOISE_STEP = 4
"""The grey levels that noise alone adds across a contour; intensity normalisation keeps it this small."""
MAX_NEIGHBOUR_EXCESS = 10
"""Neighbouring peaks count only this far above the roughness: higher ones on a smooth background are targets."""
MIN_EXTENDED_AREA, MAX_POINT_AREA = 100, 200
"""In pixels."""


@inline
def _approximate_log2(value: float) -> float:
    """Return log2 to within 0.01. Unlike the C library's, it is identical on every processor."""
    bits = np.float32(max(value, 0.01)).view(np.int32)
    fraction = (bits & 0x7FFFFF) / 0x800000
    return (bits >> 23) - 127 + fraction * (1.3466 - 0.3466 * fraction)


@inline
def _measure_shape(region: F32_1) -> tuple[float, float]:
    """Return the box's elongation, and the fraction of it that the region fills."""
    width, height = region[RIGHT] - region[LEFT], region[BOTTOM] - region[TOP]
    return max(width, height) / min(width, height), region[AREA] / (width * height)


@inline
def compute_point_score(region: F32_1, neighbour_peak: float) -> float:
    """`neighbour_peak` is the root mean square of the nearby blob response peaks."""
    area = region[AREA] * (1 << 2 * np.int64(region[LEVEL]))
    return (
        2.5 * _approximate_log2(region[CONTRAST])
        + 1.5 * _approximate_log2(region[EDGE_STEP] + 1)
        + 1.5 * _approximate_log2(region[ORIGIN_RANK])
        - _approximate_log2(265 - region[PEAK])
        - 2.25 * _approximate_log2(region[ROUGHNESS] + 1)
        - 2.0 * _approximate_log2(min(neighbour_peak, MAX_NEIGHBOUR_EXCESS + region[ROUGHNESS]) + 1)
        - 1.5 * _approximate_log2(_measure_shape(region)[0])
        + 1.5 * _approximate_log2(min(area / 8, 1.0))
        - 4.0 * _approximate_log2(max(area / MAX_POINT_AREA, 1.0))
        - (3.0 + 10.0 * region[OPEN_FRACTION] if region[OPEN_FRACTION] > 0 else 0.0)
        - 10.0
    )


@inline
def compute_clutter_penalty(marginal_count: int) -> float:
    """Return the penalty on all point scores: where many are marginal, as in a town, some pass by chance."""
    return 1.25 * _approximate_log2(min(max(marginal_count / 4, 1.0), 12.0))


@inline
def compute_extended_score(region: F32_1, frame_area: int) -> float:
    """The smaller a region is relative to the frame, the more likely clutter is to produce it."""
    if region[AREA] < MIN_EXTENDED_AREA:
        return REJECTED
    elongation, fill_ratio = _measure_shape(region)
    area = region[AREA] * (1 << 2 * np.int64(region[LEVEL]))
    score = (
        2.5 * _approximate_log2(region[EDGE_STEP] - NOISE_STEP)
        - 2.0 * _approximate_log2(region[DEVIATION] + 1)
        - 0.5 * _approximate_log2(region[ROUGHNESS] + 1)
        - 3.0 * _approximate_log2(max(elongation / 3.5, 1.0))
        + 2.0 * _approximate_log2(fill_ratio)
        - 10.0 * region[OPEN_FRACTION]
        - 0.4 * _approximate_log2(frame_area / area)
        + 0.25
    )
    # Clouds and roofs are extended regions too, so positive scores are compressed.
    return min(2.0 * score, 0.4 * score)
