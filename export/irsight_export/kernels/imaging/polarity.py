"""Kernels of `irsight.imaging.polarity`."""

import numpy as np

from irsight_export.kernels.abi import I64_1, U8_1, U8_2, inline, kernel


@inline
def _add_row_curvature(above: U8_1, row: U8_1, below: U8_1, radius: int, sums: I64_1) -> None:
    left, centre, right = row, row[radius:], row[2 * radius :]
    upper, lower = above[radius:], below[radius:]
    bright = dark = edge = edge_intensity = 0
    for x in range(len(right)):
        doubled = np.int32(2 * np.int32(centre[x]))
        vertical = np.int32(doubled - np.int32(upper[x]) - np.int32(lower[x]))
        horizontal = np.int32(doubled - np.int32(left[x]) - np.int32(right[x]))
        peak = np.int32(max(min(vertical, horizontal), np.int32(0)))
        pit = np.int32(min(max(vertical, horizontal), np.int32(0)))
        peak_squared, pit_squared = np.uint32(peak * peak), np.uint32(pit * pit)
        strength = np.int32(abs(vertical) + abs(horizontal))
        bright += np.int64(peak_squared) * np.int64(peak_squared)
        dark += np.int64(pit_squared) * np.int64(pit_squared)
        edge += strength
        edge_intensity += np.int32(strength * np.int32(2 * doubled - vertical - horizontal))
    sums[0] += bright
    sums[1] += dark
    sums[2] += edge
    sums[3] += edge_intensity


@kernel
def sum_curvature(image: U8_2, radius: int, sums: I64_1) -> None:
    """Sum statistics of the second differences at a distance of `radius` pixels.

    `sums` receives the fourth powers of the peaks and of the pits, the edge strength, and the edge strength
    times the sum of the four neighbours.
    """
    for index in range(4):
        sums[index] = 0
    for y in range(radius, image.shape[0] - radius):
        _add_row_curvature(image[y - radius], image[y], image[y + radius], radius, sums)


@kernel
def sum_powers(pixels: U8_1, sums: I64_1) -> None:
    """Fill `sums` with the sums of `pixels`, of their squares and of their cubes."""
    total = squares = cubes = 0
    for index in range(len(pixels)):
        value = np.uint32(pixels[index])
        square = np.uint32(value * value)
        total += np.int64(value)
        squares += np.int64(square)
        cubes += np.int64(np.uint32(square * value))
    sums[0], sums[1], sums[2] = total, squares, cubes
