"""Greedy non-maximum suppression with box voting. See `irsight.finders.nms`."""

import numpy as np

from irsight.native import detection_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, I64_1, inline, kernel
from irsight_export.kernels.boxes import compute_intersection

INDEX_MASK = 0xFFFFFFFF


@kernel
def compute_sort_keys(detections: F32_2, keys: I64_1) -> None:
    """Fill `keys` so that ascending order is by descending score, then by row. Scores must not be negative."""
    score_bits = detections.view(np.int32)
    for index in range(len(keys)):
        keys[index] = (-np.int64(score_bits[index, abi.SCORE]) << 32) | index


@inline
def _test_overlap(
    detection: F32_1, kept: F32_2, index: int, thresholds: tuple[float, float, float]
) -> tuple[bool, bool]:
    """Return whether `detection` is a duplicate of the kept box `index`, and whether it is a part of it."""
    same_class_iou, cross_class_iou, part_fraction = thresholds
    box = detection[abi.X], detection[abi.Y], detection[abi.WIDTH], detection[abi.HEIGHT]
    other = kept[abi.X, index], kept[abi.Y, index], kept[abi.WIDTH, index], kept[abi.HEIGHT, index]
    area, intersection = box[2] * box[3], compute_intersection(box, other)
    is_same_class = kept[abi.LABEL, index] == detection[abi.LABEL]
    iou_threshold = same_class_iou if is_same_class else cross_class_iou
    is_duplicate = intersection > iou_threshold * (area + other[2] * other[3] - intersection)
    return is_duplicate, is_same_class & (intersection > part_fraction * area)


@inline
def _find_suppressor(
    detection: F32_1, kept: F32_2, count: int, thresholds: tuple[float, float, float]
) -> int:
    """Return the first kept box of which `detection` is a duplicate or a part, or `count`."""
    first = np.int32(count)
    # Whole vectors avoid a scalar remainder loop. Entries from `count` on cannot lower `first`.
    for index in range(min((count + 7) & -8, kept.shape[1])):
        is_duplicate, is_part = _test_overlap(detection, kept, index, thresholds)
        first = min(first, np.int32(index) if is_duplicate | is_part else np.int32(count))
    return first


@kernel
def suppress_overlaps(
    detections: F32_2,
    keys: I64_1,
    iou_threshold: float,
    cross_class_iou_threshold: float,
    part_fraction: float,
    kept: F32_2,
    merged: F32_2,
) -> int:
    """Visit `detections` in the order of the sorted `keys`, and write those that survive to `merged`.

    Each surviving box becomes the score-weighted mean of itself and its duplicates. `kept`
    (DETECTION_COLUMNS, len(merged)) is scratch. Returns the number of survivors, which may exceed `len(merged)`.
    """
    count = overflow_count = 0
    thresholds = np.float32(iou_threshold), np.float32(cross_class_iou_threshold), np.float32(part_fraction)
    for key in keys:
        detection = detections[key & INDEX_MASK]
        index = _find_suppressor(detection, kept, count, thresholds)
        if index < count:
            if _test_overlap(detection, kept, index, thresholds)[0] and detection[abi.SCORE] > 0:
                # The score row of `kept` accumulates the weights of a running mean.
                kept[abi.SCORE, index] += detection[abi.SCORE]
                weight = detection[abi.SCORE] / kept[abi.SCORE, index]
                for column in range(4):
                    merged[index, column] += weight * (detection[column] - merged[index, column])
        elif count < len(merged):
            for column in range(abi.DETECTION_COLUMNS):
                kept[column, count] = detection[column]
            for column in range(len(detection)):
                merged[count, column] = detection[column]
            count += 1
        else:
            overflow_count += 1
    return count + overflow_count
