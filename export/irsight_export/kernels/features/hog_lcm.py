"""HOG of a base and a detail layer, and local contrast: see `irsight.features.layered_hog`."""

import numpy as np

from irsight_export.kernels.abi import F32_1, I32_2, U8_1, U8_2, U16_1, inline, kernel
from irsight_export.kernels.features.hog import (
    BLOCK,
    accumulate_votes,
    clear_cells,
    compute_vote,
    normalise_blocks,
)
from irsight_export.kernels.features.matrix import multiply_matrices, transpose_matrix

SIDE = 256
CELL = 32
CELLS = SIDE // CELL
LAYER = (CELLS - 1) ** 2 * BLOCK
STEP = 4  # pixels between the knots at which the base layer is computed
PATCHES = SIDE // STEP
GRID = 72  # 64 patches and two borders, or 65 knots, padded to whole vectors
TILE = 16  # side of a local-contrast block
TILES = SIDE // TILE


@inline
def _reduce_row(sums: U16_1, out: F32_1, start: int) -> None:
    out[start] = np.float32(sums[0])
    for i in range(PATCHES):
        pair = np.uint16(sums[4 * i] + sums[4 * i + 1])
        out[start + 1 + i] = np.float32(np.uint16(pair + np.uint16(sums[4 * i + 2] + sums[4 * i + 3])))
    out[start + PATCHES + 1] = np.float32(sums[SIDE - 1])


@inline
def _sum_patches(image: U8_2, sums: U16_1, out: F32_1) -> None:
    """Sums of 4x4 patches, surrounded by the outermost pixels: replication gives those up to half the weight."""
    for i in range(GRID * GRID):
        out[i] = np.float32(0)
    for side in range(2):
        for x in range(SIDE):
            sums[x] = image[side * (SIDE - 1), x]
        _reduce_row(sums, out, side * (PATCHES + 1) * GRID)
    for i in range(PATCHES):
        r0, r1, r2, r3 = image[4 * i], image[4 * i + 1], image[4 * i + 2], image[4 * i + 3]
        for x in range(SIDE):
            sums[x] = np.uint16(np.uint16(r0[x] + r1[x]) + np.uint16(r2[x] + r3[x]))
        _reduce_row(sums, out, (i + 1) * GRID)


@inline
def _compute_local_contrast(image: U8_2, patches: F32_1, peaks: U8_1, means: F32_1, out: F32_1) -> None:
    for row in range(TILES):
        for column in range(TILES):
            total = np.float32(0)
            for i in range(TILE // STEP):
                k = (1 + 4 * row + i) * GRID + 1 + 4 * column
                total += (patches[k] + patches[k + 1]) + (patches[k + 2] + patches[k + 3])
            means[row * TILES + column] = total / np.float32(TILE * TILE)
    for row in range(TILES):
        for x in range(SIDE):
            peaks[x] = 0
        for y in range(TILE):
            line = image[row * TILE + y]
            for x in range(SIDE):
                peaks[x] = max(peaks[x], line[x])
        top, bottom = max(row - 1, 0), min(row + 2, TILES)
        for column in range(TILES):
            peak = np.uint8(0)
            for x in range(TILE):
                peak = max(peak, peaks[column * TILE + x])
            left, right = max(column - 1, 0), min(column + 2, TILES)
            neighbour_mean = -means[row * TILES + column]
            for i in range(top, bottom):
                for j in range(left, right):
                    neighbour_mean += means[i * TILES + j]
            neighbour_mean /= np.float32((bottom - top) * (right - left) - 1)
            # d / (d + 0.1), where d = |c - 1| and c = (peak + 1) / (neighbour_mean + 1)
            difference = abs(np.float32(peak) - neighbour_mean)
            out[row * TILES + column] = difference / (
                difference + np.float32(0.1) * (neighbour_mean + np.float32(1))
            )


@inline
def _describe_base_layer(knots: F32_1, votes: I32_2, cells: I32_2) -> None:
    clear_cells(cells)
    for i in range(PATCHES):
        for j in range(PATCHES):
            k = i * GRID + j
            compute_vote(knots[k + GRID + 1] - knots[k], knots[k + 1] - knots[k + GRID], votes, j)
        # The cross does not reach past the last pixel, so the last patches hold three gradients and not four.
        votes[0, PATCHES - 1] -= votes[0, PATCHES - 1] >> 2
        if i == PATCHES - 1:
            for j in range(PATCHES):
                votes[0, j] -= votes[0, j] >> 2
        accumulate_votes(votes, CELL // STEP, CELLS, cells[i // (CELL // STEP)])


@inline
def _describe_detail_layer(image: U8_2, knots: F32_1, slopes: F32_1, votes: I32_2, cells: I32_2) -> None:
    """The detail layer is not materialised: its gradient is the image's minus the base layer's."""
    clear_cells(cells)
    for y in range(SIDE - 1):
        if y % STEP == 0:
            for j in range(PATCHES):
                k = y // STEP * GRID + j
                falling = (knots[k + GRID + 1] - knots[k]) * np.float32(1 / STEP)
                rising = (knots[k + 1] - knots[k + GRID]) * np.float32(1 / STEP)
                for i in range(STEP):
                    slopes[STEP * j + i] = falling
                    slopes[SIDE + STEP * j + i] = rising
        row, below = image[y], image[y + 1]
        for x in range(SIDE - 1):
            gx = np.float32(np.int16(np.int16(below[x + 1]) - np.int16(row[x]))) - slopes[x]
            gy = np.float32(np.int16(np.int16(row[x + 1]) - np.int16(below[x]))) - slopes[SIDE + x]
            compute_vote(gx, gy, votes, x)
        votes[0, SIDE - 1] = votes[1, SIDE - 1] = 0
        accumulate_votes(votes, CELL, CELLS, cells[y // CELL])


@kernel
def hog_lcm(
    image: U8_2,
    blur: F32_1,
    grid: F32_1,
    scratch: F32_1,
    sums: U16_1,
    peaks: U8_1,
    votes: I32_2,
    cells: I32_2,
    out: F32_1,
) -> None:
    """The length of `out` selects the features: the two layers, the contrasts, or all three."""
    _sum_patches(image, sums, grid)
    if len(out) != 2 * LAYER:
        _compute_local_contrast(image, grid, peaks, scratch, out[len(out) - TILES * TILES :])
    if len(out) < 2 * LAYER:
        return
    for _ in range(2):
        multiply_matrices(blur, grid, scratch, GRID, GRID, GRID)
        transpose_matrix(scratch, grid, GRID, GRID)
    _describe_base_layer(grid, votes, cells)
    normalise_blocks(cells, True, out)
    _describe_detail_layer(image, grid, scratch, votes, cells)
    normalise_blocks(cells, True, out[LAYER:])
