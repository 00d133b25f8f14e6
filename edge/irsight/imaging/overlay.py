"""Detection of on-screen graphics: detail near the border that stays in place while the camera moves.

Nothing is detected without camera motion, so a stationary person before a fixed camera is never masked. Nor
is anything near the centre, where a gimbal holds the target that it follows.
"""

from itertools import product

import numpy as np

from irsight.imaging.polarity import create_thumbnail
from irsight.native import kernels

Region = tuple[float, float, float, float]

_SEARCH_RADIUS = 6
"""In thumbnail pixels."""
_GRID_SIZE = 3
_MIN_MOVED_PATCHES, _MIN_EQUAL_SHIFTS, _MAX_STATIC_PATCHES = 5, 4, 2
_MAX_COST_RATIO = 0.6
"""A shift is significant if its cost is below this fraction of the alternative's."""
_MIN_SIDE = 96
_BORDER_FRACTION, _OFF_CENTRE_FRACTION = 0.2, 0.35
_MAX_INNER_STATIC_BLOCKS = 2
"""More static detail between the border zone and the centre shows that the camera is fixed."""
_MIN_VOTES, _MAX_VOTES = 2, 4
_MAX_REGION_FRACTION = 0.08
_CYCLE_FRAMES = 32
_COMPARISON_AGES = (1, 2, 4, 8, 16, 31)
"""Frames after the reference at which motion is tested: early for a fast camera, late for a slow one."""


def has_camera_moved(reference: np.ndarray, thumbnail: np.ndarray) -> bool:
    """Whether most patches of a 3x3 grid have shifted between two uint8 thumbnails, and shifted alike."""
    height, width = ((side - 2 * _SEARCH_RADIUS) // _GRID_SIZE for side in thumbnail.shape)
    costs = np.empty((2 * _SEARCH_RADIUS + 1,) * 2, np.int64)
    shifts, static_count = [], 0
    for index, (row, column) in enumerate(product(range(_GRID_SIZE), repeat=2)):
        top, left = _SEARCH_RADIUS + row * height, _SEARCH_RADIUS + column * width
        kernels.compare_shifted_patch(reference, thumbnail, top, left, height, width, costs)
        best_cost, unshifted_cost = costs.min(), costs[_SEARCH_RADIUS, _SEARCH_RADIUS]
        if best_cost < _MAX_COST_RATIO * unshifted_cost:
            shifts.append(int(costs.argmin()))
        static_count += best_cost == unshifted_cost < _MAX_COST_RATIO * costs.mean()
        if static_count > _MAX_STATIC_PATCHES or index + 1 - len(shifts) > _GRID_SIZE**2 - _MIN_MOVED_PATCHES:
            return False
    # A crowd also fills the frame with motion, but at different speeds.
    return max(map(shifts.count, shifts)) >= _MIN_EQUAL_SHIFTS


def _mask_outer_blocks(shape: tuple[int, int], fraction: float) -> np.ndarray:
    """Return a bool array that is true within `fraction` of its height or width from its border."""
    mask = np.ones(shape, bool)
    margin_y, margin_x = (round(fraction * side) for side in shape)
    mask[margin_y : shape[0] - margin_y, margin_x : shape[1] - margin_x] = False
    return mask


def _group_blocks(blocks: np.ndarray, block_size: int) -> tuple[Region, ...]:
    """Return the bounds of each group of set blocks, with a margin of one block. Groups span small gaps."""
    unvisited, regions = set(map(tuple, np.argwhere(blocks).tolist())), []
    while unvisited:
        group = [unvisited.pop()]
        for row, column in group:
            neighbours = unvisited.intersection(
                product(range(row - 2, row + 3), range(column - 3, column + 4))
            )
            unvisited -= neighbours
            group += neighbours
        top, left = np.maximum(np.min(group, axis=0) - 1, 0).tolist()
        bottom, right = (np.max(group, axis=0) + 2).tolist()
        if len(group) > 1 and (bottom - top) * (right - left) <= _MAX_REGION_FRACTION * blocks.size:
            regions.append(
                (
                    left * block_size,
                    top * block_size,
                    (right - left) * block_size,
                    (bottom - top) * block_size,
                )
            )
    return tuple(sorted(regions))


class OverlayDetector:
    """Finds the graphics in one continuous video whose first frame is the uint8 (height, width) `image`."""

    def __init__(self, image: np.ndarray) -> None:
        self._regions: tuple[Region, ...] = ()
        self._block_size = 8 * max(1, round(image.shape[1] / 640))
        rows, columns = (side // self._block_size for side in image.shape)
        self._is_near_border = _mask_outer_blocks((rows, columns), _BORDER_FRACTION)
        self._is_off_centre = _mask_outer_blocks((rows, columns), _OFF_CENTRE_FRACTION)
        self._votes = np.zeros((rows, columns), np.int8)
        self._vote_count = self._age = 0
        self._is_comparing = False
        self._set_reference(image)

    def find_regions(self, image: np.ndarray) -> tuple[Region, ...]:
        """Take the next frame, and return the (x, y, width, height) regions of the graphics found so far."""
        self._age += 1
        if self._age >= _CYCLE_FRAMES:
            self._set_reference(image)
        elif (
            self._is_comparing
            and self._age in _COMPARISON_AGES
            and has_camera_moved(self._thumbnail, create_thumbnail(image))
        ):
            self._count_votes(image)
            self._is_comparing = False
            if self._vote_count < _MAX_VOTES:
                self._set_reference(image)
        return self._regions

    def _set_reference(self, image: np.ndarray) -> None:
        self._reference, self._age = image.copy(), 0
        self._thumbnail = create_thumbnail(self._reference)
        self._is_comparing = min(image.shape) >= _MIN_SIDE

    def _count_votes(self, image: np.ndarray) -> None:
        is_static = self._is_off_centre.copy()
        kernels.find_static_blocks(self._reference, image, self._block_size, is_static.view(np.uint8))
        if np.count_nonzero(is_static & ~self._is_near_border) > _MAX_INNER_STATIC_BLOCKS:
            return
        is_static &= self._is_near_border
        was_masked = self._votes >= _MIN_VOTES
        self._votes = np.clip(self._votes + 2 * is_static.view(np.int8) - 1, 0, _MAX_VOTES)
        self._vote_count += 1
        if not np.array_equal(is_masked := self._votes >= _MIN_VOTES, was_masked):
            self._regions = _group_blocks(is_masked, self._block_size)
