"""Run a packed network on inputs of one size, in memory that is allocated once."""

import math
from collections.abc import Callable

import numpy as np

from irsight.finders.cnn.network import INPUT_ZERO_POINT, Convolution, Network
from irsight.finders.cnn.packing import CACHE_LINE_BYTES, PackedNetwork, allocate_aligned, round_up
from irsight.native import convolution_abi as abi
from irsight.native import kernels
from irsight.utils.thread_pool import ThreadPool

STRIP_PIXELS = 640 * 128
"""Input pixels that pass through all layers before the next strip starts. The strip's largest pair of tensors
takes about 250 KB, half of a Cortex-A53's L2 cache, and one task's input rows and weights fit its L1 cache."""
MIN_TILES_PER_THREAD = 4


class NetworkExecutor:
    """Holds every tensor for an input of `height` by `width` pixels, rounded up to `Network.alignment`.

    Attributes:
        output: float32 (rows, columns, padded channels): the last layer's values after `run`.
        flags: uint8 (rows, columns): 0 where the first `flag_rule[0]` channels are all below `flag_rule[1]`.
        tile_shape: The (rows, columns) of a tile mask.
    """

    def __init__(
        self,
        packed: PackedNetwork,
        height: int,
        width: int,
        thread_count: int = 1,
        flag_rule: tuple[int, float] = (0, 0.0),
    ) -> None:
        network, tensors = packed.network, packed.tensors.copy()
        self.height, self.width = round_up(height, network.alignment), round_up(width, network.alignment)
        self.tile_shape = (
            self.height // network.alignment,
            math.ceil(self.width / (abi.TILE_ASPECT * network.alignment)),
        )
        self._all_tiles = np.ones(self.tile_shape, np.uint8)
        offset = 0
        for index, (tensor, stride) in enumerate(zip(tensors[:-1], network.strides, strict=False)):
            border = int(tensors[tensors[:, abi.SOURCE] == index, abi.PADDING].max(initial=0))
            tensor[abi.WIDTH], channel_count = self.width // stride, int(tensor[abi.CHANNELS])
            pitch = (self.width // stride + 2 * border) * channel_count
            tensor[[abi.ROW_PITCH, abi.ORIGIN]] = pitch, offset + border * (pitch + channel_count)
            # A step may read up to STEP_BYTES past a row, with zero weights.
            offset += round_up(
                (self.height // stride + 2 * border) * pitch + abi.STEP_BYTES + 1, CACHE_LINE_BYTES
            )
            if index == 0:
                input_bytes = offset
        shape = (
            self.height // network.strides[-1],
            self.width // network.strides[-1],
            tensors[-1, abi.CHANNELS],
        )
        tensors[-1, [abi.WIDTH, abi.ROW_PITCH]] = shape[1], shape[1] * shape[2]
        self.output = allocate_aligned(4 * math.prod(shape)).view(np.float32).reshape(shape)
        arena = allocate_aligned(offset)
        # Writing every page now keeps page faults out of the first frame's latency.
        arena[:input_bytes], arena[input_bytes:], self.output[:] = INPUT_ZERO_POINT, 0, 0
        strip_rows = max(STRIP_PIXELS // (self.width * network.alignment), 1) * thread_count
        tasks = _plan_tasks(network, self.tile_shape[0], strip_rows)
        self._progress = np.zeros(1 + len(tasks), np.int32)
        segments = packed.segments.copy()
        row_offsets = segments[:, abi.KERNEL_ROW] * tensors[segments[:, abi.SEGMENT_SOURCE], abi.ROW_PITCH]
        segments[:, [abi.START, abi.END]] += row_offsets[:, None]
        tables = (tensors, packed.blocks, segments, packed.packed, tasks)
        self.flags = np.zeros(shape[:2], np.uint8)
        flag_arguments = min(flag_rule[0], int(shape[2])), flag_rule[1], self.flags
        self._arguments = (*tables, self._progress, arena, self.output, *flag_arguments)

    def run(
        self,
        image: np.ndarray,
        tile_mask: np.ndarray | None = None,
        origin: tuple[int, int] = (0, 0),
        thread_pool: ThreadPool | None = None,
        on_completion: Callable[[], object] = lambda: None,
    ) -> None:
        """Compute `output` from the part of a uint8 `image` whose top left corner is `origin` (row, column).

        Tiles where the uint8 `tile_mask` is 0 keep their previous values, in every tensor. `on_completion` runs
        on the calling thread while the others return to the pool, which hides their wake-up latency.
        """
        if tile_mask is None:
            tile_mask = self._all_tiles
        if tile_mask.shape != self.tile_shape or min(origin) < 0:
            raise ValueError(f"tile_mask {tile_mask.shape} or origin {origin} does not fit {self.tile_shape}")
        self._progress.fill(0)
        arguments = (image, *origin, INPUT_ZERO_POINT, tile_mask, *self._arguments)

        def run_tasks(thread_index: int) -> None:
            kernels.run_network(*arguments)
            if thread_index == 0:
                on_completion()

        if thread_pool is None or thread_pool.count == 1:
            run_tasks(0)
        else:
            thread_pool.run(run_tasks, max(int(np.count_nonzero(tile_mask)) // MIN_TILES_PER_THREAD, 1))


def _plan_tasks(network: Network, row_count: int, strip_rows: int) -> np.ndarray:
    """Return the task table of `run_network`, ordered by strip, then by tensor, then by tile row."""
    # For each tensor: the tensors that it reads, and how many tile rows above and below.
    reads: list[list[tuple[int, int]]] = [[]]
    lags = [0]
    for layer in network.layers:
        padding = layer.padding * network.strides[layer.source] if isinstance(layer, Convolution) else 0
        reads.append([(source, math.ceil(padding / network.alignment)) for source in layer.sources])
        lags.append(max(lags[source] + reach for source, reach in reads[-1]))
    order = sorted(
        ((row + lag) // strip_rows, tensor, row)
        for tensor, lag in enumerate(lags)
        for row in range(row_count)
    )
    indices = {(tensor, row): index for index, (_, tensor, row) in enumerate(order)}
    table = [
        [tensor, row]
        + [
            indices.get((source, row + d), -1)
            for source, reach in reads[tensor]
            for d in range(-reach, reach + 1)
        ]
        for _, tensor, row in order
    ]
    column_count = max(map(len, table))
    return np.array([task + [-1] * (column_count - len(task)) for task in table], np.int32)
