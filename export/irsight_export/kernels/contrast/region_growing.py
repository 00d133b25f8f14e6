"""Grow each seed of the contrast finder into a closed warm region, and measure it.

A flood fill has no vector form. To bound its time, each region is grown on a level where it has at most about a
thousand pixels, and each tile has a quota of visited pixels.
"""

import numpy as np

from irsight.native import contrast_abi as abi
from irsight.native.contrast_abi import (
    AREA,
    BOTTOM,
    CONTRAST,
    DEVIATION,
    EDGE_STEP,
    LEFT,
    LEVEL,
    ORIGIN_LEVEL,
    ORIGIN_RANK,
    RIGHT,
    THRESHOLD,
    TOP,
)
from irsight_export.kernels.abi import F32_1, F32_2, I32_1, I32_2, I64_1, U8_1, U8_2, inline, kernel
from irsight_export.kernels.contrast.measurement import get_clamped_pixel, measure_contour, measure_surround
from irsight_export.kernels.contrast.response import get_level_image
from irsight_export.kernels.contrast.scoring import MIN_SCORE, compute_extended_score, compute_point_score

VISITED_MASK = abi.VISITED_SIZE - 1
THRESHOLD_FRACTION = 0.45
"""A region's threshold, as a fraction of the range from its background to its peak."""
MIN_COARSE_LEVEL, LOW_FRACTION, HIGH_FRACTION = 3, 0.33, 0.6
"""Clothing makes large objects uneven. They get the low threshold, then the high one if the contour is blurred."""
MIN_SHARP_STEP = 0.45
"""A contour is sharp if its edge step exceeds this fraction of the region's contrast."""
MAX_FIRST_AREA, MAX_FIRST_AREA_AT_LEVEL_0 = 400, 100
"""Limits on the first flood fill of a seed, in pixels."""
MIN_FINAL_AREA = 200
"""A region of fewer pixels is grown again on the next finer level."""
MIN_CONTRAST = 10
DUPLICATE_SEARCH_LENGTH = 256
"""A seed is compared with this many of the preceding regions."""
MAX_DUPLICATE_AREA = 6
"""A region of at most this many pixels belongs to a seed on a finer level."""


@inline
def _find_maximum(image: U8_2, y: int, x: int, size: int) -> tuple[int, int]:
    best, best_y, best_x = -1, 0, 0
    for v in range(max(y, 0), min(y + size, image.shape[0])):
        for u in range(max(x, 0), min(x + size, image.shape[1])):
            if image[v, u] > best:
                best, best_y, best_x = np.int64(image[v, u]), v, u
    return best_y, best_x


@inline
def _estimate_background(image: U8_2, y: int, x: int, radius: int, ring: I32_1) -> tuple[int, int]:
    """Return the lower median of the eight pixels at `radius`, and the range of the five middle values.

    On a level so small that they all lie on its border, most may belong to the object, so a low one is used.
    """
    count = 0
    for v in range(-1, 2):
        for u in range(-1, 2):
            if u or v:
                value, index = get_clamped_pixel(image, y + v * radius, x + u * radius), count
                while index > 0 and ring[index - 1] > value:
                    ring[index] = ring[index - 1]
                    index -= 1
                ring[index] = value
                count += 1
    if 2 * radius >= max(image.shape) and 3 * ring[5] > 2 * np.int64(image[y, x]) + ring[1]:
        return np.int64(ring[1]), 0
    return np.int64(ring[3]), np.int64(ring[5]) - ring[1]


@inline
def _flood_fill(
    image: U8_2, y: int, x: int, threshold: int, max_area: int, visited_map: U8_2, queue: I32_1, region: F32_1
) -> int:
    """Queue the connected pixels of at least `threshold`. Return their count, negated if it exceeds a limit."""
    left, right, top, bottom = x, x, y, y
    queue[0], visited_map[y & VISITED_MASK, x & VISITED_MASK] = y << 16 | x, 1
    head, count = 0, 1
    while head < count <= max_area and max(right - left, bottom - top) < VISITED_MASK - 2:
        y, x = np.int64(queue[head]) >> 16, np.int64(queue[head]) & 0xFFFF
        head += 1
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        next_y, next_x = min(y + 1, image.shape[0] - 1), min(x + 1, image.shape[1] - 1)
        count = _enqueue_pixel(image, y, max(x - 1, 0), threshold, visited_map, queue, count)
        count = _enqueue_pixel(image, y, next_x, threshold, visited_map, queue, count)
        count = _enqueue_pixel(image, max(y - 1, 0), x, threshold, visited_map, queue, count)
        count = _enqueue_pixel(image, next_y, x, threshold, visited_map, queue, count)
    for i in range(count):
        visited_map[queue[i] >> 16 & VISITED_MASK, queue[i] & VISITED_MASK] = 0
    region[LEFT], region[TOP], region[RIGHT], region[BOTTOM] = left, top, right + 1, bottom + 1
    region[THRESHOLD], region[AREA] = threshold, count
    return count if head == count else -count


@inline
def _enqueue_pixel(
    image: U8_2, y: int, x: int, threshold: int, visited_map: U8_2, queue: I32_1, count: int
) -> int:
    """This is branchless, because a branch would be mispredicted along the whole contour."""
    is_new = (image[y, x] >= threshold) & (visited_map[y & VISITED_MASK, x & VISITED_MASK] == 0)
    queue[count] = y << 16 | x
    visited_map[y & VISITED_MASK, x & VISITED_MASK] |= is_new
    return count + is_new


@inline
def _grow_region(
    grey: U8_2,
    levels: U8_1,
    level: int,
    y: int,
    x: int,
    fraction: float,
    visited_map: U8_2,
    queue: I32_1,
    region: F32_1,
) -> tuple[bool, int]:
    """Grow one seed on successively finer levels. Return whether it is accepted, and the pixels visited."""
    background, threshold, visited_count, max_area = (
        0,
        0,
        0,
        MAX_FIRST_AREA if level else MAX_FIRST_AREA_AT_LEVEL_0,
    )
    while True:
        shift = min(level, 1)
        level -= shift
        image = get_level_image(grey, levels, level)
        y, x = _find_maximum(image, (y << shift) - 1, (x << shift) - 1, 3 + shift)
        peak = np.int64(image[y, x])
        if visited_count == 0:
            background, background_range = _estimate_background(image, y, x, 5 << shift, queue)
            if peak - background < max(MIN_CONTRAST, background_range):
                return False, visited_count
            threshold = background + np.int64(fraction * (peak - background)) + 1
        threshold = max(threshold, background + (peak - background) // 4)
        count = 0
        for _ in range(2):
            count = _flood_fill(image, y, x, threshold, max_area, visited_map, queue, region)
            visited_count += abs(count)
            if count > 0:
                break
            threshold += (peak - threshold + 1) // 2
        if count <= (MAX_DUPLICATE_AREA if level else 0):
            return False, visited_count
        if not measure_contour(grey, image, level, queue[:count], threshold, region):
            return False, visited_count
        if level == 0 or count >= MIN_FINAL_AREA:
            region[LEVEL] = level
            measure_surround(image, region)
            return max(
                compute_point_score(region, 0.0), compute_extended_score(region, grey.size)
            ) >= MIN_SCORE, visited_count
        if region[CONTRAST] < 4 * region[DEVIATION]:
            return False, visited_count
        max_area = 6 * count + 50


@inline
def _is_duplicate_seed(regions: F32_2, level: int, y: int, x: int) -> bool:
    """Return whether a seed lies in an earlier region of its level, as at the second end of a long object."""
    for i in range(len(regions)):
        region = regions[i]
        if region[ORIGIN_LEVEL] == level:
            scale = 1 << level - np.int64(region[LEVEL])
            if (
                region[TOP] <= (y + 0.5) * scale < region[BOTTOM]
                and region[LEFT] <= (x + 0.5) * scale < region[RIGHT]
            ):
                return True
    return False


@kernel
def grow_regions(
    grey: U8_2,
    levels: U8_1,
    seeds: I32_2,
    quota: int,
    visited_map: U8_2,
    queue: I32_1,
    regions: F32_2,
    tile: I64_1,
) -> None:
    """Grow `seeds` in order until `quota` pixels have been visited, and record the counts in the row `tile`."""
    count = tile[abi.REGION_COUNT] = 0
    for i in range(len(seeds)):
        level, y, x = (
            np.int64(seeds[i, abi.SEED_LEVEL]),
            np.int64(seeds[i, abi.SEED_Y]),
            np.int64(seeds[i, abi.SEED_X]),
        )
        if level and _is_duplicate_seed(
            regions[max(count - DUPLICATE_SEARCH_LENGTH, 0) : count], level, y, x
        ):
            continue
        for attempt in range(2):
            if quota <= 0 or count == len(regions):
                tile[abi.OMITTED_COUNT] += len(seeds) - i
                return
            region = regions[count]
            region[ORIGIN_LEVEL], region[ORIGIN_RANK] = level, seeds[i, abi.SEED_RANK]
            fraction = (
                THRESHOLD_FRACTION if level < MIN_COARSE_LEVEL else HIGH_FRACTION if attempt else LOW_FRACTION
            )
            is_accepted, visited_count = _grow_region(
                grey, levels, level, y, x, fraction, visited_map, queue, region
            )
            count, quota = count + is_accepted, quota - visited_count
            tile[abi.REGION_COUNT] = count
            if (
                level < MIN_COARSE_LEVEL
                or not is_accepted
                or region[EDGE_STEP] > MIN_SHARP_STEP * region[CONTRAST]
            ):
                break
