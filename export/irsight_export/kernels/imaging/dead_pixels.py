"""Kernels of `irsight.imaging.dead_pixels`.

The search for candidates is vectorised. The rest is scalar, because it acts on a few scattered pixels.
"""

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, I32_2, U8_2, U16_2, inline, kernel

MAX_PROBABILITY = 1e-5
"""A candidate is stuck once the probability that a working pixel repeats its value as often is below this."""
MIN_BLUR_FRACTION = 0.01
"""A lens spreads at least this fraction of a point target's amplitude into the adjacent pixels."""


@inline
def _insert_sorted(sorted_values: F32_1, count: int, value: np.float32) -> int:
    index = count
    while index > 0 and sorted_values[index - 1] > value:
        sorted_values[index] = sorted_values[index - 1]
        index -= 1
    sorted_values[index] = value
    return count + 1


@inline
def _fill_invalid(image: np.ndarray, valid: U8_2, fallback: float, sorted_values: F32_1) -> None:
    height, width = image.shape
    for y in range(height):
        for x in range(width):
            if valid[y, x]:
                continue
            count = 0
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    if valid[v, u]:
                        count = _insert_sorted(sorted_values, count, np.float32(image[v, u]))
            image[y, x] = sorted_values[(count - 1) >> 1] if count else np.float32(fallback)


@inline
def _measure_ring(image: np.ndarray, y: int, x: int, radius: int) -> tuple[float, float, float]:
    """Return the minimum, mean and maximum on the square at `radius` around a pixel."""
    height, width = image.shape
    low, high, total, count = np.inf, -np.inf, 0.0, 0
    for v in range(max(y - radius, 0), min(y + radius + 1, height)):
        for u in range(max(x - radius, 0), min(x + radius + 1, width)):
            if max(abs(v - y), abs(u - x)) == radius:
                value = np.float64(image[v, u])
                low, high, total, count = min(low, value), max(high, value), total + value, count + 1
    return low, total / count, high


@inline
def _may_contain_candidate(
    above: np.ndarray, row: np.ndarray, below: np.ndarray, previous: np.ndarray
) -> bool:
    """A weaker `_is_isolated` over the inner pixels of a row, computed in the image's data type."""
    pixel_type = row.dtype.type
    found = np.uint8(0)
    for x in range(len(row) - 2):
        value = row[x + 1]
        low = min(
            above[x], above[x + 1], above[x + 2], row[x], row[x + 2], below[x], below[x + 1], below[x + 2]
        )
        high = max(
            above[x], above[x + 1], above[x + 2], row[x], row[x + 2], below[x], below[x + 1], below[x + 2]
        )
        excess = max(pixel_type(max(value, high) - high), pixel_type(low - min(value, low)))
        found = np.uint8(found | np.uint8((value == previous[x + 1]) & (excess > pixel_type(high - low))))
    return bool(found)


@inline
def _is_isolated(image: np.ndarray, y: int, x: int) -> bool:
    value = np.float64(image[y, x])
    low, inner_mean, high = _measure_ring(image, y, x, 1)
    excess = max(value - high, low - value)
    if excess <= 2 * (high - low):
        return False
    low, outer_mean, high = _measure_ring(image, y, x, 2)
    return (
        inner_mean - outer_mean if value > inner_mean else outer_mean - inner_mean
    ) <= MIN_BLUR_FRACTION * excess + 0.5 * (high - low)


@inline
def _estimate_repeat_probability(image: np.ndarray, previous: np.ndarray, y: int, x: int) -> np.float32:
    """Return the unchanged fraction of the 5x5 block. It includes the candidate, so it is never zero."""
    height, width = image.shape
    unchanged_count, count = 0, 0
    for v in range(max(y - 2, 0), min(y + 3, height)):
        for u in range(max(x - 2, 0), min(x + 3, width)):
            unchanged_count += image[v, u] == previous[v, u]
            count += 1
    return np.float32(unchanged_count) / np.float32(count)


@inline
def _add_candidate(positions: I32_2, states: F32_2, count: int, y: int, x: int, value: np.float32) -> int:
    for i in range(count):
        if positions[i, 0] == y and positions[i, 1] == x:
            return count
    positions[count, 0], positions[count, 1] = y, x
    states[count, 0], states[count, 1] = value, 1.0
    return count + 1


@inline
def _repair_stuck(
    image: np.ndarray,
    previous: np.ndarray,
    first_row: int,
    end_row: int,
    positions: I32_2,
    states: F32_2,
    count: int,
    sorted_values: F32_1,
) -> int:
    """`positions` holds each candidate's row and column; `states` its value and the probability that it works."""
    height, width = image.shape
    for y in range(first_row, end_row):
        above, below = image[y - 1 if y > 0 else 1], image[y + 1 if y + 1 < height else y - 1]
        x, step = 0, 1 if _may_contain_candidate(above, image[y], below, previous[y]) else width - 1
        while x < width and count < len(positions):
            if image[y, x] == previous[y, x] and _is_isolated(image, y, x):
                count = _add_candidate(positions, states, count, y, x, np.float32(image[y, x]))
            x += step
    kept_count = 0
    for i in range(count):
        y, x, value, probability = int(positions[i, 0]), int(positions[i, 1]), states[i, 0], states[i, 1]
        if np.float32(image[y, x]) != value:
            continue
        if probability >= MAX_PROBABILITY:
            probability *= _estimate_repeat_probability(image, previous, y, x)
        if probability < MAX_PROBABILITY:
            neighbour_count = 0
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    if v != y or u != x:
                        neighbour_count = _insert_sorted(
                            sorted_values, neighbour_count, np.float32(image[v, u])
                        )
            image[y, x] = sorted_values[(neighbour_count - 1) >> 1]
        positions[kept_count, 0], positions[kept_count, 1] = y, x
        states[kept_count, 0], states[kept_count, 1] = value, probability
        kept_count += 1
    return kept_count


@kernel
def fill_invalid_u16(image: U16_2, valid: U8_2, fallback: float, sorted_values: F32_1) -> None:
    _fill_invalid(image, valid, fallback, sorted_values)


@kernel
def fill_invalid_f32(image: F32_2, valid: U8_2, fallback: float, sorted_values: F32_1) -> None:
    _fill_invalid(image, valid, fallback, sorted_values)


@kernel
def repair_stuck_u16(
    image: U16_2,
    previous: U16_2,
    first_row: int,
    end_row: int,
    positions: I32_2,
    states: F32_2,
    count: int,
    sorted_values: F32_1,
) -> int:
    return _repair_stuck(image, previous, first_row, end_row, positions, states, count, sorted_values)


@kernel
def repair_stuck_f32(
    image: F32_2,
    previous: F32_2,
    first_row: int,
    end_row: int,
    positions: I32_2,
    states: F32_2,
    count: int,
    sorted_values: F32_1,
) -> int:
    return _repair_stuck(image, previous, first_row, end_row, positions, states, count, sorted_values)
