"""Kernels of `irsight.imaging.palette`. A palette is an int32 (3, 256) array of blue, green and red rows."""

import numpy as np

from irsight_export.kernels.abi import I32_2, U8_2, U8_3, U16_1, inline, kernel


@inline
def _find_nearest(palette: I32_2, first_row: int, blue: int, green: int, red: int, luma_weight: int) -> int:
    """Return the smallest `squared distance << 8 | index`, where luma has `luma_weight` extra weight."""
    blues, greens, reds = palette[first_row], palette[first_row + 1], palette[first_row + 2]
    best = np.int32(0x7FFFFFFF)
    for index in range(len(blues)):
        b, g, r = np.int32(blues[index] - blue), np.int32(greens[index] - green), np.int32(reds[index] - red)
        luma = np.int32(np.int32(29 * b + 150 * g + 77 * r) >> np.int32(8))
        distance = np.int32(b * b + g * g + r * r + np.int32(luma_weight) * luma * luma)
        best = min(best, np.int32(np.int32(distance << np.int32(8)) | np.int32(index)))
    return best


@kernel
def measure_palette_distances(samples: U8_2, palettes: I32_2, distances: I32_2) -> None:
    """Fill (palette, sample) `distances` with the squared distance of each BGR sample from each palette."""
    for palette in range(len(distances)):
        for index in range(len(samples)):
            blue, green, red = samples[index, 0], samples[index, 1], samples[index, 2]
            distances[palette, index] = _find_nearest(palettes, 3 * palette, blue, green, red, 0) >> 8


@kernel
def invert_palette(image: U8_3, palette: I32_2, luma_weight: int, cache: U16_1, intensity: U8_2) -> None:
    """Map each BGR pixel to its palette index. `cache` holds index + 1 for each 21-bit colour, or 0."""
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            blue, green, red = np.int64(image[y, x, 0]), np.int64(image[y, x, 1]), np.int64(image[y, x, 2])
            key = (blue >> 1) << 14 | (green >> 1) << 7 | red >> 1
            if cache[key] == 0:
                # The top bit replaces the discarded one, so that 0 and 255 stay exact.
                blue, green, red = blue & 254 | blue >> 7, green & 254 | green >> 7, red & 254 | red >> 7
                cache[key] = (_find_nearest(palette, 0, blue, green, red, luma_weight) & 255) + 1
            intensity[y, x] = cache[key] - 1
