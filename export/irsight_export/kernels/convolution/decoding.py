"""Decode the network's output tensor to scored boxes. See `irsight.finders.cnn.decoding`."""

import math

import numpy as np

from irsight.native import detection_abi as abi
from irsight.native.convolution_abi import TILE_ASPECT
from irsight_export.kernels.abi import F32_1, F32_2, F32_3, F64_1, I32_2, I64_1, U8_2, inline, kernel

NEGLIGIBLE_LOGIT = -12.0
MAX_LOG_ODDS = 9.0


@inline
def _decode_interval(centre: float, log_size: float, parameters: F64_1) -> tuple[float, float]:
    """Return the start and the length of a box along one axis, in the level's pixels."""
    size = parameters[abi.SIZE_SCALE] * math.exp(min(max(log_size, -abi.MAX_LOG_SIZE), abi.MAX_LOG_SIZE))
    return centre - 0.5 * size, size


@inline
def _decode_cell(
    values: F32_1, step: int, row: int, column: int, parameters: F64_1, detection: F32_1
) -> bool:
    """Fill `detection` from every `step`-th element of `values`. Returns whether its box is valid."""
    class_count = len(detection) - abi.FIRST_CLASS
    first = class_count * step
    cell_size, offset_scale = parameters[abi.CELL_SIZE], parameters[abi.OFFSET_SCALE]
    centre_x = (column + 0.5) * cell_size + values[first] * offset_scale
    centre_y = (row + 0.5) * cell_size + values[first + step] * offset_scale
    x, width = _decode_interval(centre_x, values[first + 2 * step], parameters)
    y, height = _decode_interval(centre_y, values[first + 3 * step], parameters)
    if not parameters[abi.MIN_SIDE] <= max(width, height) <= parameters[abi.MAX_SIDE]:
        return False
    left, top = max(x * parameters[abi.SCALE_X], 0.0), max(y * parameters[abi.SCALE_Y], 0.0)
    right = min((x + width) * parameters[abi.SCALE_X], parameters[abi.FRAME_WIDTH])
    bottom = min((y + height) * parameters[abi.SCALE_Y], parameters[abi.FRAME_HEIGHT])
    if min(right - left, bottom - top) < abi.MIN_BOX_SIDE:
        return False
    detection[abi.X], detection[abi.Y] = left, top
    detection[abi.WIDTH], detection[abi.HEIGHT] = right - left, bottom - top
    total, label = 0.0, 0
    for index in range(class_count):
        logit = np.float64(values[index * step])
        probability = 1 / (1 + math.exp(-logit)) if logit > NEGLIGIBLE_LOGIT else 0.0
        detection[abi.FIRST_CLASS + index] = probability
        total += probability
        if logit > values[label * step]:
            label = index
    detection[abi.LOG_ODDS] = min(values[label * step], MAX_LOG_ODDS)
    detection[abi.SCORE], detection[abi.LABEL] = detection[abi.FIRST_CLASS + label], label
    for index in range(class_count):
        detection[abi.FIRST_CLASS + index] /= total
    return True


@inline
def _collect_cells(
    output: F32_3,
    flags: U8_2,
    step: int,
    logit_count: int,
    threshold: float,
    tile_mask: U8_2,
    window: I64_1,
    indices: I32_2,
    logits: F32_1,
) -> int:
    """List the (row, column, shuffle index) and the highest logit of each cell that reaches `threshold`."""
    tile_height = output.shape[0] // len(tile_mask)
    tile_width, count = TILE_ASPECT * tile_height, 0
    for y in range(window[abi.TOP], window[abi.BOTTOM]):
        mask, row = tile_mask[y // tile_height], output[y]
        for tile in range(len(mask)):
            if not mask[tile]:
                continue
            for x in range(
                max(tile * tile_width, window[abi.LEFT]), min((tile + 1) * tile_width, window[abi.RIGHT])
            ):
                if not flags[y, x]:
                    continue
                for cell in range(step):
                    highest, index = row[x, cell], cell + step
                    while index < logit_count:
                        highest, index = max(highest, row[x, index]), index + step
                    indices[count, 0], indices[count, 1], indices[count, 2], logits[count] = (
                        y,
                        x,
                        cell,
                        highest,
                    )
                    count += highest >= threshold
    return count


@inline
def _raise_threshold(logits: F32_1, threshold: float) -> float:
    """Raise `threshold` in steps, up to WEAK_LOGIT, until at most MAX_WEAK_CELLS of `logits` reach it."""
    while threshold < abi.WEAK_LOGIT:
        count = np.int32(0)
        for index in range(len(logits)):
            count = np.int32(count + (logits[index] >= threshold))
        if count <= abi.MAX_WEAK_CELLS:
            break
        threshold = np.float32(min(threshold + abi.THRESHOLD_STEP, abi.WEAK_LOGIT))
    return threshold


@kernel
def decode_boxes(
    output: F32_3,
    flags: U8_2,
    shuffle: int,
    tile_mask: U8_2,
    window: I64_1,
    parameters: F64_1,
    indices: I32_2,
    logits: F32_1,
    detections: F32_2,
) -> int:
    """Write the boxes in `window` and in the tiles of `tile_mask` to `detections`, and return their count.

    Only pixels whose `flags` are not 0 are read. `indices` (n, 3) and `logits` (n,) are scratch. Like `detections`,
    they need one row per cell of `output`.
    """
    step, threshold = shuffle * shuffle, np.float32(parameters[abi.MIN_LOGIT])
    logit_count = (detections.shape[1] - abi.FIRST_CLASS) * step
    cell_count = _collect_cells(
        output, flags, step, logit_count, threshold, tile_mask, window, indices, logits
    )
    threshold, count = _raise_threshold(logits[:cell_count], threshold), 0
    for index in range(cell_count):
        if logits[index] >= threshold:
            y, x, cell = indices[index, 0], indices[index, 1], indices[index, 2]
            row = (window[abi.ORIGIN_Y] + y) * shuffle + cell // shuffle
            column = (window[abi.ORIGIN_X] + x) * shuffle + cell % shuffle
            count += _decode_cell(output[y, x, cell:], step, row, column, parameters, detections[count])
    return count
