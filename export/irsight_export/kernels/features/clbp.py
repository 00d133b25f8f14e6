"""Completed local binary patterns: see `irsight.features.completed_patterns`."""

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, I16_1, I16_2, I32_1, I32_2, U8_1, U8_2, inline, kernel
from irsight_export.kernels.features.neighbours import WEIGHT_SCALE, compute_riu2_code, sample_block

POINTS = 8
CODES = POINTS + 2


@inline
def _compute_code(values: I16_2, i: int, threshold: np.int16) -> np.int16:
    """riu2 of the pattern `values[:, i] >= threshold`."""
    ones = changes = np.int16(0)
    last = np.int16(values[POINTS - 1, i] >= threshold)
    for p in range(POINTS):
        bit = np.int16(values[p, i] >= threshold)
        ones, changes, last = np.int16(ones + bit), np.int16(changes + (bit ^ last)), bit
    return compute_riu2_code(ones, changes, POINTS)


@inline
def _compute_histograms(codes: U8_1, count: int, joint: I32_1, out: F32_1) -> None:
    """Scalar, since NEON cannot scatter; so all three codes are counted at once, and separated afterwards."""
    for i in range(len(joint)):
        joint[i] = 0
    for i in range(len(codes)):
        joint[codes[i]] += 1
    for i in range(3 * CODES):
        out[i] = np.float32(0)
    for sign in range(CODES):
        for magnitude_centre_code in range(2 * CODES):
            joint_count = np.float32(joint[1 + sign * 2 * CODES + magnitude_centre_code])
            out[sign] += joint_count
            out[CODES + magnitude_centre_code] += joint_count
    for i in range(3 * CODES):
        out[i] /= np.float32(count)


@kernel
def clbp(
    images: U8_2,
    width: int,
    start: int,
    taps: I32_2,
    interior_mask: I16_1,
    count: int,
    pixels: I16_1,
    ring: I16_2,
    codes: U8_1,
    joint: I32_1,
    out: F32_2,
) -> None:
    """`images` are flat. `interior_mask[i]` is -1 for the `count` pixels `start + i` in the interior, else 0."""
    for n in range(len(images)):
        for i in range(images.shape[1]):
            pixels[i] = images[n, i]
        for p in range(POINTS):
            sample_block(pixels, start, width, taps[p], ring[p], len(interior_mask))
        magnitude_sum = intensity_sum = 0
        # In runs short enough for 32-bit sums.
        for run in range((len(interior_mask) + 4095) // 4096):
            run_magnitude_sum = run_intensity_sum = np.int32(0)
            for i in range(4096 * run, min(4096 * run + 4096, len(interior_mask))):
                centre = np.int16(pixels[start + i] * WEIGHT_SCALE)
                codes[i] = np.uint8(_compute_code(ring, i, centre) * 2 * CODES + 1)
                run_intensity_sum = np.int32(
                    run_intensity_sum + np.int16(pixels[start + i] & interior_mask[i])
                )
            for p in range(POINTS):
                row = ring[p]
                for i in range(4096 * run, min(4096 * run + 4096, len(interior_mask))):
                    row[i] = abs(np.int16(row[i] - np.int16(pixels[start + i] * WEIGHT_SCALE)))
                    run_magnitude_sum = np.int32(run_magnitude_sum + np.int16(row[i] & interior_mask[i]))
            magnitude_sum, intensity_sum = (
                magnitude_sum + int(run_magnitude_sum),
                intensity_sum + int(run_intensity_sum),
            )
        # Rounded up, which is exact for integers that are compared by >=.
        magnitude = np.int16((magnitude_sum + POINTS * count - 1) // (POINTS * count))
        brightness = np.int16((intensity_sum + count - 1) // count)
        for i in range(len(interior_mask)):
            magnitude_centre_code = np.int16(
                2 * _compute_code(ring, i, magnitude) + np.int16(pixels[start + i] >= brightness)
            )
            codes[i] = np.uint8(np.int16(codes[i] + magnitude_centre_code) & interior_mask[i])
        _compute_histograms(codes, count, joint, out[n])
