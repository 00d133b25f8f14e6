"""One level of the finder's pyramid: its network tensors, and the decoding of their output."""

import math
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from irsight.finders.cnn.executor import NetworkExecutor
from irsight.finders.cnn.packing import round_up
from irsight.native import detection_abi as abi
from irsight.native import kernels
from irsight.native.convolution_abi import TILE_ASPECT
from irsight.utils.thread_pool import ThreadPool

if TYPE_CHECKING:
    from irsight.finders.cnn.finder import CnnFinder

MAX_WINDOW_SIDE = 1792
"""A larger level is processed in overlapping windows, which bounds the memory and gives the same cells."""
MAX_OVERLAP = 512


class Level:
    """Runs the network on images of `shape` (height, width).

    Args:
        frame_shape: The (height, width) of the frame that the boxes refer to.
        pixel_size: The (height, width) of one pixel of this level, in frame pixels.
        side_range: The range of a reported box's longer side, in this level's pixels.
    """

    def __init__(
        self,
        finder: "CnnFinder",
        shape: tuple[int, int],
        frame_shape: tuple[int, int],
        pixel_size: tuple[float, float],
        side_range: tuple[float, float],
        thread_pool: ThreadPool,
    ) -> None:
        network, decoding = finder.network, finder.decoding
        self._thread_pool, self._shuffle, self._stride = thread_pool, decoding.shuffle, network.strides[-1]
        window_shape = [min(size, MAX_WINDOW_SIDE) for size in shape]
        flag_rule = decoding.class_count * decoding.shuffle**2, decoding.min_log_odds
        self._executor = NetworkExecutor(
            finder.packed_network, window_shape[0], window_shape[1], thread_pool.count, flag_rule
        )
        overlap = min(round_up(network.receptive_radius, network.alignment), MAX_OVERLAP)
        rows, columns = (_split_axis(size, network.alignment, overlap, self._stride) for size in shape)
        self.windows = [
            np.array([y, x, top, bottom, left, right], np.int64)
            for (y, top, bottom), (x, left, right) in product(rows, columns)
        ]
        self.tile_shape = self._executor.tile_shape
        self.cell_count = math.prod(self._executor.output.shape[:2]) * decoding.shuffle**2
        """Output cells in one window."""
        self.area = self._executor.height * self._executor.width * len(self.windows)
        """Pixels that the network processes, including padding and overlap."""
        self.pixel_size = pixel_size
        self._scratch = np.empty((self.cell_count, 3), np.int32), np.empty(self.cell_count, np.float32)
        self._tile_height = network.alignment
        self._parameters = parameters = np.zeros(abi.FRAME_HEIGHT + 1)
        parameters[[abi.CELL_SIZE, abi.MIN_LOGIT]] = self._stride / decoding.shuffle, decoding.min_log_odds
        parameters[[abi.OFFSET_SCALE, abi.SIZE_SCALE]] = decoding.offset_scale, decoding.size_scale
        parameters[[abi.MIN_SIDE, abi.MAX_SIDE]] = side_range
        parameters[[abi.SCALE_Y, abi.SCALE_X]] = pixel_size
        parameters[[abi.FRAME_HEIGHT, abi.FRAME_WIDTH]] = frame_shape

    def list_tile_boxes(self, margin: float) -> np.ndarray:
        """Return the first window's tiles as (n, 4) x, y, width, height in frame pixels, in row-major order.

        Each is extended on all sides by `margin` pixels of this level.
        """
        size = np.array([TILE_ASPECT, 1]) * self._tile_height
        corners = np.indices(self.tile_shape)[::-1].reshape(2, -1).T * size - margin
        boxes = np.concatenate([corners, np.broadcast_to(size + 2 * margin, corners.shape)], axis=1)
        return (boxes * np.tile(self.pixel_size[::-1], 2)).astype(np.float32, order="C")

    def list_tile_areas(self) -> np.ndarray:
        """Return the pixels in each tile of `list_tile_boxes`. Those in the last column may be narrower."""
        tile_width = TILE_ASPECT * self._tile_height
        widths = np.minimum(self._executor.width - tile_width * np.arange(self.tile_shape[1]), tile_width)
        return np.tile(widths * float(self._tile_height), self.tile_shape[0])

    def search_window(
        self,
        image: np.ndarray,
        window: np.ndarray,
        selected: np.ndarray,
        valid: np.ndarray,
        detections: np.ndarray,
    ) -> int:
        """Compute the `selected` tiles of one of `windows`, and decode the `valid` ones. Both are tile masks.

        Returns the number of rows written to `detections`.
        """
        if len(detections) < self.cell_count:
            raise ValueError(f"detections must have {self.cell_count} rows, got {len(detections)}")
        executor, count = self._executor, 0

        def decode_output() -> None:
            nonlocal count
            count = kernels.decode_boxes(
                executor.output,
                executor.flags,
                self._shuffle,
                valid,
                window,
                self._parameters,
                *self._scratch,
                detections,
            )

        origin = window.item(abi.ORIGIN_Y) * self._stride, window.item(abi.ORIGIN_X) * self._stride
        executor.run(image, selected, origin, self._thread_pool, decode_output)
        return count


def _split_axis(size: int, alignment: int, overlap: int, stride: int) -> list[tuple[int, int, int]]:
    """Return each window's origin, and the start and end of its part within the window, in output pixels."""
    last_origin = max(round_up(size, alignment) - MAX_WINDOW_SIDE, 0)
    windows, start = [], 0
    while start < size:
        origin = min(max(start - overlap, 0), last_origin)
        end = round_up(size, stride) if origin == last_origin else origin + MAX_WINDOW_SIDE - overlap
        windows.append((origin // stride, (start - origin) // stride, (end - origin) // stride))
        start = end
    return windows
