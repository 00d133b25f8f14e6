"""Kernels of `irsight.finders.cascade.search`.

A tree has depth 3. The children of node n are 2n + 1 and, where the channel exceeds the threshold, 2n + 2.
"""

import numpy as np

from irsight.native import cascade_abi as abi
from irsight.native.cascade_abi import END_TREE, MAX_PASS_COUNT, REJECTION_THRESHOLD
from irsight_export.kernels.abi import F32_2, I16_1, I32_1, I32_2, U8_1, U8_2, inline, kernel
from irsight_export.kernels.cascade.channels import round_up_to_vectors

TREES_PER_BYTE = 255 // abi.MAX_LEAF


@inline
def _add_tree_dense(channels: U8_1, offsets: I32_1, thresholds: U8_1, leaves: U8_1, partial: U8_1) -> None:
    """Evaluate one tree at every window without branches: all seven tests, then a selection among the leaves."""
    c0, c1, c2 = channels[offsets[0] :], channels[offsets[1] :], channels[offsets[2] :]
    c3, c4, c5, c6 = (
        channels[offsets[3] :],
        channels[offsets[4] :],
        channels[offsets[5] :],
        channels[offsets[6] :],
    )
    t0, t1, t2, t3, t4, t5, t6 = (
        thresholds[0],
        thresholds[1],
        thresholds[2],
        thresholds[3],
        thresholds[4],
        thresholds[5],
        thresholds[6],
    )
    l0, l1, l2, l3 = leaves[0], leaves[1], leaves[2], leaves[3]
    l4, l5, l6, l7 = leaves[4], leaves[5], leaves[6], leaves[7]
    for i in range(len(partial)):
        a, b = _select_branch(c3[i], t3, l0, l1), _select_branch(c4[i], t4, l2, l3)
        c, d = _select_branch(c5[i], t5, l4, l5), _select_branch(c6[i], t6, l6, l7)
        leaf = _select_branch(c0[i], t0, _select_branch(c1[i], t1, a, b), _select_branch(c2[i], t2, c, d))
        partial[i] = np.uint8(partial[i] + leaf)


@inline
def _add_tree_sparse(
    channels: U8_1, offsets: I32_1, thresholds: U8_1, leaves: U8_1, indices: I32_1, scores: I16_1
) -> None:
    root, root_threshold = channels[offsets[0] :], thresholds[0]
    for k in range(len(indices)):
        index = np.int64(indices[k])
        node = np.int64(root[index] > root_threshold)
        node = 2 * node + np.int64(channels[index + offsets[1 + node]] > thresholds[1 + node])
        node = 2 * node + np.int64(channels[index + offsets[3 + node]] > thresholds[3 + node])
        scores[k] += leaves[node]


@inline
def _select_branch(value: np.uint8, threshold: np.uint8, low: np.uint8, high: np.uint8) -> np.uint8:
    return high if value > threshold else low


@inline
def _raise_threshold(scores: I16_1, min_score: int, max_count: int) -> int:
    """Raise `min_score` in growing steps until at most `max_count` scores reach it."""
    step = 4
    while True:
        pass_count, threshold = np.int32(0), np.int16(min(min_score, 32767))
        for i in range(len(scores)):
            pass_count = np.int32(pass_count + (scores[i] >= threshold))
        if pass_count <= max_count:
            return min_score
        min_score += step
        step += step >> 2


@kernel
def scan_windows(
    channels: U8_1,
    offsets: I32_2,
    thresholds: U8_2,
    leaves: U8_2,
    stages: I32_2,
    row_count: int,
    column_count: int,
    stride: int,
    partial: U8_1,
    dense: I16_1,
    indices: I32_1,
    scores: I16_1,
) -> int:
    """Write the surviving windows to `indices` and `scores`, and return their count.

    The first stage runs on every window as vector code; the later ones gather, so they are scalar.
    """
    count = row_count * stride
    for chunk in range((count + len(partial) - 1) // len(partial)):
        first = chunk * len(partial)
        total = dense[first : min(first + len(partial), round_up_to_vectors(count))]
        byte_sums = partial[: len(total)]
        for i in range(len(byte_sums)):
            total[i], byte_sums[i] = 0, 0
        for tree in range(stages[0, END_TREE]):
            _add_tree_dense(channels[first:], offsets[tree], thresholds[tree], leaves[tree], byte_sums)
            if tree % TREES_PER_BYTE == TREES_PER_BYTE - 1 or tree == stages[0, END_TREE] - 1:
                for i in range(len(byte_sums)):
                    total[i], byte_sums[i] = total[i] + byte_sums[i], 0
    for row in range(row_count):
        for i in range(row * stride + column_count, (row + 1) * stride):
            dense[i] = -1
    min_score, survivor_count = (
        _raise_threshold(dense[:count], stages[0, REJECTION_THRESHOLD], stages[0, MAX_PASS_COUNT]),
        0,
    )
    for i in range(count):
        indices[survivor_count] = i
        survivor_count += dense[i] >= min_score
    for k in range(survivor_count):
        scores[k] = dense[indices[k]]
    for stage in range(1, len(stages)):
        for tree in range(stages[stage - 1, END_TREE], stages[stage, END_TREE]):
            _add_tree_sparse(
                channels, offsets[tree], thresholds[tree], leaves[tree], indices[:survivor_count], scores
            )
        min_score, kept_count = (
            _raise_threshold(
                scores[:survivor_count], stages[stage, REJECTION_THRESHOLD], stages[stage, MAX_PASS_COUNT]
            ),
            0,
        )
        for k in range(survivor_count):
            indices[kept_count], scores[kept_count] = indices[k], scores[k]
            kept_count += scores[k] >= min_score
        survivor_count = kept_count
    return survivor_count


@kernel
def find_peak_windows(
    indices: I32_1,
    scores: I16_1,
    stride: int,
    top: int,
    cell_size: int,
    height: int,
    width: int,
    dense: I16_1,
    peaks: F32_2,
) -> int:
    """Write the windows whose scores are local maxima to `peaks`, and return their count."""
    for k in range(len(indices)):
        for row in range(3):
            index = indices[k] + row * stride
            dense[index] = dense[index + 1] = dense[index + 2] = -1
    for k in range(len(indices)):
        dense[indices[k] + stride + 1] = scores[k]
    count = 0
    for k in range(len(indices)):
        index = indices[k] + stride + 1
        before = max(
            dense[index - stride - 1], dense[index - stride], dense[index - stride + 1], dense[index - 1]
        )
        after = max(
            dense[index + stride + 1], dense[index + stride], dense[index + stride - 1], dense[index + 1]
        )
        if scores[k] > before and scores[k] >= after:
            peak = peaks[count]
            peak[abi.SCORE], peak[abi.WIDTH], peak[abi.HEIGHT] = (
                scores[k],
                width * cell_size,
                height * cell_size,
            )
            peak[abi.X] = (indices[k] % stride - width // 2) * cell_size
            peak[abi.Y] = (indices[k] // stride + top - height // 2) * cell_size
            count += 1
    return count
