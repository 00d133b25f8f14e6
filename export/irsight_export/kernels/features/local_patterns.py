"""The local ternary pattern family, for `irsight.features.local_patterns`.

Sampling and coding run in 16-bit lanes on blocks of pixels that stay in the first-level cache. Counting is a
scatter, which NEON lacks, so it is scalar, with few operations: one addition serves a pixel's upper and
lower half (its four ternary digits are one index), both classes (two more bits of the index) and all six
regions (six 10-bit counters in one word).
"""

import numpy as np

from irsight_export.kernels.abi import (
    F32_1,
    F32_2,
    I16_1,
    I32_2,
    I64_1,
    I64_2,
    U8_1,
    U8_3,
    U16_1,
    U32_1,
    inline,
    kernel,
)
from irsight_export.kernels.features.neighbours import WEIGHT_SCALE, compute_riu2_code, sample_block

BLOCK = 128
# Any 1024 pixels in a row include a border pixel, so no 10-bit counter overflows within a strip.
BLOCKS_PER_STRIP = 8
# Planes are counted in pairs. A code's counters are a cache line: four classes for each of the two planes.
LINE_LENGTH = 8
CONCAVE, CONVEX = 2, 6
"""Offsets within a line. Pixels of both classes lie between them, at 2 ^ 6, and those of neither at 0."""
TABLE_LENGTH = 81 * LINE_LENGTH
HALVES_LENGTH = 32 * LINE_LENGTH
EVEN_COUNTER_MASK = 1023 | 1023 << 20 | 1023 << 40
# The columns of the plan. The planes follow their count.
WIDTH, ORTHOGONAL, MIN_THRESHOLD, PARTITIONED, BETA, POINTS, FIRST_TAP, START, BLOCKS, GAIN, PLANES = range(
    11
)
# The rows of the workspace: up to 24 neighbours come first.
TOTAL, ABOVE, BELOW, CLASS, CHANGES = 24, 25, 26, 27, 28


@inline
def sample_ring(pixels: U8_1, start: int, width: int, taps: I32_2, workspace: I16_1) -> None:
    """Also sums the neighbourhood, in eighths of a grey level: 25 x 255 x 8 fits an unsigned lane."""
    for i in range(BLOCK):
        workspace[TOTAL * BLOCK + i] = pixels[start + i] * 8
    for p in range(len(taps)):
        sample_block(pixels, start, width, taps[p], workspace[p * BLOCK :], BLOCK)
    for p in range(0, len(taps), 4):
        for i in range(BLOCK):
            offset = p * BLOCK + i
            first = np.uint16(np.uint16(workspace[offset]) + np.uint16(workspace[offset + BLOCK]) + 8)
            second = np.uint16(
                np.uint16(workspace[offset + 2 * BLOCK]) + np.uint16(workspace[offset + 3 * BLOCK]) + 8
            )
            workspace[TOTAL * BLOCK + i] += np.int16((first >> 4) + (second >> 4))


@inline
def set_thresholds(
    pixels: U8_1, start: int, gain: int, min_threshold: int, low: int, high: int, workspace: I16_1
) -> None:
    """A neighbour is in the upper half if over ABOVE, and in the lower half unless over BELOW."""
    for i in range(BLOCK):
        total = np.uint16(workspace[TOTAL * BLOCK + i])
        scaled = np.uint16(np.uint32(np.uint32(total) * np.uint16(gain)) >> 16)
        tau = max(np.int16(np.int16(scaled >> 6) * WEIGHT_SCALE), np.int16(min_threshold))
        centre = np.int16(pixels[start + i] * WEIGHT_SCALE)
        above = np.int16(centre + min(np.int16(tau - 1), np.int16(32767 - centre)))
        below = np.int16(centre - tau)
        workspace[ABOVE * BLOCK + i] = above
        workspace[BELOW * BLOCK + i] = min(above, below)
        workspace[CLASS * BLOCK + i] = (CONCAVE * (total < np.uint16(low))) ^ (
            CONVEX * (total >= np.uint16(high))
        )


@inline
def code_orthogonal(workspace: I16_1, group: int, quarter: int, base: int, plane: U16_1) -> None:
    for i in range(BLOCK):
        above, below = workspace[ABOVE * BLOCK + i], workspace[BELOW * BLOCK + i]
        code, weight = np.int16(workspace[CLASS * BLOCK + i] + base), LINE_LENGTH
        for k in range(4):
            sample = workspace[(group + k * quarter) * BLOCK + i]
            code = np.int16(code + weight) if sample > above else code
            code = np.int16(code + weight) if sample > below else code
            weight *= 3
        plane[i] = code


@inline
def code_uniform(workspace: I16_1, lower: int, points: int, base: int, plane: U16_1) -> None:
    limits = (ABOVE + lower) * BLOCK
    for i in range(BLOCK):
        plane[i] = workspace[i] > workspace[limits + i]
        workspace[CHANGES * BLOCK + i] = 0
    # The change from the last bit to the first never decides whether there are more than two.
    for p in range(1, points):
        for i in range(BLOCK):
            bit = workspace[p * BLOCK + i] > workspace[limits + i]
            plane[i] += np.uint16(bit)
            workspace[CHANGES * BLOCK + i] += np.int16(
                bit != (workspace[(p - 1) * BLOCK + i] > workspace[limits + i])
            )
    for i in range(BLOCK):
        ones = np.int16(points - plane[i]) if lower else np.int16(plane[i])
        plane[i] = (
            compute_riu2_code(ones, workspace[CHANGES * BLOCK + i], points) * LINE_LENGTH
            + workspace[CLASS * BLOCK + i]
            + base
        )


@inline
def count_codes(codes: U16_1, increments: I64_1, pairs: int, table: I64_1) -> None:
    """Neighbouring pixels often share a code, and an addition waits for the last one to the same counter.

    Interleaving several planes hides that latency.
    """
    for i in range(BLOCK):
        for pair in range(pairs):
            increment = increments[pair * BLOCK + i]
            first, second = codes[2 * pair * BLOCK + i], codes[(2 * pair + 1) * BLOCK + i]
            table[first] += increment
            table[second] += increment


@inline
def split_halves(table: I64_1, halves: I64_1) -> None:
    """Convert 81 ternary codes to 16 upper and 16 lower ones, two digits at a time."""
    for high in range(9):
        upper = LINE_LENGTH * (4 * (high % 3 == 2) + 8 * (high // 3 == 2))
        lower = LINE_LENGTH * (16 + 4 * (high % 3 == 0) + 8 * (high // 3 == 0))
        for c in range(LINE_LENGTH):
            offset = high * 9 * LINE_LENGTH + c
            t0, t1, t2 = table[offset], table[offset + LINE_LENGTH], table[offset + 2 * LINE_LENGTH]
            t3, t4, t5 = (
                table[offset + 3 * LINE_LENGTH],
                table[offset + 4 * LINE_LENGTH],
                table[offset + 5 * LINE_LENGTH],
            )
            t6, t7, t8 = (
                table[offset + 6 * LINE_LENGTH],
                table[offset + 7 * LINE_LENGTH],
                table[offset + 8 * LINE_LENGTH],
            )
            halves[upper + c] += t0 + t1 + t3 + t4
            halves[upper + LINE_LENGTH + c] += t2 + t5
            halves[upper + 2 * LINE_LENGTH + c] += t6 + t7
            halves[upper + 3 * LINE_LENGTH + c] += t8
            halves[lower + c] += t4 + t5 + t7 + t8
            halves[lower + LINE_LENGTH + c] += t3 + t6
            halves[lower + 2 * LINE_LENGTH + c] += t1 + t2
            halves[lower + 3 * LINE_LENGTH + c] += t0


@inline
def widen_counters(counts: I64_1, totals: I64_1) -> None:
    """Add a strip's counts to 20-bit counters, three to a word.

    Each offset is summed with the next, so offset 2 holds all concave pixels and offset 4 all convex ones.
    """
    for i in range(HALVES_LENGTH):
        merged_counts = counts[i] + counts[i + 2]
        totals[i] += merged_counts & EVEN_COUNTER_MASK
        totals[HALVES_LENGTH + i] += merged_counts >> 10 & EVEN_COUNTER_MASK


@inline
def clear_words(words: I64_1, length: int) -> None:
    for i in range(length):
        words[i] = 0


@inline
def flush_counters(table: I64_1, orthogonal: int, halves: I64_1, totals: I64_1) -> None:
    pairs = len(table) // TABLE_LENGTH
    if orthogonal:
        clear_words(halves, len(halves))
        for pair in range(pairs):
            split_halves(table[pair * TABLE_LENGTH :], halves[pair * HALVES_LENGTH :])
    for pair in range(pairs):
        if orthogonal:
            widen_counters(halves[pair * HALVES_LENGTH :], totals[2 * pair * HALVES_LENGTH :])
        else:
            widen_counters(table[pair * TABLE_LENGTH :], totals[2 * pair * HALVES_LENGTH :])
    clear_words(table, len(table))


@inline
def code_block(
    pixels: U8_1, block: int, limits: I32_2, plan: I32_2, taps: I32_2, workspace: I16_1, codes: U16_1
) -> int:
    """Code the block with index `block` of each radius that has one. Return the number of planes."""
    processed_count = 0
    for r in range(len(plan)):
        radius_plan = plan[r]
        if block >= radius_plan[BLOCKS]:
            break
        offset, points = radius_plan[START] + block * BLOCK, radius_plan[POINTS]
        sample_ring(
            pixels,
            offset,
            radius_plan[WIDTH],
            taps[radius_plan[FIRST_TAP] : radius_plan[FIRST_TAP] + points],
            workspace,
        )
        set_thresholds(
            pixels,
            offset,
            radius_plan[GAIN],
            radius_plan[MIN_THRESHOLD],
            limits[r, 0],
            limits[r, 1],
            workspace,
        )
        for plane in range(radius_plan[PLANES]):
            plane_id, base = (
                radius_plan[PLANES + 1 + plane],
                (processed_count >> 1) * TABLE_LENGTH + (processed_count & 1),
            )
            if radius_plan[ORTHOGONAL]:
                code_orthogonal(workspace, plane_id, points >> 2, base, codes[processed_count * BLOCK :])
            else:
                code_uniform(workspace, plane_id, points, base, codes[processed_count * BLOCK :])
            processed_count += 1
    return processed_count


@kernel
def local_patterns(
    chips: U8_3,
    plan: I32_2,
    taps: I32_2,
    increments: I64_2,
    bit_offsets: U32_1,
    scales: F32_1,
    pixels: U8_1,
    limits: I32_2,
    workspace: I16_1,
    codes: U16_1,
    table: I64_1,
    halves: I64_1,
    totals: I64_1,
    out: F32_2,
) -> None:
    """`PatternPlan` documents the arguments up to `scales`. `table` is all zeros on entry and on exit."""
    area = chips.shape[1] * chips.shape[2]
    for n in range(len(chips)):
        chip, grey_sum = chips[n].flat, np.int32(0)
        for i in range(area):
            pixels[i] = chip[i]
            grey_sum = np.int32(grey_sum + chip[i])
        for r in range(len(plan)):
            mean, unit = np.int64(grey_sum) * 8 * (plan[r, POINTS] + 1), 1000 * area
            for side in range(2):
                limit = (mean * (1000 + (2 * side - 1) * plan[r, BETA]) + unit - 1) // unit
                limits[r, side] = limit if plan[r, PARTITIONED] else 65535
        clear_words(totals, len(totals))
        blocks = plan[0, BLOCKS]
        for block in range(blocks):
            pairs, processed_count = code_block(pixels, block, limits, plan, taps, workspace, codes) >> 1, 0
            while processed_count < pairs:
                pair_codes, block_increments = (
                    codes[2 * processed_count * BLOCK :],
                    increments[block, processed_count * BLOCK :],
                )
                if pairs - processed_count >= 3:
                    count_codes(pair_codes, block_increments, 3, table)
                elif pairs - processed_count == 2:
                    count_codes(pair_codes, block_increments, 2, table)
                else:
                    count_codes(pair_codes, block_increments, 1, table)
                processed_count += 3
            if block % BLOCKS_PER_STRIP == BLOCKS_PER_STRIP - 1 or block == blocks - 1:
                flush_counters(table, plan[0, ORTHOGONAL], halves, totals)
        for j in range(len(bit_offsets)):
            bit_offset = bit_offsets[j]
            counter = totals[bit_offset >> 6] >> (bit_offset & 63) & 0xFFFFF
            out[n, j] = np.float32(np.int32(counter)) * scales[j]
