"""Measurements of a region for the contrast finder: its contour, and the surround of its box."""

import numpy as np

from irsight.native.contrast_abi import (
    BOTTOM,
    CONTRAST,
    DEVIATION,
    EDGE_STEP,
    LEFT,
    OPEN_FRACTION,
    PEAK,
    RIGHT,
    ROUGHNESS,
    TOP,
)
from irsight_export.kernels.abi import F32_1, I32_1, U8_1, U8_2, inline

SURROUND_INNER, SURROUND_OUTER = 2, 8
"""The distances from a region's box between which its surround lies, in pixels."""
MIN_SURROUND_AREA = 16
OUTER_DISTANCE = 3
"""The background of a contour pixel is sampled this many pixels outside it."""
MAX_SPANNING_FRACTION = 0.4
"""A region is a horizontal layer if more than this fraction of its rows touch both sides of the frame."""
MIN_SPANNING_HEIGHT = 0.7
"""A region that touches both sides at all is a layer unless it fills this fraction of the frame's height."""


@inline
def get_clamped_pixel(image: U8_2, y: int, x: int) -> int:
    return np.int64(image[min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)])


@inline
def _get_pixel(image: U8_2, y: int, x: int, must_clamp: bool) -> int:
    return get_clamped_pixel(image, y, x) if must_clamp else np.int64(image[y, x])


@inline
def _sample_edge(
    grey: U8_2, image: U8_2, level: int, y: int, x: int, dy: int, dx: int, threshold: int, must_clamp: bool
) -> tuple[int, int]:
    """Return the pixel OUTER_DISTANCE beyond a contour pixel, and the intensity drop across the contour.

    The drop is measured at full resolution, where objects are sharp and clouds are not.
    """
    far, cell = _get_pixel(image, y + OUTER_DISTANCE * dy, x + OUTER_DISTANCE * dx, must_clamp), 1 << level
    y, x = y * cell + (cell >> 1) * (1 - dy), x * cell + (cell >> 1) * (1 - dx)
    for _ in range(2 * cell - 2):
        if _get_pixel(grey, y + dy, x + dx, must_clamp) < threshold:
            break
        y, x = y + dy, x + dx
    inner = max(_get_pixel(grey, y, x, must_clamp), _get_pixel(grey, y - dy, x - dx, must_clamp))
    outer = min(
        _get_pixel(grey, y + dy, x + dx, must_clamp), _get_pixel(grey, y + 2 * dy, x + 2 * dx, must_clamp)
    )
    return far, max(inner - outer, 0)


@inline
def _find_contour_sides(image: U8_2, y: int, x: int, threshold: int) -> int:
    """Return one bit for each neighbour that is below `threshold`: below, above, right and left."""
    bottom, right = image.shape[0] - 1, image.shape[1] - 1
    return (
        np.int64(image[min(y + 1, bottom), x] < threshold)
        | np.int64(image[max(y - 1, 0), x] < threshold) << 1
        | np.int64(image[y, min(x + 1, right)] < threshold) << 2
        | np.int64(image[y, max(x - 1, 0)] < threshold) << 3
    )


@inline
def measure_contour(
    grey: U8_2, image: U8_2, level: int, pixels: I32_1, threshold: int, region: F32_1
) -> bool:
    """Fill in the contour's measurements. Return False for a horizontal layer, or a line of defective pixels."""
    height, width = image.shape
    root_sum = 0.0
    peak = edge_count = blurred_count = outer_sum = square_sum = open_count = left_count = right_count = 0
    for i in range(len(pixels)):
        y, x = np.int64(pixels[i]) >> 16, np.int64(pixels[i]) & 0xFFFF
        value = np.int64(image[y, x])
        peak, sides = max(peak, value), _find_contour_sides(image, y, x, threshold)
        is_near_border = min(y, x, height - 1 - y, width - 1 - x) < OUTER_DISTANCE
        if is_near_border:
            left_count, right_count = left_count + (x == 0), right_count + (x == width - 1)
            open_count += (x == 0) + (x == width - 1) + (y == 0) + (y == height - 1)
        while sides:
            side, sides = sides & -sides, sides & (sides - 1)
            dy, dx = (side == 1) - (side == 2), (side == 4) - (side == 8)
            # Constant arguments let the compiler remove the clamping from the common case.
            if is_near_border:
                far, step = _sample_edge(grey, image, level, y, x, dy, dx, threshold, True)
            else:
                far, step = _sample_edge(grey, image, level, y, x, dy, dx, threshold, False)
            near = np.int64(image[y + dy, x + dx])
            far = far if far < threshold else near  # it may lie in another part of the object
            edge_count, blurred_count = edge_count + 1, blurred_count + (10 * (near - far) > value - far)
            outer_sum, square_sum = outer_sum + far, square_sum + far * far
            # Square roots keep a short sharp section from outweighing a long blurred one.
            root_sum += np.sqrt(np.float32(step))
    if edge_count == 0:
        return False
    region[DEVIATION] = region[ROUGHNESS] = (
        np.sqrt(np.float64(square_sum * edge_count - outer_sum * outer_sum)) / edge_count
    )
    region[PEAK], region[CONTRAST], region[EDGE_STEP] = (
        peak,
        peak - outer_sum / edge_count,
        (root_sum / edge_count) * (root_sum / edge_count),
    )
    region[OPEN_FRACTION] = open_count / (open_count + edge_count)
    # Ground, sea and haze reach both sides of the frame. So may a near person's shoulders, but not the head.
    spanning_count, row_count = min(left_count, right_count), region[BOTTOM] - region[TOP]
    if spanning_count > MAX_SPANNING_FRACTION * row_count or (
        spanning_count > 0 and row_count < MIN_SPANNING_HEIGHT * height
    ):
        return False
    return min(row_count, region[RIGHT] - region[LEFT]) > 1 or 2 * blurred_count > edge_count


@inline
def _sum_run(row: U8_1, below: U8_1, first: int, last: int) -> tuple[int, int, int, int]:
    total = square_sum = gradient_sum = np.int32(0)
    pixels, next_column, next_row = row[first:last], row[first + 1 :], below[first:]
    for x in range(len(pixels)):
        value = np.int32(pixels[x])
        total, square_sum = np.int32(total + value), np.int32(square_sum + value * value)
        gradient_sum = np.int32(
            gradient_sum + abs(value - np.int32(next_column[x])) + abs(value - np.int32(next_row[x]))
        )
    return len(pixels), total, square_sum, gradient_sum


@inline
def measure_surround(image: U8_2, region: F32_1) -> None:
    """Fill in the surround's mean gradient and standard deviation, sampled on every other row."""
    left, top, right, bottom = (
        np.int64(region[LEFT]),
        np.int64(region[TOP]),
        np.int64(region[RIGHT]),
        np.int64(region[BOTTOM]),
    )
    first, last = max(left - SURROUND_OUTER, 0), min(right + SURROUND_OUTER, image.shape[1] - 1)
    count = total = square_sum = gradient_sum = 0
    first_row = max(top - SURROUND_OUTER, 0)
    for pair in range((min(bottom + SURROUND_OUTER, image.shape[0] - 1) - first_row + 1) >> 1):
        y = first_row + 2 * pair
        is_beside_box = top - SURROUND_INNER - 1 <= y < bottom + SURROUND_INNER
        for run in range(1 + is_beside_box):
            start = right + SURROUND_INNER if run else first
            end = max(left - SURROUND_INNER - 1, 0) if is_beside_box and not run else last
            run_count, run_total, run_squares, run_gradients = _sum_run(image[y], image[y + 1], start, end)
            count, total = count + run_count, total + run_total
            square_sum, gradient_sum = square_sum + run_squares, gradient_sum + run_gradients
    # If the box leaves no surround, the contour's estimates remain.
    if count >= MIN_SURROUND_AREA:
        region[ROUGHNESS], region[DEVIATION] = (
            gradient_sum / count,
            np.sqrt(np.float64(square_sum * count - total * total)) / count,
        )
