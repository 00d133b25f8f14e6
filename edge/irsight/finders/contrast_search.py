"""The contrast finder's tiles and scratch memory, for frames of one size."""

import math
from itertools import accumulate

import numpy as np

from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.native import contrast_abi as abi
from irsight.native import kernels
from irsight.native.contrast_abi import BLOCK_SIZE

TILE_PIXELS = 1 << 17
"""The approximate area of a tile, such that it and its response fit a 512 KB cache."""
MIN_LEVEL_SIDE = 4
PIXELS_PER_SEED = 200
MIN_SEED_CAPACITY = 256
VISITED_PIXELS_PER_SEED = 150

Band = tuple[int, int, int]
"""A pyramid level, a first row and an end row."""


def plan_tiles(height: int, width: int, level_count: int) -> list[list[Band]]:
    """Return each tile's bands. Coarse levels come first, since they find the nearest objects."""
    tiles: list[list[Band]] = []
    free_pixels = 0
    for level in reversed(range(level_count)):
        row_count, column_count = height >> level, width >> level
        band_count = math.ceil(row_count * column_count / TILE_PIXELS)
        band_count += band_count > 1 and band_count % 2  # an even count balances two threads
        band_height = math.ceil(row_count / (band_count * BLOCK_SIZE)) * BLOCK_SIZE
        for top in range(0, row_count, band_height):
            bottom = min(top + band_height, row_count)
            if (bottom - top) * column_count > free_pixels:
                tiles.append([])
                free_pixels = TILE_PIXELS
            tiles[-1].append((level, top, bottom))
            free_pixels -= (bottom - top) * column_count
    return tiles


class Tile:
    """Bands of one polarity. Each tile owns its scratch memory, so that tiles can be scanned concurrently."""

    def __init__(self, polarity_index: int, bands: list[Band], frame_width: int) -> None:
        self.polarity_index, self.bands = polarity_index, np.array(bands, np.int32)
        strip_count = math.ceil(max(bottom - top for _, top, bottom in bands) / BLOCK_SIZE)
        width = math.ceil((frame_width >> bands[-1][0]) / BLOCK_SIZE) * BLOCK_SIZE
        area = sum((bottom - top) * (frame_width >> level) for level, top, bottom in bands)
        self.response_scratch = (
            np.empty((strip_count * BLOCK_SIZE, width), np.uint8),
            np.empty((abi.SMOOTHED_ROW_COUNT + 1, width + BLOCK_SIZE), np.uint8),
            np.empty((strip_count, width), np.uint8),
            np.empty((strip_count + 1, width), np.uint16),
        )
        self.seeds = np.empty((max(area // PIXELS_PER_SEED, MIN_SEED_CAPACITY), abi.SEED_COLUMNS), np.int32)
        self._visited_map = np.zeros((abi.VISITED_SIZE, abi.VISITED_SIZE), np.uint8)
        self._queue = np.empty(abi.QUEUE_LENGTH, np.int32)

    def scan(self, pyramid: Pyramid, peaks: np.ndarray, regions: np.ndarray, counts: np.ndarray) -> None:
        """Fill `regions`, and record the numbers of regions and omitted seeds in the tile table row `counts`."""
        grey, levels, seeds = pyramid.image, pyramid.get_levels(), self.seeds
        count = kernels.find_seeds(grey, levels, self.bands, peaks, *self.response_scratch, seeds)
        if count > len(seeds):
            counts[abi.OMITTED_COUNT] = count - len(seeds)
        quota = VISITED_PIXELS_PER_SEED * len(seeds)
        kernels.grow_regions(
            grey, levels, seeds[:count], quota, self._visited_map, self._queue, regions, counts
        )


class ContrastSearch:
    """Implements `irsight.finders.tiling.TiledSearch`.

    Args:
        inversions: For each polarity to search, whether the frame is inverted first.
        max_side: The longest side of a target, in pixels.
    """

    def __init__(self, height: int, width: int, inversions: tuple[bool, ...], max_side: int) -> None:
        self._shape, self._inversions, self._max_side = (height, width), inversions, max_side
        # An object responds most on the level where it is about five pixels across.
        level_count = max(min(min(height, width) // MIN_LEVEL_SIDE, max_side // 3).bit_length(), 1)
        self.tiles = [
            Tile(index, bands, width)
            for bands in plan_tiles(height, width, level_count)
            for index in range(len(inversions))
        ]
        self.tile_count = len(self.tiles)
        block_shape = math.ceil(height / BLOCK_SIZE), math.ceil(width / BLOCK_SIZE)
        self.peaks = [np.zeros((level_count, *block_shape), np.uint8) for _ in inversions]
        *starts, capacity = accumulate((len(tile.seeds) for tile in self.tiles), initial=0)
        self._regions = np.zeros((capacity, abi.REGION_COLUMNS), np.float32)
        self._empty_table = np.zeros((self.tile_count, abi.TILE_COLUMNS), np.int64)
        self._empty_table[:, abi.FIRST_REGION] = starts
        self._table = self._empty_table.copy()
        self._tile_outputs = [
            (self._regions[start : start + len(tile.seeds)], counts)
            for tile, start, counts in zip(self.tiles, starts, self._table, strict=True)
        ]
        self._merge_scratch = np.empty((2, capacity), np.int64), np.empty(capacity, np.float32)
        self._boxes, self._log_odds = np.empty((capacity, 4), np.float32), np.empty(capacity, np.float32)
        self._pyramids: list[Pyramid] = []

    def begin(self, pyramid: Pyramid) -> None:
        if pyramid.image.shape != self._shape:
            raise ValueError(f"expected a frame of shape {self._shape}, got {pyramid.image.shape}")
        self._pyramids = [
            Pyramid(~pyramid.image) if is_inverted else pyramid for is_inverted in self._inversions
        ]
        for index, peaks in enumerate(self.peaks):
            self._pyramids[index].get_levels()  # computed now, before threads share it
            peaks.fill(0)
        self._table[...] = self._empty_table

    def scan(self, tile: int) -> int:
        index = self.tiles[tile].polarity_index
        self.tiles[tile].scan(self._pyramids[index], self.peaks[index], *self._tile_outputs[tile])
        return 0

    def finish(self) -> tuple[Candidates, int]:
        region_count = omitted_count = count = 0
        for index, row in enumerate(self._table.tolist()):
            omitted_count += row[abi.OMITTED_COUNT]
            if row[abi.REGION_COUNT]:
                region_count += row[abi.REGION_COUNT]
                polarity, regions = self.tiles[index].polarity_index, self._tile_outputs[index][0]
                grey, peaks = self._pyramids[polarity].image, self.peaks[polarity]
                kernels.score_regions(grey, peaks, self._max_side, regions[: row[abi.REGION_COUNT]])
        if region_count:
            count = kernels.merge_regions(
                self._regions, self._table, *self._merge_scratch, self._boxes, self._log_odds
            )
        return Candidates(self._boxes[:count].copy(), self._log_odds[:count].copy()), omitted_count
