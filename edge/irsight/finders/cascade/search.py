"""Slide the boosted trees over a frame, one band of windows at a time."""

import math
import threading
from itertools import pairwise

import numpy as np

from irsight.finders.candidates import Candidates
from irsight.finders.cascade.channels import Band, Channels
from irsight.finders.cascade.trees import SCORE_PER_LOG_ODDS, BoostedTrees
from irsight.imaging.pyramid import Pyramid
from irsight.native import cascade_abi as abi
from irsight.native import kernels

_WINDOWS_PER_BAND = 6000
"""A band of this size keeps its planes within a quarter of a Cortex-A53's L2 cache."""
_MIN_BAND_ROWS = 24
_WINDOWS_PER_CHUNK = 1024
"""Windows that pass through the first stage together, so that their channels stay in the L1 cache."""
_MIN_PASS_LIMIT = 96
_NO_PEAKS = np.zeros((0, abi.HEIGHT + 1), np.float32)


class Workspace:
    """One thread's scratch memory."""

    def __init__(self, plane_length: int) -> None:
        self.channels = Channels(plane_length)
        self.partial_sums, self.dense_scores = (
            np.empty(_WINDOWS_PER_CHUNK, np.uint8),
            np.empty(plane_length, np.int16),
        )
        self.indices, self.scores = np.empty(plane_length, np.int32), np.empty(plane_length, np.int16)


class CascadeSearch:
    """Implements `irsight.finders.tiling.TiledSearch`, with one band as a tile."""

    def __init__(self, trees: BoostedTrees, height: int, width: int) -> None:
        self._trees, self._bands = trees, _plan_bands(trees, height, width)
        self.tile_count = len(self._bands)
        self.plane_length = max((band.plane_length for band in self._bands), default=0)
        band_by_level = {band.level: band for band in self._bands}
        self._offsets = {
            level: band.compute_offsets(trees.features, self.plane_length)
            for level, band in band_by_level.items()
        }
        self._stages = [_build_stage_table(trees, band) for band in self._bands]
        self._thread_state = threading.local()  # scratch memory that changed threads would change caches too

    def begin(self, pyramid: Pyramid) -> None:
        pyramid.get_levels()  # computed now, before threads share it
        self._pyramid = pyramid
        self._peaks = [_NO_PEAKS] * (self.tile_count + 1)

    def find_survivors(self, tile: int, workspace: Workspace) -> int:
        """Write the windows of a band that pass every stage to `workspace`, and return their count."""
        trees, band = self._trees, self._bands[tile]
        workspace.channels.compute(self._pyramid, band)
        return kernels.scan_windows(
            workspace.channels.values,
            self._offsets[band.level],
            trees.split_thresholds,
            trees.leaves,
            self._stages[tile],
            band.row_count,
            band.column_count,
            band.stride,
            workspace.partial_sums,
            workspace.dense_scores,
            workspace.indices,
            workspace.scores,
        )

    def scan(self, tile: int) -> int:
        if (workspace := getattr(self._thread_state, "workspace", None)) is None:
            workspace = self._thread_state.workspace = Workspace(self.plane_length)
        band, count = self._bands[tile], self.find_survivors(tile, workspace)
        if count:
            peaks = np.empty((count, _NO_PEAKS.shape[1]), np.float32)
            count = kernels.find_peak_windows(
                workspace.indices[:count],
                workspace.scores,
                band.stride,
                band.top,
                abi.CELL_SIZE << band.level,
                *band.window,
                workspace.dense_scores,
                peaks,
            )
            self._peaks[tile] = peaks[:count]
        return count

    def finish(self) -> tuple[Candidates, int]:
        """The candidates' boxes are whole windows, which the refiner narrows."""
        peaks = np.concatenate(self._peaks)
        peaks = peaks.take((-peaks[:, abi.SCORE]).argsort(kind="stable"), axis=0)
        margins = peaks[:, abi.SCORE] - np.float32(self._trees.rejection_thresholds[-1])
        return Candidates(peaks[:, abi.X :].copy(), margins * np.float32(1 / SCORE_PER_LOG_ODDS)), 0


def _build_stage_table(trees: BoostedTrees, band: Band) -> np.ndarray:
    table = np.empty((len(trees.stage_ends), abi.MAX_PASS_COUNT + 1), np.int32)
    table[:, abi.END_TREE], table[:, abi.REJECTION_THRESHOLD] = trees.stage_ends, trees.rejection_thresholds
    table[:, abi.MAX_PASS_COUNT] = np.maximum(
        trees.max_pass_rates * band.row_count * band.column_count, _MIN_PASS_LIMIT
    )
    return table


def _plan_bands(trees: BoostedTrees, height: int, width: int) -> list[Band]:
    """Return the bands with the coarse levels first, since they are the cheapest."""
    bands = []
    for level in range(trees.levels[1], trees.levels[0] - 1, -1):
        if min(height, width) >> level >= abi.CELL_SIZE:
            row_count, column_count = ((side >> level) // abi.CELL_SIZE + 1 for side in (height, width))
            count = max(
                min(math.ceil(row_count * column_count / _WINDOWS_PER_BAND), row_count // _MIN_BAND_ROWS), 1
            )
            edges = [row_count * index // count for index in range(count + 1)]
            bands += [
                Band(level, top, bottom - top, column_count, trees.window) for top, bottom in pairwise(edges)
            ]
    return bands
