"""Frame signatures (two projection profiles and a thumbnail), and the shift and change between two of them."""

import numpy as np

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import I16_1, I16_2, I32_1, U8_1, U8_2, U16_1, inline, kernel

FIXED_POINT_SCALE = 16
"""Signature units per grey level."""
NOISE_GRADIENT = 1.5 * FIXED_POINT_SCALE
"""Gradients between cells below this count as noise."""


@inline
def _get_stride(size: int) -> int:
    return (size + abi.PROFILE_SIZE - 1) // abi.PROFILE_SIZE


@inline
def _get_cell_size(height: int, width: int) -> int:
    """Return the thumbnail's cell size in pixels: a multiple of the row stride."""
    step = _get_stride(height)
    return max((max(height, width) + abi.THUMBNAIL_SIZE * step - 1) // (abi.THUMBNAIL_SIZE * step) * step, 4)


@inline
def _add_row(line: U8_1, strip_sums: U16_1) -> int:
    """Add a row to `strip_sums` and return its sum, in runs short enough for 16-bit lanes."""
    total = 0
    for run in range((len(line) + 255) >> 8):
        part, sums = line[run << 8 : (run + 1) << 8], strip_sums[run << 8 :]
        partial = np.uint16(0)
        for x in range(len(part)):
            sums[x] = np.uint16(sums[x] + part[x])
            partial = np.uint16(partial + part[x])
        total += int(partial)
    return total


@inline
def _compute_gradients(sums: I32_1, depth: int, profile: I16_1) -> None:
    """Differentiate over several lines, which cancels offset changes and fixed-pattern stripes."""
    step = _get_stride(len(sums))
    count = len(sums) // step
    if step > 1:
        for i in range(count):
            total = 0
            for j in range(step):
                total += sums[i * step + j]
            sums[i] = total
    scale = np.float32(FIXED_POINT_SCALE) / np.float32(depth * step)
    for i in range(count - 5):
        gradient = np.int32(sums[i + 3] + sums[i + 4] + sums[i + 5] - sums[i] - sums[i + 1] - sums[i + 2])
        profile[i] = np.int32(np.float32(gradient) * scale)


@kernel
def compute_frame_signature(image: U8_2, strip_sums: U16_1, sums: I32_1, signature: I16_2) -> None:
    """Read at most PROFILE_SIZE rows. `strip_sums` holds a row, and `sums` a row and a column."""
    height, width = image.shape
    cell, step = _get_cell_size(height, width), _get_stride(height)
    count, depth = height // step, cell // step
    columns, rows = sums[:width], sums[width : width + count]
    scale = np.float32(FIXED_POINT_SCALE) / np.float32(cell * depth)
    for x in range(width):
        columns[x] = 0
    for strip in range((count + depth - 1) // depth):
        for x in range(width):
            strip_sums[x] = 0
        for y in range(strip * depth, min(strip * depth + depth, count)):
            rows[y] = _add_row(image[y * step], strip_sums)
        for x in range(width):
            columns[x] = np.int32(columns[x] + strip_sums[x])
        if strip < height // cell:
            for i in range(width // cell):  # scalar: a cell's sum is too short to vectorise
                block = np.uint32(0)
                for j in range(cell):
                    block = np.uint32(block + strip_sums[i * cell + j])
                signature[abi.THUMBNAIL + strip, i] = np.int32(np.float32(block) * scale)
    _compute_gradients(columns, count, signature[abi.COLUMN_PROFILE])
    _compute_gradients(rows, width, signature[abi.ROW_PROFILE])


@inline
def _compute_l1_distance(a: I16_1, b: I16_1) -> int:
    total = np.int32(0)
    for i in range(len(a)):
        total = np.int32(total + np.uint16(max(a[i], b[i]) - min(a[i], b[i])))
    return int(total)


@inline
def estimate_profile_shift(before: I16_1, after: I16_1, size: int) -> int:
    """Return the shift in pixels along one axis, up to an eighth of `size`; 0 if there is no clear minimum."""
    step = _get_stride(size)
    count = size // step - 5
    radius = count // 8
    length = count - 2 * radius
    if length > 32:
        length -= length % 16  # whole vectors
    middle = before[radius : radius + length]
    best, min_distance, total = 0, _compute_l1_distance(middle, after[radius : radius + length]), 0
    for start in range(2 * radius + 1):
        distance = _compute_l1_distance(middle, after[start : start + length])
        total += distance
        if distance < min_distance:
            best, min_distance = start - radius, distance
    return best * step if 10 * min_distance * (2 * radius + 1) < 6 * total else 0


@inline
def _compute_change_at(before: I16_2, after: I16_2, rows: int, columns: int, right: int, down: int) -> float:
    left, length = max(-right, 0), columns - abs(right) - 1
    difference_sum, magnitude_sum, count = np.int32(0), np.int32(0), 0
    for y in range(max(-down, 0), rows - max(down, 0) - 1):
        a, next_a = before[abi.THUMBNAIL + y, left:], before[abi.THUMBNAIL + y + 1, left:]
        b, next_b = (
            after[abi.THUMBNAIL + y + down, left + right :],
            after[abi.THUMBNAIL + y + down + 1, left + right :],
        )
        for x in range(length):
            ax, ay = np.int16(a[x + 1] - a[x]), np.int16(next_a[x] - a[x])
            bx, by = np.int16(b[x + 1] - b[x]), np.int16(next_b[x] - b[x])
            difference_sum = np.int32(difference_sum + abs(np.int16(ax - bx)) + abs(np.int16(ay - by)))
            magnitude_sum = np.int32(magnitude_sum + np.int16(abs(ax) + abs(ay) + abs(bx) + abs(by)))
        count += max(length, 0)
    return float(difference_sum / (magnitude_sum + 2 * NOISE_GRADIENT * count + 1))


@inline
def compute_image_change(before: I16_2, after: I16_2, height: int, width: int, dx: int, dy: int) -> float:
    """Return the thumbnails' relative gradient difference: 0 if equal or featureless, about 0.7 if unrelated."""
    cell = _get_cell_size(height, width)
    rows, columns = height // cell, width // cell
    change = _compute_change_at(before, after, rows, columns, 0, 0)
    right, down = (2 * dx + cell) // (2 * cell), (2 * dy + cell) // (2 * cell)
    if right != 0 or down != 0:
        change = min(change, _compute_change_at(before, after, rows, columns, right, down))
    return change


@inline
def is_explained_by_shift(before: I16_2, after: I16_2, height: int, width: int, max_change: float) -> bool:
    """Return whether some shift of a few cells explains the change, where the profiles found none."""
    cell = _get_cell_size(height, width)
    rows, columns = height // cell, width // cell
    radius = min(rows, columns) // 8
    for down in range(-radius, radius + 1):
        for right in range(-radius, radius + 1):
            if _compute_change_at(before, after, rows, columns, right, down) < max_change:
                return True
    return False
