"""The contrast finder's last step: final scores and boxes, with one box for each object."""

import numpy as np

from irsight.native import contrast_abi as abi
from irsight.native.contrast_abi import (
    BLOCK_SIZE,
    BOTTOM,
    EDGE_STEP,
    EXTENDED_SCORE,
    LEFT,
    LEVEL,
    ORIGIN_LEVEL,
    RIGHT,
    SCORE,
    THRESHOLD,
    TOP,
)
from irsight_export.kernels.abi import F32_1, F32_2, I64_1, I64_2, U8_2, U8_3, inline, kernel
from irsight_export.kernels.boxes import compute_intersection
from irsight_export.kernels.contrast.scoring import (
    MAX_POINT_AREA,
    MIN_SCORE,
    REJECTED,
    compute_clutter_penalty,
    compute_extended_score,
    compute_point_score,
)

NEIGHBOUR_RADIUS_BLOCKS = 4
MIN_NESTED_FRACTION = 0.5
"""Two regions compete only if this fraction of the smaller lies inside the larger."""
MIN_COMPETING_RATIO, MIN_SIMILAR_RATIO = 0.06, 0.2
"""Area ratios from which only one of two nested regions survives, and from which they are the same object."""


@inline
def _measure_neighbour_peaks(
    peaks: U8_2, height: int, width: int, level: int, left: int, top: int, right: int, bottom: int
) -> float:
    """Return the root mean square of the peaks in the blocks around a box, which is in frame pixels."""
    left, top = max((left >> level) - 1, 0) // BLOCK_SIZE, max((top >> level) - 1, 0) // BLOCK_SIZE
    right, bottom = ((right >> level) + 1) // BLOCK_SIZE, ((bottom >> level) + 1) // BLOCK_SIZE
    square_sum = count = 0
    for y in range(
        max(top - NEIGHBOUR_RADIUS_BLOCKS, 0),
        min(bottom + NEIGHBOUR_RADIUS_BLOCKS + 1, (height + BLOCK_SIZE - 1) // BLOCK_SIZE),
    ):
        for x in range(
            max(left - NEIGHBOUR_RADIUS_BLOCKS, 0),
            min(right + NEIGHBOUR_RADIUS_BLOCKS + 1, (width + BLOCK_SIZE - 1) // BLOCK_SIZE),
        ):
            if not (top <= y <= bottom and left <= x <= right):
                square_sum, count = square_sum + np.int64(peaks[y, x]) * peaks[y, x], count + 1
    return np.sqrt(square_sum / max(count, 1))


@inline
def _has_warm_pixels(grey: U8_2, left: int, top: int, right: int, bottom: int, threshold: int) -> bool:
    """Return whether two or more pixels reach `threshold`; a single one may be noise."""
    count = 0
    for y in range(top, bottom):
        for x in range(left, right):
            count += grey[y, x] >= threshold
        if count > 1:
            return True
    return False


@inline
def _refine_box(grey: U8_2, left: int, top: int, right: int, bottom: int, cell: int, region: F32_1) -> None:
    """Move each side of a box from a coarse level, by up to one of its pixels, to the warm pixels' edge."""
    threshold = np.int64(region[THRESHOLD])
    x, y = max(left - cell, 0), max(top - cell, 0)
    u, v = min(right + cell, grey.shape[1]), min(bottom + cell, grey.shape[0])
    while x < left + cell - 1 and not _has_warm_pixels(grey, x, top, x + 1, bottom, threshold):
        x += 1
    while u > max(right - cell, x) + 1 and not _has_warm_pixels(grey, u - 1, top, u, bottom, threshold):
        u -= 1
    while y < top + cell - 1 and not _has_warm_pixels(grey, left, y, right, y + 1, threshold):
        y += 1
    while v > max(bottom - cell, y) + 1 and not _has_warm_pixels(grey, left, v - 1, right, v, threshold):
        v -= 1
    region[LEFT], region[TOP], region[RIGHT], region[BOTTOM] = x, y, u, v


@kernel
def score_regions(grey: U8_2, peaks: U8_3, max_side: int, regions: F32_2) -> None:
    """Score `regions` once all tiles have filled `peaks`, and convert their boxes to frame pixels."""
    for i in range(len(regions)):
        region = regions[i]
        level, seed_level = np.int64(region[LEVEL]), np.int64(region[ORIGIN_LEVEL])
        left, top = np.int64(region[LEFT]) << level, np.int64(region[TOP]) << level
        right, bottom = np.int64(region[RIGHT]) << level, np.int64(region[BOTTOM]) << level
        height, width = grey.shape[0] >> seed_level, grey.shape[1] >> seed_level
        neighbour_peak = _measure_neighbour_peaks(
            peaks[seed_level], height, width, seed_level, left, top, right, bottom
        )
        region[SCORE], region[EXTENDED_SCORE] = (
            compute_point_score(region, neighbour_peak),
            compute_extended_score(region, grey.size),
        )
        if max(region[SCORE], region[EXTENDED_SCORE]) >= MIN_SCORE and level > 0:
            _refine_box(grey, left, top, right, bottom, 1 << level, region)
        if max(region[RIGHT] - region[LEFT], region[BOTTOM] - region[TOP]) > max_side:
            region[SCORE] = region[EXTENDED_SCORE] = REJECTED


@inline
def _compute_area(region: F32_1) -> float:
    return np.float64(region[RIGHT] - region[LEFT]) * (region[BOTTOM] - region[TOP])


@inline
def _resolve_overlap(larger: F32_1, smaller: F32_1, intersection: float) -> int:
    """Return 1 to keep only the larger of two overlapping regions, -1 only the smaller, and 0 to keep both."""
    area_ratio = _compute_area(smaller) / _compute_area(larger)
    if intersection < MIN_NESTED_FRACTION * _compute_area(smaller):
        return 0
    # A smaller region with a much stronger edge is an object in front of the larger, or the source of its halo.
    is_part = smaller[EDGE_STEP] < larger[EDGE_STEP] * (
        1 if area_ratio < 0.02 else 3 if area_ratio < 0.15 else 2
    )
    # Of two contours of the same object, the larger wins only if its score is comparable.
    if _compute_area(larger) < MAX_POINT_AREA:
        is_part = is_part and larger[SCORE] > smaller[SCORE] - 1
    elif area_ratio > MIN_SIMILAR_RATIO:
        is_part = is_part and larger[SCORE] > 0.6 * min(smaller[SCORE], 3)
    if is_part and (
        larger[SCORE] >= 0 or (area_ratio > MIN_COMPETING_RATIO and larger[SCORE] >= smaller[SCORE])
    ):
        return 1
    if area_ratio < MIN_COMPETING_RATIO:
        return 0
    return -1 if smaller[SCORE] > larger[SCORE] else 1


@inline
def _get_box(region: F32_1) -> tuple[float, float, float, float]:
    left, top = np.float64(region[LEFT]), np.float64(region[TOP])
    return left, top, region[RIGHT] - left, region[BOTTOM] - top


@inline
def _sort_by_key(order: I64_1, keys: F32_1) -> None:
    """Sort `order`, whose elements index `keys`, by ascending key and then by value (Shell sort)."""
    gap = len(order)
    while gap > 1:
        gap = max(gap * 3 // 7, 1)
        for end in range(gap, len(order)):
            value, index = order[end], end
            while index >= gap and (keys[order[index - gap]], order[index - gap]) > (keys[value], value):
                order[index] = order[index - gap]
                index -= gap
            order[index] = value


@inline
def _suppress_nested(regions: F32_2, rows: I64_1, scores: F32_1) -> None:
    """Sweep the `rows` of `regions`, sorted by top edge. An object's surviving region takes its highest score."""
    for i in range(len(rows)):
        first = regions[rows[i]]
        for j in range(i + 1, len(rows)):
            second = regions[rows[j]]
            if scores[i] == REJECTED or second[TOP] >= first[BOTTOM]:
                break
            if second[LEFT] >= first[RIGHT] or second[RIGHT] <= first[LEFT] or scores[j] == REJECTED:
                continue
            larger, smaller = (i, j) if _compute_area(first) >= _compute_area(second) else (j, i)
            intersection = compute_intersection(_get_box(first), _get_box(second))
            choice = _resolve_overlap(regions[rows[larger]], regions[rows[smaller]], intersection)
            if choice:
                kept, removed = (larger, smaller) if choice > 0 else (smaller, larger)
                scores[kept], scores[removed] = max(scores[kept], scores[removed]), REJECTED


@kernel
def merge_regions(
    regions: F32_2, tiles: I64_2, indices: I64_2, keys: F32_1, boxes: F32_2, log_odds: F32_1
) -> int:
    """Write one box (x, y, width, height) per object, by descending log-odds, and return their count.

    `indices` (2, len(regions)) and `keys` (len(regions),) are scratch.
    """
    count = marginal_count = 0
    for tile in tiles:
        for row in range(tile[abi.FIRST_REGION], tile[abi.FIRST_REGION] + tile[abi.REGION_COUNT]):
            indices[0, count], keys[row] = row, regions[row, TOP]
            marginal_count += MIN_SCORE <= regions[row, SCORE] < 0
            count += 1
    rows, penalty = indices[0, :count], compute_clutter_penalty(marginal_count)
    _sort_by_key(rows, keys)
    for i in range(count):
        region = regions[rows[i]]
        score = max(region[SCORE] - penalty, region[EXTENDED_SCORE])
        keys[i] = region[SCORE] = score if score >= MIN_SCORE else REJECTED
    _suppress_nested(regions, rows, keys)
    kept_count = 0
    for i in range(count):
        indices[1, kept_count] = i
        kept_count += keys[i] != REJECTED
        keys[i] = -keys[i]
    order = indices[1, :kept_count]
    _sort_by_key(order, keys)
    for rank in range(kept_count):
        boxes[rank, 0], boxes[rank, 1], boxes[rank, 2], boxes[rank, 3] = _get_box(regions[rows[order[rank]]])
        log_odds[rank] = -keys[order[rank]]
    return kept_count
