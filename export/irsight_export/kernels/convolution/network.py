"""Run a quantised network over the selected tiles of an image. See `irsight.finders.cnn.executor`.

Tensors are stored in one arena as (row, column, channel) bytes with a zero border, so each kernel row is
contiguous. A task computes one tensor in one row of tiles. Every thread calls `run_network` and claims tasks
from a shared counter, so the results do not depend on the number of threads.
"""

import numpy as np

from irsight.native import convolution_abi as abi
from irsight_export.kernels.abi import F32_3, I16_3, I32_1, I32_2, I64_1, I64_2, U8_1, U8_2, inline, kernel
from irsight_export.kernels.convolution.intrinsics import (
    convolve_row,
    get_address,
    has_16_bit_accumulators,
    has_lane_at_least,
    increment_atomically,
    load_atomically,
    yield_processor,
)

MAX_WEIGHT_SUM = np.iinfo(np.int16).max // abi.MAX_ACTIVATION
"""A 16-bit lane cannot overflow while its positive weights, and its negative ones, sum to at most this."""
SPINS_BEFORE_YIELD = 2000


@kernel
def plan_segments(weight_sums: I16_3, totals: I32_1, segments: I64_2) -> int:
    """Split a block's steps into segments, such that no input can overflow a 16-bit accumulator.

    `weight_sums` (kernel rows, steps, n) holds, for each 16-bit lane, the magnitudes of the positive and of the
    negative weights of one step. `totals` (n,) is scratch. Returns the number of segments.
    """
    count = 0
    totals.fill(0)
    for row in range(weight_sums.shape[0]):
        for step in range(weight_sums.shape[1]):
            sums, overflows = weight_sums[row, step], False
            for lane in range(len(totals)):
                totals[lane] += sums[lane]
                overflows |= totals[lane] > MAX_WEIGHT_SUM
            must_widen = overflows and count > 0 and has_16_bit_accumulators() != 0
            if must_widen:
                segments[count - 1, abi.WIDEN] = 1
                for lane in range(len(totals)):
                    totals[lane] = sums[lane]
            if must_widen or step == 0:
                segments[count, abi.KERNEL_ROW], segments[count, abi.WIDEN] = row, 0
                segments[count, abi.START] = step * abi.STEP_BYTES
                count += 1
            segments[count - 1, abi.END] = (step + 1) * abi.STEP_BYTES
    return count


@inline
def _locate(tensor: I64_1, y: int, x: int) -> int:
    return tensor[abi.ORIGIN] + y * tensor[abi.ROW_PITCH] + x * tensor[abi.CHANNELS]


@inline
def _load_input(image: U8_2, top: int, left: int, padding_value: int, target: U8_1) -> None:
    """Fill `target` with the 7-bit pixels of row `top` from column `left`, padded beyond the image."""
    count = max(min(len(target), image.shape[1] - left), 0) if top < image.shape[0] else 0
    if count:
        pixels = image[top, left : left + count]
        for x in range(count):
            target[x] = pixels[x] >> np.uint8(1)
    remainder = target[count:]
    for x in range(len(remainder)):
        remainder[x] = padding_value


@inline
def _add_row(arena: U8_1, tensors: I64_2, tensor: I64_1, y: int, left: int, right: int) -> None:
    source, addend = tensors[tensor[abi.SOURCE]], tensors[tensor[abi.ADDEND]]
    shift = 0
    while addend[abi.TILE_HEIGHT] << shift < tensor[abi.TILE_HEIGHT]:
        shift += 1
    # Eight 7-bit sums fit in a 64-bit word without carries, and the top bit of each marks saturation.
    words, top_bits = arena.view(np.uint64), np.uint64(0x8080808080808080)
    word_count = tensor[abi.CHANNELS] >> 3
    first, output = _locate(source, y, left) >> 3, _locate(tensor, y, left) >> 3
    addend_row = _locate(addend, y >> shift, 0) >> 3
    for x in range(left, right):
        second = addend_row + (x >> shift) * word_count
        for index in range(word_count):
            words[output + index] = words[second + index]
        output += word_count
    count = (right - left) * word_count
    sums, values = words[output - count : output], words[first : first + count]
    for index in range(count):
        total = sums[index] + values[index]
        saturated = total & top_bits
        sums[index] = (total | (saturated - (saturated >> np.uint64(7)))) & ~top_bits


@inline
def _convolve(
    arena: U8_1,
    output: F32_3,
    tensors: I64_2,
    blocks: I64_2,
    segments: I64_2,
    packed: U8_1,
    tensor: I64_1,
    region: tuple[int, int, int, int],
) -> None:
    top, bottom, left, right = region
    source, stride, padding = tensors[tensor[abi.SOURCE]], tensor[abi.STRIDE], tensor[abi.PADDING]
    is_output, reach = tensor[abi.OPERATION] == abi.OUTPUT, tensor[abi.KERNEL_SIZE] - padding
    # The row function takes raw addresses, so these reads give the checked library the region's extremes.
    _ = arena[_locate(source, top * stride - padding, left * stride - padding)]
    _ = arena[
        _locate(source, (bottom - 1) * stride + reach - 1, (right - 1) * stride + reach) + abi.STEP_BYTES
    ]
    if is_output:
        _ = output[bottom - 1, right - 1, tensor[abi.CHANNELS] - 1]
    else:
        _ = arena[_locate(tensor, bottom - 1, right) - 1]
    for index in range(tensor[abi.FIRST_BLOCK], tensor[abi.END_BLOCK]):
        block = blocks[index]
        sizes = (
            block[abi.SEGMENT_COUNT],
            right - left,
            stride * source[abi.CHANNELS],
            tensor[abi.CHANNELS] * (4 if is_output else 1),
        )
        for y in range(top, bottom):
            offset = _locate(tensor, y, left) + block[abi.FIRST_CHANNEL]
            pointers = (
                get_address(arena, _locate(source, y * stride - padding, left * stride - padding)),
                get_address(output, offset) if is_output else get_address(arena, offset),
                get_address(packed, block[abi.PACKED_OFFSET]),
                get_address(segments, block[abi.FIRST_SEGMENT] * abi.SEGMENT_COLUMNS),
            )
            convolve_row(block[abi.BLOCK_WIDTH], is_output, pointers, sizes)


@inline
def _flag_pixels(
    output: F32_3, channel_count: int, threshold: float, region: tuple[int, int, int, int], flags: U8_2
) -> None:
    """Flag the pixels in which one of the first channels, rounded up to whole vectors, reaches `threshold`."""
    top, bottom, left, right = region
    for y in range(top, bottom):
        for x in range(left, right):
            is_reached = False
            for vector in range((channel_count + 3) >> 2):
                is_reached |= has_lane_at_least(get_address(output[y, x], 4 * vector), np.float32(threshold))
            flags[y, x] = is_reached


@inline
def _wait_for_task(progress: I32_1, task: int) -> None:
    spin_count = 0
    while not load_atomically(get_address(progress, 1 + task)):
        spin_count += 1
        if spin_count > SPINS_BEFORE_YIELD:
            yield_processor()


@kernel
def run_network(
    image: U8_2,
    image_top: int,
    image_left: int,
    padding_value: int,
    tile_mask: U8_2,
    tensors: I64_2,
    blocks: I64_2,
    segments: I64_2,
    packed: U8_1,
    tasks: I32_2,
    progress: I32_1,
    arena: U8_1,
    output: F32_3,
    flag_channel_count: int,
    flag_threshold: float,
    flags: U8_2,
) -> None:
    """Compute every tensor in the tiles where `tile_mask` is not 0. The other tiles keep their values.

    Each row of `tasks` holds a tensor index, a tile row, and the indices of the earlier tasks that it reads
    (-1 is none). `progress` must start as zeros: it holds the task counter, then one completion flag per task.
    `flags` marks the output pixels to decode, while they are in the cache. Returns once all tasks are complete.
    """
    while True:
        task: int = increment_atomically(get_address(progress, 0))
        if task >= len(tasks):
            break
        tensor, tile_row = tensors[tasks[task, 0]], tasks[task, 1]
        for dependency in tasks[task, 2:]:
            if dependency >= 0:
                _wait_for_task(progress, dependency)
        size, mask, end = tensor[abi.TILE_HEIGHT], tile_mask[tile_row], 0
        while end < len(mask):
            start = end
            while end < len(mask) and mask[end]:
                end += 1
            top, left = tile_row * size, start * size * abi.TILE_ASPECT
            right = min(end * size * abi.TILE_ASPECT, tensor[abi.WIDTH])
            end += 1
            if left >= right:
                continue
            if tensor[abi.OPERATION] == abi.INPUT:
                for y in range(top, top + size):
                    row = arena[_locate(tensor, y, left) : _locate(tensor, y, right)]
                    _load_input(image, image_top + y, image_left + left, padding_value, row)
            elif tensor[abi.OPERATION] == abi.ADDITION:
                for y in range(top, top + size):
                    _add_row(arena, tensors, tensor, y, left, right)
            else:
                region = top, top + size, left, right
                _convolve(arena, output, tensors, blocks, segments, packed, tensor, region)
                if tensor[abi.OPERATION] == abi.OUTPUT:
                    _flag_pixels(output, flag_channel_count, flag_threshold, region, flags)
        increment_atomically(get_address(progress, 1 + task))
    for task in range(len(tasks)):
        _wait_for_task(progress, task)
