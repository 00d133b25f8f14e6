"""Kernels of `irsight.imaging.overlay`."""

import numpy as np

from irsight_export.kernels.abi import I64_2, U8_2, inline, kernel

MIN_RANGE = 40
"""The intensity range of a block that can hold graphics."""
MIN_GRADIENT = 10
"""The RMS central difference of such a block, in the direction in which it is smallest."""
MIN_CORRELATION = 0.95


@kernel
def compare_shifted_patch(
    reference: U8_2, image: U8_2, top: int, left: int, height: int, width: int, costs: I64_2
) -> None:
    """Fill `costs` with the variance of a patch's difference at each shift, times its squared pixel count.

    The centre of `costs` is the zero shift. The patch must stay inside the image at every shift.
    """
    radius = len(costs) // 2
    for shift_y in range(len(costs)):
        for shift_x in range(len(costs)):
            total = squares = np.int32(0)
            for y in range(top, top + height):
                first, second = reference[y, left:], image[y + shift_y - radius, left + shift_x - radius :]
                for x in range(width):
                    difference = np.int32(np.int32(first[x]) - np.int32(second[x]))
                    total, squares = np.int32(total + difference), np.int32(squares + difference * difference)
            costs[shift_y, shift_x] = height * width * np.int64(squares) - np.int64(total) * np.int64(total)


@inline
def _is_static_corner(reference: U8_2, image: U8_2, top: int, left: int, size: int) -> bool:
    xx = yy = xy = reference_energy = product = 0
    for y in range(max(top, 1), min(top + size, image.shape[0] - 1)):
        for x in range(max(left, 1), min(left + size, image.shape[1] - 1)):
            dx = np.int64(image[y, x + 1]) - np.int64(image[y, x - 1])
            dy = np.int64(image[y + 1, x]) - np.int64(image[y - 1, x])
            reference_dx = np.int64(reference[y, x + 1]) - np.int64(reference[y, x - 1])
            reference_dy = np.int64(reference[y + 1, x]) - np.int64(reference[y - 1, x])
            xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
            reference_energy += reference_dx * reference_dx + reference_dy * reference_dy
            product += dx * reference_dx + dy * reference_dy
    # A straight edge looks static when the camera moves along it, so both eigenvalues must be large.
    min_eigenvalue = (xx + yy - np.sqrt(np.float64((xx - yy) * (xx - yy) + 4 * xy * xy))) / 2
    is_corner = min_eigenvalue >= MIN_GRADIENT * MIN_GRADIENT * size * size
    return is_corner and product >= MIN_CORRELATION * np.sqrt(np.float64((xx + yy) * reference_energy))


@kernel
def find_static_blocks(reference: U8_2, image: U8_2, size: int, blocks: U8_2) -> None:
    """Clear each set entry of `blocks` unless its `size` x `size` pixels hold a corner that has not changed."""
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            if blocks[row, column]:
                low, high = np.uint8(255), np.uint8(0)
                for y in range(row * size, (row + 1) * size):
                    for x in range(column * size, (column + 1) * size):
                        low, high = min(low, image[y, x]), max(high, image[y, x])
                blocks[row, column] = high - low >= MIN_RANGE and _is_static_corner(
                    reference, image, row * size, column * size, size
                )
