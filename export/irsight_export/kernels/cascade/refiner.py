"""Kernels of `irsight.finders.cascade.refiner`."""

import numpy as np

from irsight.native.cascade_abi import FIRST_CLASS, HEIGHT, SCORE, WIDTH, X
from irsight_export.kernels.abi import F32_1, F32_2, I64_1, U8_1, U8_2, inline, kernel
from irsight_export.kernels.boxes import compute_intersection

DEVIATION_OFFSET = 6.0
"""Added to a chip's standard deviation, so that noise is not amplified to look like a target."""
SHIFT_UNIT = 0.125
LOG_SIZE_UNIT = 0.25
"""These scale the network's outputs to fractions of the window, and to logarithms of fractions of half of it."""
MAX_CENTRE_OFFSET = 0.15
"""Windows whose centres are within this fraction of the wider one are duplicates."""
SUPPRESSION_IOU = 0.45
"""Boxes with this IoU are merged. People side by side overlap less."""
VOTING_IOU = 0.55
MIN_PART_FRACTION = 0.8
"""A lower-scoring box of the same class with this fraction of its area inside another is a part of it."""
MIN_NESTED_FRACTION = 0.5
"""Where targets are disjoint, boxes whose intersection is this fraction of the smaller are one target."""


@kernel
def mark_duplicate_windows(windows: F32_2, is_duplicate: U8_1) -> None:
    """Mark each window that has the centre of an earlier one, on its own level or the next."""
    for i in range(len(windows)):
        window = windows[i]
        for other in windows[:i]:
            size = max(window[2], other[2])
            dx, dy = (
                abs(window[0] - other[0] + 0.5 * (window[2] - other[2])),
                abs(window[1] - other[1] + 0.5 * (window[3] - other[3])),
            )
            if max(dx, dy) <= MAX_CENTRE_OFFSET * size and size <= 2 * min(window[2], other[2]):
                is_duplicate[i] = 1


@kernel
def standardise_chips(pixels: U8_2, windows: F32_2, inputs: F32_2) -> None:
    """Write each chip with zero mean and unit deviation, followed by its mean, deviation and window size."""
    count, length = pixels.shape
    for i in range(count):
        chip, row = pixels[i], inputs[i]
        total, square_sum = np.int32(0), np.int32(0)
        for k in range(length):
            total = np.int32(total + chip[k])
            square_sum = np.int32(square_sum + np.int32(chip[k]) * np.int32(chip[k]))
        mean = total / length
        deviation = np.sqrt(max(square_sum / length - mean * mean, 0.0)) + DEVIATION_OFFSET
        centre, gain = np.float32(mean), np.float32(1.0 / deviation)
        for k in range(length):  # float32 is what the network takes
            row[k] = (np.float32(chip[k]) - centre) * gain
        row[length] = (mean - 128.0) / 64.0
        row[length + 1] = np.sqrt(deviation) / 2.0 - 2.5
        row[length + 2] = 3.0 - 24.0 / np.sqrt(np.sqrt(np.float64(windows[i, 2]) * windows[i, 3]) + 16.0)


@inline
def _clip(value: float, limit: float) -> float:
    """Clip to [-limit, limit]. NaN, which an untrusted graph may output, becomes -limit."""
    return min(np.float64(value), limit) if value > -limit else -limit


@kernel
def decode_predictions(windows: F32_2, predictions: F32_2) -> None:
    """Convert the network's outputs, in place, to boxes in frame pixels and class probabilities."""
    for i in range(len(predictions)):
        row = predictions[i]
        row[SCORE] = _clip(row[SCORE], 20.0)
        for axis in range(2):
            extent = windows[i, 2 + axis]
            centre = windows[i, axis] + extent * (0.5 + SHIFT_UNIT * _clip(row[X + axis], 8.0))
            size = 0.5 * extent * np.exp(LOG_SIZE_UNIT * _clip(row[WIDTH + axis], 10.0))
            row[X + axis], row[WIDTH + axis] = centre - 0.5 * size, size
        total = 0.0
        for c in range(FIRST_CLASS, len(row)):
            row[c] = np.exp(_clip(row[c], 30.0))
            total += row[c]
        for c in range(FIRST_CLASS, len(row)):
            row[c] /= total


@kernel
def centre_windows(
    predictions: F32_2, height: int, width: int, min_level: int, max_level: int, windows: F32_2
) -> None:
    """Centre a window on each box, on the level where the box is nearest to half of the window's size."""
    for i in range(len(predictions)):
        row, level = predictions[i], min_level
        while level < max_level and 2.0 * row[WIDTH] * row[HEIGHT] > (height * width) << (2 * level):
            level += 1
        pixel_size = np.float64(1 << level)
        for axis in range(2):
            size = height if axis else width
            centre = np.floor((row[X + axis] + 0.5 * row[WIDTH + axis]) / pixel_size + 0.5)
            windows[i, axis], windows[i, 2 + axis] = (centre - size // 2) * pixel_size, size * pixel_size


@inline
def _find_top_class(row: F32_1) -> int:
    best = FIRST_CLASS
    for c in range(FIRST_CLASS + 1, len(row)):
        best = c if row[c] > row[best] else best
    return best


@kernel
def merge_predictions(
    predictions: F32_2,
    order: I64_1,
    min_log_odds: float,
    targets_are_disjoint: bool,
    height: int,
    width: int,
    boxes: F32_2,
    log_odds: F32_1,
    classes: F32_2,
) -> int:
    """Apply non-maximum suppression with box voting to the predictions in `order`, and return the count kept.

    Suppressed entries of `order` are overwritten.
    """
    count = kept_count = 0
    while count < len(order) and predictions[order[count], SCORE] >= min_log_odds:
        count += 1
    for rank in range(count):
        if order[rank] < 0:
            continue
        best, box, total = predictions[order[rank]], boxes[kept_count], 0.0
        for k in range(4):
            box[k] = 0
        for other_rank in range(rank, count):
            if order[other_rank] < 0:
                continue
            other = predictions[order[other_rank]]
            intersection = np.float64(compute_intersection(best[X:], other[X:]))
            if intersection == 0 and other_rank > rank:
                continue
            iou = (
                intersection / (best[WIDTH] * best[HEIGHT] + other[WIDTH] * other[HEIGHT] - intersection)
                if other_rank > rank
                else 1.0
            )
            if iou >= VOTING_IOU:
                weight = 1.0 / (1.0 + np.exp(-other[SCORE]))
                total += weight
                for k in range(4):
                    box[k] += weight * other[X + k]
            is_part = intersection >= MIN_PART_FRACTION * other[WIDTH] * other[HEIGHT] and _find_top_class(
                other
            ) == _find_top_class(best)
            is_nested = targets_are_disjoint and intersection >= MIN_NESTED_FRACTION * min(
                best[WIDTH] * best[HEIGHT], other[WIDTH] * other[HEIGHT]
            )
            if iou >= SUPPRESSION_IOU or is_part or is_nested:
                order[other_rank] = -1
        for axis in range(2):
            extent = height if axis else width
            low, high = max(box[axis] / total, 0.0), min((box[axis] + box[2 + axis]) / total, extent)
            box[axis], box[2 + axis] = low, high - low
        if box[2] >= 1 and box[3] >= 1:
            log_odds[kept_count] = best[SCORE]
            for c in range(classes.shape[1]):
                classes[kept_count, c] = best[FIRST_CLASS + c]
            kept_count += 1
    return kept_count
