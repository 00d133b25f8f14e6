"""Choose which tiles of a frame to compute, and track which stored results are still valid."""

import math

import numpy as np

from irsight.core.boxes import compute_intersections
from irsight.finders.base import CHANGE_CELL_SIZE
from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels
from irsight.scheduling.scheduler import DEFERRAL_TIMEOUT_S, STARVATION_LIMIT_S

REFRESH_INTERVAL = 12
"""Frames between recomputations of an unchanged tile. They catch drift that is too slow for the change mask."""
SALIENCY_PIXEL_SIZE = 4
"""Saliency is measured on the pyramid level whose pixels cover about this many of the network's input."""


class TileSelector:
    """The state of the tiles of all pyramid levels.

    Args:
        boxes: float32 (n, 4) x, y, width, height in frame pixels.
        areas: (n,) the network input pixels in each tile, to which its cost is proportional.

    Attributes:
        is_selected: bool (n,): the tiles to compute in this frame.
        is_valid: bool (n,): the tiles whose stored output describes this frame, once those are computed.
    """

    def __init__(self, boxes: np.ndarray, areas: np.ndarray) -> None:
        self._boxes, self._areas = boxes, areas
        self.is_selected, self.is_valid = np.zeros((2, len(boxes)), bool)
        self._last_valid_times, self._saliencies = np.zeros((2, len(boxes)))
        self._refresh_phases = np.arange(len(boxes)) % REFRESH_INTERVAL
        self._frame_count = 0
        self._cell_shape: tuple[int, ...] = ()

    def select_all(self, time: float) -> None:
        """Select every tile, for a frame at the scheduler's `time` in seconds."""
        self.is_selected.fill(True)
        self.is_valid.fill(True)
        self._last_valid_times.fill(time)

    def select_changed(self, changed_cells: np.ndarray | None) -> float:
        """Select the tiles that are invalid, touch `changed_cells` (None is all) or are due for a refresh.

        Returns their area. `commit_selection` must follow, after any `limit_` method.
        """
        if changed_cells is None:
            self.is_valid.fill(False)
        else:
            if changed_cells.shape != self._cell_shape:
                self._index_cells(changed_cells.shape)
            self._frame_count += 1
            self.is_valid &= ~((self._cell_rows @ changed_cells) & self._cell_columns).any(axis=1)
            self.is_valid &= self._refresh_phases != self._frame_count % REFRESH_INTERVAL
        np.logical_not(self.is_valid, out=self.is_selected)
        return float(self._areas @ self.is_selected)

    def limit_by_tracks(self, area_limit: float, track_boxes: np.ndarray | None, time: float) -> None:
        """Keep the selected tiles with a track, then the oldest others. One that has timed out precedes both."""
        ages = time - self._last_valid_times
        if track_boxes is None or not len(track_boxes):
            self._limit_selection(area_limit, ages, ages)
        else:
            has_track = compute_intersections(self._boxes, track_boxes).any(axis=1)
            self._limit_selection(area_limit, ages + DEFERRAL_TIMEOUT_S * has_track, ages)

    def limit_by_saliency(self, area_limit: float, pyramid: Pyramid, scale: float, time: float) -> None:
        """Keep the selected tiles that have timed out, then those with the highest local contrast.

        `scale` is the size of the network's input relative to the frame.
        """
        level = max(round(math.log2(SALIENCY_PIXEL_SIZE / scale)), 0)
        kernels.measure_saliency(pyramid.get_level(level), self._boxes, 0.5**level, self._saliencies)
        ages = time - self._last_valid_times
        self._limit_selection(
            area_limit, np.where(ages > DEFERRAL_TIMEOUT_S, 256 + ages, self._saliencies), ages
        )

    def commit_selection(self, time: float) -> float:
        """Mark the selected tiles as valid, and return their area."""
        self.is_valid |= self.is_selected
        self._last_valid_times[self.is_valid] = time
        return float(self._areas @ self.is_selected)

    def _limit_selection(self, area_limit: float, priorities: np.ndarray, ages: np.ndarray) -> None:
        """Deselect the lowest priorities. One tile always remains, as does any at the starvation limit."""
        order = np.where(self.is_selected, -priorities, 1).argsort(kind="stable")
        deferred = order[max(self._areas[order].cumsum().searchsorted(area_limit, "right"), 1) :]
        self.is_selected[deferred] &= ages[deferred] > STARVATION_LIMIT_S

    def _index_cells(self, cell_shape: tuple[int, ...]) -> None:
        """Record which rows and which columns of change cells each tile touches."""

        def find_overlaps(axis: int, count: int) -> np.ndarray:
            starts, lengths = self._boxes[:, axis, None], self._boxes[:, axis + 2, None]
            edges = np.arange(count) * CHANGE_CELL_SIZE
            # The last cell also represents any pixels beyond the grid.
            return ((edges + CHANGE_CELL_SIZE > starts) | (edges == edges[-1])) & (edges < starts + lengths)

        self._cell_shape = cell_shape
        self._cell_rows, self._cell_columns = find_overlaps(1, cell_shape[0]), find_overlaps(0, cell_shape[1])
