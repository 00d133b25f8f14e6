"""A uniform grid over a frame's boxes, which makes association linear in their number."""

import math

from irsight.native.tracking_abi import FRAME_HEIGHT, FRAME_WIDTH, GRID_SIZE, MAX_GRID_SIZE
from irsight_export.kernels.abi import F32_2, F64_1, I32_2, inline
from irsight_export.kernels.boxes import compute_centre
from irsight_export.kernels.tracking.table import NONE

NEXT_BOX, OWNER = 0, 1
"""Rows of `links`: the next box in the same cell, and the track that a box is assigned to."""


@inline
def _get_cell_index(position: float, frame_size: float, grid_size: float) -> int:
    return int(min(max(position * grid_size / frame_size, 0.0), grid_size - 1))


@inline
def get_cell_range(state: F64_1, x: float, y: float, radius: float) -> tuple[int, int, int, int]:
    """Return left, right, top and bottom of the cells within `radius`; right and bottom are exclusive."""
    width, height, size = state[FRAME_WIDTH], state[FRAME_HEIGHT], state[GRID_SIZE]
    left, right = _get_cell_index(x - radius, width, size), _get_cell_index(x + radius, width, size)
    top, bottom = _get_cell_index(y - radius, height, size), _get_cell_index(y + radius, height, size)
    return left, right + 1, top, bottom + 1


@inline
def build_grid(state: F64_1, boxes: F32_2, grid: I32_2, links: I32_2) -> None:
    """Link each box into the list of the cell that holds its centre. `grid` holds the lists' heads."""
    size = min(int(math.sqrt(len(boxes))) + 1, MAX_GRID_SIZE)
    state[GRID_SIZE] = size
    for row in range(size):
        for column in range(size):
            grid[row, column] = NONE
    for i in range(len(boxes) - 1, -1, -1):
        x, y = compute_centre(boxes[i])
        column, _, row, _ = get_cell_range(state, x, y, 0.0)
        links[NEXT_BOX, i], links[OWNER, i] = grid[row, column], NONE
        grid[row, column] = i
