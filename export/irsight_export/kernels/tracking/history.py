"""Kernels of `irsight.tracking.history`: the mean and the variability of a target's shape over its track."""

import math

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, F64_1, F64_2, I32_2, U8_2, inline, kernel
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.grid import OWNER

# A history row is a frame count, then for each shape measurement: this frame's value, a short-term average,
# a long-term mean, and the mean absolute deviation from the short-term average.
FRAME_COUNT = 0
CURRENT = 1
RECENT, MEAN, DEVIATION = CURRENT + abi.SHAPE_SIZE, CURRENT + 2 * abi.SHAPE_SIZE, CURRENT + 3 * abi.SHAPE_SIZE
MARGIN_PX = 3
MAX_SAMPLES = 48
"""Larger boxes are subsampled to about this many rows and columns."""
SILHOUETTE_THRESHOLD = 0.3
"""The fraction of the peak contrast above which a pixel belongs to the target."""
RECENT_WEIGHT, MAX_FRAME_COUNT, MATURE_FRAME_COUNT = 0.25, 100, 15


@inline
def _measure_shape(image: U8_2, box: F32_1, shape: F64_1) -> None:
    """Write log contrast, log area, log extent, elongation, tilt and log compactness of the silhouette."""
    left = min(max(int(box[0]) - MARGIN_PX, 0), image.shape[1] - 1)
    top = min(max(int(box[1]) - MARGIN_PX, 0), image.shape[0] - 1)
    width = max(min(int(box[0] + box[2]) + MARGIN_PX, image.shape[1]) - left, 1)
    height = max(min(int(box[1] + box[3]) + MARGIN_PX, image.shape[0]) - top, 1)
    stride = 1 + max(width, height) // MAX_SAMPLES
    rows, columns = (height - 1) // stride + 1, (width - 1) // stride + 1
    peak, border_sum, border_count = 0, 0, 0
    for y in range(rows):
        for x in range(columns):
            value = int(image[top + y * stride, left + x * stride])
            peak = max(peak, value)
            if y == 0 or x == 0 or y == rows - 1 or x == columns - 1:
                border_sum, border_count = border_sum + value, border_count + 1
    background = border_sum / border_count
    contrast = max(peak - background, 1.0)
    threshold = background + SILHOUETTE_THRESHOLD * contrast
    mass, sum_x, sum_y, sum_xx, sum_yy, sum_xy = 1e-6, 0.0, 0.0, 0.0, 0.0, 0.0
    for y in range(rows):
        for x in range(columns):
            weight = image[top + y * stride, left + x * stride] - threshold
            if weight > 0:
                mass, sum_x, sum_y = mass + weight, sum_x + weight * x, sum_y + weight * y
                sum_xx, sum_yy, sum_xy = (
                    sum_xx + weight * x * x,
                    sum_yy + weight * y * y,
                    sum_xy + weight * x * y,
                )
    cell_area = stride * stride
    variance_x = cell_area * (sum_xx - sum_x * sum_x / mass) / mass + 0.3
    variance_y = cell_area * (sum_yy - sum_y * sum_y / mass) / mass + 0.3
    covariance = cell_area * (sum_xy - sum_x * sum_y / mass) / mass
    area, extent = cell_area * mass / contrast + 0.1, variance_x + variance_y
    shape[0], shape[1], shape[2] = math.log(contrast), math.log(area), math.log(extent)
    shape[3], shape[4] = (variance_x - variance_y) / extent, 2 * covariance / extent
    shape[5] = math.log(area / math.sqrt(variance_x * variance_y - covariance * covariance))


@kernel
def update_history(image: U8_2, box: F32_1, history: F64_1, features: F64_1) -> None:
    """Add one frame to a history row (initially zero), and write its 2 * SHAPE_SIZE `features`."""
    _measure_shape(image, box, history[CURRENT:RECENT])
    count = history[FRAME_COUNT] = min(history[FRAME_COUNT] + 1, MAX_FRAME_COUNT)
    for k in range(abi.SHAPE_SIZE):
        value = history[CURRENT + k]
        change = value - history[RECENT + k] if count > 1 else 0.0
        history[RECENT + k] = value - (1 - RECENT_WEIGHT) * change
        history[MEAN + k] += (value - history[MEAN + k]) / count
        history[DEVIATION + k] += (abs(change) - history[DEVIATION + k]) / count
        features[k], features[abi.SHAPE_SIZE + k] = (
            history[MEAN + k],
            math.log(history[DEVIATION + k] + 0.003),
        )


@kernel
def apply_history(
    image: U8_2,
    boxes: F32_2,
    table: F64_2,
    links: I32_2,
    weights: F64_2,
    finder_exponent: float,
    features: F64_1,
    probabilities: F32_2,
) -> None:
    """Multiply the class distribution of each confirmed track's box by its history's, keeping the row's sum.

    A row of `weights` holds one class's coefficients for the features, then its intercept.
    """
    for box in range(len(boxes)):
        owner = links[OWNER, box]
        if owner == t.NONE or not t.is_confirmed(table[owner]):
            continue
        history, row = table[owner, abi.HISTORY : abi.CLASS_VOTES], probabilities[box]
        update_history(image, boxes[box], history, features)
        maturity = min(history[FRAME_COUNT] / MATURE_FRAME_COUNT, 1.0) ** 2
        old_sum, new_sum = 1e-12, 0.0
        for c in range(len(weights)):
            old_sum += row[c]
        for c in range(len(weights)):
            logit = weights[c, len(features)]
            for k in range(len(features)):
                logit += weights[c, k] * features[k]
            logit = min(max(maturity * logit, -20.0), 20.0)
            row[c] = (row[c] / old_sum + 1e-3) ** finder_exponent * math.exp(logit)
            new_sum += row[c]
        for c in range(len(weights)):
            row[c] *= old_sum / new_sum
