"""Histograms of oriented gradients: the steps shared by HOG, HOG-FV and HOG+LCM."""

import math

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, I32_1, I32_2, U8_3, inline, kernel

BINS = 9
BLOCK = 4 * BINS
# Votes are integers in units of 1/2048 grey level: sums are exact, rounding noise in a flat region votes
# zero, and a 32x32 cell of the steepest possible gradient still fits 32 bits.
VOTES_PER_LEVEL = 2048
HYS_CLIP = 0.2


@inline
def compute_vote(gx: np.float32, gy: np.float32, votes: I32_2, x: int) -> None:
    """Put a gradient's magnitude in votes[0, x] and its unsigned 20-degree bin in votes[1, x].

    The lanes are 32 bits wide because the square root needs floats. The bin comes from comparisons with
    the tangents of the bins' edges, since arctangents differ between platforms.
    """
    horizontal, vertical = abs(gx), abs(gy)
    slope_bin = np.int32(vertical > horizontal * np.float32(0.36397023))
    slope_bin = np.int32(slope_bin + np.int32(vertical > horizontal * np.float32(0.83909963)))
    slope_bin = np.int32(slope_bin + np.int32(vertical > horizontal * np.float32(1.7320508)))
    slope_bin = np.int32(slope_bin + np.int32(vertical > horizontal * np.float32(5.6712818)))
    votes[0, x] = np.int32(np.float32(math.sqrt(gx * gx + gy * gy)) * np.float32(VOTES_PER_LEVEL))
    votes[1, x] = np.int32(BINS - 1 - slope_bin) if gx * gy < np.float32(0) else slope_bin


@inline
def accumulate_votes(votes: I32_2, cell: int, across: int, cells: I32_1) -> None:
    """Add a row of votes to a row of cells. Scalar: NEON cannot scatter."""
    # Interleaving the cells avoids consecutive additions to the same counter.
    for offset in range(cell):
        for column in range(across):
            x = column * cell + offset
            cells[column * BINS + votes[1, x]] += votes[0, x]


@inline
def clear_cells(cells: I32_2) -> None:
    for row in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            cells[row, i] = 0


@inline
def _normalise_block(block: F32_1, start: int, epsilon: np.float32) -> None:
    s0 = s1 = s2 = s3 = np.float32(0)
    for i in range(BINS):
        k = start + 4 * i
        s0 += block[k] * block[k]
        s1 += block[k + 1] * block[k + 1]
        s2 += block[k + 2] * block[k + 2]
        s3 += block[k + 3] * block[k + 3]
    scale = np.float32(1) / np.float32(math.sqrt((s0 + s1) + (s2 + s3) + epsilon * epsilon))
    for i in range(BLOCK):
        block[start + i] *= scale


@inline
def normalise_blocks(cells: I32_2, clip: bool, out: F32_1) -> None:
    """Every 2x2 block of cells[down, across * 9], row by row, under L2 or, with `clip`, L2-Hys."""
    across = cells.shape[1] // BINS - 1
    for row in range(cells.shape[0] - 1):
        for column in range(across):
            start = (row * across + column) * BLOCK
            for i in range(2 * BINS):
                out[start + i] = np.float32(cells[row, column * BINS + i])
            for i in range(2 * BINS):
                out[start + 2 * BINS + i] = np.float32(cells[row + 1, column * BINS + i])
            _normalise_block(out, start, np.float32(1e-3))
            if clip:
                for i in range(BLOCK):
                    out[start + i] = min(out[start + i], np.float32(HYS_CLIP))
                _normalise_block(out, start, np.float32(1e-5))


@inline
def compute_chip_cells(chips: U8_3, n: int, cell: int, votes: I32_2, cells: I32_2) -> None:
    """Cell histograms of chip n under the [-1, 0, 1] operator, which gives zero across the border."""
    chip = chips[n]
    height, width = chip.shape
    clear_cells(cells)
    for y in range(cells.shape[0] * cell):
        inside = 0 < y < height - 1
        above, row, below = chip[y - 1 if inside else y], chip[y], chip[y + 1 if inside else y]
        # The whole row first, borders included, so that there is no scalar remainder loop.
        for x in range(width):
            votes[2, x] = np.int32(below[x]) - np.int32(above[x])
        for x in range(width - 2):
            votes[3, x + 1] = np.int32(row[x + 2]) - np.int32(row[x])
        votes[3, 0] = votes[3, width - 1] = 0
        for x in range(width):
            compute_vote(np.float32(votes[3, x]), np.float32(votes[2, x]), votes, x)
        accumulate_votes(votes, cell, cells.shape[1] // BINS, cells[y // cell])


@kernel
def hog(chips: U8_3, cell: int, clip: int, votes: I32_2, cells: I32_2, out: F32_2) -> None:
    for n in range(chips.shape[0]):
        compute_chip_cells(chips, n, cell, votes, cells)
        normalise_blocks(cells, clip != 0, out[n])
