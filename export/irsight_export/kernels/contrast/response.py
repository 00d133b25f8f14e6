"""The contrast finder's dense pass: a blob response on each level of the pyramid.

All arithmetic is on bytes, with rounding averages, maxima and saturating subtraction.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from irsight.native.contrast_abi import BLOCK_SIZE, SMOOTHED_ROW_COUNT
from irsight_export.kernels.abi import U8_1, U8_2, U16_1, inline, view
from irsight_export.kernels.imaging.pyramid import get_level_offset

RADIUS = 3
"""A pixel is compared with its neighbours at this distance."""
RING_MASK = SMOOTHED_ROW_COUNT - 1


@intrinsic
def _reshape_to_image(typing_context: Any, flat: Any, height: Any, width: Any) -> Any:
    """`reshape` for bytes. numba's version needs its runtime, which the library does not link."""
    image_type = flat.copy(ndim=2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(flat)(context, builder, arguments[0]).data
        image, one = context.make_array(image_type)(context, builder), context.get_constant(types.intp, 1)
        context.populate_array(
            image, data=data, shape=arguments[1:], strides=(arguments[2], one), itemsize=one, meminfo=None
        )
        return image._getvalue()

    return image_type(flat, types.intp, types.intp), generate


@view
def get_level_image(grey: U8_2, levels: U8_1, level: int) -> np.ndarray:
    if level == 0:
        return grey
    start = get_level_offset(grey.shape[0], grey.shape[1], level)
    return _reshape_to_image(levels[start:], grey.shape[0] >> level, grey.shape[1] >> level)


@inline
def _average(a: int, b: int) -> np.uint8:
    return np.uint8(np.uint16(np.uint16(np.uint16(a) + np.uint16(b)) + np.uint16(1)) >> np.uint16(1))


@inline
def _smooth_row(image: U8_2, y: int, line: U8_1, output: U8_1) -> None:
    """Apply a 3x3 binomial filter to row `y`, and replicate each end RADIUS times."""
    width = image.shape[1]
    above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, len(image) - 1)]
    for x in range(width):
        line[x + 1] = _average(_average(above[x], below[x]), row[x])
    line[0], line[width + 1] = line[1], line[width]
    for x in range(width):
        output[x + RADIUS] = _average(_average(line[x], line[x + 2]), line[x + 1])
    for x in range(RADIUS):
        output[x], output[width + RADIUS + x] = output[RADIUS], output[width + RADIUS - 1]


@inline
def compute_response(image: U8_2, top: int, bottom: int, smoothed: U8_2, response: U8_2) -> None:
    """Subtract from each pixel the highest mean of two opposite neighbours: 0 on gradients, edges and lines.

    `response` starts at row `top`. `smoothed` is a ring buffer of smoothed rows, followed by a scratch row.
    """
    height, width = image.shape
    for y in range(max(top - RADIUS, 0), bottom + RADIUS):
        if y < height:
            _smooth_row(image, y, smoothed[SMOOTHED_ROW_COUNT], smoothed[y & RING_MASK])
        centre = y - RADIUS
        if centre < top:
            continue
        above, row, below = (
            smoothed[max(centre - RADIUS, 0) & RING_MASK],
            smoothed[centre & RING_MASK],
            smoothed[min(y, height - 1) & RING_MASK],
        )
        output = response[centre - top]
        for x in range(width):
            middle, right = x + RADIUS, x + 2 * RADIUS
            axial = max(_average(row[x], row[right]), _average(above[middle], below[middle]))
            diagonal = max(_average(above[x], below[right]), _average(above[right], below[x]))
            output[x] = np.uint8(row[middle] - min(row[middle], max(axial, diagonal)))


@inline
def sum_blocks(
    strip: U8_2, width: int, column_sums: U16_1, column_maxima: U8_1, sums: U16_1, peaks: U8_1
) -> None:
    """Compute each column's maximum, and each block's sum and maximum, for one row of blocks."""
    block_count = (width + BLOCK_SIZE - 1) // BLOCK_SIZE
    for x in range(block_count * BLOCK_SIZE):
        column_sums[x] = 0
        column_maxima[x] = 0
    for y in range(len(strip)):
        row = strip[y]
        for x in range(width):
            column_sums[x] = np.uint16(column_sums[x] + np.uint16(row[x]))
            column_maxima[x] = max(column_maxima[x], row[x])
    for block in range(block_count):
        total, peak = np.uint16(0), np.uint8(0)
        for x in range(BLOCK_SIZE):
            total = np.uint16(total + column_sums[block * BLOCK_SIZE + x])
            peak = max(peak, column_maxima[block * BLOCK_SIZE + x])
        sums[block], peaks[block] = total, peak
