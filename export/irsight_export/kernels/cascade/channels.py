"""Kernel of `irsight.finders.cascade.channels`.

A band is first deinterleaved into 16 phase planes, one for each pixel of a 4x4 cell. Every later step is then an
element-wise operation on long arrays, which vectorises well.
"""

import numpy as np

from irsight.native.cascade_abi import (
    CLUTTER,
    CONTRASTS,
    EDGES,
    LEVEL,
    MAGNITUDE,
    MEAN,
    NORMALISATION_RADIUS,
    PEAK,
    TROUGH,
)
from irsight_export.kernels.abi import U8_1, U8_2, U16_2, inline, kernel
from irsight_export.kernels.imaging.pyramid import get_level_offset, get_level_row

GAIN_OFFSET = 150.0
"""The summed magnitude of 25 cells below which texture is no longer amplified."""
RECIPROCAL_25 = 2622
"""1/25 as a 16-bit fraction."""


@inline
def round_up_to_vectors(count: int) -> int:
    return (count + 63) & -64


@inline
def _average(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(np.uint16(np.uint16(a) + np.uint16(b) + np.uint16(1)) >> np.uint16(1))


@inline
def _subtract_saturating(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(max(a, b) - b)


@inline
def _compute_difference(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(max(a, b) - min(a, b))


@inline
def _add_saturating(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(a + min(b, np.uint8(~a)))


@inline
def _deinterleave_row(row: U8_1, margin: int, line: U8_1, a: U8_1, b: U8_1, c: U8_1, d: U8_1) -> None:
    inner, right = line[margin:], line[margin + len(row) :]
    first, last = row[0], row[len(row) - 1]
    for x in range(margin):
        line[x] = first
    for x in range(len(row)):
        inner[x] = row[x]
    for x in range(len(right)):
        right[x] = last
    for x in range(len(line) >> 2):
        a[x], b[x], c[x], d[x] = line[4 * x], line[4 * x + 1], line[4 * x + 2], line[4 * x + 3]


@inline
def _compute_edges(phases: U8_2, stride: int, count: int, planes: U8_2) -> None:
    """Sum each direction's gradient in excess of the perpendicular one, over a cell's 16 squares of 2x2."""
    horizontal, vertical, falling, rising = (
        planes[EDGES],
        planes[EDGES + 1],
        planes[EDGES + 2],
        planes[EDGES + 3],
    )
    for k in range(EDGES, EDGES + 4):
        plane = planes[k]
        for i in range(count):
            plane[i] = 0
    for square in range(16):
        y, x = square >> 2, square & 3
        row_offset, column_offset = stride if y == 3 else 0, 1 if x == 3 else 0
        a, b = phases[square], phases[4 * y + ((x + 1) & 3)][column_offset:]
        c = phases[4 * ((y + 1) & 3) + x][row_offset:]
        d = phases[4 * ((y + 1) & 3) + ((x + 1) & 3)][row_offset + column_offset :]
        for i in range(count):
            gx = _compute_difference(_average(a[i], c[i]), _average(b[i], d[i]))
            gy = _compute_difference(_average(a[i], b[i]), _average(c[i], d[i]))
            g1, g2 = (
                np.uint8(_compute_difference(a[i], d[i]) >> 1),
                np.uint8(_compute_difference(b[i], c[i]) >> 1),
            )
            horizontal[i] = _add_saturating(horizontal[i], np.uint8(_subtract_saturating(gx, gy) >> 1))
            vertical[i] = _add_saturating(vertical[i], np.uint8(_subtract_saturating(gy, gx) >> 1))
            falling[i] = _add_saturating(falling[i], np.uint8(_subtract_saturating(g1, g2) >> 1))
            rising[i] = _add_saturating(rising[i], np.uint8(_subtract_saturating(g2, g1) >> 1))


@inline
def _sum_boxes(plane: U8_1, stride: int, count: int, columns: np.ndarray, sums: np.ndarray) -> None:
    """Store the sum of each box of 5x5 cells at the index of its first cell."""
    a, b, c, d, e = plane, plane[stride:], plane[2 * stride :], plane[3 * stride :], plane[4 * stride :]
    for i in range(count + 32):
        columns[i] = np.uint16(np.uint16(a[i]) + b[i] + c[i] + d[i] + e[i])
    a1, a2, a3, a4 = columns[1:], columns[2:], columns[3:], columns[4:]
    for i in range(count):
        sums[i] = np.uint16(columns[i] + a1[i] + a2[i] + a3[i] + a4[i])


@inline
def _normalise(planes: U8_2, stride: int, count: int, level: int, scratch: U16_2) -> None:
    """Subtract the local mean from the contrasts, and divide them and the edges by the local clutter."""
    centre = NORMALISATION_RADIUS * (stride + 1)
    count = round_up_to_vectors(count - 2 * centre)
    surround, gain = scratch[1], scratch[2]
    _sum_boxes(planes[MEAN], stride, count, scratch[0], surround)
    _sum_boxes(planes[MAGNITUDE], stride, count, scratch[0], gain)
    clutter, peak, trough = planes[CLUTTER][centre:], planes[PEAK][centre:], planes[TROUGH][centre:]
    for i in range(count):  # float32, because NEON cannot divide integers
        clutter[i] = min(np.uint16(gain[i] >> 4), np.uint16(255))
        gain[i] = np.int32(np.float32(127 * GAIN_OFFSET) / (np.float32(gain[i]) + np.float32(GAIN_OFFSET)))
    for i in range(count):
        mean = np.uint8(np.uint32(np.uint32(surround[i]) * np.uint32(RECIPROCAL_25)) >> np.uint32(16))
        surround[i] = mean
        peak[i], trough[i] = _subtract_saturating(peak[i], mean), _subtract_saturating(mean, trough[i])
    for k in range(CONTRASTS, CONTRASTS + 4):
        plane = planes[k][centre:]
        for i in range(count):
            scaled = np.int16(np.int16(np.int16(plane[i]) - np.int16(surround[i])) * np.int16(gain[i]))
            plane[i] = np.int16(min(max(np.int16(scaled >> 5), np.int16(-128)), np.int16(127)) + 128)
    for k in range(EDGES, MAGNITUDE + 1):
        plane = planes[k][centre:]
        for i in range(count):
            plane[i] = min(np.uint16(np.uint16(plane[i] * gain[i]) >> 4), np.uint16(255))
    plane = planes[LEVEL][centre:]
    for i in range(count):
        plane[i] = 16 * level


@kernel
def compute_channels(
    grey: U8_2,
    levels: U8_1,
    level: int,
    top: int,
    row_count: int,
    margin: int,
    line: U8_1,
    phases: U8_2,
    scratch: U16_2,
    planes: U8_2,
) -> None:
    """Compute `row_count` rows of cells from row `top`, starting `margin` cells left of the image.

    The NORMALISATION_RADIUS outermost cells on every side are not normalised.
    """
    stride, start = len(line) >> 2, get_level_offset(grey.shape[0], grey.shape[1], level)
    count = round_up_to_vectors(row_count * stride)
    for y in range(4 * row_count + 4):
        row, k, offset = (
            get_level_row(grey, levels, level, start, 4 * top + y),
            4 * (y & 3),
            (y >> 2) * stride,
        )
        _deinterleave_row(
            row,
            4 * margin,
            line,
            phases[k][offset:],
            phases[k + 1][offset:],
            phases[k + 2][offset:],
            phases[k + 3][offset:],
        )
    _compute_edges(phases, stride, count, planes)
    for quarter in range(4):
        k, output = 8 * (quarter >> 1) + 2 * (quarter & 1), planes[CONTRASTS + quarter]
        a, b, c, d = phases[k], phases[k + 1], phases[k + 4], phases[k + 5]
        for i in range(count):
            output[i] = _average(_average(a[i], b[i]), _average(c[i], d[i]))
    a, b, c, d = planes[CONTRASTS], planes[CONTRASTS + 1], planes[CONTRASTS + 2], planes[CONTRASTS + 3]
    output, peak, trough = planes[MEAN], planes[PEAK], planes[TROUGH]
    for i in range(count):
        p, q, r, s = a[i], b[i], c[i], d[i]
        output[i] = _average(_average(p, q), _average(r, s))
        peak[i], trough[i] = max(max(p, q), max(r, s)), min(min(p, q), min(r, s))
    a, b, c, d = planes[EDGES], planes[EDGES + 1], planes[EDGES + 2], planes[EDGES + 3]
    output = planes[MAGNITUDE]
    for i in range(count):
        output[i] = _add_saturating(_average(a[i], b[i]), _average(c[i], d[i]))
    _normalise(planes, stride, count, level, scratch)
