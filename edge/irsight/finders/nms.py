"""Greedy non-maximum suppression with box voting."""

import math

import numpy as np

from irsight.native import kernels
from irsight.native.detection_abi import DETECTION_COLUMNS

MAX_INPUT_COUNT = 1 << 15
"""Only this many of the highest-scoring rows are compared, which bounds the time."""


class NonMaximumSuppressor:
    """Merges overlapping detections, in preallocated memory.

    Args:
        row_capacity: The most rows in one call.
        column_count: Columns per row: those of `irsight.native.detection_abi`, then any others.
        limit: The most boxes that one call returns.
    """

    def __init__(self, row_capacity: int, column_count: int, limit: int) -> None:
        self._keys = np.empty(row_capacity, np.int64)
        self._kept = np.zeros((DETECTION_COLUMNS, limit), np.float32)
        self._merged = np.empty((limit, column_count), np.float32)

    def suppress(
        self,
        detections: np.ndarray,
        iou_threshold: float,
        cross_class_iou_threshold: float = 1.0,
        part_fraction: float = math.inf,
    ) -> tuple[np.ndarray, int]:
        """Return the surviving rows by descending score, and the number of rows omitted by the limits.

        `detections` is float32 (n, column_count), with scores of 0 or more. The next call reuses the result.
        A box with more than `part_fraction` of its area inside a kept box of its class is dropped without a vote.
        """
        keys, merged = self._keys[: len(detections)], self._merged
        if detections.shape != (len(keys), merged.shape[1]):
            raise ValueError(f"detections of shape {detections.shape} do not fit this suppressor")
        kernels.compute_sort_keys(detections, keys)
        keys.sort()
        count = kernels.suppress_overlaps(
            detections,
            keys[:MAX_INPUT_COUNT],
            iou_threshold,
            cross_class_iou_threshold,
            part_fraction,
            self._kept,
            merged,
        )
        return merged[:count], max(count - len(merged), 0) + max(len(keys) - MAX_INPUT_COUNT, 0)
