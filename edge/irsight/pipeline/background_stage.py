"""The background stage: on a fixed camera, motion is evidence, and unchanged regions need less searching."""

import math

import numpy as np

from irsight.core.boxes import compute_centres
from irsight.core.frame import Frame
from irsight.finders.base import CHANGE_CELL_SIZE
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.model.score_fusion import ScoreFusion
from irsight.scheduling.scheduler import Scheduler
from irsight.tracking.background_model import BackgroundModel
from irsight.tracking.motion_evidence import MotionWeights

_TRACK_MEMORY_S = 5.0
"""How long after a target was last reported at a position a box there still counts as tracked."""
_MEMORY_CELL_SIZE = 8


class BackgroundStage:
    """Call `update` before detection, and `rescore` after it."""

    def __init__(
        self, weights: MotionWeights, fusion: ScoreFusion, min_score: float | None, scheduler: Scheduler
    ) -> None:
        threshold = min(max(fusion.default.score, min_score or 0.0, 1e-6), 1 - 1e-6)
        # These map the finder's log-odds to the calibrated log-odds above the threshold.
        self._gain = max(fusion.weights.finder_only_gain, 1e-3)
        self._offset = fusion.weights.finder_only_offset - math.log(threshold / (1 - threshold))
        self._weights, self._scheduler = weights, scheduler
        self._model: BackgroundModel | None = None
        self._report_times = np.zeros((0, 0))
        self._previous_cells: np.ndarray | None = None

    def update(
        self, frame: Frame, pyramid: Pyramid, track_boxes: np.ndarray, is_continuous: bool
    ) -> np.ndarray | None:
        """Add a frame. Return `FinderRequest.changed_cells`, which is None unless the camera is fixed."""
        previous_cells, self._previous_cells = self._previous_cells, None
        if not is_continuous:
            self._model = None
            return None
        height, width = pyramid.image.shape
        if self._model is None or self._model.frame_shape != (height, width):
            self._model = BackgroundModel(height, width)
            self._report_times = np.full(
                (height // _MEMORY_CELL_SIZE + 2, width // _MEMORY_CELL_SIZE + 2), -np.inf
            )
        rows, columns = _get_cells(track_boxes)
        for row_offset, column_offset in ((0, 0), (0, 1), (1, 0), (1, 1)):
            self._report_times[rows + row_offset, columns + column_offset] = frame.time
        changed_cells = None
        if self._model.update(pyramid, frame.time, track_boxes):
            self._previous_cells = cells = self._model.find_foreground_cells(CHANGE_CELL_SIZE)
            changed_cells = np.ones_like(cells) if previous_cells is None else cells | previous_cells
        self._scheduler.record_stage("background")
        return changed_cells

    def rescore(self, candidates: Candidates, time: float) -> Candidates:
        """Return the candidates of the frame just added, with their motion evidence if the camera is fixed."""
        if self._model is None or self._previous_cells is None or not len(candidates):
            return candidates
        is_tracked = (
            self._report_times[_get_cells(candidates.boxes, _MEMORY_CELL_SIZE / 2)] > time - _TRACK_MEMORY_S
        )
        foreground = self._model.measure_foreground(candidates.boxes)
        margins = self._weights.adjust_margins(
            self._gain * candidates.log_odds + self._offset, foreground, is_tracked
        )
        log_odds = (margins - self._offset) / self._gain
        rescored = Candidates(candidates.boxes, log_odds, candidates.classes)[
            (-log_odds).argsort(kind="stable")
        ]
        self._scheduler.record_stage("background")
        return rescored


def _get_cells(boxes: np.ndarray, offset: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column of the cell that holds each box's centre, shifted by `offset` pixels."""
    cells = ((compute_centres(boxes) + offset) * (1 / _MEMORY_CELL_SIZE)).astype(np.intp)
    return cells[:, 1], cells[:, 0]
