"""Kernels of `irsight.imaging.normalisation`."""

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, F32_3, U8_1, U8_3, U16_1, U16_3, inline, kernel

LOW_LEVEL, HIGH_LEVEL = 24.0, 200.0
"""The output range of the inlier values. Most of the headroom is above, where the targets are."""
SUBLEVELS = 16
"""Equalisation table entries per grey level."""
MAX_FINITE = 1e30
PLATEAU_LIMIT = 12.0


@inline
def _sample_grid(stack: np.ndarray, rows: int, columns: int, samples: F32_3) -> None:
    """Sample values on a grid, and their diagonal differences, which capture both row and column noise."""
    count, height, width = stack.shape
    column_step = (width << 16) // columns
    for i in range(count):
        for row in range(rows):
            y = (2 * row + 1) * height // (2 * rows)
            line, adjacent_line = stack[i, y], stack[i, y + 1 if y + 1 < height else max(y - 1, 0)]
            # Rows start at different columns, so that no single column dominates.
            start = (row * 40503 & 0xFFFF) * column_step >> 16
            for column in range(columns):
                x = (start + column * column_step) >> 16
                value = np.float32(line[x])
                step = abs(value - np.float32(adjacent_line[x + 1 if x + 1 < width else max(x - 1, 0)]))
                samples[i, 0, row * columns + column] = value if abs(value) < MAX_FINITE else np.inf
                samples[i, 1, row * columns + column] = step if step < MAX_FINITE else np.inf


@inline
def _count_at_most(ordered: F32_1, limit: float) -> int:
    """Return how many of the sorted values are at most `limit`."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] <= limit:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _estimate_window(
    samples: F32_2, noise_levels: float, default_noise: float
) -> tuple[float, float, int, int]:
    """Return the value that maps to LOW_LEVEL, the gain, and the index range of the inlier samples."""
    values, steps = samples[0], samples[1]
    count, step_count = _count_at_most(values, MAX_FINITE), _count_at_most(steps, MAX_FINITE)
    if count == 0:
        return 0.0, 1.0, 0, 0
    # The smallest difference is the quantisation step, unless differences are so rare that they are edges.
    zero_count = _count_at_most(steps, 0.0)
    noise = default_noise
    if step_count - zero_count > step_count >> 4:
        noise = max(np.float64(steps[step_count >> 1]), 0.5 * steps[zero_count])
    min_span = noise * (HIGH_LEVEL - LOW_LEVEL) / noise_levels
    lower, upper = np.float64(values[count * 15 // 100]), np.float64(values[count * 85 // 100])
    outlier_distance = 2.5 * max(upper - lower, 0.25 * min_span)
    first, last = (
        _count_at_most(values, lower - outlier_distance),
        _count_at_most(values, upper + outlier_distance),
    )
    first = min(first, count * 15 // 100)
    trim = (last - first) // 100
    low, high = np.float64(values[first + trim]), np.float64(values[last - 1 - trim])
    span = max(high - low, min_span)
    return 0.5 * (low + high - span), (HIGH_LEVEL - LOW_LEVEL) / span, first, last


@inline
def _apply_tone_curve(value: np.float32, origin: np.float32, gain: np.float32) -> np.float32:
    """Map linearly from LOW_LEVEL to HIGH_LEVEL, and beyond by hyperbolas that tend to 0 and 255.

    It stays in float32 lanes: counts times a gain fit nothing narrower, and NEON cannot divide integers.
    """
    level = (
        (value - origin) * gain
        if abs(value) < np.float32(MAX_FINITE)
        else np.float32((HIGH_LEVEL - LOW_LEVEL) / 2)
    )
    level = level if level < np.float32(1e6) else np.float32(1e6)
    level = level if level > np.float32(-1e6) else np.float32(-1e6)
    linear = level if level < np.float32(HIGH_LEVEL - LOW_LEVEL) else np.float32(HIGH_LEVEL - LOW_LEVEL)
    linear = linear if linear > np.float32(0) else np.float32(0)
    excess = level - linear
    headroom = np.float32(255 - HIGH_LEVEL) if excess > np.float32(0) else np.float32(LOW_LEVEL)
    return np.float32(LOW_LEVEL + 0.5) + linear + excess * headroom / (headroom + abs(excess))


@inline
def _build_equalisation_table(values: F32_1, origin: float, gain: float, amount: float, table: U8_1) -> None:
    """Blend the identity with the cumulative histogram, whose bins are clipped at the plateau limit."""
    plateau = PLATEAU_LIMIT * len(values) / (HIGH_LEVEL - LOW_LEVEL)
    total = 0.0
    for is_writing in range(2):
        cumulative, index = 0.0, 0
        for level in range(256):
            previous_index = index
            while (
                index < len(values)
                and _apply_tone_curve(values[index], np.float32(origin), np.float32(gain)) < level + 1
            ):
                index += 1
            mass = min(index - previous_index, plateau) + 0.1 * len(values) / 256 + 1e-9
            if is_writing:
                for sublevel in range(SUBLEVELS):
                    equalised = 255.99 * (cumulative + mass * (sublevel + 0.5) / SUBLEVELS) / total
                    identity = level + (sublevel + 0.5) / SUBLEVELS
                    table[level * SUBLEVELS + sublevel] = np.uint8(identity + amount * (equalised - identity))
            cumulative += mass
        total = cumulative


@inline
def _map_row(
    row: np.ndarray, origin: float, gain: float, use_table: bool, table: U8_1, levels: U16_1, out: U8_1
) -> None:
    origin32, gain32 = np.float32(origin), np.float32(gain)
    if use_table:
        for x in range(len(row)):
            levels[x] = np.int32(
                _apply_tone_curve(np.float32(row[x]), origin32, gain32) * np.float32(SUBLEVELS)
            )
        for x in range(len(row)):  # a table look-up has no vector form
            out[x] = table[levels[x]]
    else:
        for x in range(len(row)):
            out[x] = np.int32(_apply_tone_curve(np.float32(row[x]), origin32, gain32))


@inline
def _prepare_mapping(
    samples: F32_2, noise: float, equalise: float, default_noise: float, table: U8_1
) -> tuple[float, float, bool]:
    origin, gain, first, last = _estimate_window(samples, noise, default_noise)
    values = samples[0, first:last]
    # An image whose gain is limited by its noise is equalised proportionally less.
    range_fraction = (
        (values[len(values) - 1] - values[0]) * gain / (HIGH_LEVEL - LOW_LEVEL) if last > first else 0.0
    )
    amount = equalise * min(range_fraction * range_fraction, 1.0)
    if amount > 0:
        _build_equalisation_table(values, origin, gain, amount, table)
    return origin, gain, amount > 0


@inline
def _map_stack(
    stack: np.ndarray,
    samples: F32_3,
    noise: float,
    equalise: float,
    default_noise: float,
    table: U8_1,
    levels: U16_1,
    output: U8_3,
) -> None:
    for i in range(len(stack)):
        origin, gain, use_table = _prepare_mapping(samples[i], noise, equalise, default_noise, table)
        for y in range(stack.shape[1]):
            _map_row(stack[i, y], origin, gain, use_table, table, levels, output[i, y])


@kernel
def sample_intensities_u8(stack: U8_3, rows: int, columns: int, samples: F32_3) -> None:
    _sample_grid(stack, rows, columns, samples)


@kernel
def map_intensities_u8(
    stack: U8_3, samples: F32_3, noise: float, equalise: float, table: U8_1, levels: U16_1, output: U8_3
) -> None:
    _map_stack(stack, samples, noise, equalise, 0.5, table, levels, output)


@kernel
def sample_intensities_u16(stack: U16_3, rows: int, columns: int, samples: F32_3) -> None:
    _sample_grid(stack, rows, columns, samples)


@kernel
def map_intensities_u16(
    stack: U16_3, samples: F32_3, noise: float, equalise: float, table: U8_1, levels: U16_1, output: U8_3
) -> None:
    _map_stack(stack, samples, noise, equalise, 0.5, table, levels, output)


@kernel
def sample_intensities_f32(stack: F32_3, rows: int, columns: int, samples: F32_3) -> None:
    _sample_grid(stack, rows, columns, samples)


@kernel
def map_intensities_f32(
    stack: F32_3, samples: F32_3, noise: float, equalise: float, table: U8_1, levels: U16_1, output: U8_3
) -> None:
    _map_stack(stack, samples, noise, equalise, 0.005, table, levels, output)
