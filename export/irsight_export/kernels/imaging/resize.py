"""Separable integer resampling: see `irsight.imaging.resize`."""

import numpy as np

from irsight_export.kernels.abi import I32_1, I64_1, U8_2, U16_2, kernel

LANES = 4
ROUNDING_BIAS = 0x0080008000800080


@kernel
def resize(
    image: U8_2,
    tops: I32_1,
    row_weights: U16_2,
    lefts: I32_1,
    column_weights: U16_2,
    sums: U16_2,
    packed: I64_1,
    out: U8_2,
) -> None:
    """Each row of the weights sums to 256, and applies to the pixels from `tops` or `lefts` onwards.

    The pass along a row gathers, which NEON cannot do. It works on four rows at once instead, as the
    16-bit fields of one 64-bit word.
    """
    height, width = out.shape
    for strip in range((height + LANES - 1) // LANES):
        for lane in range(LANES):
            y = min(strip * LANES + lane, height - 1)
            total = sums[lane]
            row, weight = image[tops[y]], row_weights[y, 0]
            for x in range(image.shape[1]):
                total[x] = np.uint16(np.uint16(weight * row[x]) + 128)
            for tap in range(1, row_weights.shape[1]):
                row, weight = image[tops[y] + tap], row_weights[y, tap]
                for x in range(image.shape[1]):
                    total[x] = np.uint16(total[x] + np.uint16(weight * row[x]))
        for x in range(image.shape[1]):
            low = np.uint32(np.uint32(sums[0, x] >> 8) | np.uint32(np.uint32(sums[1, x] >> 8) << 16))
            high = np.uint32(np.uint32(sums[2, x] >> 8) | np.uint32(np.uint32(sums[3, x] >> 8) << 16))
            packed[x] = np.int64(low) | (np.int64(high) << 32)
        # Rows past the end repeat the last one, so they write the same values again.
        y = strip * LANES
        r0, r1 = out[y], out[min(y + 1, height - 1)]
        r2, r3 = out[min(y + 2, height - 1)], out[min(y + 3, height - 1)]
        for x in range(width):
            word, left = np.uint64(ROUNDING_BIAS), lefts[x]
            for tap in range(column_weights.shape[1]):
                word += np.uint64(packed[left + tap]) * np.uint64(column_weights[x, tap])
            r0[x] = np.uint8(word >> np.uint64(8))
            r1[x] = np.uint8(word >> np.uint64(24))
            r2[x] = np.uint8(word >> np.uint64(40))
            r3[x] = np.uint8(word >> np.uint64(56))
