"""Seeds of the contrast finder: peaks of the blob response that exceed the surrounding response."""

import numpy as np

from irsight.native.contrast_abi import BLOCK_SIZE, SEED_COLUMNS, SEED_LEVEL, SEED_RANK, SEED_X, SEED_Y
from irsight_export.kernels.abi import I32_2, U8_1, U8_2, U8_3, U16_2, inline, kernel
from irsight_export.kernels.contrast.response import compute_response, get_level_image, sum_blocks

MIN_RANK, MAX_RANK = 15, 255
MIN_RESPONSE = 3
CLUTTER_OFFSET = 100
"""Added to the sum of nine blocks, so that rounding errors in a flat image do not become seeds."""
NEIGHBOURHOOD_AREA = 9 * BLOCK_SIZE * BLOCK_SIZE
MAX_SMALL_LEVEL_SIDE = 20
"""On a level this small an object may span the frame and give no response, so every local maximum is a seed."""


@inline
def _is_local_maximum(image: U8_2, width: int, y: int, x: int) -> bool:
    """Return whether no neighbour is higher. Of equal neighbours, the first in row-major order qualifies."""
    value = image[y, x]
    for v in range(max(y - 1, 0), min(y + 2, len(image))):
        for u in range(max(x - 1, 0), min(x + 2, width)):
            if image[v, u] > value or (image[v, u] == value and (v < y or (v == y and u < x))):
                return False
    return True


@inline
def _push_seed(seeds: I32_2, count: int, level: int, y: int, x: int, rank: int) -> int:
    """Add a seed to the min-heap `seeds`, which evicts its lowest rank when full. Return `count + 1`."""
    rank = min(rank, MAX_RANK)
    if count < len(seeds):
        index = count
        while index > 0 and seeds[(index - 1) >> 1, SEED_RANK] > rank:
            _copy_seed(seeds, (index - 1) >> 1, index)
            index = (index - 1) >> 1
    elif rank > seeds[0, SEED_RANK]:
        index = _sift_down(seeds, len(seeds), rank)
    else:
        return count + 1
    seeds[index, SEED_LEVEL], seeds[index, SEED_Y], seeds[index, SEED_X], seeds[index, SEED_RANK] = (
        level,
        y,
        x,
        rank,
    )
    return count + 1


@inline
def _copy_seed(seeds: I32_2, source: int, index: int) -> None:
    for column in range(SEED_COLUMNS):
        seeds[index, column] = seeds[source, column]


@inline
def _sift_down(seeds: I32_2, count: int, rank: int) -> int:
    """Remove the heap's root, and return the index at which a seed of `rank` belongs."""
    index = 0
    while 2 * index + 1 < count:
        child = 2 * index + 1
        if child + 1 < count and seeds[child + 1, SEED_RANK] < seeds[child, SEED_RANK]:
            child += 1
        if seeds[child, SEED_RANK] >= rank:
            break
        _copy_seed(seeds, child, index)
        index = child
    return index


@inline
def _sort_heap(seeds: I32_2, count: int) -> None:
    """Sort the heap by descending rank."""
    for sorted_count in range(1, count):
        last = count - sorted_count
        level, y, x, rank = (
            seeds[last, SEED_LEVEL],
            seeds[last, SEED_Y],
            seeds[last, SEED_X],
            seeds[last, SEED_RANK],
        )
        _copy_seed(seeds, 0, last)
        index = _sift_down(seeds, last, rank)
        seeds[index, SEED_LEVEL], seeds[index, SEED_Y], seeds[index, SEED_X], seeds[index, SEED_RANK] = (
            level,
            y,
            x,
            rank,
        )


@inline
def _push_peaks(
    band: U8_2,
    width: int,
    level: int,
    first: int,
    column_maxima: U8_2,
    sums: U16_2,
    peaks: U8_2,
    seeds: I32_2,
    count: int,
) -> int:
    """Push the seeds in one band of the response. Few blocks hold one, so this loop is scalar."""
    strip_count, block_count = (
        (len(band) + BLOCK_SIZE - 1) // BLOCK_SIZE,
        (width + BLOCK_SIZE - 1) // BLOCK_SIZE,
    )
    for strip in range(strip_count):
        # At a border the nine blocks shift inwards; replication would count a target as its own clutter.
        top = max(min(strip - 1, strip_count - 3), 0)
        above, row, below = (
            sums[top],
            sums[min(top + 1, strip_count - 1)],
            sums[min(top + 2, strip_count - 1)],
        )
        for block in range(block_count):
            peak = np.int64(peaks[strip, block])
            if peak < MIN_RESPONSE:
                continue
            clutter = CLUTTER_OFFSET
            for offset in range(3):
                neighbour = min(max(min(block - 1, block_count - 3), 0) + offset, block_count - 1)
                clutter += np.int64(above[neighbour]) + row[neighbour] + below[neighbour]
            if peak * NEIGHBOURHOOD_AREA < clutter * MIN_RANK:
                continue
            threshold = max(
                (clutter * MIN_RANK + NEIGHBOURHOOD_AREA - 1) // NEIGHBOURHOOD_AREA, MIN_RESPONSE, peak // 2
            )
            for x in range(block * BLOCK_SIZE, block * BLOCK_SIZE + BLOCK_SIZE):
                if column_maxima[strip, x] < threshold:
                    continue
                for y in range(strip * BLOCK_SIZE, min(strip * BLOCK_SIZE + BLOCK_SIZE, len(band))):
                    if band[y, x] >= threshold and _is_local_maximum(band, width, y, x):
                        rank = np.int64(band[y, x]) * NEIGHBOURHOOD_AREA // clutter
                        count = _push_seed(seeds, count, level, first + y, x, rank)
    return count


@kernel
def find_seeds(
    grey: U8_2,
    levels: U8_1,
    bands: I32_2,
    peaks: U8_3,
    response: U8_2,
    smoothed: U8_2,
    column_maxima: U8_2,
    sums: U16_2,
    seeds: I32_2,
) -> int:
    """Fill `seeds` with the highest-ranking seeds of `bands` (level, first row, end row), in descending order.

    Returns the number found, which may exceed `len(seeds)`. `peaks` receives the maximum response in each block
    of each level. The last row of `sums` is scratch.
    """
    count = 0
    for i in range(len(bands)):
        level, first, last = np.int64(bands[i, 0]), np.int64(bands[i, 1]), np.int64(bands[i, 2])
        image, band, blocks = (
            get_level_image(grey, levels, level),
            response[: last - first],
            peaks[level][first // BLOCK_SIZE :],
        )
        height, width = image.shape
        compute_response(image, first, last, smoothed, band)
        for strip in range((last - first + BLOCK_SIZE - 1) // BLOCK_SIZE):
            pixels = band[strip * BLOCK_SIZE : (strip + 1) * BLOCK_SIZE]
            sum_blocks(pixels, width, sums[len(sums) - 1], column_maxima[strip], sums[strip], blocks[strip])
        if max(height, width) > MAX_SMALL_LEVEL_SIDE:
            count = _push_peaks(band, width, level, first, column_maxima, sums, blocks, seeds, count)
            continue
        for y in range(height):
            for x in range(width):
                if _is_local_maximum(image, width, y, x):
                    count = _push_seed(seeds, count, level, y, x, 2 * MIN_RANK)
    _sort_heap(seeds, min(count, len(seeds)))
    return count
