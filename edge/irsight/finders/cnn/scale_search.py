"""The search of a frame at one working scale: resizing, the pyramid levels, and their tiles."""

import math
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from irsight.core.errors import InputError
from irsight.finders.cnn.level import Level
from irsight.finders.cnn.tile_selection import TileSelector
from irsight.finders.nms import MAX_INPUT_COUNT, NonMaximumSuppressor
from irsight.imaging.resize import Resizer
from irsight.native import kernels
from irsight.native.detection_abi import FIRST_CLASS, SCORE
from irsight.utils.thread_pool import ThreadPool

if TYPE_CHECKING:
    from irsight.finders.cnn.finder import CnnFinder

MAX_CANDIDATES = 2048
MAX_WORKING_PIXELS = 1 << 28
MIN_LEVEL_SIDE = 8
PART_FRACTION = 0.8
"""Fine pyramid levels detect parts of near objects, so a box this far inside a kept box is dropped."""
SNAP_TOLERANCE = 0.05
"""A resized side moves by up to this fraction to fill whole tiles."""
TILE_MARGIN = 12
"""A change or a track within this many level pixels of a tile concerns that tile."""


def compute_working_shape(frame_shape: tuple[int, int], scale: float, alignment: int) -> tuple[int, int]:
    """Return the (height, width) of a frame resized by about `scale`."""
    if scale == 1:
        return frame_shape

    def resize_side(side: int) -> int:
        snapped = round(side * scale / alignment) * alignment
        return snapped if abs(snapped / (side * scale) - 1) <= SNAP_TOLERANCE else max(round(side * scale), 1)

    return resize_side(frame_shape[0]), resize_side(frame_shape[1])


class ScaleSearch:
    """Searches frames of `frame_shape` after resizing them to `shape`, both (height, width).

    Attributes:
        tiles: The state of all levels' tiles, in one flat array.
        area: The pixels that the network processes for a whole frame.
        keeps_tiles: Whether the tensors cover the whole frame, so that tiles can be skipped or reused.
    """

    def __init__(
        self,
        finder: "CnnFinder",
        frame_shape: tuple[int, int],
        shape: tuple[int, int],
        thread_pool: ThreadPool,
    ) -> None:
        if math.prod(shape) > MAX_WORKING_PIXELS:
            raise InputError(
                f"the resized frame of {shape[1]}x{shape[0]} pixels exceeds {MAX_WORKING_PIXELS >> 20} "
                "megapixels; use a smaller `scale`"
            )
        self._decoding = finder.decoding
        self._part_fraction = PART_FRACTION if finder.level_count > 1 else math.inf
        self._resizer = None if shape == frame_shape else Resizer(frame_shape, shape)
        level_count = max(sum(min(shape) >> k >= MIN_LEVEL_SIDE for k in range(finder.level_count)), 1)
        shapes = [(shape[0] >> k, shape[1] >> k) for k in range(level_count)]
        low, high = finder.box_size_band
        self._levels = [
            Level(
                finder,
                shapes[k],
                frame_shape,
                (frame_shape[0] / shape[0] * 2**k, frame_shape[1] / shape[1] * 2**k),
                (low if k else 0, high if k < level_count - 1 else math.inf),
                thread_pool,
            )
            for k in range(level_count)
        ]
        self._pyramid = np.empty(math.prod(shape) // 3 + 1 if level_count > 1 else 0, np.uint8)
        self._level_images = _split_flat(self._pyramid, shapes[1:])
        self.area = sum(level.area for level in self._levels)
        self.keeps_tiles = len(self._levels[0].windows) == 1
        self.scale = shape[1] / frame_shape[1]
        self.tiles = TileSelector(
            np.concatenate([level.list_tile_boxes(TILE_MARGIN) for level in self._levels]),
            np.concatenate([level.list_tile_areas() for level in self._levels]),
        )
        tile_shapes = [level.tile_shape for level in self._levels]
        self._selected_masks = _split_flat(self.tiles.is_selected.view(np.uint8), tile_shapes)
        self._valid_masks = _split_flat(self.tiles.is_valid.view(np.uint8), tile_shapes)
        capacity = sum(level.cell_count for level in self._levels) + MAX_INPUT_COUNT
        self._detections = np.empty((capacity, FIRST_CLASS + finder.class_count), np.float32)
        self._suppressor = NonMaximumSuppressor(capacity, self._detections.shape[1], MAX_CANDIDATES)
        self._count = self._omitted_count = 0

    def scan(self, grey: np.ndarray) -> None:
        """Compute the selected tiles of a uint8 frame, and decode the valid ones."""
        image = self._resizer.resize(grey) if self._resizer else grey
        if self._level_images:
            kernels.build_pyramid(image, self._pyramid)
        self._count = self._omitted_count = 0
        for level, level_image, selected, valid in zip(
            self._levels, (image, *self._level_images), self._selected_masks, self._valid_masks, strict=True
        ):
            for window in level.windows:
                if self._count + level.cell_count > len(self._detections):
                    self._discard_weakest()
                free_rows = self._detections[self._count :]
                self._count += level.search_window(level_image, window, selected, valid, free_rows)

    def merge_detections(self) -> tuple[np.ndarray, int]:
        """Return the last scan's detection rows after non-maximum suppression, and the number omitted."""
        decoding = self._decoding
        rows, omitted_count = self._suppressor.suppress(
            self._detections[: self._count],
            decoding.iou_threshold,
            decoding.cross_class_iou_threshold,
            self._part_fraction,
        )
        return rows, omitted_count + self._omitted_count

    def _discard_weakest(self) -> None:
        order = np.argsort(-self._detections[: self._count, SCORE], kind="stable")[:MAX_INPUT_COUNT]
        self._detections[: len(order)] = self._detections[order]
        self._omitted_count += self._count - len(order)
        self._count = len(order)


def _split_flat(flat: np.ndarray, shapes: list[tuple[int, int]]) -> list[np.ndarray]:
    """Return consecutive views of `flat` with the given shapes."""
    starts = accumulate(map(math.prod, shapes), initial=0)
    return [
        flat[start:][: math.prod(shape)].reshape(shape) for start, shape in zip(starts, shapes, strict=False)
    ]
