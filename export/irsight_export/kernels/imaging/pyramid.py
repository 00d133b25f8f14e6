"""Kernels of `irsight.imaging.pyramid`."""

import numpy as np

from irsight_export.kernels.abi import F32_2, I32_2, U8_1, U8_2, U8_3, U16_1, inline, kernel, view


@inline
def get_level_offset(height: int, width: int, level: int) -> int:
    """Return the offset of `level` (1 or more) in the concatenated levels."""
    start = 0
    for k in range(1, level):
        start += (height >> k) * (width >> k)
    return start


@view
def get_level_row(image: U8_2, levels: U8_1, level: int, start: int, y: int) -> np.ndarray:
    """Return row `y` of a level that begins at offset `start`, clamped to the level."""
    y = min(max(y, 0), (image.shape[0] >> level) - 1)
    width = image.shape[1] >> level
    return image[y] if level == 0 else levels[start + y * width : start + (y + 1) * width]


@inline
def _halve_row(upper: U8_1, lower: U8_1, out: U8_1) -> None:
    for x in range(len(out)):
        left = np.uint16(np.uint16(upper[2 * x]) + np.uint16(lower[2 * x]))
        right = np.uint16(np.uint16(upper[2 * x + 1]) + np.uint16(lower[2 * x + 1]))
        out[x] = np.uint16(left + right + np.uint16(2)) >> np.uint16(2)


@kernel
def build_pyramid(image: U8_2, levels: U8_1) -> None:
    """Write the successive 2x2 means of `image` to `levels`, concatenated."""
    height, width = image.shape[0] >> 1, image.shape[1] >> 1
    for y in range(height):
        _halve_row(image[2 * y], image[2 * y + 1], levels[y * width : (y + 1) * width])
    source = 0
    while min(height, width) > 1:
        start, half_width = source + height * width, width >> 1
        for y in range(height >> 1):
            upper, offset = levels[source + 2 * y * width :], start + y * half_width
            _halve_row(upper, upper[width:], levels[offset : offset + half_width])
        source, height, width = start, height >> 1, half_width


@inline
def _compute_position(start: float, step: float, index: int) -> int:
    """Return the source position of a chip's pixel, in 256ths of a pixel."""
    position = (start + (index + 0.5) * step - 0.5) * 256 + 0.5
    return np.int64(min(position, 1e9) if position > 0 else 0.0)


@kernel
def crop_chips(image: U8_2, levels: U8_1, regions: F32_2, columns: I32_2, line: U16_1, chips: U8_3) -> None:
    """Sample bilinearly from the level at which a chip's pixel covers fewer than two pixels."""
    count, rows, width = chips.shape
    lefts, weights = columns[0], columns[1]
    for i in range(count):
        step_x, step_y = np.float64(regions[i, 2]) / width, np.float64(regions[i, 3]) / rows
        level = 0
        while step_x * step_y >= 2 << 2 * level and min(image.shape[0], image.shape[1]) >> (level + 1):
            level += 1
        scale, start = 1.0 / (1 << level), get_level_offset(image.shape[0], image.shape[1], level)
        last = ((image.shape[1] >> level) - 1) << 8
        first = min(_compute_position(regions[i, 0] * scale, step_x * scale, 0), last) >> 8
        span, fractions = 0, 0
        for x in range(width):
            position = max(min(_compute_position(regions[i, 0] * scale, step_x * scale, x), last), first << 8)
            lefts[x], weights[x] = (position >> 8) - first, position & 255
            span = max(span, ((position + 255) >> 8) - first + 1)
            fractions |= weights[x] | (lefts[x] ^ x)
        for y in range(rows):
            position = _compute_position(regions[i, 1] * scale, step_y * scale, y)
            upper = get_level_row(image, levels, level, start, position >> 8)[first:]
            out = chips[i, y]
            if fractions | (position & 255) == 0:
                for x in range(width):
                    out[x] = upper[x]
                continue
            lower = get_level_row(image, levels, level, start, (position >> 8) + 1)[first:]
            lower_weight, upper_weight = np.uint16(position & 255), np.uint16(256 - (position & 255))
            for x in range(span):
                line[x] = np.uint16(upper_weight * upper[x]) + np.uint16(lower_weight * lower[x])
            for x in range(width):  # a gather, which NEON lacks
                left, right = np.int32(line[lefts[x]]), np.int32(line[lefts[x] + 1])
                out[x] = np.int32((left << 8) + np.int32((right - left) * weights[x]) + 32768) >> 16
